"""Adds bloomery to a dbt or SQLMesh project."""

import ast
from collections.abc import Iterator
from pathlib import Path

from bloomery.onboarding.scaffold import InitError
from bloomery.onboarding.scaffold.committed import committing
from bloomery.onboarding.scaffold.new_project import TEMPLATES, render
from bloomery.onboarding.scaffold.packages import list_package
from bloomery.onboarding.scaffold.text_edits import Change, apply, ended, ignores, kept, text_of
from bloomery.targets.hosts import SQLMESH_YAML_CONFIGS
from bloomery_core.base.location import Location
from bloomery_core.project.root import SETTINGS_FILE, is_project
from bloomery_core.spec import load_settings
from bloomery_dbt.package_folder import LOCAL_PATH

_LOADER = "BloomeryLoader"


def adopt(root: Path, host: str, *, commits: bool = False, engine: str | None = None) -> list[str]:
    """Make the changes that are still needed, and describe each."""
    if host != "dbt":
        changes = [*_for_sqlmesh(root)]
    elif commits or load_settings(text_of(root, SETTINGS_FILE), SETTINGS_FILE).dbt.committed:
        changes = [*committing(root, engine)]
    else:
        changes = [*_for_dbt(root)]
    if not is_project(root):
        if all(change.path != SETTINGS_FILE for change in changes):
            settings = text_of(TEMPLATES / "project", SETTINGS_FILE)
            changes.append(Change(SETTINGS_FILE, settings, "it marks the project"))
        if not (root / "specs").exists():
            changes.append(Change("specs/.gitkeep", "", "specs go into this folder"))
    return apply(root, changes)


def _for_dbt(root: Path) -> Iterator[Change]:
    yield from list_package(root, LOCAL_PATH)
    ignored, generated = text_of(root, ".gitignore"), Path(LOCAL_PATH).parts[0]
    if not ignores(ignored, f"{generated}/"):
        yield Change(
            ".gitignore", f"{ended(ignored)}{generated}/\n", "ignores the generated package"
        )


def _for_sqlmesh(root: Path) -> Iterator[Change]:
    if (root / "config.py").exists():
        if _LOADER not in (text := text_of(root, "config.py")):
            _require_plain_config(text)
            addition = dict(render("existing", settings=None))["config.py"]
            yield Change("config.py", ended(text) + addition, "names bloomery's loader")
        return

    old = next(name for name in SQLMESH_YAML_CONFIGS if (root / name).exists())
    if (root / kept(old)).exists():
        raise InitError(f"{old} would be kept as {kept(old)}, which exists", hint="move that file")
    settings = ended(text_of(root, old)).replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    config = dict(render("existing", settings=settings))["config.py"]
    yield Change("config.py", config, f"has the settings of {old}, and bloomery's loader", old)

    ignored = text_of(root, ".gitignore")
    if ignores(ignored, old):
        text = f"{ended(ignored)}/config.py\n/{kept(old)}\n"
        yield Change(".gitignore", text, f"keeps the settings out of git, as it did in {old}")


def _require_plain_config(text: str) -> None:
    at = Location("config.py")
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except SyntaxError as error:
        place = Location("config.py", error.lineno or 0, error.offset or 1)
        raise InitError(error.msg, at=place, hint="correct it, then run this again") from error
    hint = f"give its Config `loader={_LOADER}` from bloomery_sqlmesh.loader, or a subclass"
    if any(isinstance(node, ast.keyword) and node.arg == "loader" for node in nodes):
        raise InitError("this project has a loader of its own", at=at, hint=hint)
    assigned = (n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    if "config" not in assigned:
        raise InitError("this file does not assign `config`", at=at, hint=hint)
