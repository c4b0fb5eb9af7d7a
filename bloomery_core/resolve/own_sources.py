"""Where specs read the project's own tables, the columns are known before any build."""

from collections.abc import Collection, Iterator

from bloomery_core.errors import MissingReference, suggest
from bloomery_core.ir.entities import Source
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import Read, walk
from bloomery_core.location import Location
from bloomery_core.spec.reserved import VALIDITY_COLUMNS, is_reserved


def missing_columns(ir: ProjectIR) -> Iterator[MissingReference]:
    for entity in ir.entities:
        for mapping in () if entity.step else entity.mappings:
            if columns := _columns_of(mapping.source, ir):
                terms = (*(filled.value for filled in mapping.fields), *mapping.exclude)
                for part in (part for term in terms for part in walk(term)):
                    if isinstance(part, Read) and part.path.column:
                        yield from _missing(part.path.column, mapping.source, columns, part.at)
    if rates := ir.fx_rates:
        source = Source(name=rates.relation, schema="silver")
        if columns := _columns_of(source, ir):
            pair = (rates.from_currency, rates.to_currency)
            for name in (*pair, rates.rate, rates.valid_from, rates.valid_to):
                yield from _missing(name, source, columns, rates.at)


def _columns_of(source: Source, ir: ProjectIR) -> Collection[str]:
    """Empty for a table that the specs do not describe."""
    if source.catalog:
        return ()
    if source.schema == "gold" and source.name.startswith("mart_"):
        mart = ir.mart_named.get(source.name.removeprefix("mart_"))
        return {name.lower() for name in mart.column_named} if mart else ()
    entity = ir.entity_named.get(source.name) if source.schema == "silver" else None
    if entity is None or not entity.mappings:
        return ()
    return {*map(str.lower, entity.field_named), *(VALIDITY_COLUMNS if entity.history else ())}


def _missing(
    name: str, source: Source, columns: Collection[str], at: Location
) -> Iterator[MissingReference]:
    if name.lower().removesuffix("__direct") not in columns and not is_reserved(name):
        hint = suggest(name, columns)
        yield MissingReference(f"{source} has no column '{name}'", at=at, hint=hint)
