"""The files of a new project, from `templates/`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import jinja2

from bloomery.onboarding.names import ascii_identifier
from bloomery.onboarding.scaffold import InitError
from bloomery.onboarding.scaffold.editor import SCHEMAS_FOLDER, schema_files
from bloomery_core.engines import get_dialect
from bloomery_sqlmesh.config_file import config_text

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel carries the templates inside the package; a checkout has them beside it.
TEMPLATES = next(each for up in (_PACKAGE, _PACKAGE.parent) if (each := up / "templates").is_dir())

_JINJA = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)


def write_project(
    root: Path,
    host: str,
    engine: str,
    template: str,
    data: Sequence[Path],
    *,
    commits: bool = False,
) -> None:
    """The folder may hold hidden entries, such as `.git`, and the `data` to start from."""
    name = ascii_identifier(root.resolve().name, "project", 40).ljust(2, "_")
    values = {
        "name": name,
        "host": host,
        "engine": get_dialect(engine),
        "config_text": config_text,
        "commits": commits,
        "has_seeds": (TEMPLATES / template / "common/seeds").is_dir(),
    }
    files = {f"{SCHEMAS_FOLDER}/{file}": text for file, text in schema_files().items()}
    for layer in ("project", f"hosts/{host}", f"{template}/common", f"{template}/{host}"):
        for path, text in render(layer, **values):
            # Two layers may each have lines for one file, such as `.gitignore`.
            files[path] = files.get(path, "") + text

    if others := [*_other_entries(root, data), *(path for path in files if (root / path).exists())]:
        raise InitError(
            f"'{root}' is not a dbt or SQLMesh project, and it is not empty: it has {others[0]}",
            hint="name a new or empty folder",
        )
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        with (root / path).open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)


def render(layer: str, **values: object) -> Iterator[tuple[str, str]]:
    """Each file's path and text. A `*.j2` file is a template, and is left out if it is blank."""
    for file in sorted((TEMPLATES / layer).rglob("*")):
        if not file.is_file() or "__pycache__" in file.parts:
            continue
        path, text = file.relative_to(TEMPLATES / layer).as_posix(), file.read_text("utf-8")
        if file.suffix != ".j2":
            yield path, text
        elif (rendered := _JINJA.from_string(text).render(values)).strip():
            yield path.removesuffix(".j2"), rendered


def _other_entries(root: Path, data: Sequence[Path]) -> list[str]:
    expected = {each for file in data for each in (file.resolve(), *file.resolve().parents)}
    return sorted(
        entry.name
        for entry in (root.iterdir() if root.exists() else ())
        if not (entry.name.startswith(".") or entry.resolve() in expected)
        and not (entry / "pyvenv.cfg").exists()
    )
