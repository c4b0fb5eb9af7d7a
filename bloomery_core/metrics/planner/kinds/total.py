"""Plain aggregates, several of which share a scan."""

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.lower import sql
from bloomery_core.metrics.planner.aggregation import Aggregation
from bloomery_core.metrics.planner.scans import Operand, Scan


def totals(part: Aggregation) -> str:
    scan = part.scan
    grouped = part.grouped("totals", part.rows_by_period({}), part.groups, part.pending)
    if scan.operands[0].may_count_none:
        return grouped
    values = {each.column: _reported(scan, each) for each in scan.operands}
    # A rollup cannot tell a group that a filter emptied from one whose values are all NULL.
    drops_groups = scan.groups and all(each.measure.filters for each in scan.operands)
    if not drops_groups and all(isinstance(each, exp.Column) for each in values.values()):
        return grouped
    where = sql.any_of(sql.not_null(each.copy()) for each in values.values())
    values = sql.columns(part.groups) | values
    return part.step("reported", sql.select(values, grouped, where=where if drops_groups else None))


def _reported(scan: Scan, operand: Operand) -> exp.Expr:
    """A count is NULL in a group that its filter emptied, and 0 over no rows at all."""
    value = sql.column(operand.column)
    if operand.measure.agg not in ("count", "count_distinct"):
        return value
    if scan.groups and operand.measure.filters:
        return exp.Nullif(this=value, expression=sql.literal(0, types.INT))
    return sql.coalesce(value, 0) if scan.rollup and not scan.groups else value
