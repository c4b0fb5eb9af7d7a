"""SQLMesh grants SELECT on a view, which on PostgreSQL is no use without USAGE on its schema."""

from sqlglot import exp
from sqlmesh.core.macros import MacroEvaluator, macro


@macro(metadata_only=True)
def bloomery_grant_usage(evaluator: MacroEvaluator, *roles: exp.Expr) -> None:
    if evaluator.locals["runtime_stage"] != "promoting":
        return
    names = (evaluator.locals["this_model"].db, *(role.name for role in roles))
    schema, *readers = (exp.to_identifier(name, quoted=True).sql("postgres") for name in names)
    # Two threads that grant on one schema at once would conflict.
    evaluator.engine_adapter.execute("SELECT PG_ADVISORY_XACT_LOCK(HASHTEXT('bloomery grants'))")
    evaluator.engine_adapter.execute(f"GRANT USAGE ON SCHEMA {schema} TO {', '.join(readers)}")
