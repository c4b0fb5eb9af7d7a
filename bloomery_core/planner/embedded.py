"""MetricFlow, embedded to render SQL and never to run it.

It plans the aggregates that it gets exactly right, and it sees only placeholders for columns:
no name, expression or filter value of a user's reaches its Jinja or its SQL.
"""

from functools import lru_cache
from types import SimpleNamespace
from typing import Any, cast

import sqlglot
from sqlglot import exp

from bloomery_core import types
from bloomery_core.lower import sql
from bloomery_core.planner.scans import Operand, Scan
from bloomery_core.semantic.library import lookup_of


def aggregated(scan: Scan, rows: str) -> exp.Query | None:
    """One row per group from the CTE `rows`; None if MetricFlow would not be exact."""
    if scan.rollup or not all(map(_is_exact, scan.operands)):
        return None
    names = [*scan.groups, *(each.column for each in scan.operands)]
    aggs = tuple(each.measure.agg for each in scan.operands)
    planned = _planned(len(scan.groups), aggs)

    def named(node: exp.Expr) -> exp.Expr:
        is_placeholder = isinstance(node, exp.Column)
        return sql.column(names[int(node.name.removeprefix("column_"))]) if is_placeholder else node

    values = {name: tree.transform(named) for name, tree in zip(names, planned, strict=True)}
    values |= {each.column: _typed(values[each.column], each) for each in scan.operands}
    return sql.select(values, rows, group_by=sql.columns(scan.groups).values())


def _is_exact(operand: Operand) -> bool:
    """Its average and median go through floats, and its order of text is the engine's own."""
    if operand.measure.agg in ("min", "max"):
        return isinstance(operand.metric.type, types.NUMERIC + types.TEMPORAL)
    return operand.measure.agg in ("sum", "count", "count_distinct")


def _typed(value: exp.Expr, operand: Operand) -> exp.Expr:
    if not isinstance(value, exp.Sum):
        return value
    # MetricFlow counts by summing ones, which gives NULL over no rows.
    is_count = operand.measure.agg == "count"
    return sql.cast(sql.coalesce(value, 0) if is_count else value, operand.metric.type)


@lru_cache(maxsize=1024)
def _planned(group_count: int, aggs: tuple[str, ...]) -> tuple[exp.Expr, ...]:
    """MetricFlow's expression for each group and then each measure, over `column_<position>`."""
    groups = {f"group_{n}": f"column_{n}" for n in range(group_count)}
    measures = {f"value_{n}": (agg, f"column_{n}") for n, agg in enumerate(aggs, group_count)}
    lookup = lookup_of(_manifest(groups, measures))

    from metricflow.engine.metricflow_engine import MetricFlowEngine, MetricFlowQueryRequest
    from metricflow.protocols.sql_client import SqlEngine
    from metricflow.sql.render.duckdb_renderer import DuckDbSqlPlanRenderer

    # These aggregates are spelled alike on every engine, so any renderer serves.
    client = SimpleNamespace(
        sql_engine_type=SqlEngine.DUCKDB, sql_plan_renderer=DuckDbSqlPlanRenderer()
    )
    group_by = [f"mart__{name}" for name in groups]
    request = MetricFlowQueryRequest.create(metric_names=list(measures), group_by_names=group_by)
    statement = MetricFlowEngine(lookup, cast(Any, client)).explain(request).sql_statement
    outputs = _outputs(sqlglot.parse_one(statement.without_descriptions.sql, into=exp.Select))
    return tuple(outputs[name] for name in (*group_by, *measures))


def _outputs(query: exp.Select) -> dict[str, exp.Expr]:
    """What a query selects, in terms of the table under its subqueries, which only rename."""
    outputs = {each.alias_or_name: each.unalias() for each in query.selects}
    source = query.args["from_"].this
    if not isinstance(source, exp.Subquery):
        return outputs
    inner = _outputs(source.this)
    return {
        name: tree.transform(lambda n: inner[n.name].copy() if isinstance(n, exp.Column) else n)
        for name, tree in outputs.items()
    }


def _manifest(groups: dict[str, str], measures: dict[str, tuple[str, str]]) -> dict[str, Any]:
    """MetricFlow insists on a time dimension and a time spine, though neither is read."""
    table, daily = {"schema_name": "gold", "alias": "mart"}, {"time_granularity": "day"}
    model = {
        "name": "mart",
        "node_relation": table,
        "primary_entity": "mart",
        "defaults": {"agg_time_dimension": "dated"},
        "dimensions": [
            {"name": "dated", "type": "time", "type_params": daily},
            *({"name": name, "type": "categorical", "expr": expr} for name, expr in groups.items()),
        ],
        "measures": [{"name": n, "agg": agg, "expr": expr} for n, (agg, expr) in measures.items()],
    }
    metrics = [{"name": n, "type": "simple", "type_params": {"measure": n}} for n in measures]
    spine = {"node_relation": table, "primary_column": {"name": "dated", **daily}}
    return {
        "semantic_models": [model],
        "metrics": metrics,
        "project_configuration": {"time_spines": [spine]},
    }
