"""Adds bloomery to a dbt or SQLMesh project. Files are edited as text, so their comments stay."""

import ast
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import yaml

from bloomery.onboarding.scaffold import InitError
from bloomery.onboarding.scaffold.new_project import TEMPLATES, render
from bloomery.targets.hosts import SQLMESH_YAML_CONFIGS
from bloomery_core.base.location import Location
from bloomery_core.project.folder import read_text
from bloomery_core.project.root import SETTINGS_FILE, is_project

_LOADER = "BloomeryLoader"


@dataclass(frozen=True)
class Change:
    path: str
    text: str
    what: str
    supersedes: str | None = None
    """A file that must make way, and is kept under another name."""


def adopt(root: Path, host: str) -> list[str]:
    """Make the changes that are still needed, and describe each."""
    changes = list(_for_dbt(root) if host == "dbt" else _for_sqlmesh(root))
    if not is_project(root):
        settings = (TEMPLATES / "project" / SETTINGS_FILE).read_text("utf-8")
        changes.append(Change(SETTINGS_FILE, settings, "it marks the project"))
        if not (root / "specs").exists():
            changes.append(Change("specs/.gitkeep", "", "specs go into this folder"))
    return [line for change in changes for line in _apply(root, change)]


def _apply(root: Path, change: Change) -> Iterator[str]:
    path = root / change.path
    before = path.read_bytes() if path.exists() else None
    path.parent.mkdir(exist_ok=True)
    if change.supersedes:
        # The settings may hold a password, so the new file is no more readable than the old.
        path.touch((root / change.supersedes).stat().st_mode | stat.S_IWUSR)
    path.write_text(change.text, "utf-8", newline="\r\n" if b"\r\n" in (before or b"") else "\n")
    yield f"{'added' if before is None else 'changed'} {change.path}: {change.what}"
    if old := change.supersedes:
        (root / old).rename(root / _kept(old))
        yield f"renamed {old} to {_kept(old)}: SQLMesh takes only one configuration file"


def _for_dbt(root: Path) -> Iterator[Change]:
    [entry] = yaml.safe_load((TEMPLATES / "hosts/dbt/packages.yml").read_bytes())["packages"]
    package = entry["local"]
    # dbt takes the list from either file, but not from both.
    name = "dependencies.yml" if _packages_in(root, "dependencies.yml") else "packages.yml"
    text, listed = _text(root, name), _packages_in(root, name)
    if package not in _local_paths(listed):
        yield Change(
            name, _with_entry(text, listed, f"local: {package}"), "lists the generated package"
        )

    ignored, generated = _text(root, ".gitignore"), Path(package).parts[0]
    if not _ignores(ignored, f"{generated}/"):
        yield Change(
            ".gitignore", f"{_ended(ignored)}{generated}/\n", "ignores the generated package"
        )


def _packages_in(root: Path, name: str) -> yaml.Node | None:
    hint = "make it a map with a list under `packages:`, then run this again"
    try:
        document = yaml.compose(_text(root, name))
    except yaml.YAMLError as error:
        raise InitError("this is not valid YAML", at=Location(name), hint=hint) from error
    if document is None:
        return None
    if isinstance(document, yaml.MappingNode):
        listed = next((value for key, value in document.value if key.value == "packages"), None)
        if isinstance(listed, yaml.SequenceNode) or (listed is None and not document.flow_style):
            return listed
        if isinstance(listed, yaml.ScalarNode) and listed.tag.endswith(":null"):
            return listed
    raise InitError("this holds no list of packages", at=Location(name), hint=hint)


def _local_paths(listed: yaml.Node | None) -> list[str]:
    entries = listed.value if isinstance(listed, yaml.SequenceNode) else []
    pairs = (pair for each in entries if isinstance(each, yaml.MappingNode) for pair in each.value)
    return [Path(str(value.value)).as_posix() for key, value in pairs if key.value == "local"]


def _with_entry(text: str, listed: yaml.Node | None, entry: str) -> str:
    if listed is None:
        return f"{_ended(text)}packages:\n  - {entry}\n"
    start, end = listed.start_mark.index, listed.end_mark.index
    if not isinstance(listed, yaml.SequenceNode) or not listed.value:
        return f"{text[:start].rstrip(' ')} [{{{entry}}}]{text[end:]}"
    if listed.flow_style:
        return f"{text[: start + 1]}{{{entry}}}, {text[start + 1 :]}"
    rest = text[end:].lstrip(" ") if text[:end].endswith("\n") else text[end:]
    return f"{_ended(text[:end])}{' ' * listed.start_mark.column}- {entry}\n{rest}"


def _for_sqlmesh(root: Path) -> Iterator[Change]:
    if (root / "config.py").exists():
        if _LOADER not in (text := _text(root, "config.py")):
            _require_plain_config(text)
            addition = dict(render("existing", settings=None))["config.py"]
            yield Change("config.py", _ended(text) + addition, "names bloomery's loader")
        return

    old = next(name for name in SQLMESH_YAML_CONFIGS if (root / name).exists())
    if (root / _kept(old)).exists():
        raise InitError(f"{old} would be kept as {_kept(old)}, which exists", hint="move that file")
    settings = _ended(_text(root, old)).replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    config = dict(render("existing", settings=settings))["config.py"]
    yield Change("config.py", config, f"has the settings of {old}, and bloomery's loader", old)

    ignored = _text(root, ".gitignore")
    if _ignores(ignored, old):
        text = f"{_ended(ignored)}/config.py\n/{_kept(old)}\n"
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


def _ignores(gitignore: str, path: str) -> bool:
    """`path` is beside the `.gitignore`, and a folder's ends in `/`. The last match decides."""
    for line in reversed(gitignore.splitlines()):
        pattern = line.strip().removeprefix("!").removeprefix("**/").removeprefix("/")
        if fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/"):
            return not line.startswith("!")
    return False


def _kept(name: str) -> str:
    return f"{name}.bak"


def _text(root: Path, name: str) -> str:
    return read_text(root, name) if (root / name).exists() else ""


def _ended(text: str) -> str:
    return text if text.endswith("\n") or not text else f"{text}\n"
