"""A hand-written model and a generated one may share a name, as they do after an import."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dbt.adapters.factory import get_adapter
from dbt.contracts.graph.manifest import RefableLookup
from dbt.parser import manifest as parsing
from dbt.parser.schemas import NodePatchParser

from bloomery_dbt import PACKAGE_NAME
from bloomery_dbt.patching import patched


@contextmanager
def namesakes_allowed() -> Iterator[None]:
    """Any package's model wins a plain `ref()`, as the root project's does. Once that model is
    deleted, its entry in a YAML file may stay, and the tests there read the generated one."""
    find, apply = RefableLookup._find_unique_ids_for_package, NodePatchParser.parse_patch
    require_unique = parsing._check_resource_uniqueness

    def find_theirs_first(self: Any, name: str, package: str | None) -> list[str]:
        found = find(self, name, package)
        return [each for each in found if not _is_ours(each)] or found

    def apply_unless_ours(self: Any, block: Any, refs: Any) -> None:
        found = find_theirs_first(self.manifest.ref_lookup, block.target.name, None)
        if self.project.project_name == PACKAGE_NAME or not any(map(_is_ours, found)):
            apply(self, block, refs)

    def require_unique_once_apart(manifest: Any, config: Any) -> None:
        _move_aside(manifest, config)
        require_unique(manifest, config)

    with (
        patched(parsing, "_check_resource_uniqueness", require_unique_once_apart),
        patched(RefableLookup, "_find_unique_ids_for_package", find_theirs_first),
        patched(NodePatchParser, "parse_patch", apply_unless_ours),
    ):
        yield


def _move_aside(manifest: Any, config: Any) -> None:
    """A project's rule may put all of a target's models in one schema. A generated table whose
    place is taken there goes where dbt's default rule would put it, until the other is gone."""
    tables = [node for node in manifest.nodes.values() if node.is_refable and node.is_relational]
    taken = {_place(node) for node in tables if not _is_ours(node.unique_id)}
    for node in tables:
        if _is_ours(node.unique_id) and node.config.schema and _place(node) in taken:
            node.schema = f"{node.schema}_{node.config.schema}"
            adapter: Any = get_adapter(config)
            node.relation_name = str(adapter.Relation.create_from(config, node))


def _place(node: Any) -> tuple[str, ...]:
    return tuple((part or "").lower() for part in (node.database, node.schema, node.alias))


def _is_ours(unique_id: str) -> bool:
    return unique_id.split(".")[1] == PACKAGE_NAME
