"""The subjects of the gold layer: marts, rollups and metrics."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from bloomery_core.analysis.changes import traits
from bloomery_core.analysis.changes.spelling import Speller
from bloomery_core.analysis.changes.traits import (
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
from bloomery_core.analysis.lineage.graph import column_node, mart_node, mart_rows_node
from bloomery_core.base.types import LogicalType
from bloomery_core.ir.marts import (
    Aggregate,
    Ascent,
    Bucket,
    Computed,
    Flattened,
    Hop,
    Mart,
    MartAssert,
    MartColumn,
    Summary,
)
from bloomery_core.ir.metrics import Rollup
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import names_in

_JOIN = optional((ChangeClass.RESTATING, Effect.ROWS))
_DEFAULT_ROLE = optional((ChangeClass.RESTATING, Effect.READERS), HARMLESS, HARMLESS)
"""It decides what a request by `month` answers."""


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
    yield Trait("on mart", mart.stacked_on, Facet.INPUTS, COMPUTATION, rows)
    where = mart.where and speller.term(mart.where.condition, _readable(mart, speller))
    yield Trait("where", where, Facet.FILTER, COMPUTATION, rows)
    yield Trait("table", mart.own_table, Facet.STORAGE, traits.always(traits.REMOVED))
    yield Trait(
        "reading", "current" if mart.reads_current else None, Facet.GRAIN, COMPUTATION, rows
    )
    for hop in mart.own_hops:
        yield Trait(f"join {hop.prefix}", _join(mart, hop, speller), Facet.INPUTS, _JOIN, rows)
    for column in mart.columns:
        name = names(column.name)
        value = _Column(column_origin(mart, column, speller), column.type)
        yield Trait(
            f"column {name}", value, Facet.INPUTS, _recomputing, column_node(mart.name, name)
        )
        if (computed := mart.computed.get(column.name)) is not None:
            yield Trait(f"class of {name}", computed.stated, Facet.METADATA, LABEL)
            yield Trait(f"description of {name}", column.description, Facet.METADATA, LABEL)
    summed = (c for c in mart.columns if isinstance(c.origin, Aggregate) and c.origin.per_row)
    yield Trait("per_row", tuple(names(c.name) for c in summed) or None, Facet.ADDITIVITY, LABEL)
    order = tuple(names(column.name) for column in mart.columns)
    yield Trait("column order", order, Facet.STORAGE, traits.reordering)
    measures = tuple(sorted(speller.name("metric", name) for name in mart.measures))
    yield Trait("measures", measures or None, Facet.INPUTS, _remeasuring)
    yield Trait("default role", mart.default_role, Facet.GRAIN, _DEFAULT_ROLE)
    for check in mart.asserts:
        yield Trait(f"assert {check.name}", _bounds(check, speller, names), Facet.QUALITY, LABEL)
    yield Trait("materialization", mart.materialization, Facet.STORAGE, LABEL)
    yield traits.partition_trait(mart.partition_by, names)
    yield traits.cluster_trait(mart.cluster_by, names)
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
    if mart.below and column.inherited:
        return f"{mart.below.table}.{speller.columns(mart.below)(column.inherited)}"
    match origin := column.origin:
        case Computed():
            return speller.term(origin.value, _readable(mart, speller))
        case Flattened():
            return f"{origin.entity}.{speller.fields(origin.entity)(origin.field)}"
        case Bucket():
            zone = f" in {origin.zone}" if origin.zone else ""
            return f"{origin.period} of {speller.columns(mart)(origin.column)}{zone}"
        case Aggregate():
            return _summarized(mart.summaries[origin.summary], origin, speller)
    return f"whether the {mart.base} has a quality flag"


def _readable(mart: Mart, speller: Speller) -> Callable[[str], str]:
    """A column that the mart does not show goes by where it comes from."""
    shown = speller.columns(mart)
    hidden = {each.name: column_origin(mart, each, speller) for each in mart.hidden}
    return lambda name: hidden.get(name) or shown(name)


def _summarized(summary: Summary, origin: Aggregate, speller: Speller) -> str:
    def names(name: str) -> str:
        entity, field = summary.field_of(name)
        return name.removesuffix(field) + speller.fields(entity)(field)

    def spelled(steps: Iterable[Ascent]) -> Iterator[str]:
        return (f"{s.child} by {_keys(s.child, s.parent, s.on, speller)}" for s in steps)

    values = [speller.term(each, names) for each in (origin.value, origin.parameter) if each]
    text = f"{origin.agg}({', '.join(values)})"
    if order := [speller.term(term, names) + " desc" * down for term, down in origin.order]:
        text += f" by {', '.join(order)}"
    if origin.where:
        text += f" where {speller.term(origin.where, names)}"
    text += f" over {' then '.join(spelled(summary.path))}"
    read = {name.rpartition(".")[0] for term in origin.terms for name in names_in(term)}
    parents = spelled(each for each in summary.parents if each.relationship.name in read)
    text += "".join(f" with {each}" for each in parents)
    return f"{text}, else {speller.term(origin.default)}" if origin.default else text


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
