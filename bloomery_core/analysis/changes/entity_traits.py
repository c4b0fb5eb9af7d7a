"""The subjects of the silver layer: entities, their fields and rules, and cross checks."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from bloomery_core.analysis.changes import traits
from bloomery_core.analysis.changes.rules import fires_when
from bloomery_core.analysis.changes.spelling import Speller, duration
from bloomery_core.analysis.changes.traits import (
    COMPUTATION,
    HARMLESS,
    LABEL,
    MEANING,
    READING,
    REMOVED,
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
from bloomery_core.analysis.lineage.graph import field_node, rows_node
from bloomery_core.analysis.lineage.queries import Derivation, trace
from bloomery_core.analysis.lineage.rules import rules_of
from bloomery_core.ir.cross_checks import ReconcileSide
from bloomery_core.ir.entities import Entity, Field, FieldMapping, Mapping, Rule
from bloomery_core.ir.macros import MacroCall
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import Term, paths_in, walk

_REREAD = (ChangeClass.RESTATING, Effect.LEDGER)
_REDEFINED = (ChangeClass.RESTATING, Effect.READERS)
_RECOMPUTED = (ChangeClass.RESTATING, Effect.ROWS)
_FILLED = (ChangeClass.ADDITIVE, Effect.LEDGER)
_DEMANDED = (ChangeClass.BREAKING, Effect.LEDGER)
_UNIT = optional(_REDEFINED, added=HARMLESS, removed=HARMLESS)
_DEPARTED = optional(HARMLESS, added=HARMLESS, removed=_RECOMPUTED)
_VALUE = optional(_REREAD, added=_FILLED, removed=_DEMANDED)


def entity_subjects(entity: Entity, ir: ProjectIR, speller: Speller) -> Iterator[Subject]:
    of_rows = partial(Subject, name=entity.name, node=rows_node(entity.name), entity=entity.name)
    names = speller.fields(entity.name)
    yield of_rows("entity", traits=by_name(*_entity_traits(entity, speller)))
    if entity.dedupe:
        order = Trait("latest_by", tuple(map(names, entity.dedupe.order)), Facet.GRAIN, COMPUTATION)
        yield of_rows("dedupe", traits=by_name(order), on_added=_RECOMPUTED, on_removed=_RECOMPUTED)
    if entity.quarantine:
        retention = Trait("retention", duration(entity.quarantine.retention), Facet.STORAGE, LABEL)
        redact = Trait("redact", entity.quarantine.redact or None, Facet.ACCESS, MEANING)
        share = entity.quarantine.fail_above
        limit = Trait("fail_above", None if share is None else f"{share}%", Facet.QUALITY, LABEL)
        yield of_rows("quarantine", traits=by_name(retention, redact, limit), on_added=HARMLESS)
    models = (step for step in ir.steps if step.is_inferred and step.ref == entity.step)
    formulas = next((trace(each.query).columns for each in models if each.query), {})
    for field in entity.fields:
        subject = field_subject(entity, field, ir, speller)
        if formula := formulas.get(field.name):
            value = Trait("value", _spelled(formula), Facet.BODY, COMPUTATION)
            code = Trait("code", formula.digest, Facet.BODY, COMPUTATION)
            subject = replace(subject, traits={**subject.traits, **by_name(value, code)})
        yield subject
    for rule in rules_of(entity):
        if not rule.is_implicit or rule.kind == "assert":
            yield rule_subject(entity, rule, ir, speller)


def _spelled(formula: Derivation) -> str:
    return " | ".join([*dict.fromkeys(map(Speller().term, formula.terms))][:5])


def _entity_traits(entity: Entity, speller: Speller) -> Iterator[Trait]:
    names, history = speller.fields(entity.name), entity.history
    yield Trait("grain", entity.grain, Facet.GRAIN, traits.always(REMOVED))
    yield Trait("key", tuple(map(names, entity.key)), Facet.GRAIN, traits.always(_DEMANDED))
    yield Trait("scd", "type2" if history else "type1", Facet.GRAIN, SHAPE)
    if history:
        changed_at = history.changed_at and names(history.changed_at)
        yield Trait("changed_at", changed_at, Facet.GRAIN, traits.always(_DEMANDED))
        yield Trait("deletes", "close" if history.closes_deletes else None, Facet.BODY, COMPUTATION)
    yield Trait("materialization", entity.materialization, Facet.STORAGE, LABEL)
    yield traits.partition_trait(entity.partition_by, names)
    yield traits.cluster_trait(entity.cluster_by, names)
    yield Trait("arrival_lag", duration(entity.arrival_lag), Facet.STORAGE, LABEL)
    is_kept = entity.has_ledger and not entity.history and not entity.removes_deletes
    yield Trait("departed rows", "kept" if is_kept else None, Facet.STORAGE, _DEPARTED)
    yield Trait("max_loss", f"{entity.max_loss}%", Facet.QUALITY, LABEL)
    yield Trait("erasures", _erasures(entity, speller), Facet.ACCESS, COMPUTATION)
    order = tuple(names(field.name) for field in entity.fields)
    yield Trait("column order", order, Facet.STORAGE, traits.reordering)
    yield from traits.metadata_traits(entity.metadata)
    if entity.step:
        yield Trait("step", speller.name("step", entity.step), Facet.INPUTS, COMPUTATION)
        return

    def reading(
        name: str, facet: Facet, policy: traits.Policy, of: Callable[[Mapping], str]
    ) -> Trait:
        return Trait(name, _by_source(entity, of), facet, policy)

    sources = tuple(
        f"ref({m.source})" if m.source.is_ref else str(m.source) for m in entity.mappings
    )
    yield Trait("source", sources or None, Facet.INPUTS, optional(_REREAD))
    yield reading("each", Facet.GRAIN, READING, lambda m: str(m.each or ""))
    yield reading(
        "exclude", Facet.FILTER, READING, lambda m: " or ".join(map(speller.term, m.exclude))
    )
    yield reading(
        "before_dedupe",
        Facet.FILTER,
        READING,
        lambda m: " or ".join(map(speller.term, m.before_dedupe)),
    )
    yield reading("ingestion", Facet.INPUTS, _reingesting, _ingestion)
    yield reading("unmapped", Facet.METADATA, LABEL, lambda m: ", ".join(map(str, m.unmapped)))
    yield reading("freshness", Facet.QUALITY, LABEL, _freshness)


def _erasures(entity: Entity, speller: Speller) -> str | None:
    names = speller.fields(entity.name)
    stated = (each.requests for each in entity.erasures if each.requests)
    keys = (
        f"{names(filled.field)} from {requests.source} {paths_in(filled.value)[0]}"
        for requests in stated
        for filled in requests.fields
    )
    return "; ".join(keys) or None


def _reingesting(old: str | None, new: str | None) -> Verdict:
    return _FILLED if old is None else _REREAD


def _ingestion(mapping: Mapping) -> str:
    return ", ".join(f"{column} from {path}" for column, path in mapping.ingestion)


def _freshness(mapping: Mapping) -> str:
    if not (limits := mapping.freshness):
        return ""
    verbs = {"warn": "warn", "error": "fail"}
    return ", ".join(f"{verbs[level]} after {duration(age)}" for level, age in limits.limits)


def field_subject(entity: Entity, field: Field, ir: ProjectIR, speller: Speller) -> Subject:
    names = speller.fields(entity.name)

    def filled(of: Callable[[FieldMapping], str | None]) -> str | None:
        def spelled(mapping: Mapping) -> str | None:
            found = mapping.field_named.get(field.name)
            return of(found) if found else None

        return None if entity.step else _by_source(entity, spelled)

    def value(term: Term | None) -> str | None:
        return speller.value(term, entity.name, field.name) if term else None

    def requiring(old: bool | None, new: bool | None) -> Verdict:
        return _DEMANDED if new else (ChangeClass.WIDENING, Effect.NONE)

    meaning = ir.canonical_named.get(field.canonical or "")
    canonical = field.canonical and speller.name("canonical", field.canonical)
    definition = filled(lambda each: value(each.value))
    found = [
        Trait("type", field.type, Facet.UNIT, traits.retyping),
        Trait("required", field.required or None, Facet.QUALITY, requiring),
        Trait("value", definition, Facet.BODY, _VALUE),
        Trait("recipe", filled(lambda each: each.recipe), Facet.BODY, COMPUTATION),
        Trait("macros", filled(lambda each: _macros(each.value)), Facet.RUNTIME, READING),
        Trait("direct", filled(lambda each: value(each.direct)), Facet.QUALITY, _VALUE),
        Trait("canonical", canonical, Facet.INPUTS, optional(_REDEFINED)),
        Trait("determines", tuple(map(names, field.determines)) or None, Facet.QUALITY, LABEL),
        Trait("mapped currency", filled(lambda each: each.currency), Facet.UNIT, _UNIT),
        Trait("classification", field.classification, Facet.METADATA, LABEL),
        Trait("description", field.description, Facet.METADATA, LABEL),
    ]
    if meaning:
        units = ("unit", "tax_basis", "currency")
        found += (Trait(name, getattr(meaning, name), Facet.UNIT, _UNIT) for name in units)
    return Subject(
        "field",
        names(field.name),
        by_name(*found),
        field_node(entity.name, names(field.name)),
        entity.name,
        on_added=_DEMANDED if field.required else _FILLED if definition else traits.ADDED,
        summary=f"{field.type}, {'required' if field.required else 'optional'}",
    )


def rule_subject(entity: Entity, rule: Rule, ir: ProjectIR, speller: Speller) -> Subject:
    names = speller.fields(entity.name)

    def judged(of: Callable[[Rule], str | None]) -> str | None:
        return _by_source(
            entity, lambda m: next((of(r) for r in m.rules if r.name == rule.name), None)
        )

    def repair(each: Rule) -> str | None:
        mended = each.repair
        return f"{speller.term(mended, names)} with {_macros(mended)}" if mended else None

    # Rules that depend on other rows are judged again on each build.
    verdict = HARMLESS if rule.kind == "assert" else _RECOMPUTED if rule.spans_rows else _REREAD
    policy = traits.always(verdict)
    condition = judged(lambda each: fires_when(entity, each, ir, speller))
    disposition = judged(lambda each: each.disposition.value)
    return Subject(
        "quality",
        speller.rule(entity.name, rule),
        by_name(
            Trait("fires when", condition, Facet.QUALITY, policy),
            Trait("on_fail", disposition, Facet.QUALITY, policy),
            Trait("repair", judged(repair), Facet.QUALITY, policy),
        ),
        rows_node(entity.name),
        entity.name,
        on_added=verdict,
        on_removed=verdict,
        summary=disposition,
    )


def _macros(term: Term) -> str:
    calls = (each for each in walk(term) if isinstance(each, MacroCall))
    spell = Speller(is_exact=True).term
    return ", ".join(f"{call.use} ({call.runtime_lock}) = {spell(call.body)}" for call in calls)


def _by_source(entity: Entity, of: Callable[[Mapping], str | None]) -> str | None:
    """What the mappings say: once if they agree, and else source by source."""
    said = {str(mapping.source): of(mapping) or None for mapping in entity.mappings}
    if len(set(said.values())) <= 1:
        return next(iter(said.values()), None)
    return "; ".join(f"{source}: {text}" for source, text in said.items() if text)


def cross_entity_subjects(ir: ProjectIR, speller: Speller) -> Iterator[Subject]:
    def joined(first: str, second: str, via: tuple[tuple[str, str], ...]) -> tuple[str, ...]:
        ours, theirs = speller.fields(first), speller.fields(second)
        return tuple(f"{first}.{ours(a)} = {second}.{theirs(b)}" for a, b in via)

    def side(each: ReconcileSide) -> str:
        names = speller.fields(each.entity)
        value = f"{each.entity}.{names(each.field)}"
        return f"{each.agg}({value}) by {', '.join(map(names, each.by))}" if each.agg else value

    def check(kind: str, name: str, **said: object) -> Subject:
        found = (Trait(key, value, Facet.QUALITY, MEANING) for key, value in said.items())
        return Subject(kind, name, by_name(*found))

    for link in ir.relationships:
        via = Trait(
            "via", joined(link.from_entity, link.to_entity, link.via), Facet.INPUTS, MEANING
        )
        cardinality = Trait("cardinality", link.cardinality, Facet.GRAIN, MEANING)
        yield Subject("relationship", link.name, by_name(via, cardinality))
    for totals in ir.reconcile:
        yield check(
            "reconcile",
            totals.name,
            left=side(totals.left),
            right=side(totals.right),
            tolerance=str(totals.tolerance),
            on_fail=totals.disposition,
        )
    for cover in ir.coverage:
        via_fields = joined(cover.child, cover.parent, cover.via)
        yield check(
            "coverage", cover.name, via=via_fields, min=cover.minimum, on_fail=cover.disposition
        )
