"""From the names of tables to the text of their specs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Literal

from bloomery.onboarding.drafting import vocabulary
from bloomery.onboarding.drafting.currencies import find_currencies
from bloomery.onboarding.drafting.keys import find_key, settle_key
from bloomery.onboarding.drafting.marts import draft_marts
from bloomery.onboarding.drafting.metrics import draft_metrics
from bloomery.onboarding.drafting.model import Entity, Field, Mart, Notation
from bloomery.onboarding.drafting.profiles import Profiler
from bloomery.onboarding.drafting.relationships import find_references
from bloomery.onboarding.names import ascii_identifier
from bloomery.onboarding.tables import in_bronze, qualified, tables_in
from bloomery_core.base.errors import Failures, MissingReference, suggest
from bloomery_core.base.naming import source_schema, unused
from bloomery_core.base.types import LogicalType
from bloomery_core.ir import entities as declared
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import Call, SourcePath, Term, names_in, paths_in, walk
from bloomery_core.lower.blueprint import External
from bloomery_core.spec.reserved import RESERVED_ENTITIES
from bloomery_core.warehouse import Warehouse

_RESERVED_ENTITIES = (*RESERVED_ENTITIES, "dim_date")
_LONGEST_ENTITY = 28
_CLASSES: dict[str, Literal["pii", "secret"]] = {"pii": "pii", "secret": "secret"}

Tables = dict[External, dict[str, LogicalType]]


@dataclass
class Draft:
    entities: list[Entity] = field(default_factory=list)
    marts: dict[Entity, Mart] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    """Why some tables got no draft."""


def draft(names: Sequence[str], ir: ProjectIR, files: set[str], profiler: Profiler) -> Draft:
    """No `names` means all of bronze. `files` are the entity names whose file is taken."""
    warehouse, result = profiler.warehouse, Draft()
    tables = _find_tables(warehouse, names)
    readers = {
        _table_of(warehouse, mapping.source): entity.name
        for entity in ir.entities
        for mapping in entity.mappings
    }
    taken = {*_RESERVED_ENTITIES, *ir.entity_named}
    nouns = {
        table: vocabulary.entity_name(ascii_identifier(table.name, "table", _LONGEST_ENTITY))
        for table in tables
    }
    for table, columns in tables.items():
        in_sql, wanted = qualified(warehouse, table), nouns[table]
        name = unused(f"{wanted}_record" if wanted in _RESERVED_ENTITIES else wanted, taken)
        if table in readers:
            result.skipped.append(f"{in_sql}: the entity {readers[table]} reads it already")
        elif name in files:
            result.skipped.append(f"{in_sql}: {name}.yaml exists; move it to get a new draft")
        else:
            entity = profiler.entity(name, _source_of(warehouse, table), table, columns)
            find_key(entity, {*nouns.values(), *ir.entity_named} - {wanted}, profiler)
            if entity.key or entity.has_ingestion:
                taken.add(name)
                result.entities.append(entity)
            else:
                result.skipped.append(f"{in_sql}: no columns tell its rows apart; add an id")

    if result.entities:
        everything = [*result.entities, *_known_entities(ir, profiler)]
        find_references(everything, set(ir.relationship_named), profiler)
        referred_to = {each.parent for entity in result.entities for each in entity.parents}
        for entity in result.entities:
            settle_key(entity, entity in referred_to, profiler)
            find_currencies(entity)
        result.marts = draft_marts(result.entities, referred_to, ir, profiler)
        draft_metrics(result.marts, {metric.name for metric in ir.metrics}, profiler)
    return result


def _find_tables(warehouse: Warehouse, names: Sequence[str]) -> Tables:
    listing = cache(partial(tables_in, warehouse))
    if not names:
        bronze = in_bronze(warehouse, "")
        schema, found = bronze.schema, listing(bronze.schema, bronze.catalog)
        if not found:
            raise MissingReference(
                f"the schema {schema} has no tables to draft from",
                hint="land some files with `bloomery load`, or name tables as SCHEMA.TABLE",
            )
        own = (name for name in sorted(found) if not name.endswith("__incoming"))
        return {External(bronze.catalog, schema, name): found[name] for name in own}

    failures, tables = Failures(), Tables()
    for written in names:
        catalog, schema, name = ["", "", *written.rsplit(".", 2)][-3:]
        named = External(catalog or None, schema.lower(), name)
        table = named if schema else in_bronze(warehouse, name)
        schema, found = table.schema, listing(table.schema, table.catalog)
        if stored := next((each for each in found if each.lower() == name.lower()), None):
            tables[External(table.catalog, schema, stored)] = found[stored]
        else:
            hint = suggest(name, found) if found else "land it with `bloomery load` first"
            failures.add(MissingReference(f"there is no table {schema}.{name}", hint=hint))
    failures.raise_any()
    return tables


def _table_of(warehouse: Warehouse, source: declared.Source) -> External:
    """A seed that specs name by `ref` is taken to be in bronze, where the templates put seeds."""
    if source.schema:
        named = (source.catalog, source.schema)
        place = named if source.catalog else source_schema(warehouse.naming, source.schema)
        return External(*place, source.name)
    return in_bronze(warehouse, source.name)


def _source_of(warehouse: Warehouse, table: External) -> str:
    if table == in_bronze(warehouse, table.name):
        return table.name
    return ".".join(filter(None, (table.catalog, table.schema, table.name)))


def _known_entities(ir: ProjectIR, profiler: Profiler) -> Iterator[Entity]:
    """The specs' own entities, where a new table could be shown to refer to them."""
    listing = cache(partial(tables_in, profiler.warehouse))
    for entity in ir.entities:
        if len(entity.mappings) != 1 or any(
            entity.field_named[name].classification == "secret" for name in entity.key
        ):
            continue
        [mapping] = entity.mappings
        table = _table_of(profiler.warehouse, mapping.source)
        columns = listing(table.schema, table.catalog).get(table.name, {})
        values = {each.field: each.value for each in mapping.fields if each.field in entity.key}
        paths = {name: paths_in(value) for name, value in values.items() if _is_plain(value)}
        plain = [(SourcePath(column),) for column in columns]
        if not all(paths.get(name) in plain for name in entity.key):
            continue

        in_sql, from_sql = qualified(profiler.warehouse, table), profiler.from_sql(table)
        prefix = vocabulary.shared_prefix([each.name for each in entity.fields])
        fields = {
            each.name: Field(
                each.name,
                SourcePath(each.name),
                each.name.removeprefix(prefix),
                Notation(each.type),
                profiler.sql_of(values[each.name]) if each.name in values else "",
                classification=_CLASSES.get(each.classification or ""),
            )
            for each in entity.fields
        }
        key = tuple(fields[name] for name in entity.key)
        for part in key:
            column = profiler.warehouse.dialect.quote(str(paths[part.name][0].column))
            part.statistics, _ = profiler.measure(from_sql, column, part.sql, part.type)
        yield Entity(
            entity.name,
            str(mapping.source),
            in_sql,
            from_sql,
            profiler.count(in_sql),
            list(fields.values()),
            is_new=False,
            key=key,
            is_historical=entity.history is not None,
        )


def _is_plain(value: Term) -> bool:
    """Whether one expression over the source's row can compute it."""
    operations = {part.op for part in walk(value) if isinstance(part, Call)}
    return not names_in(value) and operations.isdisjoint(("macro", "fill", "to_utc"))
