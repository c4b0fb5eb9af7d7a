"""A wall-clock time is never taken for an instant."""

from collections.abc import Iterator

from bloomery_core.base import types
from bloomery_core.base.errors import GuardrailError, UndeclaredZone
from bloomery_core.base.location import Location
from bloomery_core.guardrails.usage import FieldId, measured_field, shown_field, usages
from bloomery_core.ir.entities import FieldMapping
from bloomery_core.ir.marts import Bucket
from bloomery_core.ir.metric_kinds import Balance
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import Call, Const, Ref, Term, walk
from bloomery_core.typecheck.chains import is_wall_clock
from bloomery_core.typecheck.operations import COMPARISONS

Use = tuple[FieldId | None, str, Location]
"""A field, what is done with it, and where."""


def clocks_have_zones(ir: ProjectIR) -> Iterator[GuardrailError]:
    clocks = _wall_clocks(ir)
    for field, how, at in _instant_uses(ir) if clocks else ():
        for filled in clocks.pop(field, ()) if field else ():
            yield UndeclaredZone(
                f"'{filled.field}' is read from text in no stated zone, "
                f"and {'.'.join(field or ())} is {how} at {at}",
                at=filled.at,
                hint="add `zone_in: UTC`, or end the chain with {to_utc: <zone>}",
            )


def _wall_clocks(ir: ProjectIR) -> dict[FieldId, list[FieldMapping]]:
    """For each field, the unzoned chains that its values come from."""
    clocks: dict[FieldId, list[FieldMapping]] = {}
    for entity in ir.entities:
        for filled in (filled for mapping in entity.mappings for filled in mapping.fields):
            if filled.value.type == types.TIMESTAMP:
                copied = (clocks.get((entity.name, name), ()) for name in _times_in(filled.value))
                found = [each for chains in copied for each in chains]
                if found := [filled] if is_wall_clock(filled.value) else found[:1]:
                    clocks.setdefault((entity.name, filled.field), []).extend(found)
    return clocks


def _instant_uses(ir: ProjectIR) -> Iterator[Use]:
    for entity in ir.entities:
        # A partition changes only the cost, unless values must be unique within it.
        rules = (rule for mapping in entity.mappings for rule in mapping.rules)
        if unique := next((rule for rule in rules if rule.kind == "unique"), None):
            periods = (each.column for each in entity.partition_by if each.transform)
            yield from (((entity.name, name), "bucketed", unique.at) for name in periods)
    for mart in ir.marts:
        for column in mart.columns:
            if isinstance(column.origin, Bucket) and not column.inherited:
                yield shown_field(mart, column.origin.column), "bucketed", column.at
        for hop in mart.own_hops:
            if hop.as_of:
                yield shown_field(mart, hop.as_of), "an anchor", hop.at
    for metric in ir.metrics:
        if isinstance(dated := metric.definition, Balance):
            yield measured_field(ir, metric, dated.over), "bucketed", dated.over_at
    for usage in usages(ir):
        for part in walk(usage.term):
            if isinstance(part, Call) and (how := _instant_use(part)):
                names = (name for arg in part.args for name in _times_in(arg))
                yield from ((usage.field_of(name), how, part.at) for name in names)


def _instant_use(call: Call) -> str | None:
    if call.op == "fx_rate":
        return "an anchor"
    if call.op in COMPARISONS and any(map(_is_literal, call.args)):
        return "compared with a literal"
    if call.op in ("date_trunc", "date_part") or (call.op == "cast" and call.type == types.DATE):
        return "bucketed"
    return None


def _is_literal(term: Term) -> bool:
    return all(isinstance(part, Call | Const) for part in walk(term))


def _times_in(term: Term) -> Iterator[str]:
    """The timestamp fields that `term` passes on, shifted or not."""
    if isinstance(term, Ref) and term.type == types.TIMESTAMP:
        yield term.name
    elif isinstance(term, Call) and term.type == types.TIMESTAMP:
        for arg in term.args:
            yield from _times_in(arg)
