"""All the rules that judge one mapping's rows, each under a name of its own."""

import collections.abc
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bloomery_core.base import types
from bloomery_core.base.errors import (
    Failures,
    GuardrailError,
    ResolutionError,
    StepError,
    TypeCheckError,
)
from bloomery_core.base.location import Location
from bloomery_core.ir.entities import INGESTION_TYPES, Entity, Field, Mapping, Rule, Span
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.terms import Ref, Term, with_run_date
from bloomery_core.resolve import field_rules
from bloomery_core.resolve.fields import FieldResolver
from bloomery_core.resolve.lookup import find, find_field, require_comparable
from bloomery_core.spec.entities import EntitySpec, RelationshipSpec
from bloomery_core.spec.rules import ExpressionRule, NoOverlapRule, ReferentialRule
from bloomery_core.typecheck.expressions import check_expression
from bloomery_core.typecheck.operations import call

_ORDERED = (*types.TEMPORAL, *types.EXACT, types.FloatType)

Relationships = collections.abc.Mapping[str, RelationshipSpec]


def resolve_rules(
    entity: Entity,
    mapping: Mapping,
    resolver: FieldResolver,
    relationships: Relationships,
    failures: Failures,
) -> tuple[Rule, ...]:
    ingestion = {name: Ref(name, INGESTION_TYPES[name]) for name, _ in mapping.ingestion}
    generated = [
        *_field_rules(entity, mapping, resolver, failures),
        *_overlap_rules(entity, resolver.entity, failures),
        *(_ingestion_rule(column, mapping.at) for column in ingestion.values()),
    ]
    named = _numbered(generated)
    for spec in resolver.entity.quality:
        if isinstance(spec, NoOverlapRule):
            continue
        with failures.gathering():
            if isinstance(spec, ExpressionRule):
                rule = expression_rule(spec, resolver.scope | ingestion)
            else:
                rule = _referential_rule(spec, entity, relationships)
            if (first := named.setdefault(rule.name.lower(), rule)) is not rule:
                raise GuardrailError(
                    f"'{entity.name}' has two rules named '{rule.name}'",
                    at=rule.at,
                    hint=f"the other comes from {first.at}; remove or rename this one",
                )
    return tuple(sorted(named.values(), key=lambda rule: rule.name))


def _field_rules(
    entity: Entity, mapping: Mapping, resolver: FieldResolver, failures: Failures
) -> Iterator[Rule]:
    written = resolver.mapping.all_fields
    for filled in mapping.fields:
        field, explicit = entity.field_named[filled.field], list[Rule]()
        for spec in written[field.name].quality:
            with failures.gathering():
                rule = field_rules.written_rule(spec, field, filled, resolver.definitions.steps)
                if rule.repair and any(earlier.repair for earlier in explicit):
                    message = f"'{field.name}' has two repairs, and their order would be a guess"
                    raise StepError(message, at=spec.at("on_fail"), hint="join them in one macro")
                explicit.append(field_rules.never_admitting_null_keys(entity, rule))
        yield from explicit
        yield from field_rules.implied_rules(entity, field, filled, explicit)
    for field in entity.fields:
        if asserted := resolver.entity.fields[field.name].assert_:
            yield from field_rules.assert_rules(field, asserted, failures)


def _ingestion_rule(column: Ref, at: Location) -> Rule:
    return Rule(
        name=f"{column.name}_not_null",
        kind="ingestion",
        disposition=Disposition.FAIL,
        field=column.name,
        violation=call("is_null", column, at=at),
        is_implicit=True,
        at=at,
    )


def _numbered(rules: Iterable[Rule]) -> dict[str, Rule]:
    """By folded name. A second `amount_range_min` is `amount_range_min_2`."""
    named: dict[str, Rule] = {}
    counts: dict[str, int] = {}
    for rule in rules:
        count = counts[rule.name.lower()] = counts.get(rule.name.lower(), 0) + 1
        numbered = replace(rule, name=f"{rule.name}_{count}") if count > 1 else rule
        named[numbered.name.lower()] = numbered
    return named


def expression_rule(spec: ExpressionRule, scope: collections.abc.Mapping[str, Term]) -> Rule:
    if spec.repair:
        raise field_rules.unrepairable(spec)
    at, scope = spec.at("expr"), with_run_date(scope)
    return Rule(
        name=spec.name,
        kind=spec.rule,
        disposition=Disposition(spec.on_fail),
        violation=call("not", check_condition(spec.expr, scope, at), at=at),
        at=spec.at("name"),
    )


def check_condition(text: str, scope: collections.abc.Mapping[str, Term], at: Location) -> Term:
    condition = check_expression(text, scope, at)
    if condition.type != types.BOOL:
        message = f"this must be true or false, and it is {condition.type}"
        raise TypeCheckError(message, at=at, hint="compare it with something, as in `amount > 0`")
    return condition


def _overlap_rules(entity: Entity, written: EntitySpec, failures: Failures) -> Iterator[Rule]:
    for spec in written.quality:
        if isinstance(spec, NoOverlapRule):
            with failures.gathering():
                yield Rule(
                    name=spec.rule,
                    kind=spec.rule,
                    disposition=Disposition(spec.on_fail),
                    span=_span(spec, entity),
                    at=spec.at("rule"),
                )


def _span(spec: NoOverlapRule, entity: Entity) -> Span:
    def field(name: str, *place: str | int) -> Field:
        return find_field(entity.name, name, entity.field_named, spec.at(*place))

    for n, name in enumerate(spec.per):
        require_comparable(name, field(name, "per", n).type, "compared", spec.at("per", n))
    start, end = field(spec.from_, "from"), field(spec.until, "until")
    if start.type.kind != end.type.kind or not isinstance(start.type, _ORDERED):
        raise TypeCheckError(
            f"a range runs from '{start.name}', which is {start.type}, "
            f"until '{end.name}', which is {end.type}",
            at=spec.at("until"),
            hint="make both dates, both timestamps, or both the same kind of number",
        )
    if start is end:
        message = f"a range from '{start.name}' until '{end.name}' is empty, and overlaps nothing"
        raise GuardrailError(message, at=spec.at("until"), hint="name the field where it ends")
    if entity.version_key != entity.key:
        raise GuardrailError(
            f"'{entity.name}' keeps each dated version, and a corrected range would overlap "
            "the one that it corrects",
            at=spec.at("rule"),
            hint="put the rule on an entity of the current rows, or remove `history.changed_at`",
        )
    return Span(spec.per, start.name, end.name)


def _referential_rule(spec: ReferentialRule, entity: Entity, relationships: Relationships) -> Rule:
    link = find("relationship", spec.via, relationships, spec.at("via"))
    if link.from_ == entity.name:
        ours = list(link.via)
    elif link.to == entity.name and link.cardinality != "many_to_one":
        ours = list(link.via.values())
    else:
        raise ResolutionError(
            f"'{link.name}' leads from '{link.from_}' to '{link.to}', "
            f"not from '{entity.name}' to its parent",
            at=spec.at("via"),
            hint=f"move the rule to '{link.from_}', or ask for children with a `coverage` check",
        )
    if spec.on_missing == "unknown_member":
        _require_rewritable(entity, ours, spec.at("on_missing"))
    return Rule(
        name=f"{link.name}_referential",
        kind=spec.rule,
        disposition=Disposition(spec.on_missing),
        relationship=link.name,
        at=spec.at("via"),
    )


def _require_rewritable(entity: Entity, columns: list[str], at: Location) -> None:
    field = entity.field_named.get(columns[0])
    if len(columns) > 1:
        problem = f"the relationship joins on {len(columns)} fields"
    elif field and field.type != types.STRING:
        problem = f"'{field.name}' is {field.type}"
    elif columns[0] in entity.key:
        problem = f"'{columns[0]}' is part of the key, so orphans would collide"
    else:
        return
    message = f"unknown_member writes '__unknown__' into one string field, and {problem}"
    raise GuardrailError(message, at=at, hint="use flag or quarantine")
