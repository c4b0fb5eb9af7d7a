"""Every term that computes with fields, and the field that each of its names stands for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from bloomery_core.ir.dimensions import definition
from bloomery_core.ir.entities import FieldMapping
from bloomery_core.ir.marts import Aggregate, Computed, Flattened, Mart
from bloomery_core.ir.metric_kinds import Measure
from bloomery_core.ir.metrics import Metric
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
        yield from (Usage(term, partial(shown_field, mart)) for term in mart.terms)
        for column in mart.columns:
            if isinstance(origin := column.origin, Aggregate) and not column.inherited:
                field_of = mart.summaries[origin.summary].field_of
                yield from (Usage(term, field_of) for term in origin.terms)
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
    if name not in mart.readable:
        return None
    mart, column = definition(mart, mart.readable[name])
    match column.origin:
        case Computed(Ref(copied)):
            return shown_field(mart, copied)
        case Flattened(_, entity, field):
            return entity, field
        case Aggregate(summary, agg, Ref(field)) if not agg.startswith("count"):
            return mart.summaries[summary].field_of(field)
    return None
