"""`dbt retry` after a blocked build. Left alone, it would check the same staged rows again."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dbt.artifacts.schemas.results import RunStatus

from bloomery_dbt import PACKAGE_NAME
from bloomery_dbt.patching import patched

_BLOCKED = " is not published: "


@contextmanager
def sources_read_again() -> Iterator[None]:
    from dbt.task.retry import RetryTask

    run = RetryTask.run

    def run_from_sources(self: Any) -> Any:
        results = self.previous_results.results
        blocked = [each.unique_id for each in results if _BLOCKED in (each.message or "")]
        upstream = _generated_ancestors(self.manifest.nodes, blocked)
        for result in results:
            if result.unique_id in upstream and result.status == RunStatus.Success:
                result.status = RunStatus.Skipped
        return run(self)  # type: ignore[no-untyped-call]

    with patched(RetryTask, "run", run_from_sources):
        yield


def _generated_ancestors(nodes: Any, of: list[str]) -> set[str]:
    found, waiting = set[str](), [*of]
    for name in waiting:
        if name in nodes and name not in found and nodes[name].package_name == PACKAGE_NAME:
            found.add(name)
            waiting += nodes[name].depends_on_nodes
    return found
