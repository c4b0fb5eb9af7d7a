"""What tells a table's rows apart: the key of the entity that reads it, or else its own id."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from bloomery.onboarding.names import plural
from bloomery_core.ir.entities import INGESTED_AT, LOAD_ID, SOURCE_ROW_ID, Entity, Mapping
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import names_in, paths_in

_ID = re.compile(r"_?(?:(?P<subject>.+)_)?(?P<kind>id|uuid|guid|key|no|number)")


@dataclass(frozen=True)
class Key:
    columns: tuple[str, ...] = ()
    """None where nothing is known to tell the rows apart."""
    takes_copies: bool = False
    """Every entity that reads the table says which of a key's rows stands."""
    reader: str | None = None
    """An entity that does not, so a second version of a row would stop its build or count twice."""


def key_of(table: str, schema: str, columns: Collection[str], ir: ProjectIR | None) -> Key:
    """Where the specs do not compile, there is no `ir`, and no key to rely on."""
    if ir is None:
        return Key()
    readers = [
        (entity, _key_columns(entity, mapping))
        for entity in ir.entities
        for mapping in entity.mappings
        if mapping.source.name.lower() == table
        and mapping.source.schema in (None, "bronze", schema)
    ]
    exposed = [(entity, key) for entity, key in readers if not _takes_copies(entity, key)]
    if readers and not exposed:
        return Key(takes_copies=True)
    if not readers:
        return Key(_own_id(table, columns))
    entity, key = exposed[0]
    is_usable = key and all(column in columns for column in key)
    return Key(key if is_usable else _own_id(table, columns), reader=entity.name)


def _key_columns(entity: Entity, mapping: Mapping) -> tuple[str, ...]:
    fields, columns = list(entity.key), []
    for name in fields:
        if filled := mapping.field_named.get(name):
            columns += [path.column for path in paths_in(filled.value) if path.column]
            fields += [other for other in names_in(filled.value) if other not in fields]
    return tuple(dict.fromkeys(columns))


def _takes_copies(entity: Entity, key: Collection[str]) -> bool:
    if SOURCE_ROW_ID in key:
        return False
    is_snapshot = LOAD_ID in key or INGESTED_AT in key
    return is_snapshot or bool(entity.dedupe or (entity.history and entity.history.changed_at))


def _own_id(table: str, columns: Collection[str]) -> tuple[str, ...]:
    """`id` or, in `orders`, `order_id`. Another table's id is unique only by chance."""
    words = table.split("_")
    for column in columns:
        if not (found := _ID.fullmatch(column)):
            continue
        if (subject := found["subject"]) is None:
            if found["kind"].endswith("id"):
                return (column,)
        elif subject in ("transaction", "record") or any(
            "_".join(words[start:]) in (subject, plural(subject)) for start in range(len(words))
        ):
            return (column,)
    return ()
