"""SQLMesh grants SELECT on a view, which may be no use without USAGE on its schema."""

from sqlglot import exp
from sqlmesh.core.macros import MacroEvaluator, macro

from bloomery_sqlmesh.runtime.tables import tables_of


@macro(metadata_only=True)
def bloomery_grant_usage(evaluator: MacroEvaluator, *roles: exp.Expr) -> None:
    if evaluator.locals["runtime_stage"] == "promoting":
        schema = evaluator.locals["this_model"].db
        tables_of(evaluator.engine_adapter).grant_usage(schema, [role.name for role in roles])
