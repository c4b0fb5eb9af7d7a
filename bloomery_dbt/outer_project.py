"""What the plugin learns from dbt's parse, as far as the project's files tell it without dbt.

Committed output is made from this. A macro or a variable can prove it wrong, so
`committed/guard.sql` compares it with dbt's own graph before each build.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from bloomery_core.base.errors import SpecWarning
from bloomery_core.base.location import Location
from bloomery_core.lower.blueprint import External
from bloomery_dbt import PACKAGE_NAME
from bloomery_dbt.pinned import pinned_keys

_PROJECT_FILE = "dbt_project.yml"
_SECTIONS = ("models", "snapshots")


@dataclass(frozen=True)
class Seed:
    name: str
    schema: str | None
    """Its `+schema`."""


@dataclass(frozen=True)
class OuterProject:
    """The dbt project that installs the package. By default there is none."""

    name: str | None = None
    seeds: tuple[Seed, ...] = ()
    """Those that are always enabled: a reference to any other could stop the parse."""
    chooses_schemas: bool = False
    """It has a `+schema` that is meant for the package, and not for everything."""
    warnings: tuple[SpecWarning, ...] = ()

    def seed_for(self, table: External) -> str | None:
        """The seed that a spec means by a table's name."""
        for seed in self.seeds:
            is_there = table.is_unqualified or (seed.schema or "").lower() == table.schema.lower()
            if is_there and not table.catalog and seed.name.lower() == table.name.lower():
                return seed.name
        return None


def read_outer_project(root: Path) -> OuterProject:
    project = _document(root / _PROJECT_FILE)
    sections = {each: _map(project.get(each)) for each in _SECTIONS}
    ours = (level for each in sections.values() for level in _levels(each.get(PACKAGE_NAME)))
    name = str(project.get("name", ""))
    return OuterProject(
        name=name if name.isidentifier() else None,
        seeds=tuple(_seeds(root, project)),
        chooses_schemas=any("schema" in pinned_keys(level) for level in ours)
        and not any("schema" in pinned_keys(each) for each in sections.values()),
        warnings=tuple(
            _overruling(root, section, key, name)
            for section, settings in sections.items()
            for key in pinned_keys(settings)
            if key != "schema"
        ),
    )


def _seeds(root: Path, project: dict[str, Any]) -> Iterator[Seed]:
    folders, seeds = _folders(root, project, "seed"), _map(project.get("seeds"))
    files = [(folder, file) for folder in folders for file in sorted(folder.rglob("*.csv"))]
    own = _seed_properties([*folders, *_folders(root, project, "model")]) if files else {}
    for folder, file in files:
        levels = [seeds]
        for name in (project.get("name"), *file.relative_to(folder).with_suffix("").parts):
            levels.append(_map(levels[-1].get(name)))
        config = {
            str(key).removeprefix("+"): value
            for level in (*levels, own.get(file.stem, {}))
            for key, value in level.items()
            if not isinstance(value, dict)
        }
        if config.get("enabled", True) is True and config.get("alias", file.stem) == file.stem:
            yield Seed(file.stem, str(config["schema"]) if config.get("schema") else None)


def _seed_properties(folders: list[Path]) -> dict[str, dict[str, Any]]:
    files = (file for folder in folders for file in sorted(folder.rglob("*.y*ml")))
    listed = (_document(file, mentioning=b"seeds").get("seeds") for file in files)
    entries = (_map(each) for seeds in listed if isinstance(seeds, list) for each in seeds)
    return {str(each.get("name")): _map(each.get("config")) for each in entries}


def _overruling(root: Path, section: str, key: str, project: str) -> SpecWarning:
    node: Any = yaml.compose((root / _PROJECT_FILE).read_bytes(), yaml.CSafeLoader)
    for wanted in (section, key):
        pairs = (pair for pair in node.value if str(pair[0].value).removeprefix("+") == wanted)
        name, node = next(pairs, (node, node))  # a merged key has no place of its own
    return SpecWarning(
        "ProjectWideSetting",
        f"dbt gives `+{key}` to generated {section} too, so they will refuse to build",
        Location(_PROJECT_FILE, name.start_mark.line + 1, name.start_mark.column + 1),
        f"move it under `{project}:`, where it applies to your own {section}",
    )


def _folders(root: Path, project: dict[str, Any], kind: str) -> list[Path]:
    listed = project.get(f"{kind}-paths")
    return [root / str(each) for each in (listed if isinstance(listed, list) else [f"{kind}s"])]


def _levels(settings: object) -> Iterator[dict[str, Any]]:
    if isinstance(settings, dict):
        yield settings
        for key, value in settings.items():
            yield from () if str(key).startswith("+") else _levels(value)


def _document(path: Path, mentioning: bytes = b"") -> dict[str, Any]:
    """A file that is missing or broken says nothing here. dbt reports it."""
    try:
        content = path.read_bytes()
        return _map(yaml.load(content, yaml.CSafeLoader)) if mentioning in content else {}
    except (OSError, ValueError, yaml.YAMLError):
        return {}


def _map(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}
