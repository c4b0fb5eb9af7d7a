"""Which reject tables hold rows that the new version would let in."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from decimal import Decimal

from bloomery_core.analysis.changes.differences import Comparison
from bloomery_core.analysis.changes.rules import fires_when
from bloomery_core.analysis.changes.spelling import unwidened
from bloomery_core.analysis.lineage.rules import can_fire, judged_by, parent_of
from bloomery_core.base.graphs import closure
from bloomery_core.ir.entities import Entity, Mapping, Rule
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.terms import Call, Const, Term, names_in, walk

_KEEP_OUT = (Disposition.QUARANTINE, Disposition.FAIL)


def replay_scope(comparison: Comparison) -> tuple[tuple[str, ...], set[str]]:
    """The entities to replay, parents first; and those whose rows may stop being orphans."""
    ir = comparison.new
    children = defaultdict(list)
    for _, entity in comparison.entities:
        for rule in (rule for each in entity.mappings for rule in each.rules if rule.relationship):
            children[parent_of(entity, rule, ir)].append((entity.name, rule.disposition))

    edited: defaultdict[str | None, set[str]] = defaultdict(set)
    for each in comparison.differences:
        if (
            each.subject.kind == "field"
            and each.trait
            and each.trait.name in ("type", "value", "macros")
        ):
            edited[each.subject.entity].add(each.subject.name)
    scope = [
        new.name
        for old, new in comparison.entities
        if _frees_rows(old, new, edited[new.name], comparison)
    ]
    parents: dict[str, set[str]] = {name: set() for name in scope}
    orphaned = set()
    for parent in scope:
        for child, disposition in children[parent]:
            if disposition != Disposition.QUARANTINE:
                orphaned.add(child)
                continue
            if child not in parents:
                scope.append(child)
            parents.setdefault(child, set()).update({parent} - {child})
    return tuple(_parents_first(parents)), orphaned


def _parents_first(parents: dict[str, set[str]]) -> Iterator[str]:
    """Ties go by name, and a cycle is broken at its first member by name."""

    def is_own_ancestor(name: str) -> bool:
        return name in closure(parents[name], parents.__getitem__)

    while parents:
        ready = [name for name, waits_for in parents.items() if not waits_for]
        first = min(ready or filter(is_own_ancestor, parents))
        yield first
        parents = {name: others - {first} for name, others in parents.items() if name != first}


def _frees_rows(old: Entity, new: Entity, edited: set[str], comparison: Comparison) -> bool:
    ir, now = comparison.new, {mapping.source: mapping for mapping in new.mappings}
    before, after = comparison.spellers
    renamed = before.fields(old.name)

    def still_refuses(was: Rule, rule: Rule, changed: set[str]) -> bool:
        judged = judged_by(new, rule, ir)
        if (
            rule.kind != was.kind
            or rule.disposition not in _KEEP_OUT
            or judged != tuple(map(renamed, judged_by(old, was, comparison.old)))
            or changed.intersection(judged)
        ):
            return False
        repairs = (
            was.repair and before.term(was.repair, renamed),
            rule.repair and after.term(rule.repair),
        )
        if rule.repair and repairs[0] != repairs[1]:
            return False
        if fires_when(old, was, comparison.old, before) == fires_when(new, rule, ir, after):
            return True
        return bool(
            was.violation
            and rule.violation
            and _is_stricter(rule.kind, rule.violation, was.violation)
        )

    for mapping in old.mappings:
        # Rejects are replayed by the mapping of the source that they came from.
        if successor := now.get(mapping.source):
            changed = _with_dependents(edited - _same_values(mapping, successor), successor)
            by_field = defaultdict(list)
            for rule in successor.rules:
                by_field[rule.field].append(rule)
            for was in mapping.rules:
                rivals = by_field[was.field and renamed(was.field)]
                has_rejects = was.disposition == Disposition.QUARANTINE and can_fire(was, mapping)
                if has_rejects and not any(still_refuses(was, rule, changed) for rule in rivals):
                    return True
    return False


def _same_values(old: Mapping, new: Mapping) -> set[str]:
    """Fields that are computed as before, even if they are now kept in a wider type."""
    return {
        now.field
        for now in new.fields
        if (was := old.field_named.get(now.field)) and unwidened(was.value) == unwidened(now.value)
    }


def _with_dependents(fields: set[str], mapping: Mapping) -> set[str]:
    changed = set(fields)
    for filled in mapping.fields:
        if changed.intersection(names_in(filled.value)):
            changed.add(filled.field)
    return changed


def _is_stricter(kind: str, new: Term, old: Term) -> bool:
    """Whether the parameters show that `new` fires on each value that `old` does."""
    if kind in ("in_set", "in_enum"):
        return _constants(new) <= _constants(old)
    if kind not in ("range", "length"):
        return False
    now = _bounds(new)
    return all(
        op in now and (now[op] >= bound if op == "lt" else now[op] <= bound)
        for op, bound in _bounds(old).items()
    )


def _constants(term: Term) -> set[object]:
    return {each.value for each in walk(term) if isinstance(each, Const)}


def _bounds(term: Term) -> dict[str, Decimal]:
    """Each bound as a number, by the comparison that a value outside it passes."""
    found: dict[str, Decimal] = {}
    for each in walk(term):
        match each:
            case Call("lt" | "gt" as op, (_, Const(date() as moment))):
                digits = "".join(filter(str.isdigit, moment.isoformat()))
                found[op] = Decimal(f"0.{digits}")
            case Call("lt" | "gt" as op, (_, Const(number))):
                found[op] = Decimal(str(number))
    return found
