"""A hand-written model and a generated one may share a name, as they do after an import."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dbt.contracts.graph.manifest import RefableLookup
from dbt.parser.schemas import NodePatchParser

from bloomery_dbt import PACKAGE_NAME
from bloomery_dbt.patching import patched


@contextmanager
def namesakes_allowed() -> Iterator[None]:
    """Any package's model wins a plain `ref()`, as the root project's does. Once that model is
    deleted, its entry in a YAML file may stay, and the tests there read the generated one."""
    find, apply = RefableLookup._find_unique_ids_for_package, NodePatchParser.parse_patch

    def find_theirs_first(self: Any, name: str, package: str | None) -> list[str]:
        found = find(self, name, package)
        return [each for each in found if not _is_ours(each)] or found

    def apply_unless_ours(self: Any, block: Any, refs: Any) -> None:
        found = find_theirs_first(self.manifest.ref_lookup, block.target.name, None)
        if self.project.project_name == PACKAGE_NAME or not any(map(_is_ours, found)):
            apply(self, block, refs)

    with (
        patched(RefableLookup, "_find_unique_ids_for_package", find_theirs_first),
        patched(NodePatchParser, "parse_patch", apply_unless_ours),
    ):
        yield


def _is_ours(unique_id: str) -> bool:
    return unique_id.split(".")[1] == PACKAGE_NAME
