"""What it takes to live inside the user's own dbt project."""

from pathlib import Path
from typing import Any

import yaml
from dbt.clients.jinja import get_rendered
from dbt.config.project import Project
from dbt.contracts.files import SchemaSourceFile
from dbt.contracts.graph.manifest import Manifest
from dbt.contracts.graph.nodes import CompiledNode

from bloomery_core.errors import EmitError, MissingReference
from bloomery_core.folder import LEDGER_FILE, SETTINGS_FILE, read_folder
from bloomery_dbt import PACKAGE_NAME
from bloomery_dbt.package_folder import LOCAL_PATH

# The settings that decide which rows a node holds and where, each with its value when unset.
_PINNED: dict[str, Any] = {
    "materialized": "snapshot",
    "schema": None,
    "target_schema": None,
    "target_database": None,
    "contract": {"enforced": False},
    "full_refresh": None,
    "unique_key": None,
    "strategy": None,
    "check_cols": None,
    "updated_at": None,
    "hard_deletes": None,
    "invalidate_hard_deletes": None,
    "dbt_valid_to_current": None,
    "snapshot_meta_column_names": {},
    "on_table_exists": "rename",
}


def wants_package(project: Project) -> bool:
    """False where the project runs the committed output of `bloomery compile` instead."""
    root = Path(project.project_root).resolve()
    local = [root / each.local for each in project.packages.packages if hasattr(each, "local")]
    if (root / LOCAL_PATH).resolve() in map(Path.resolve, local):
        return True
    if any((folder / LEDGER_FILE).exists() for folder in (root, *local)):
        return False
    raise EmitError(
        f"this project has a {SETTINGS_FILE}, but dbt does not know where its models are generated",
        hint=f"add `- local: {LOCAL_PATH}` under `packages:` in {project.packages_specified_path}",
    )


def pin_settings(project: Project, package: Path) -> None:
    """Keep a project-wide setting, such as `+materialized: view`, away from generated nodes.

    dbt ranks it above all that a package says, but below the project's settings for one node.
    """
    for section, settings in (("models", project.models), ("snapshots", project.snapshots)):
        wide = {key.removeprefix("+"): value for key, value in settings.items()}
        # `+full_refresh: false` only protects rows, so it stands.
        keys = [key for key in _PINNED if wide.get(key, False) is not False]
        for file in package.glob(f"{section}/*/*/*.yml") if keys else ():
            for node in yaml.load(file.read_bytes(), yaml.CSafeLoader).get(section, ()):
                level = settings
                for name in (PACKAGE_NAME, file.parent.name, node["name"]):
                    level = level.setdefault(name, {})
                for key in keys:
                    level.setdefault(f"+{key}", node["config"].get(key, _PINNED[key]))


def build_sources_first(manifest: Manifest) -> None:
    """Where a seed or a model builds the very table that a spec reads, make the reader wait.

    Only the parsed project can tell: macros choose schemas and aliases, and may disable a node.
    """
    builders = {_address(node): key for key, node in manifest.nodes.items() if node.is_relational}
    builder_of = {key: builders.get(_address(source)) for key, source in manifest.sources.items()}
    for node in manifest.nodes.values():
        if node.package_name == PACKAGE_NAME and isinstance(node, CompiledNode):
            for builder in filter(None, [*map(builder_of.get, node.depends_on_nodes)]):
                if manifest.nodes[builder].package_name != PACKAGE_NAME:
                    node.depends_on.add_node(builder)


def restore_test_descriptions(manifest: Manifest) -> None:
    """When partial parsing reads a test again for its model's sake, it drops the description."""
    for file in manifest.files.values():
        if isinstance(file, SchemaSourceFile) and file.project_name == PACKAGE_NAME:
            for entry in file.dict_from_yaml.get("data_tests", ()):
                test = manifest.nodes.get(f"test.{PACKAGE_NAME}.{entry['name']}")
                if test and not test.description:
                    test.description = get_rendered(entry["description"], {})


def missing_models(root: Path, name: str) -> list[MissingReference]:
    """Each place where the specs read the model `name`, which dbt did not find."""
    entities = read_folder(root).build_ir().entities
    return [
        MissingReference(
            f"the dbt project has no enabled model or seed named '{name}'",
            at=mapping.source.at,
            hint="correct the name; for another package's model, write `source: schema.table`",
        )
        for entity in entities
        for mapping in entity.mappings
        if mapping.source.is_ref and mapping.source.name == name
    ]


def anchor_database(credentials: Any, root: Path) -> None:
    """dbt-duckdb reads a relative path from wherever the command was typed, and creates it.

    The path is spelt alike before and after that, or dbt would parse the whole project again.
    """
    is_file = credentials.type == "duckdb" and ":" not in credentials.path  # not md: or :memory:
    if is_file and not credentials.path.startswith("~"):
        path = Path(credentials.path)
        credentials.path = str(path.absolute() if path.exists() else root / path)


def _address(node: Any) -> tuple[str, ...]:
    return tuple((part or "").lower() for part in (node.database, node.schema, node.identifier))
