"""The rules on one field: those written, those implied, and its asserts."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from bloomery_core.base.errors import (
    AssertLoweringError,
    BloomeryError,
    Failures,
    GuardrailError,
    StepError,
)
from bloomery_core.ir.entities import Entity, Field, FieldMapping, Rule
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.terms import Ref, Term
from bloomery_core.resolve.fields import located_parameters
from bloomery_core.resolve.lookup import require_comparable
from bloomery_core.spec import rules as written
from bloomery_core.spec.entities import AssertSpec
from bloomery_core.steps.registry import StepRegistry
from bloomery_core.typecheck import rules as violations
from bloomery_core.typecheck.operations import call, can_fail


def written_rule(
    spec: written.RuleSpec, field: Field, filled: FieldMapping, steps: StepRegistry
) -> Rule:
    value, name = Ref(field.name, field.type), f"{field.name}_{spec.rule}"
    if isinstance(spec, written.BoundsRule) and not (spec.min and spec.max):
        name += "_min" if spec.min else "_max"
    return Rule(
        name=name,
        kind=spec.rule,
        disposition=Disposition(spec.repair.fallback if spec.repair else spec.on_fail),
        field=field.name,
        violation=_violation(spec, value, filled),
        repair=_repair(spec, value, steps),
        at=spec.at("rule"),
    )


def _violation(spec: written.RuleSpec, value: Ref, filled: FieldMapping) -> Term | None:
    at = spec.at("rule")
    match spec:
        case written.BoundsRule(rule="range"):
            return violations.range_violation(value, spec.min, spec.max, spec.at())
        case written.BoundsRule():
            return violations.length_violation(value, spec.min, spec.max, spec.at())
        case written.PatternRule():
            return violations.pattern_violation(value, spec.regex, spec.at("regex"))
        case written.InSetRule():
            return violations.in_set_violation(value, spec.values, spec.at("values"))
        case written.NormalizeRule():
            return violations.normalize_violation(value, at)
        case written.CharsetRule():
            ranges, at = spec.allow or spec.forbid or (), spec.at(*spec.given("allow", "forbid"))
            return violations.charset_violation(value, ranges, at, allow=bool(spec.allow))
        case written.PlainRule(rule="not_null"):
            return call("is_null", value, at=at)
        case written.PlainRule(rule="unique"):
            require_comparable(value.name, value.type, "unique", at)
        case written.PlainRule(rule="in_enum"):
            if targets := violations.enum_targets(filled.value, value.type):
                return violations.in_set_violation(value, targets, at)
            message = f"in_enum admits what `enum_map` gives, and '{value.name}' has no such link"
            raise GuardrailError(message, at=at, hint="add one, or list the values with `in_set`")
    return None


def _repair(spec: written.RuleSpec, value: Ref, steps: StepRegistry) -> Term | None:
    if spec.repair is None:
        return None
    if spec.rule in ("coercible", "unique"):
        raise unrepairable(spec)
    from bloomery_core.typecheck.macros import macro_repair

    parameters = located_parameters(spec.repair, spec.repair.parameters)
    return macro_repair(steps, spec.repair.via, value, parameters, spec.repair.at("via"))


def unrepairable(spec: written.RuleSpec) -> StepError:
    return StepError(
        f"a repair mends one converted value, so it cannot serve the rule `{spec.rule}`",
        at=spec.at("on_fail"),
        hint="use flag, quarantine or fail, or clean the value in its `transform`",
    )


def implied_rules(
    entity: Entity, field: Field, filled: FieldMapping, explicit: list[Rule]
) -> Iterator[Rule]:
    """`coercible` and `not_null` where no written rule takes their place, and `direct`."""

    def implied(kind: str, disposition: Disposition, violation: Term | None = None) -> Rule:
        return Rule(
            name=f"{field.name}_{kind}",
            kind=kind,
            disposition=disposition,
            field=field.name,
            violation=violation,
            is_implicit=True,
            at=filled.at,
        )

    kinds, value = {rule.kind for rule in explicit}, Ref(field.name, field.type)
    if "coercible" not in kinds and can_fail(filled.value):
        ranks_rows = entity.dedupe and field.name in entity.dedupe.order
        yield implied("coercible", Disposition.FAIL if ranks_rows else _keeping_out(entity))
    if "not_null" not in kinds and (field.required or field.name in entity.version_key):
        yield implied("not_null", _keeping_out(entity), call("is_null", value, at=filled.at))
    if filled.direct:
        direct = Ref(f"{field.name}__direct", field.type)
        yield implied("direct", Disposition.FAIL, call("is_distinct", value, direct, at=filled.at))


def never_admitting_null_keys(entity: Entity, rule: Rule) -> Rule:
    is_about_key = rule.kind == "not_null" and rule.field in entity.version_key
    if is_about_key and rule.disposition == Disposition.FLAG:
        return replace(rule, disposition=_keeping_out(entity))
    return rule


def _keeping_out(entity: Entity) -> Disposition:
    return Disposition.QUARANTINE if entity.quarantine else Disposition.FAIL


def assert_rules(field: Field, spec: AssertSpec, failures: Failures) -> Iterator[Rule]:
    value = Ref(field.name, field.type)
    bounds = spec.given("min", "max")
    clauses: dict[str, Callable[..., Term]] = {
        "range": lambda at: violations.range_violation(value, spec.min, spec.max, at),
        "not_null": lambda at: call("is_null", value, at=at),
        "enum": lambda at: violations.in_set_violation(value, spec.enum or (), at),
        "regex": lambda at: violations.regex_violation(value, spec.regex or "", at),
    }
    for key in (*bounds[:1], *["not_null"] * spec.not_null, *spec.given("enum", "regex")):
        clause, at = "range" if key in bounds else key, spec.at(key)
        try:
            yield Rule(
                name=f"{field.name}_assert_{key if len(bounds) == 1 else clause}",
                kind="assert",
                disposition=Disposition.FAIL,
                field=field.name,
                violation=clauses[clause](at),
                is_implicit=True,
                at=at,
            )
        except BloomeryError as error:
            message = f"the assert on '{field.name}' cannot be checked: {error.message}"
            failures.add(AssertLoweringError(message, at=error.at, hint=error.hint))
