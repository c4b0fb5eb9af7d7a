"""The subjects of the gold layer: marts, rollups and metrics."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bloomery_core.analysis.graph import column_node, mart_node, mart_rows_node, metric_node
from bloomery_core.changes import traits
from bloomery_core.changes.spelling import Speller
from bloomery_core.changes.traits import (
    COMPUTATION,
    HARMLESS,
    LABEL,
    MEANING,
    SHAPE,
    ChangeClass,
    Effect,
    Facet,
    Subject,
    Trait,
    Verdict,
    by_name,
    optional,
)
from bloomery_core.ir.marts import Aggregate, Bucket, Flattened, Hop, Mart, MartAssert, MartColumn
from bloomery_core.ir.metrics import Formula, Measure, Metric, Ratio, Reach, Rollup, StartOf
from bloomery_core.ir.project import ProjectIR
from bloomery_core.types import LogicalType

_JOIN = optional((ChangeClass.RESTATING, Effect.ROWS))


@dataclass(frozen=True)
class _Column:
    origin: str
    type: LogicalType

    def __str__(self) -> str:
        return f"{self.origin} ({self.type})"


def mart_subject(mart: Mart, speller: Speller) -> Subject:
    found = by_name(*_mart_traits(mart, speller))
    return Subject("mart", mart.name, found, mart_node(mart.name))


def _mart_traits(mart: Mart, speller: Speller) -> Iterator[Trait]:
    names, rows = speller.columns(mart), mart_rows_node(mart.name)
    yield Trait("base", mart.base, Facet.GRAIN, SHAPE, rows)
    yield Trait(
        "reading", "current" if mart.reads_current else None, Facet.GRAIN, COMPUTATION, rows
    )
    for hop in mart.hops:
        yield Trait(f"join {hop.prefix}", _join(mart, hop, speller), Facet.INPUTS, _JOIN, rows)
    for column in mart.columns:
        name = names(column.name)
        value = _Column(column_origin(mart, column, speller), column.type)
        yield Trait(
            f"column {name}", value, Facet.INPUTS, _recomputing, column_node(mart.name, name)
        )
    order = tuple(names(column.name) for column in mart.columns)
    yield Trait("column order", order, Facet.STORAGE, traits.reordering)
    measures = tuple(sorted(speller.name("metric", name) for name in mart.measures))
    yield Trait("measures", measures or None, Facet.INPUTS, _remeasuring)
    for check in mart.asserts:
        yield Trait(f"assert {check.name}", _bounds(check, speller, names), Facet.QUALITY, LABEL)
    yield Trait("materialization", mart.materialization, Facet.STORAGE, LABEL)
    yield traits.partition_trait(mart.partition_by, names)
    yield Trait("cost_hint", mart.cost_hint, Facet.STORAGE, LABEL)
    yield from traits.metadata_traits(mart.metadata)


def _recomputing(old: _Column | None, new: _Column | None) -> Verdict:
    if old is None or new is None:
        return traits.ADDED if new else traits.REMOVED
    retyped = [traits.retyping(old.type, new.type)[0]] if old.type != new.type else []
    redefined = [ChangeClass.RESTATING] if old.origin != new.origin else []
    effect = Effect.ROWS if redefined else Effect.READERS
    return max(retyped + redefined, key=lambda each: each.severity), effect


def _remeasuring(old: tuple[str, ...] | None, new: tuple[str, ...] | None) -> Verdict:
    return traits.REMOVED if set(old or ()) - set(new or ()) else traits.ADDED


def column_origin(mart: Mart, column: MartColumn, speller: Speller) -> str:
    match origin := column.origin:
        case Flattened():
            return f"{origin.entity}.{speller.fields(origin.entity)(origin.field)}"
        case Bucket():
            zone = f" in {origin.zone}" if origin.zone else ""
            return f"{origin.grain} of {speller.columns(mart)(origin.column)}{zone}"
        case Aggregate():
            path = mart.summaries[origin.summary].path
            names = speller.fields(path[0].child)
            where = f" where {speller.term(origin.where, names)}" if origin.where else ""
            ascent = " then ".join(
                f"{step.child} by {_keys(step.child, step.parent, step.on, speller)}"
                for step in path
            )
            return f"{origin.agg}({speller.term(origin.value, names)}){where} over {ascent}"
    return f"whether the {mart.base} has a quality flag"


def _join(mart: Mart, hop: Hop, speller: Speller) -> str:
    origin = next((each.entity for each in mart.hops if each.prefix == hop.origin), mart.base)
    text = f"{hop.entity} on {hop.origin}{_keys(origin, hop.entity, hop.on, speller)}"
    if hop.as_of:
        return f"{text} as of {speller.columns(mart)(hop.as_of)}"
    return f"{text}, current" if hop.reads_current else text


def _keys(near: str, far: str, on: tuple[tuple[str, str], ...], speller: Speller) -> str:
    ours, theirs = speller.fields(near), speller.fields(far)
    return " and ".join(f"{ours(a)} = {far}.{theirs(b)}" for a, b in on)


def _bounds(check: MartAssert, speller: Speller, names: Callable[[str], str]) -> str:
    by = f" by {', '.join(map(names, check.by))}" if check.by else ""
    bounds = ((">=", check.minimum), ("<=", check.maximum))
    held = " and ".join(f"{symbol} {speller.term(bound)}" for symbol, bound in bounds if bound)
    return f"{check.agg}({speller.term(check.value, names)}){by} {held}, else {check.disposition}"


def rollup_subject(rollup: Rollup, ir: ProjectIR, speller: Speller) -> Subject:
    names = speller.columns(ir.mart_named[rollup.of])
    keep = tuple(names(each.name) for each in rollup.keep)
    measures = tuple(speller.name("metric", each.name) for each in rollup.measures)
    found = by_name(
        Trait("of", rollup.of, Facet.INPUTS, MEANING),
        Trait("keep", keep, Facet.GRAIN, lambda a, b: HARMLESS if {*a} == {*b} else traits.REMOVED),
        Trait("measures", measures, Facet.INPUTS, _remeasuring),
        Trait("materialization", rollup.materialization, Facet.STORAGE, LABEL),
        traits.partition_trait(rollup.partition_by, names),
        traits.grants_trait(rollup.metadata),
    )
    return Subject("rollup", rollup.name, found, mart_node(rollup.name))


def metric_subject(metric: Metric, ir: ProjectIR, speller: Speller) -> Subject:
    name = speller.name("metric", metric.name)
    needed = [speller.name("canonical", each) for each in metric.requires]
    needed += [speller.name("metric", each) for each in metric.requires_metrics]
    found = by_name(
        *_definition_traits(metric, ir, speller),
        Trait("grain", metric.grain, Facet.GRAIN, optional(traits.REMOVED, HARMLESS, HARMLESS)),
        Trait("additivity", metric.additivity, Facet.ADDITIVITY, MEANING),
        Trait("requires", tuple(sorted(needed)) or None, Facet.INPUTS, LABEL),
        traits.id_trait(metric.id),
        *traits.metadata_traits(metric.metadata),
    )
    return Subject("metric", name, found, metric_node(name, metric.id))


def _definition_traits(metric: Metric, ir: ProjectIR, speller: Speller) -> Iterator[Trait]:
    match definition := metric.definition:
        case Measure():
            marts = (speller.columns(ir.mart_named[each.name]) for each in metric.marts)
            yield from _measure_traits(
                definition, speller, next(marts, speller.fields(metric.grain or ""))
            )
        case Formula():
            inputs = {
                each.alias: speller.name("metric", each.metric)
                + (f"[{_reach(each.offset)} back]" if each.offset else "")
                for each in definition.inputs
            }
            yield Trait(
                "expr", speller.term(definition.value, inputs.__getitem__), Facet.BODY, MEANING
            )
            counts_zeros = isinstance(definition, Ratio) and definition.includes_zero_denominator
            yield Trait("includes_zero_denominator", counts_zeros or None, Facet.FILTER, LABEL)


def _measure_traits(
    measure: Measure, speller: Speller, names: Callable[[str], str]
) -> Iterator[Trait]:
    yield Trait("expr", f"{measure.agg}({speller.term(measure.value, names)})", Facet.BODY, MEANING)
    conditions = " and ".join(speller.term(each.condition, names) for each in measure.filters)
    yield Trait("filter", conditions or None, Facet.FILTER, MEANING)
    yield Trait("flow", measure.is_flow or None, Facet.ADDITIVITY, LABEL)
    if semi := measure.semi_additive:
        per = f" per {', '.join(map(names, semi.per))}" if semi.per else ""
        text = f"{semi.rule} over {names(semi.over)}{per}"
        yield Trait("semi_additive", text, Facet.ADDITIVITY, MEANING)
    if running := measure.cumulative:
        text = f"{_reach(running.window)} back, {running.period_agg} of each period"
        yield Trait("cumulative", text, Facet.BODY, MEANING)


def _reach(reach: Reach) -> str:
    return f"to the {reach.grain}'s start" if isinstance(reach, StartOf) else str(reach)
