"""The tables that the project reads and does not build."""

from collections.abc import Sequence

from bloomery_core.base import types
from bloomery_core.ir.entities import INGESTED_AT, Mapping
from bloomery_core.ir.terms import Read
from bloomery_core.lower.blueprint import External, Input, SourceFreshness, SourceTable
from bloomery_core.lower.context import Context
from bloomery_core.lower.terms import inline


def inputs_of_specs(context: Context) -> list[Input]:
    """What the mappings and the steps read, once for each place that names it."""
    rates, inputs = context.ir.fx_rates, []
    for mapping in _mappings(context):
        inputs.append(context.source(mapping.source))
        if rates and any(filled.rate_lookups for filled in mapping.fields):
            inputs.append(context.supplied(rates.relation))
    read = (each.source for step in context.ir.steps for each in step.inputs)
    return [*inputs, *map(context.step_input, read)]


def source_tables(context: Context, inputs: Sequence[Input]) -> tuple[SourceTable, ...]:
    readers: dict[Input, list[Mapping]] = {}
    for mapping in _mappings(context):
        readers.setdefault(context.source(mapping.source), []).append(mapping)
    return tuple(
        SourceTable(
            name=table,
            columns=_columns(context, table, readers.get(table, [])),
            freshness=_freshness(readers.get(table, [])),
        )
        for table in dict.fromkeys(inputs)
        if isinstance(table, External)
    )


def _mappings(context: Context) -> list[Mapping]:
    return [each for entity in context.entities if not entity.step for each in entity.readings]


def _columns(context: Context, table: External, mappings: Sequence[Mapping]) -> tuple[str, ...]:
    paths = (path for m in mappings for path in (*m.paths_read, *m.unmapped, m.each))
    names = {path.column for path in paths if path and path.column}
    rates = context.ir.fx_rates
    if rates and table == context.supplied(rates.relation):
        names |= {rates.from_currency, rates.to_currency, rates.rate}
        names |= {rates.valid_from, rates.valid_to}
    return tuple(sorted(names))


def _freshness(mappings: Sequence[Mapping]) -> SourceFreshness | None:
    """A guardrail holds that the mappings of one table agree."""
    for mapping in mappings:
        if mapping.freshness:
            loaded_at = Read(dict(mapping.ingestion)[INGESTED_AT], types.TIMESTAMP)
            return SourceFreshness(loaded_at=inline(loaded_at), limits=mapping.freshness.limits)
    return None
