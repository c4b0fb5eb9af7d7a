"""The key that someone asks about."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from bloomery_core.base import types
from bloomery_core.base.errors import MissingReference, suggest
from bloomery_core.base.values import Value, parse_number, parse_value
from bloomery_core.ir.entities import Entity, Field
from bloomery_core.ir.project import ProjectIR
from bloomery_core.metrics.planner.errors import InvalidRequest, PersonalDataWithheld


@dataclass(frozen=True)
class KeyPart:
    field: Field
    text: str
    value: Value
    """None stands for the rows whose key is blank, or is this text and did not convert."""


def entity_named(ir: ProjectIR, name: str) -> Entity:
    if entity := ir.entity_named.get(name.removeprefix("silver.")):
        if not entity.mappings:
            hint = "give it a `source`"
            raise InvalidRequest(f"nothing maps the entity '{name}'", at=entity.at, hint=hint)
        return entity
    if mart := ir.mart_named.get(name.removeprefix("gold.").removeprefix("mart_")):
        hint = f"ask about its base, '{mart.base}'"
        raise MissingReference(f"'{name}' is a mart, and no entity", hint=hint)
    raise MissingReference(f"there is no entity '{name}'", hint=suggest(name, ir.entity_named))


def read_key(entity: Entity, given: Mapping[str, object]) -> tuple[KeyPart, ...]:
    """All of the entity's key, or some of its fields."""
    if not entity.key:
        hint = "declare one with `-- bloomery: key = ...`"
        raise InvalidRequest(f"'{entity.name}' has no key", at=entity.at, hint=hint)
    hint = f"write {' '.join(f'{name}=...' for name in entity.key)}"
    fields = {name.lower(): entity.field_named[name] for name in entity.key}
    if not given:
        raise InvalidRequest(f"name a key of '{entity.name}'", hint=hint)
    parts = []
    for name, value in given.items():
        if not (field := fields.get(name.lower())):
            raise MissingReference(f"the key of '{entity.name}' has no field '{name}'", hint=hint)
        if field.classification == "secret":
            raise PersonalDataWithheld(
                f"'{field.name}' is a secret, and the warehouse would log the query that holds it",
                at=field.at,
                hint="ask by another field of the key",
            )
        parts.append(_part(field, "" if value is None else str(value)))
    return tuple(parts)


def _part(field: Field, text: str) -> KeyPart:
    if "\0" in text or text != text.encode(errors="replace").decode():
        raise InvalidRequest(f"the value of '{field.name}' is not text", hint="write it in UTF-8")
    value = parse_value(text, field.type) if text else None
    if isinstance(value, Decimal) and value != parse_number(text):
        message = f"'{field.name}' is {field.type}, and cannot be {text}"
        raise InvalidRequest(message, hint=f"did you mean {value}?")
    if field.type == types.VARIANT:
        raise InvalidRequest(f"'{field.name}' is JSON", hint="ask by another field of the key")
    return KeyPart(field, text, value)
