"""Macros that keep SQLMesh's SCD kind from losing history."""

from sqlglot import exp
from sqlmesh.core.macros import MacroEvaluator, macro
from sqlmesh.utils.errors import SQLMeshError

from bloomery_sqlmesh.runtime.published import no_rows
from bloomery_sqlmesh.runtime.tables import align_with, located, losing_nothing, rows_of, tables_of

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
def bloomery_recorded(evaluator: MacroEvaluator, history: exp.Expr, *columns: exp.Expr) -> exp.Expr:
    """The table `history`. A plan that builds nothing tries its reader before it migrates it."""
    is_trial = (
        evaluator.locals["runtime_stage"] == "creating" and "snapshot" not in evaluator.locals
    )
    if is_trial:
        return no_rows(evaluator, columns)
    return exp.to_table(history.sql(evaluator.dialect), dialect=evaluator.dialect)


@macro()
def bloomery_preview_history(evaluator: MacroEvaluator) -> None:
    """A preview's table starts from today's rows. This puts prod's versions in their place."""
    snapshot = evaluator.locals.get("snapshot")
    if snapshot is None:  # no rows were written
        return
    adapter, preview = evaluator.engine_adapter, evaluator.locals["this_model"]
    recorded = snapshot.table_name()
    if preview.name == exp.to_table(recorded).name or not adapter.table_exists(recorded):
        return
    tables = tables_of(adapter)
    wanted = tables.columns(located(adapter, preview))
    with losing_nothing():
        values = tables.values_as(wanted, located(adapter, recorded), must_fit=True)
    adapter.replace_query(preview, rows_of(adapter, values, recorded), adapter.columns(preview))


@macro()
def bloomery_migrate_history(evaluator: MacroEvaluator) -> None:
    """To migrate a table, SQLMesh builds an empty one as a pattern. This follows its types."""
    pattern = evaluator.locals["this_model"]
    if evaluator.locals["runtime_stage"] == "creating" and pattern.name.endswith(_MIGRATION_SUFFIX):
        table = pattern.copy()
        table.this.set("this", pattern.name.removesuffix(_MIGRATION_SUFFIX))
        align_with(evaluator.engine_adapter, table, pattern)
