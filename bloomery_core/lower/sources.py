"""The tables that the project reads and does not build."""

from collections.abc import Sequence

from bloomery_core import types
from bloomery_core.ir.entities import INGESTED_AT, Mapping
from bloomery_core.ir.terms import Read
from bloomery_core.lower.blueprint import External, Input, Relation, SourceFreshness, SourceTable
from bloomery_core.lower.context import Context
from bloomery_core.lower.terms import inline


def source_tables(context: Context, relations: Sequence[Relation]) -> tuple[SourceTable, ...]:
    readers: dict[Input, list[Mapping]] = {}
    for entity in context.entities:
        for mapping in () if entity.step else entity.mappings:
            readers.setdefault(context.source(mapping.source), []).append(mapping)
    inputs = dict.fromkeys(each for relation in relations for each in relation.inputs)
    return tuple(
        SourceTable(
            name=table,
            columns=_columns(context, table, readers.get(table, [])),
            freshness=_freshness(readers.get(table, [])),
        )
        for table in inputs
        if isinstance(table, External)
    )


def _columns(context: Context, table: External, mappings: Sequence[Mapping]) -> tuple[str, ...]:
    paths = (path for m in mappings for path in (*m.paths_read, *m.unmapped, m.each))
    names = {path.column for path in paths if path and path.column}
    rates = context.ir.fx_rates
    if rates and table == context.supplied(rates.relation):
        names |= {rates.from_currency, rates.to_currency, rates.rate}
        names |= {rates.valid_from, rates.valid_to}
    return tuple(sorted(names))


def _freshness(mappings: Sequence[Mapping]) -> SourceFreshness | None:
    """The strictest that any mapping of the table asks for."""
    asked = [(mapping.freshness, mapping) for mapping in mappings if mapping.freshness]
    if not asked:
        return None
    return SourceFreshness(
        loaded_at=inline(Read(dict(asked[0][1].ingestion)[INGESTED_AT], types.TIMESTAMP)),
        warn_after=min(freshness.warn_after for freshness, _ in asked),
        error_after=min(freshness.error_after for freshness, _ in asked),
    )
