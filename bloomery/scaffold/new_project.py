"""The files of a new project, from `templates/`."""

import re
from collections.abc import Iterator
from pathlib import Path

import jinja2

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the templates inside the package; a checkout has them beside it.
TEMPLATES = next(each for up in (_PACKAGE, _PACKAGE.parent) if (each := up / "templates").is_dir())

_JINJA = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)


def project_files(name: str, host: str, engine: str, template: str) -> dict[str, str]:
    """Text by path. Where two layers have the same file, it gets both parts."""
    values = {"name": name, "host": host, "engine": engine, "template": template}
    files: dict[str, str] = {}
    for layer in ("project", f"hosts/{host}", f"{template}/common", f"{template}/{host}"):
        for path, text in _render(TEMPLATES / layer, has_seeds=template == "shop", **values):
            files[path] = files.get(path, "") + text
    return files


def project_name(root: Path) -> str:
    """The folder's name, as an identifier that both hosts accept."""
    name = re.sub(r"[^a-z0-9]+", "_", root.resolve().name.lower()).strip("_")
    is_taken = name in ("bloomery", "dbt") or name.startswith("dbt_")
    return (
        name if len(name) > 1 and name[0].isalpha() and not is_taken else f"my_{name or 'project'}"
    )


def _render(layer: Path, **values: object) -> Iterator[tuple[str, str]]:
    for file in sorted(layer.rglob("*")):
        if not file.is_file() or "__pycache__" in file.parts:
            continue
        path, text = file.relative_to(layer).as_posix(), file.read_text(encoding="utf-8")
        if file.suffix != ".j2":
            yield path, text
        elif (rendered := _JINJA.from_string(text).render(values)).strip():
            yield path.removesuffix(".j2"), rendered
