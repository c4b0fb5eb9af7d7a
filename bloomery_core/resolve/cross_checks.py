"""The checks that span entities: `reconcile` and `coverage`."""

import re
from collections.abc import Mapping
from dataclasses import replace

from bloomery_core.base import types
from bloomery_core.base.errors import Failures, ResolutionError, SpecParseError, TypeCheckError
from bloomery_core.base.location import Location
from bloomery_core.ir.cross_checks import Coverage, Reconcile, ReconcileSide
from bloomery_core.ir.entities import Entity, Relationship
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.project import ProjectIR
from bloomery_core.resolve.lookup import (
    faulty_entities,
    field_of,
    find,
    require_built,
    require_joinable,
)
from bloomery_core.spec import Project
from bloomery_core.spec.rules import CoverageSpec, ReconcileSpec
from bloomery_core.typecheck.operations import aggregate_type

_FIELD = r"(?P<entity>\w+)\.(?P<field>\w+)"
_PER_KEY = re.compile(rf"\s*{_FIELD}\s*")
_AGGREGATED = re.compile(
    rf"\s*(?P<agg>\w+)\s*\(\s*{_FIELD}\s*\)\s*by\s+(?P<by>\w+(\s*,\s*\w+)*)\s*", re.IGNORECASE
)


def resolve_cross_checks(project: Project, ir: ProjectIR, failures: Failures) -> ProjectIR:
    faulty, reconcile, coverage = faulty_entities(project, ir), [], []
    for check in project.reconcile.values():
        with failures.gathering():
            if faulty.isdisjoint(re.findall(r"\b(\w+)\.", f"{check.left} {check.right}")):
                reconcile.append(_reconcile(check, ir.entity_named))
    for each in project.coverage.values():
        with failures.gathering():
            find("relationship", each.relationship, project.relationships, each.at("relationship"))
            if link := ir.relationship_named.get(each.relationship):
                coverage.append(_coverage(each, link, ir.entity_named))
    return replace(ir, reconcile=tuple(reconcile), coverage=tuple(coverage))


def _coverage(spec: CoverageSpec, link: Relationship, entities: Mapping[str, Entity]) -> Coverage:
    child, parent, via = link.from_entity, link.to_entity, link.via
    if link.cardinality == "one_to_many":
        child, parent, via = parent, child, link.via_reversed
    for name in (child, parent):
        require_built(entities[name], spec.at("relationship"))
    return Coverage(
        name=spec.name,
        relationship=link,
        parent=parent,
        child=child,
        via=via,
        minimum=spec.min,
        disposition=Disposition(spec.on_fail),
        at=spec.at("name"),
    )


def _reconcile(spec: ReconcileSpec, entities: Mapping[str, Entity]) -> Reconcile:
    failures, sides = Failures(), []
    for key, text in (("left", spec.left), ("right", spec.right)):
        with failures.gathering():
            sides.append(_side(text, entities, spec.at(key)))
    failures.raise_any()
    left, right = sides[0], _paired(*sides)
    for ours, theirs in zip(left.by, right.by, strict=True):
        fields = entities[left.entity].field_named[ours], entities[right.entity].field_named[theirs]
        require_joinable(*fields, right.at, share_a_column=True)
    return Reconcile(
        name=spec.name,
        left=left,
        right=right,
        tolerance=spec.tolerance,
        disposition=Disposition(spec.on_fail),
        at=spec.at("name"),
    )


def _side(text: str, entities: Mapping[str, Entity], at: Location) -> ReconcileSide:
    found = _AGGREGATED.fullmatch(text) or _PER_KEY.fullmatch(text)
    if found is None:
        hint = "write `sum(entity.field) by field, ...`, or `entity.field` for one value per key"
        raise SpecParseError("this is not a side of a reconcile check", at=at, hint=hint)
    place = {part: at.within(found.start(part), len(found[part])) for part in found.groupdict()}
    entity = require_built(find("entity", found["entity"], entities, place["entity"]), at)
    of_type = field_of(entity, found["field"], place["field"]).type
    agg, by = None, entity.key
    if "agg" in place:
        agg, by = found["agg"].lower(), tuple(dict.fromkeys(re.findall(r"\w+", found["by"])))
        of_type = aggregate_type(agg, of_type, place["agg"])
        for name in by:
            field_of(entity, name, place["by"])
    if not isinstance(of_type, types.NUMERIC):
        message = f"a reconcile check compares numbers, and this is {of_type}"
        raise TypeCheckError(message, at=place["field"], hint="name a numeric field, or count it")
    if not by:
        hint = f"write `sum({entity.name}.{found['field']}) by ...`"
        raise ResolutionError(f"'{entity.name}' has no key to compare by", at=at, hint=hint)
    return ReconcileSide(entity=entity.name, field=found["field"], agg=agg, by=by, at=at)


def _paired(left: ReconcileSide, right: ReconcileSide) -> ReconcileSide:
    """`right`, its keys in the order of `left`. They pair by name, and one may be left over."""
    others = [name for name in right.by if name not in left.by]
    if len(left.by) != len(right.by) or len(others) > 1:
        raise ResolutionError(
            f"the left side is by {', '.join(left.by)}, and the right by {', '.join(right.by)}",
            at=right.at,
            hint="group both sides by the same fields; one pair of them may differ in name",
        )
    return replace(right, by=tuple(name if name in right.by else others[0] for name in left.by))
