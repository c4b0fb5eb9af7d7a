"""Relationships between entities."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bloomery_core.errors import Failures, ResolutionError
from bloomery_core.ir.entities import Entity, Relationship
from bloomery_core.ir.project import ProjectIR
from bloomery_core.location import Location
from bloomery_core.resolve.cross_checks import resolve_cross_checks
from bloomery_core.resolve.lookup import (
    faulty_entities,
    field_of,
    find,
    require_built,
    require_joinable,
)
from bloomery_core.spec import Project
from bloomery_core.spec.entities import RelationshipSpec


def resolve_relationships(project: Project, ir: ProjectIR, failures: Failures) -> ProjectIR:
    """`ir` with its relationships, and the checks that span entities."""
    faulty, relationships = faulty_entities(project, ir), []
    for spec in project.relationships.values():
        with failures.gathering():
            if faulty.isdisjoint((spec.from_, spec.to)):
                relationships.append(_relationship(spec, ir.entity_named))
    ir = replace(ir, relationships=tuple(relationships))
    for link, at in _followed_by_rules(ir):
        for name in (link.from_entity, link.to_entity):
            with failures.gathering():
                require_built(ir.entity_named[name], at)
    return resolve_cross_checks(project, ir, failures)


def _followed_by_rules(ir: ProjectIR) -> Iterator[tuple[Relationship, Location]]:
    for entity in ir.entities:
        for rule in (rule for mapping in entity.mappings for rule in mapping.rules):
            if link := ir.relationship_named.get(rule.relationship or ""):
                yield link, rule.at


def _relationship(spec: RelationshipSpec, entities: Mapping[str, Entity]) -> Relationship:
    start = find("entity", spec.from_, entities, spec.at("from"))
    end = find("entity", spec.to, entities, spec.at("to"))
    for ours, theirs in spec.via.items():
        require_joinable(
            field_of(start, ours, spec.key_at("via", ours)),
            field_of(end, theirs, spec.at("via", ours)),
            spec.key_at("via", ours),
        )
    if len(set(spec.via.values())) < len(spec.via):
        message = f"two fields of '{start.name}' are joined to the same field of '{end.name}'"
        raise ResolutionError(message, at=spec.at("via"), hint="declare a relationship for each")
    return Relationship(
        name=spec.name,
        from_entity=start.name,
        to_entity=end.name,
        via=tuple(sorted(spec.via.items())),
        cardinality=spec.cardinality,
        at=spec.at("name"),
    )
