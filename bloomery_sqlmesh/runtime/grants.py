"""SQLMesh grants SELECT on a view, which may be no use without USAGE on its schema, or
unless the view may read its table.
"""

from sqlglot import exp
from sqlmesh.core.macros import MacroEvaluator, macro
from sqlmesh.utils.errors import SQLMeshError

from bloomery_sqlmesh.runtime.phases import has_table
from bloomery_sqlmesh.runtime.tables import engine_of, storage_of, tables_of


@macro(metadata_only=True)
def bloomery_audience(evaluator: MacroEvaluator, *roles: exp.Expr) -> None:
    # Imported late: SQLMesh may store what a macro names, and cannot store a lock.
    from bloomery_sqlmesh.runtime.audience import Audience

    is_promoting = evaluator.locals["runtime_stage"] == "promoting"
    if is_promoting or has_table(evaluator):
        audience = Audience(evaluator, [role.name for role in roles])
        if refusal := audience.hold_view() if is_promoting else audience.hold_table():
            raise SQLMeshError(refusal)


@macro(metadata_only=True)
def bloomery_grant_usage(evaluator: MacroEvaluator, *roles: exp.Expr) -> None:
    if evaluator.locals["runtime_stage"] == "promoting":
        schema = evaluator.locals["this_model"].db
        tables_of(evaluator.engine_adapter).grant_usage(schema, [role.name for role in roles])
        if storage_of(evaluator.engine_adapter).views_read_as_reader:
            _let_views_read(evaluator, schema)


def _let_views_read(evaluator: MacroEvaluator, views: str) -> None:
    """A grant on the table itself would outlast its version of the specs."""
    adapter, snapshot = evaluator.engine_adapter, evaluator.get_snapshot(evaluator.this_model_fqn)
    assert snapshot
    client, table = engine_of(adapter).client, exp.to_table(snapshot.table_name())
    cursor = client.own_cursor(adapter.connection, table.catalog, None)
    client.let_views_read(cursor, views, table.db)
