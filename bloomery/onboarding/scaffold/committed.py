"""Sets a dbt project up to commit its generated models, and to notice when they are stale."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import yaml

from bloomery.onboarding.scaffold import InitError
from bloomery.onboarding.scaffold.new_project import TEMPLATES, render
from bloomery.onboarding.scaffold.packages import list_package
from bloomery.onboarding.scaffold.text_edits import (
    Change,
    ended,
    ignores,
    list_in,
    on_one_line,
    text_of,
    value_of,
    with_entry,
)
from bloomery_core.project.folder import LEDGER_FILE
from bloomery_core.project.root import SETTINGS_FILE, is_project
from bloomery_core.spec import load_settings
from bloomery_dbt import PACKAGE_NAME
from bloomery_dbt.package_folder import LOCAL_PATH
from bloomery_dbt.profile import declared_engine

HOOKS_FILE = ".pre-commit-config.yaml"

_FOLDER = "generated"
_HOOK = "bloomery-compiled"
_LOCK = ".bloomery.lock"


def committing(root: Path, engine: str | None) -> Iterator[Change]:
    """The changes that are still needed."""
    template = TEMPLATES / "project"
    text = text_of(root if is_project(root) else template, SETTINGS_FILE)
    if committed := load_settings(text, SETTINGS_FILE).dbt.committed:
        folder = committed.out
    else:
        folder = _free_folder(root)
        settings = _with_setting(text, {"out": folder, "dialect": _engine(root, engine)})
        yield Change(SETTINGS_FILE, settings, f"has `bloomery compile` write {folder}/")
    yield from list_package(root, folder, instead_of=LOCAL_PATH)
    yield from _git_settings(root, folder)
    yield from _checks(root)


def place_in_repository(root: Path) -> str | None:
    """None at the top of a repository, and outside any."""
    root = root.resolve()
    top = next((each for each in (root, *root.parents) if (each / ".git").exists()), root)
    return None if top == root else root.relative_to(top).as_posix()


def uninstall_plugins_package(root: Path) -> None:
    """Nothing refreshes it from now on, and dbt would build it until the next `dbt deps`."""
    for link in (folder / PACKAGE_NAME for folder in root.iterdir()):
        if link.is_symlink() and link.resolve() == (root / LOCAL_PATH).resolve():
            link.unlink()


def _engine(root: Path, asked: str | None) -> str:
    from bloomery_core.engines import get_dialect

    if engine := asked or declared_engine(root):
        return get_dialect(engine).name
    raise InitError(
        "no profile here says which engine the models are for", hint="name it with --engine"
    )


def _free_folder(root: Path) -> str:
    for name in (_FOLDER, f"bloomery_{_FOLDER}"):
        is_free = not (root / name).exists() or (root / name / LEDGER_FILE).exists()
        if is_free and not ignores(text_of(root, ".gitignore"), f"{name}/"):
            return name
    raise InitError(
        f"the folder '{name}' is taken, or ignored by git",
        hint=f"name another in {SETTINGS_FILE}: `dbt: {{committed: {{out: DIR, dialect: NAME}}}}`",
    )


def _with_setting(text: str, committed: dict[str, str]) -> str:
    document = yaml.compose(text)
    dbt = value_of(document, "dbt")
    entry = f"committed: {on_one_line(committed)}"
    if isinstance(dbt, yaml.MappingNode):
        return _with_first_key(text, dbt, entry)
    if dbt:  # it is empty
        start, end = dbt.start_mark.index, dbt.end_mark.index
        return f"{text[:start].rstrip(' ')} {{{entry}}}{text[end:]}"
    if isinstance(document, yaml.MappingNode) and document.flow_style:
        return _with_first_key(text, document, f"dbt: {{{entry}}}")
    return f"{ended(text)}dbt:\n  {entry}\n"


def _with_first_key(text: str, node: yaml.MappingNode, entry: str) -> str:
    start = node.start_mark
    if node.flow_style:
        return f"{text[: start.index + 1]}{entry}{', ' * bool(node.value)}{text[start.index + 1 :]}"
    return f"{text[: start.index]}{entry}\n{' ' * start.column}{text[start.index :]}"


def _git_settings(root: Path, folder: str) -> Iterator[Change]:
    ignored = text_of(root, ".gitignore")
    if missing := [each for each in (".bloomery/", _LOCK) if not ignores(ignored, each)]:
        text = ended(ignored) + "".join(f"{each}\n" for each in missing)
        yield Change(".gitignore", text, "ignores bloomery's working files")
    attributes, pattern = text_of(root, ".gitattributes"), f"/{Path(folder).as_posix()}/**"
    if pattern not in attributes:
        text = f"{ended(attributes)}{pattern} -text\n"
        yield Change(".gitattributes", text, f"keeps the line ends in {folder}/ as they are")


def _checks(root: Path) -> Iterator[Change]:
    """Hooks and workflows run at the top of the repository."""
    place = place_in_repository(root)
    check = shlex.join(["bloomery", "compile", *([place] if place else []), "--check"])
    if _HOOK not in (hooks := text_of(root, HOOKS_FILE)):
        hook = {
            "id": _HOOK,
            "name": "generated models match the specs",
            "entry": check,
            "language": "system",
            "always_run": True,
            "pass_filenames": False,
        }
        listed = list_in(root, HOOKS_FILE, "repos")
        text = with_entry(hooks, "repos", listed, {"repo": "local", "hooks": [hook]})
        yield Change(HOOKS_FILE, text, "stops a commit of stale models")
    for path, text in render("committed", check=on_one_line(check)):
        if not (root / path).exists():
            yield Change(path, text, "fails on stale models")
