"""Edits to the user's own files. They are made in the text, so that comments stay."""

import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import yaml

from bloomery.onboarding.scaffold import InitError
from bloomery_core.base.location import Location
from bloomery_core.project.folder import read_text


@dataclass(frozen=True)
class Change:
    path: str
    text: str
    what: str
    supersedes: str | None = None
    """A file that must make way, and is kept under another name."""


def apply(root: Path, changes: Iterable[Change]) -> list[str]:
    """Describes each change. All are worked out first, so a refusal leaves no trace."""
    return [line for change in list(changes) for line in _apply(root, change)]


def _apply(root: Path, change: Change) -> Iterator[str]:
    path = root / change.path
    before = path.read_bytes() if path.exists() else None
    path.parent.mkdir(parents=True, exist_ok=True)
    if change.supersedes:
        # The settings may hold a password, so the new file is no more readable than the old.
        path.touch((root / change.supersedes).stat().st_mode | stat.S_IWUSR)
    path.write_text(change.text, "utf-8", newline="\r\n" if b"\r\n" in (before or b"") else "\n")
    yield f"{'added' if before is None else 'changed'} {change.path}: {change.what}"
    if old := change.supersedes:
        (root / old).rename(root / kept(old))
        yield f"renamed {old} to {kept(old)}: SQLMesh takes only one configuration file"


def kept(name: str) -> str:
    return f"{name}.bak"


def list_in(root: Path, name: str, key: str) -> yaml.Node | None:
    """The list under a file's `key`. None, or a null, where there is room for one."""
    hint = f"make it a map with a list under `{key}:`, then run this again"
    try:
        document = yaml.compose(text_of(root, name))
    except yaml.YAMLError as error:
        raise InitError("this is not valid YAML", at=Location(name), hint=hint) from error
    if document is None:
        return None
    if isinstance(document, yaml.MappingNode):
        listed = value_of(document, key)
        if isinstance(listed, yaml.SequenceNode) or (listed is None and not document.flow_style):
            return listed
        if isinstance(listed, yaml.ScalarNode) and listed.tag.endswith(":null"):
            return listed
    raise InitError(f"this holds no list of {key}", at=Location(name), hint=hint)


def value_of(node: yaml.Node | None, key: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for name, value in pairs if name.value == key), None)


def with_entry(text: str, key: str, listed: yaml.Node | None, entry: dict[str, object]) -> str:
    """`listed` is what `list_in` found under `key`."""

    def block(column: int) -> str:
        lines = yaml.safe_dump([entry], sort_keys=False, allow_unicode=True).splitlines()
        return "".join(f"{' ' * column}{line}\n" for line in lines)

    if listed is None:
        return f"{ended(text)}{key}:\n{block(2)}"
    start, end = listed.start_mark.index, listed.end_mark.index
    if not isinstance(listed, yaml.SequenceNode) or not listed.value:
        return f"{text[:start].rstrip(' ')} [{on_one_line(entry)}]{text[end:]}"
    if listed.flow_style:
        return f"{text[: start + 1]}{on_one_line(entry)}, {text[start + 1 :]}"
    rest = text[end:].lstrip(" ") if text[:end].endswith("\n") else text[end:]
    return f"{ended(text[:end])}{block(listed.start_mark.column)}{rest}"


def on_one_line(value: object) -> str:
    style = {"default_flow_style": True, "sort_keys": False, "allow_unicode": True}
    text: str = yaml.safe_dump(value, width=float("inf"), **style)  # type: ignore[call-overload]
    return text.splitlines()[0]


def ignores(gitignore: str, path: str) -> bool:
    """`path` is beside the `.gitignore`, and a folder's ends in `/`. The last match decides."""
    for line in reversed(gitignore.splitlines()):
        pattern = line.strip().removeprefix("!").removeprefix("**/").removeprefix("/")
        if fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/"):
            return not line.startswith("!")
    return False


def text_of(root: Path, name: str) -> str:
    return read_text(root, name) if (root / name).exists() else ""


def ended(text: str) -> str:
    return text if text.endswith("\n") or not text else f"{text}\n"
