"""Whether the measures behind a formula are about the same rows."""

from collections.abc import Hashable

from bloomery_core.base.errors import RatioOperandsDisagree
from bloomery_core.ir.dimensions import identity, row_filter
from bloomery_core.ir.entities import Entity
from bloomery_core.ir.marts import Aggregate, Bucket
from bloomery_core.ir.metric_kinds import Formula, Measure, MetricFilter, Ratio
from bloomery_core.ir.metrics import Metric, counted_by, measures_behind, metrics_behind
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import mart_of
from bloomery_core.ir.shared_dimensions import shared_name
from bloomery_core.ir.terms import Call, Const, walk

_AS_LIST = {"eq": "in", "ne": "not_in"}


def disagreeing_operands(ir: ProjectIR, metric: Metric) -> RatioOperandsDisagree | None:
    if not isinstance(metric.definition, Formula) or metric.definition.has_mixed_inputs:
        return None
    row_sets: dict[Hashable, str] = {}
    for operand in _operands(ir, metric):
        measures = measures_behind(counted_by(operand, ir.metric_named), ir.metric_named)
        rows = frozenset(_row_set(ir, ir.metric_named[n], each) for n, each in measures.items())
        filters = "; ".join(dict.fromkeys(restriction(m) or "nothing" for m in measures.values()))
        row_sets.setdefault(rows, f"{operand.name} is restricted by {filters}")
    told = [*row_sets.values()] if len(row_sets) > 1 else _unlike_marts(ir, metric)
    if not told:
        return None
    kind = "ratio" if isinstance(metric.definition, Ratio) else "derived metric"
    return RatioOperandsDisagree(
        f"the {kind} '{metric.name}' mixes different rows: {', and '.join(told)}",
        at=metric.definition.at,
        hint="restrict every input the same way, or none; "
        "for a share of a whole, put a CASE in the part's `expr`; "
        "if the difference is meant, say `mixed_inputs: true`",
    )


def _unlike_marts(ir: ProjectIR, metric: Metric) -> list[str]:
    """A mart's `where` filters its measures too. Only those of one grain could have the same."""
    by_grain: dict[str | None, dict[Hashable, str]] = {}
    for operand in _operands(ir, metric):
        counted = counted_by(operand, ir.metric_named)
        if counted.marts and isinstance(counted.definition, Measure):
            mart = mart_of(ir, counted.marts[0].name)
            where = f"`where: {mart.where_text}`" if mart.where_text else "no `where`"
            told = f"{operand.name} is on the mart {mart.name}, with {where}"
            by_grain.setdefault(counted.grain, {}).setdefault(row_filter(mart), told)
    return next(([*each.values()] for each in by_grain.values() if len(each) > 1), [])


def _operands(ir: ProjectIR, metric: Metric) -> list[Metric]:
    """What a formula comes down to. One with mixed inputs answers for its own."""

    def is_opened(each: Metric) -> bool:
        return isinstance(each.definition, Formula) and not each.definition.has_mixed_inputs

    behind = metrics_behind(metric, ir.metric_named, through=is_opened)
    return [each for each in behind if not is_opened(each)]


def restriction(measure: Measure) -> str:
    """A measure's own filters, in words."""
    return " and ".join(
        f"{each.dimension} {each.op} "
        + (each.column or f"[{', '.join(map(_shown, each.values))}]")
        + _in_zone(each)
        for each in measure.filters
    )


def _in_zone(test: MetricFilter) -> str:
    """Whose days a filter compares, unless they are UTC's."""
    for part in walk(test.condition):
        match part:
            case Call("day_in_zone", (_, Const(zone))):
                return f" in {zone}"
    return ""


def may_be_null(ir: ProjectIR, metric: Metric, name: str) -> bool:
    """Whether a row that the measure `metric` reads may have no value in the column `name`."""
    assert isinstance(metric.definition, Measure)
    for each in metric.definition.filters:
        keeps_null = each.values[0] if each.op == "is_null" else each.op in ("ne", "not_in")
        if name in (each.dimension, each.column) and not keeps_null:
            return False
    entity = ir.entity_named[metric.grain or ""]
    if field := entity.field_named.get(name):
        return not (field.required or name in entity.key or _rules_remove_nulls(entity, name))
    marts = (mart_of(ir, mart.name) for mart in metric.marts)
    match next((mart.column_named[name].origin for mart in marts), None):
        case Bucket(column):
            return may_be_null(ir, metric, column)
        case Aggregate(agg=agg):
            return not agg.startswith("count")
    return True


def _rules_remove_nulls(entity: Entity, name: str) -> bool:
    return all(
        any(
            (rule.kind, rule.field) == ("not_null", name) and rule.disposition != Disposition.FLAG
            for rule in mapping.rules
        )
        for mapping in entity.mappings
    )


def _shown(value: object) -> str:
    return repr(value) if isinstance(value, str) else str(value)


def _row_set(ir: ProjectIR, metric: Metric, measure: Measure) -> Hashable:
    def dimension(name: str | None) -> Hashable:
        if not (name and metric.marts):
            return name and (metric.grain, name)
        mart = mart_of(ir, metric.marts[0].name)
        column = mart.column_named.get(name)
        if column is None:
            return metric.grain, name
        return shared_name(ir, mart, column) or identity(mart, column)

    def row_test(each: MetricFilter) -> Hashable:
        compared = frozenset(each.values), dimension(each.column), _in_zone(each)
        return dimension(each.dimension), _AS_LIST.get(each.op, each.op), compared

    return frozenset(map(row_test, measure.filters))
