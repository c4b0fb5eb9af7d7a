"""Every term that computes with fields, and the field that each of its names stands for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from bloomery_core.ir.entities import FieldMapping
from bloomery_core.ir.marts import Aggregate, Flattened, Mart
from bloomery_core.ir.metrics import Measure, Metric
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import Call, Ref, Term

FieldId = tuple[str, str]
"""An entity and one of its fields."""


@dataclass(frozen=True)
class Usage:
    term: Term
    field_of: Callable[[str], FieldId | None]
    filling: FieldMapping | None = None
    """The field that the term is the value of."""


def usages(ir: ProjectIR) -> Iterator[Usage]:
    for entity in ir.entities:
        own = partial(_own_field, entity.name)
        for mapping in entity.mappings:
            yield from (Usage(f.value, own, f) for f in mapping.fields if isinstance(f.value, Call))
            yield from (Usage(rule.violation, own) for rule in mapping.rules if rule.violation)
    for mart in ir.marts:
        for column in mart.columns:
            if isinstance(origin := column.origin, Aggregate):
                of_child = partial(_own_field, mart.summaries[origin.summary].path[0].child)
                yield from (Usage(term, of_child) for term in (origin.value, origin.where) if term)
    for metric in ir.metrics:
        if isinstance(measure := metric.definition, Measure) and not metric.is_builtin:
            for term in (measure.value, *(each.condition for each in measure.filters)):
                yield Usage(term, partial(measured_field, ir, metric))


def _own_field(entity: str, name: str) -> FieldId:
    return entity, name


def measured_field(ir: ProjectIR, metric: Metric, name: str) -> FieldId | None:
    grain = ir.entity_named.get(metric.grain or "")
    if grain and name in grain.field_named:
        return grain.name, name
    marts = (ir.mart_named.get(mention.name) for mention in metric.marts)
    return next((shown_field(mart, name) for mart in marts if mart), None)


def shown_field(mart: Mart, name: str) -> FieldId | None:
    """The field whose values, or whose totals, a column of a mart holds."""
    column = mart.column_named.get(name)
    match column and column.origin:
        case Flattened(_, entity, field):
            return entity, field
        case Aggregate(summary, agg, Ref(field)) if not agg.startswith("count"):
            return mart.summaries[summary].path[0].child, field
    return None
