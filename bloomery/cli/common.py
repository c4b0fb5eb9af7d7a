"""What the commands share: their arguments, the project and the two streams."""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import NoReturn, TypeVar

import click

from bloomery_core.base.engine_names import DEFAULT_ENGINE, DIALECT_NAMES
from bloomery_core.base.errors import BloomeryError, InvariantViolated, SpecWarning
from bloomery_core.base.json_form import as_json
from bloomery_core.project.folder import ProjectFolder, read_folder
from bloomery_core.project.root import SETTINGS_FILE, find_project

Command = TypeVar("Command", bound=Callable[..., object])

ENGINES = DIALECT_NAMES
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
    help=f"The engine to write SQL for.  [default: that of dbt's profile, or {DEFAULT_ENGINE}]",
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


def project_root(path: Path | None) -> Path:
    """PATH, or the project around the current folder. Later errors quote its files."""
    root = path or find_project(Path.cwd())
    if root is None:
        raise click.UsageError(
            f"there is no {SETTINGS_FILE} in this folder or above it. "
            "Change into a project, or start one with `bloomery init`."
        )
    click.get_current_context().meta[_ROOT] = root
    return root


def open_folder(path: Path | None, catalog: Path | None = None) -> ProjectFolder:
    return read_folder(project_root(path), catalog)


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
    from bloomery_core.project.report import render_error

    say(render_error(error, root or click.get_current_context().meta.get(_ROOT)))
    raise click.exceptions.Exit(Exit.REFUSED)


def warn(warnings: Collection[SpecWarning], root: Path) -> None:
    if warnings:
        from bloomery_core.project.report import render_warnings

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
