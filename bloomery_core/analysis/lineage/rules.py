"""What an entity's rules read."""

from bloomery_core.ir.entities import Entity, Mapping, Rule
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import names_in
from bloomery_core.typecheck.operations import can_fail


def rules_of(entity: Entity) -> list[Rule]:
    """One of each name, although each mapping has its own."""
    return list({rule.name: rule for each in entity.mappings for rule in each.rules}.values())


def parent_of(entity: Entity, rule: Rule, ir: ProjectIR) -> str:
    link = ir.relationship_named[rule.relationship or ""]
    return link.to_entity if link.from_entity == entity.name else link.from_entity


def parent_fields(entity: Entity, rule: Rule, ir: ProjectIR) -> dict[str, str]:
    """For each field that a referential rule reads, the parent's field that must hold its value."""
    link = ir.relationship_named[rule.relationship or ""]
    return dict(link.via if link.from_entity == entity.name else link.via_reversed)


def judged_by(entity: Entity, rule: Rule, ir: ProjectIR) -> tuple[str, ...]:
    """The entity's fields that a rule reads."""
    if rule.relationship:
        return tuple(parent_fields(entity, rule, ir))
    if rule.span:
        return *rule.span.per, rule.span.start, rule.span.end
    if rule.field is None:
        return names_in(rule.violation) if rule.violation else ()
    within = entity.partition_by if rule.kind == "unique" else ()
    return rule.field, *(each.column for each in within)


def can_fire(rule: Rule, mapping: Mapping) -> bool:
    filled = mapping.field_named.get(rule.field or "")
    return rule.kind != "coercible" or bool(filled and can_fail(filled.value))
