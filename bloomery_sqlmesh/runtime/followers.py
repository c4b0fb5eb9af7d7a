"""A table that catches up with prod while it is promoted leaves its readers' tables behind.

SQLMesh takes them to be built. It promotes parents first, so each is built again in its turn.
"""

from typing import Any

from sqlmesh.core.macros import MacroEvaluator, macro
from sqlmesh.core.snapshot import Snapshot, SnapshotId

from bloomery_sqlmesh.runtime.replace import replace_rows

_behind: dict[SnapshotId, dict[str, Any]] = {}
"""Each with the arguments that render its model for this promotion."""


def leave_behind(snapshot: Snapshot, building: dict[str, Any]) -> None:
    for reader in building["snapshots"].values():
        if snapshot.snapshot_id in reader.parents:
            _behind[reader.snapshot_id] = building | {"snapshot": reader}


def take_turn(snapshot: Snapshot) -> dict[str, Any] | None:
    return _behind.pop(snapshot.snapshot_id, None)


@macro(metadata_only=True)
def bloomery_follow(evaluator: MacroEvaluator) -> None:
    if evaluator.locals["runtime_stage"] != "promoting":
        return
    snapshot = evaluator.get_snapshot(evaluator.this_model_fqn)
    if not snapshot or not (building := take_turn(snapshot)):
        return
    model, adapter = snapshot.model, evaluator.engine_adapter
    adapter.execute(model.render_pre_statements(**building))
    replace_rows(adapter, snapshot.table_name(), model.render_query_or_raise(**building), model)
    adapter.execute(model.render_post_statements(**building))
    leave_behind(snapshot, building)
