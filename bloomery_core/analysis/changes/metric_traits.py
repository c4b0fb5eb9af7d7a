"""The subjects of metrics documents."""

from collections.abc import Callable, Iterator

from bloomery_core.analysis.changes import traits
from bloomery_core.analysis.changes.spelling import Speller
from bloomery_core.analysis.changes.traits import (
    HARMLESS,
    LABEL,
    MEANING,
    Facet,
    Subject,
    Trait,
    Verdict,
    by_name,
    optional,
)
from bloomery_core.analysis.lineage.graph import metric_node
from bloomery_core.ir.metric_kinds import (
    Balance,
    Conversion,
    Formula,
    Measure,
    MetricInput,
    Ratio,
    looking_back,
)
from bloomery_core.ir.metrics import Metric, SharedDimension
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import mart_of


def metric_subject(metric: Metric, ir: ProjectIR, speller: Speller) -> Subject:
    name = speller.name("metric", metric.name)
    needed = [speller.name("canonical", each) for each in metric.requires]
    needed += [speller.name("metric", each) for each in metric.requires_metrics]
    found = by_name(
        *_definition_traits(metric, ir, speller),
        Trait("grain", metric.grain, Facet.GRAIN, optional(traits.REMOVED, HARMLESS, HARMLESS)),
        Trait("additivity", metric.additivity, Facet.ADDITIVITY, MEANING),
        Trait("requires", tuple(sorted(needed)) or None, Facet.INPUTS, LABEL),
        Trait("label", metric.label, Facet.METADATA, LABEL),
        Trait("format", metric.format, Facet.METADATA, LABEL),
        traits.id_trait(metric.id),
        *traits.metadata_traits(metric.metadata),
    )
    return Subject("metric", name, found, metric_node(name, metric.id))


def dimension_subject(dimension: SharedDimension, ir: ProjectIR, speller: Speller) -> Subject:
    def spelled(owner: str, name: str) -> str:
        is_field = owner in ir.entity_named
        return f"{owner}.{speller.fields(owner)(name) if is_field else name}"

    fields = tuple(sorted(spelled(*each) for each in dimension.fields))
    found = by_name(Trait("fields", fields, Facet.INPUTS, _regrouping))
    return Subject("dimension", dimension.name, found)


def _regrouping(old: tuple[str, ...], new: tuple[str, ...]) -> Verdict:
    return traits.REMOVED if set(old) - set(new) else HARMLESS


def _definition_traits(metric: Metric, ir: ProjectIR, speller: Speller) -> Iterator[Trait]:
    match kind := metric.kind:
        case Measure():
            marts = (speller.columns(ir.mart_named[each.name]) for each in metric.marts)
            yield from _measure_traits(
                kind, speller, next(marts, speller.fields(metric.grain or ""))
            )
        case Formula():
            inputs = {each.alias: _input(each, speller) for each in kind.inputs}
            yield Trait("expr", speller.term(kind.value, inputs.__getitem__), Facet.BODY, MEANING)
            counts_zeros = isinstance(kind, Ratio) and kind.includes_zero_denominator
            yield Trait("includes_zero_denominator", counts_zeros or None, Facet.FILTER, LABEL)
            yield Trait("mixed_inputs", kind.has_mixed_inputs or None, Facet.BODY, MEANING)
        case Conversion():
            start, end = (_input(each, speller) for each in kind.inputs)
            text = f"{start} to {end} by {kind.by}, within {kind.window}"
            yield Trait("conversion", text, Facet.BODY, MEANING)
            columns = (f"{m}.{speller.columns(mart_of(ir, m))(name)}" for m, name in kind.things)
            yield Trait("matched on", tuple(columns), Facet.INPUTS, MEANING)
            roles = (f"{name}.{mart_of(ir, name).default_role}" for name, _ in kind.things)
            yield Trait("timed by", tuple(roles), Facet.INPUTS, MEANING)


def _input(each: MetricInput, speller: Speller) -> str:
    notes = [looking_back(each.offset)] if each.offset else []
    notes += sorted(f"over all {ignored.name}" for ignored in each.ignore)
    return speller.name("metric", each.metric) + "".join(f"[{note}]" for note in notes)


def _measure_traits(
    measure: Measure, speller: Speller, names: Callable[[str], str]
) -> Iterator[Trait]:
    yield Trait("expr", f"{measure.agg}({speller.term(measure.value, names)})", Facet.BODY, MEANING)
    yield Trait("p", None if measure.p is None else f"{measure.p:f}", Facet.BODY, MEANING)
    conditions = " and ".join(speller.term(each.condition, names) for each in measure.filters)
    yield Trait("filter", conditions or None, Facet.FILTER, MEANING)
    yield Trait("flow", measure.is_flow or None, Facet.ADDITIVITY, LABEL)
    yield Trait("per_row", measure.per_row or None, Facet.ADDITIVITY, LABEL)
    if timing := measure.over_time(names):
        yield Trait(
            *timing, Facet.ADDITIVITY if isinstance(measure, Balance) else Facet.BODY, MEANING
        )
