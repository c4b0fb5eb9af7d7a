"""Where dbt's last parse put each table, kept so that a command seldom has to wait for another."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from bloomery_core.base.naming import Address
from bloomery_dbt import PACKAGE_NAME, SEED
from bloomery_dbt.package_folder import LOCAL_PATH, content_of, digest_of

_SETTINGS_FILES = ("dbt_project.yml", "vars.yml", "package-lock.yml")
_PARSED_SUFFIXES = (".sql", ".py", ".yml", ".yaml", ".jinja", ".jinja2", ".j2")


@dataclass(frozen=True)
class Tables:
    generated: dict[str, Address] = field(default_factory=dict)
    models: dict[str, Address] = field(default_factory=dict)
    """The project's own models and seeds."""
    sources: dict[str, Address] = field(default_factory=dict)
    """By `source.table`."""

    @classmethod
    def of(cls, manifest: Any) -> Self:
        tables = cls()
        nodes = [node for node in manifest.nodes.values() if node.is_refable and node.is_relational]
        usual = next((node.database for node in nodes if node.package_name == PACKAGE_NAME), None)

        def address(node: Any) -> Address:
            catalog = None if node.database == usual else node.database
            return Address(catalog, node.schema, node.identifier.strip('"'))

        for node in nodes:
            is_root = node.package_name == manifest.metadata.project_name
            tables.models[f"{node.package_name}.{node.name}"] = address(node)
            if node.package_name == PACKAGE_NAME:
                tables.generated[node.name] = address(node)
            elif is_root or node.name not in tables.models:
                tables.models[node.name] = address(node)
        # A generated source is disabled where another node stands for it, and has its address.
        replaced = (each[0] for key, each in manifest.disabled.items() if key.startswith("source."))
        for source in (*replaced, *manifest.sources.values()):
            seed = source.package_name == PACKAGE_NAME and source.config.meta.get(SEED)
            place = tables.models.get(seed or "") or address(source)
            tables.sources[f"{source.source_name}.{source.name}"] = place
        return tables


@dataclass(frozen=True)
class TableIndex:
    """One for each way to choose a target. It holds while all that the parse read is the same."""

    root: Path
    profiles: Path
    profile: str | None
    target: str | None

    def recall(self, specs_digest: str) -> Tables | None:
        try:
            kept = json.loads(self._file.read_bytes())
            now = _state(specs_digest, kept["paths"], kept["variables"])
            groups = kept["tables"].items()
            tables = {
                key: {name: Address(*at) for name, at in group.items()} for key, group in groups
            }
            return Tables(**tables) if kept["state"] == now else None
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None

    def keep(self, specs_digest: str, config: Any, manifest: Any) -> None:
        paths, variables = [self.profiles / "profiles.yml"], {*manifest.env_vars}
        variables.update(config.profile_env_vars)
        for project in config.load_dependencies().values():
            variables.update(project.project_env_vars)
            if project.project_name != PACKAGE_NAME:
                inside = (*_SETTINGS_FILES, *project.all_source_paths)
                paths += (Path(project.project_root, each).absolute() for each in inside)
        listed, named = sorted({*map(str, paths)}), sorted(variables)
        state = _state(specs_digest, listed, named)
        kept = {"paths": listed, "variables": named, "state": state}
        with suppress(OSError):  # a command then parses for itself
            self._file.write_text(json.dumps(kept | {"tables": vars(Tables.of(manifest))}), "ascii")

    @property
    def _file(self) -> Path:
        choice = (self.root, self.profiles.resolve(), self.profile, self.target)
        return (self.root / LOCAL_PATH).with_name(f"tables-{digest_of(map(str, choice))[:16]}.json")


def _state(specs_digest: str, paths: Iterable[str], variables: Iterable[str]) -> str:
    parts: list[str | bytes] = [specs_digest, *(repr(os.environ.get(name)) for name in variables)]
    for path in map(Path, paths):
        inside = (Path(parent, name) for parent, _, names in os.walk(path) for name in names)
        for file in sorted(inside) if path.is_dir() else [path]:
            # A seed's name matters, and its rows do not.
            if file.suffix in (*_PARSED_SUFFIXES, ".csv"):
                parts += [str(file), b"" if file.suffix == ".csv" else content_of(file)]
    return digest_of(parts)
