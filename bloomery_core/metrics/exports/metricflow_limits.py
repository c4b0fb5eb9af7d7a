"""The metrics for which MetricFlow would give another number than ours."""

from array import array
from collections.abc import Iterator
from itertools import filterfalse

from bloomery_core.base import types
from bloomery_core.engines import Dialect
from bloomery_core.ir.dimensions import role_of
from bloomery_core.ir.marts import Bucket, Flattened, Mart, MartColumn
from bloomery_core.ir.metric_kinds import (
    AllTime,
    Balance,
    Conversion,
    Formula,
    MetricInput,
    Running,
    StartOf,
    Total,
)
from bloomery_core.ir.metrics import Metric, inputs_of, metrics_behind
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import mart_of
from bloomery_core.ir.row_sets import may_be_null
from bloomery_core.metrics.exports.metricflow_parts import in_days
from bloomery_core.metrics.exports.shared import dimensions_of, is_own_period


def obstacle(ir: ProjectIR, dialect: Dialect, for_dbt_v2: bool, metric: Metric) -> str | None:
    match kind := metric.kind:
        case Total(p=p) if p in (0, 1):
            return "its percentiles lie strictly between 0 and 1"
        case Total(p=p) if p and for_dbt_v2 and array("f", [float(p)])[0] != p:
            return f"dbt v2 keeps a percentile's `p` in 32 bits, which cannot hold {p}"
        case Total():
            is_approximate = (
                kind.agg in ("median", "percentile") and not dialect.has_exact_percentiles
            )
            return f"its {kind.agg} is approximate on {dialect.title}" if is_approximate else None
        case Balance() | Running() if kind.agg in ("avg", "median", "percentile"):
            return f"it would round the {kind.agg} of each window or snapshot"
        case Balance():
            return _balance_obstacle(ir, metric, kind)
        case Running(window=StartOf(grain)) if not ir.calendar.is_standard(grain):
            return f"it cannot accumulate over a {ir.calendar.describe(grain)}"
        case Running():
            day = kind.period_agg
            stale = f"it would show a period's {day} day that has a value, and not its {day} day"
            return None if _is_exact(kind) else stale
        case Conversion():
            return "its own conversions count events, and credit each to one earlier event"
        case Formula(inputs=inputs) if any(each.ignore for each in inputs):
            return "it has no total over some of a question's dimensions"
        case Formula(inputs=inputs):
            return next(filter(None, (_offset_obstacle(ir, each) for each in inputs)), None)


def _balance_obstacle(ir: ProjectIR, metric: Metric, policy: Balance) -> str | None:
    if policy.rule not in ("first", "last"):
        return f"it has no semi-additive rule '{policy.rule}'"
    if policy.per and policy.agg not in ("sum", "count"):
        return f"it cannot add up a {policy.agg} for each {', '.join(policy.per)}"
    if not role_over(mart_of(ir, metric.marts[0].name), policy.over):
        return f"its snapshots are the days of a date role, and '{policy.over}' is not that"
    if policy.per and may_be_null(ir, metric, policy.over):
        return f"it would leave out the rows without a '{policy.over}', which is not `required`"
    return None


def _is_exact(running: Running) -> bool:
    """All time never loses its value, and a window of days is checked for one.

    Even a year to date would be stale, in a week that holds New Year's Day.
    """
    if running.period_agg == "last":
        return running.window == AllTime() or bool(in_days(running.window))
    return running.period_agg == "average"


def _offset_obstacle(ir: ProjectIR, each: MetricInput) -> str | None:
    if each.offset is None:
        return None
    if not in_days(each.offset):
        return "it would miss days in an offset that is not a number of days or weeks"
    for metric in metrics_behind(ir.metric_named[each.metric], ir.metric_named):
        if isinstance(metric.definition, Running) and metric.definition.period_agg != "average":
            return f"it would end the moved window of '{metric.name}' on the wrong day"
        if any(one.offset for one in inputs_of(metric)):
            return f"it would move the periods of '{metric.name}', which has an offset itself"
    return None


def balance_dimensions(mart: Mart, policy: Balance) -> Iterator[MartColumn]:
    """MetricFlow filters before it picks the dates. That is right only for a filter on the date,
    or on what `per` determines, so a balance gets no other dimension.
    """
    origins = (mart.column_named[name].origin for name in policy.per)
    fields = {(each.prefix, each.field) for each in origins if isinstance(each, Flattened)}
    steady: set[str] = set()
    for hop in (hop for hop in mart.hops if not hop.as_of):
        if hop.origin in steady or all((hop.origin, ours) in fields for ours, _ in hop.on):
            steady.add(hop.prefix)
    for column in filterfalse(is_own_period, dimensions_of(mart)):
        is_steady = isinstance(column.origin, Flattened) and column.origin.prefix in steady
        if (
            is_steady
            or column.name in policy.per
            or role_of(column) == role_over(mart, policy.over)
        ):
            yield column


def role_over(mart: Mart, over: str) -> str | None:
    """The date role whose days are the values of the column `over`."""
    if mart.column_named[over].type != types.DATE:
        return None
    for column in mart.columns:
        match column.origin:
            case Bucket(dated, role, "day") if over in (dated, column.name):
                return role
    return None
