"""Our metrics, rewritten in the forms for which MetricFlow gives our numbers.

A part's name has a space in it, which no metric of the specs has.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from bloomery_core.base import types
from bloomery_core.ir.dimensions import bucket_of, roles_of
from bloomery_core.ir.metric_kinds import (
    AllTime,
    Derived,
    Formula,
    Kind,
    MeasureKind,
    MetricFilter,
    MetricInput,
    Reach,
    Running,
    Span,
    Total,
)
from bloomery_core.ir.metrics import Metric, inputs_of
from bloomery_core.ir.node import Metadata
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import mart_of
from bloomery_core.ir.terms import Const, Ref, Term
from bloomery_core.typecheck.operations import aggregate_type, call


def in_days(reach: Reach | AllTime | None) -> Span | None:
    """None for months and starts of periods. MetricFlow is exact only when it moves by days."""
    if isinstance(reach, Span) and reach.grain in ("day", "week"):
        return Span(reach.count * (7 if reach.grain == "week" else 1), "day")
    return None


def rewritten(ir: ProjectIR, metrics: Iterable[Metric]) -> dict[str, Metric]:
    """`metrics` and their parts, by name."""
    parts = {part.name: part for metric in metrics for part in _parts(ir, metric)}

    def moved(each: MetricInput, offset: Span | None) -> MetricInput:
        """MetricFlow would move a formula's periods, so its measures' rows are moved instead."""
        metric = parts[each.metric]
        if offset is None or not isinstance(metric.definition, Formula):
            return replace(each, offset=offset)
        name = f"{metric.name} {offset} before"
        if name not in parts:
            inputs = tuple(moved(one, offset) for one in metric.definition.inputs)
            parts[name] = _part(metric, name, replace(metric.definition, inputs=inputs))
        return replace(each, metric=name, offset=None)

    for metric in [each for each in parts.values() if isinstance(each.definition, Formula)]:
        assert isinstance(metric.definition, Formula)
        inputs = tuple(moved(each, in_days(each.offset)) for each in inputs_of(metric))
        parts[metric.name] = replace(metric, definition=replace(metric.definition, inputs=inputs))
    return parts


def _parts(ir: ProjectIR, metric: Metric) -> Iterable[Metric]:
    match measure := metric.definition:
        case Total(agg="avg"):
            return _average(metric, measure)
        case Running(window=AllTime()):
            return [_of_dated_rows(ir, metric, measure)]
        case Running(period_agg="last"):
            if length := in_days(measure.window):
                return _trailing_window(ir, metric, measure, length)
    return [metric]


def _average(metric: Metric, measure: MeasureKind) -> Iterator[Metric]:
    """An average is its sum over its count, since an engine's own is rounded."""
    parts = {agg: _measured(metric, agg, replace(measure, agg=agg)) for agg in ("sum", "count")}
    yield from parts.values()
    inputs = tuple(MetricInput(alias=agg, metric=part.name) for agg, part in parts.items())
    terms = (Ref(agg, part.type) for agg, part in parts.items())
    yield _computed(metric, call("divide", *terms, at=metric.at), inputs)


def _of_dated_rows(ir: ProjectIR, metric: Metric, measure: MeasureKind) -> Metric:
    """Asked without a period, MetricFlow would also count the rows that are in none."""
    day = _day(ir, metric)
    has_day = call("not", call("is_null", day, at=metric.at), at=metric.at)
    dated = MetricFilter(dimension=day.name, op="is_null", values=(False,), condition=has_day)
    return replace(metric, definition=replace(measure, filters=(*measure.filters, dated)))


def _day(ir: ProjectIR, metric: Metric) -> Ref:
    """The column that is the measure's `metric_time`."""
    mart = mart_of(ir, metric.marts[0].name)
    return Ref(bucket_of(mart, mart.default_role or roles_of(mart)[0], "day").name, types.DATE)


def _trailing_window(
    ir: ProjectIR, metric: Metric, measure: MeasureKind, length: Span
) -> Iterator[Metric]:
    """MetricFlow shows a period's last window that has rows, which may not be its last window.

    It is not, if the newest of those rows has also left the window within the period.
    """
    day, at = _day(ir, metric), metric.at
    newest = replace(measure, agg="max", value=day)
    parts = {
        "window": _measured(metric, "window", measure),
        "newest": _measured(metric, "newest", newest),
        "expired": _measured(
            metric, "expired", Total(agg="max", value=day, text="", filters=measure.filters)
        ),
    }
    yield from parts.values()
    inputs = tuple(
        MetricInput(alias=word, metric=part.name, offset=length if word == "expired" else None)
        for word, part in parts.items()
    )
    window, newest_day, expired_day = (Ref(word, part.type) for word, part in parts.items())
    is_stale = call("gte", expired_day, newest_day, at=at)
    yield _computed(metric, call("case", is_stale, Const(None, window.type), window, at=at), inputs)


def _measured(metric: Metric, word: str, measure: MeasureKind) -> Metric:
    part = _part(metric, f"{metric.name} {word}", measure)
    return replace(part, type=aggregate_type(measure.agg, measure.value.type, metric.at))


def _part(metric: Metric, name: str, definition: Kind) -> Metric:
    return replace(
        metric, name=name, definition=definition, metadata=Metadata(), label=None, format=None
    )


def _computed(metric: Metric, value: Term, inputs: tuple[MetricInput, ...]) -> Metric:
    return replace(metric, definition=Derived(value=value, text="", inputs=inputs))
