"""Finding what a name refers to."""

from collections.abc import Mapping
from typing import TypeVar

from bloomery_core.base import types
from bloomery_core.base.errors import GuardrailError, MissingReference, TypeCheckError, suggest
from bloomery_core.base.location import Location
from bloomery_core.ir.entities import Entity, Field
from bloomery_core.ir.project import ProjectIR
from bloomery_core.spec import Project
from bloomery_core.typecheck.expressions import names_read

Found = TypeVar("Found")


def find(noun: str, name: str, among: Mapping[str, Found], at: Location) -> Found:
    if name not in among:
        raise MissingReference(f"there is no {noun} '{name}'", at=at, hint=suggest(name, among))
    return among[name]


def find_field(entity: str, name: str, among: Mapping[str, Found], at: Location) -> Found:
    if name not in among:
        hint = suggest(name, among)
        raise MissingReference(f"'{entity}' has no field '{name}'", at=at, hint=hint)
    return among[name]


def field_of(entity: Entity, name: str, at: Location) -> Field:
    require_readable(entity, name, at)
    return find_field(entity.name, name, entity.field_named, at)


def require_readable(entity: Entity, name: str, at: Location) -> None:
    """A column that specs cannot use is not missing, and must not be reported as that."""
    if name not in entity.field_named and name.lower() in map(str.lower, entity.opaque_columns):
        raise TypeCheckError(
            f"the column '{name}' of '{entity.name}' is Binary or Any, which only steps can read",
            at=at,
            hint=f"have the step '{entity.step}' return it as another type, such as String",
        )


def require_all_readable(entity: Entity, expression: str, at: Location) -> None:
    for name in names_read(expression, at, windows=True) if entity.opaque_columns else ():
        require_readable(entity, name, at)


def faulty_entities(project: Project, ir: ProjectIR) -> set[str]:
    """Those whose step or key was refused. What reads them is left out: one fault, one error."""
    built = ir.entity_named
    lost_a_key = {name for name, spec in project.entities.items() if built[name].key != spec.key}
    return lost_a_key | ({*project.wired_outputs, *ir.unresolved} - built.keys())


def require_built(entity: Entity, at: Location) -> Entity:
    if not entity.mappings:
        raise GuardrailError(
            f"nothing maps '{entity.name}', so it has no table to read",
            at=at,
            hint=f"give it a `source`, or add a mapping with `target: {entity.name}`",
        )
    return entity


def require_comparable(name: str, of_type: types.LogicalType, purpose: str, at: Location) -> None:
    if of_type == types.VARIANT:
        raise TypeCheckError(
            f"'{name}' is a variant, and cannot be {purpose}: the engines compare JSON differently",
            at=at,
            hint="read the part that matters into a field of its own type",
        )


def require_joinable(
    ours: Field, theirs: Field, at: Location, *, share_a_column: bool = False
) -> None:
    """An int equals a decimal, and a date a timestamp, exactly. One column cannot be both."""
    require_comparable(ours.name, ours.type, "joined on", at)
    is_exact = any(
        isinstance(ours.type, kinds) and isinstance(theirs.type, kinds)
        for kinds in (types.EXACT, types.TEMPORAL)
    )
    if ours.type != theirs.type and (share_a_column or not is_exact):
        raise TypeCheckError(
            f"'{ours.name}' is {ours.type}, and is matched with '{theirs.name}', "
            f"which is {theirs.type}",
            at=at,
            hint="give both fields the same type",
        )
