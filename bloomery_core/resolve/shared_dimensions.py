"""`dimensions`: fields of several entities that are one dimension."""

from collections.abc import Iterator

from bloomery_core.base import types
from bloomery_core.base.errors import (
    Failures,
    GuardrailError,
    MissingReference,
    TypeCheckError,
    suggest,
)
from bloomery_core.base.location import Location
from bloomery_core.base.types import LogicalType
from bloomery_core.ir.dimensions import definition
from bloomery_core.ir.marts import Bucket, Flattened
from bloomery_core.ir.metrics import SharedDimension
from bloomery_core.ir.project import ProjectIR
from bloomery_core.resolve.lookup import faulty_entities, field_of, find_field
from bloomery_core.spec import Project

_Member = tuple[str, str]


def resolve_dimensions(
    project: Project, ir: ProjectIR, failures: Failures
) -> Iterator[SharedDimension]:
    refused = faulty_entities(project, ir) | (project.marts.keys() - ir.mart_named.keys())
    listed_in: dict[_Member, str] = {}
    for name, spec in project.dimensions.items():
        typed: dict[_Member, LogicalType] = {}
        if name in project.metrics:
            message = f"'{name}' is the name of a dimension and of a metric"
            failures.add(GuardrailError(message, at=spec.key_at(), hint="rename one"))
        for position, written in enumerate(spec.fields):
            at = spec.at("fields", position)
            if written.partition(".")[0] in refused:
                continue
            with failures.gathering():
                member, of_type = _member(written, ir, at)
                if (first := listed_in.setdefault(member, name)) != name:
                    message = f"{written} is in both of the dimensions '{first}' and '{name}'"
                    raise GuardrailError(message, at=at, hint="merge them, or take it out of one")
                _require_type(written, of_type, typed, at)
                typed[member] = of_type
        yield SharedDimension(name=name, fields=tuple(sorted(typed)), at=spec.key_at())


def _member(written: str, ir: ProjectIR, at: Location) -> tuple[_Member, LogicalType]:
    """A field of an entity, or a column that a mart computes."""
    owner, _, name = written.partition(".")
    entity, mart = ir.entity_named.get(owner), ir.mart_named.get(owner)
    if entity and not (mart and name not in entity.field_named and name in mart.column_named):
        return (owner, name), field_of(entity, name, at).type
    if mart is None:
        hint = suggest(owner, ir.entity_named)
        raise MissingReference(f"there is no entity '{owner}'", at=at, hint=hint)
    column = find_field(owner, name, mart.column_named, at)
    if isinstance(column.origin, Bucket):
        raise GuardrailError(
            f"{written} is a period of a date role",
            at=at,
            hint=f"list {owner}.{column.origin.column}, or line the marts up on default roles",
        )
    if isinstance(column.origin, Flattened):
        return (column.origin.entity, column.origin.field), column.type
    mart, column = definition(mart, column)
    return (mart.name, column.name), column.type


def _require_type(
    written: str, of_type: LogicalType, others: dict[_Member, LogicalType], at: Location
) -> None:
    if of_type == types.VARIANT:
        hint = "map the part that you need to a field of its own"
        raise TypeCheckError(f"{written} is a variant, which is no dimension", at=at, hint=hint)
    for other, theirs in others.items():
        if theirs != of_type:
            message = f"{written} is {of_type}, and {'.'.join(other)} is {theirs}"
            raise TypeCheckError(message, at=at, hint="declare them with one type")
