"""Macros that keep SQLMesh's SCD kind from losing history."""

from sqlglot import exp
from sqlmesh.core.macros import MacroEvaluator, macro
from sqlmesh.utils.errors import SQLMeshError

from bloomery_sqlmesh.runtime.columns import retype_columns

_MIGRATION_SUFFIX = "_schema_tmp"


@macro()
def bloomery_protect_history(evaluator: MacroEvaluator) -> None:
    """The SCD kind empties a table for which SQLMesh's state has no intervals."""
    snapshot = evaluator.locals.get("snapshot")
    if snapshot is None or snapshot.intervals or evaluator.locals["runtime_stage"] != "evaluating":
        return
    table = evaluator.locals["this_model"]
    if table.name != exp.to_table(snapshot.table_name()).name:  # a preview
        return
    later = (
        exp.select("1").from_(table).where("valid_from > DATE '1970-01-01' OR valid_to IS NOT NULL")
    )
    if evaluator.engine_adapter.fetchall(later.limit(1)):
        raise SQLMeshError(
            f"{exp.table_name(table)} holds history that SQLMesh's state does not know of. This "
            "build would erase it. Restore the state, or drop that table to start a new history."
        )


@macro()
def bloomery_migrate_history(evaluator: MacroEvaluator) -> None:
    """To migrate a table, SQLMesh builds an empty one as a pattern. This follows its types."""
    pattern = evaluator.locals["this_model"]
    if evaluator.locals["runtime_stage"] == "creating" and pattern.name.endswith(_MIGRATION_SUFFIX):
        table = pattern.copy()
        table.this.set("this", pattern.name.removesuffix(_MIGRATION_SUFFIX))
        adapter = evaluator.engine_adapter
        retype_columns(adapter, table.sql(), adapter.columns(pattern))
