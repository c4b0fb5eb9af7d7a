"""What the commands share: their arguments, the project, the warehouse and the two streams."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from decimal import Decimal
from enum import Enum, IntEnum
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, TypeVar

import click

from bloomery.hosts import host_of
from bloomery_core.errors import BloomeryError, InvariantViolated, SpecWarning
from bloomery_core.folder import SETTINGS_FILE, ProjectFolder, find_project, read_folder
from bloomery_core.types import LogicalType

if TYPE_CHECKING:
    from bloomery_core.warehouse import Warehouse

Command = TypeVar("Command", bound=Callable[..., object])

ENGINES = ("duckdb", "postgres", "trino")
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
DATA = click.Path(exists=True, path_type=Path)

_ROOT = "bloomery.root"


class Exit(IntEnum):
    REFUSED = 1
    BUG = 3
    INTERRUPTED = 130


path_argument = click.argument("path", type=FOLDER, required=False)
catalog_option = click.option("--catalog", type=FILE, help="A catalog outside the folder of specs.")
dialect_option = click.option(
    "--dialect",
    type=click.Choice(ENGINES),
    help="The engine to write SQL for.  [default: that of dbt's profile, or duckdb]",
)
target_option = click.option(
    "--target",
    "--gateway",
    "target",
    metavar="NAME",
    help="The dbt target or SQLMesh gateway, if not the project's default.",
)


def format_option(*formats: str) -> Callable[[Command], Command]:
    """`--format`, passed as `output_format`. The first is the default."""
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(formats),
        default=formats[0],
        show_default=True,
        help="How to print the result.",
    )


def open_folder(path: Path | None, catalog: Path | None = None) -> ProjectFolder:
    """Read PATH, or the project around the current folder. Later errors quote its files."""
    root = path or find_project(Path.cwd())
    if root is None:
        raise click.UsageError(
            f"there is no {SETTINGS_FILE} in this folder or above it. "
            "Change into a project, or start one with `bloomery init`."
        )
    click.get_current_context().meta[_ROOT] = root
    return read_folder(root, catalog)


def open_warehouse(
    folder: ProjectFolder, target: str | None = None
) -> AbstractContextManager["Warehouse"]:
    """Connect as the project's host does, with its profile or gateway."""
    host = host_of(folder.root)
    if host is None:
        raise BloomeryError(
            f"'{folder.root}' is neither a dbt nor a SQLMesh project, so it has no warehouse",
            hint="start one with `bloomery init`, and move the specs into it",
        )
    connection: AbstractContextManager[Warehouse]
    connection = import_module(f"bloomery_{host}.connection").connect(folder, target)
    return connection


@contextmanager
def errors_in(root: Path) -> Iterator[None]:
    """Quote the block's errors from `root`, in a command that reads several projects."""
    try:
        yield
    except InvariantViolated:
        raise
    except BloomeryError as error:
        refuse(error, root)


def refuse(error: BloomeryError, root: Path | None = None) -> NoReturn:
    from bloomery_core.report import render_error

    say(render_error(error, root or click.get_current_context().meta.get(_ROOT)))
    raise click.exceptions.Exit(Exit.REFUSED)


def warn(warnings: Iterable[SpecWarning], root: Path) -> None:
    from bloomery_core.report import render_warnings

    for text in render_warnings(warnings, root):
        say(text + "\n")


def say(message: str) -> None:
    """Tell the user something that is not the command's result."""
    click.echo(message, err=True)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def print_json(value: object) -> None:
    """Print a value of the Python API, field for field."""
    click.echo(json.dumps(as_json(value), indent=2, sort_keys=True))


def as_json(value: object) -> object:
    match value:
        case Enum():
            return as_json(value.value)
        case None | str() | int() | float():
            return value
        case LogicalType():
            return str(value)
        case Decimal():
            return format(value, "f")
        case date():
            return value.isoformat()
        case Mapping():
            return {str(key): as_json(item) for key, item in value.items()}
        case Set():
            return sorted(map(as_json, value), key=str)
        case list() | tuple():
            return [as_json(item) for item in value]
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value))
        return {name: as_json(getattr(value, name)) for name in names if not name.startswith("_")}
    raise InvariantViolated(f"a {type(value).__name__} has no JSON form")
