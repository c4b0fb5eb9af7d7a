"""When an entity's rules fire."""

from bloomery_core.analysis.changes.spelling import Speller, partition
from bloomery_core.analysis.lineage.rules import parent_fields, parent_of
from bloomery_core.ir.entities import Entity, Rule
from bloomery_core.ir.project import ProjectIR


def fires_when(entity: Entity, rule: Rule, ir: ProjectIR, speller: Speller) -> str:
    """Versions are compared by this text, so it names all that decides the rule's verdict."""
    names = speller.fields(entity.name)
    if rule.violation:
        return speller.term(rule.violation, names)
    if rule.relationship:
        parent, pairs = parent_of(entity, rule, ir), parent_fields(entity, rule, ir)
        ours = ", ".join(map(names, pairs))
        theirs = ", ".join(map(speller.fields(parent), pairs.values()))
        return f"no {parent} has this {ours}" + ("" if ours == theirs else f" as its {theirs}")
    if span := rule.span:
        whose = f" of its {', '.join(map(names, span.per))}" if span.per else ""
        return f"the range from {names(span.start)} until {names(span.end)} overlaps another{whose}"
    field = names(rule.field or "")
    if rule.kind != "unique":
        return f"{field} does not convert"
    within = ", ".join(partition(each, names) for each in entity.partition_by)
    return f"{field} repeats within {within}" if within else f"{field} repeats"
