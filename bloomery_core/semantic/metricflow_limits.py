"""The metrics for which MetricFlow would give another number than ours."""

from bloomery_core import types
from bloomery_core.dialects import Dialect
from bloomery_core.ir.marts import Bucket, Mart
from bloomery_core.ir.metrics import Measure, Metric, MetricInput, Span, inputs_of, measures_behind
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import mart_of


def obstacle(ir: ProjectIR, dialect: Dialect, metric: Metric) -> str | None:
    measure = metric.definition
    if not isinstance(measure, Measure):
        is_cut = any(_moves_a_window_by_months(ir, each) for each in inputs_of(metric))
        return "it would end a window that is moved by months on the wrong day" if is_cut else None
    if measure.agg in ("avg", "median") and not measure.is_plain:
        return f"it would round the {measure.agg} of each window or snapshot"
    if measure.agg == "median" and dialect.name == "trino":
        return "its median is approximate on Trino"
    if policy := measure.semi_additive:
        if policy.rule not in ("first", "last"):
            return f"it has no semi-additive rule '{policy.rule}'"
        if policy.per and measure.agg not in ("sum", "count"):
            return f"it cannot add up a {measure.agg} for each {', '.join(policy.per)}"
        if not role_over(mart_of(ir, metric.marts[0].name), policy.over):
            return f"its snapshots are the days of a date role, and '{policy.over}' is not that"
    return None


def _moves_a_window_by_months(ir: ProjectIR, each: MetricInput) -> bool:
    """From the end of February, MetricFlow goes back to the 28th of January."""
    named = ir.metric_named
    is_monthly = isinstance(each.offset, Span) and each.offset.grain not in ("day", "week")
    behind = measures_behind(named[each.metric], named).values()
    return is_monthly and any(measure.cumulative for measure in behind)


def role_over(mart: Mart, over: str) -> str | None:
    """The date role whose days are the values of the column `over`."""
    if mart.column_named[over].type != types.DATE:
        return None
    for column in mart.columns:
        match column.origin:
            case Bucket(dated, role, "day") if over in (dated, column.name):
                return role
    return None
