"""What a ledger does after each write: it moves renamed fields, and forgets old rejects."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from bloomery_core import types
from bloomery_core.ir.entities import INGESTED_AT, SOURCE_ROW_ID, Mapping
from bloomery_core.lower import sql, statements
from bloomery_core.lower.entity.judging import identity
from bloomery_core.lower.entity.layout import (
    OUTCOME,
    RAW,
    REFUSED,
    ROW,
    SOURCE,
    Layout,
    Outcome,
    hours_before,
    outcome_is,
    supplies,
)
from bloomery_core.lower.entity.ledger import SEEN_AT
from bloomery_core.lower.mapping.reading import read_source


def upkeep(layout: Layout) -> Iterator[exp.Expr]:
    ledger = layout.judged
    for name, old in layout.renames.items():
        moved = {name: layout.stored_value(name), old.name: sql.null(old.type)}
        yield statements.update(ledger, moved, sql.all_present([old.name]))
    if layout.has_elements or not layout.has_row_ids:
        # The reject table learns from a replaced row that its reject is resolved.
        waited = [is_past_retention(layout, SEEN_AT)] if layout.has_rejects else []
        yield statements.delete(ledger, sql.all_of([outcome_is(Outcome.REPLACED), *waited]))
    if layout.has_rejects:
        for mapping in layout.entity.mappings:
            if supplies(mapping, INGESTED_AT):
                yield _renew(layout, mapping)
        yield statements.update(ledger, _scrubbed(layout), _is_due(layout))


def is_past_retention(layout: Layout, last_seen: str) -> exp.Expr:
    assert layout.entity.quarantine
    cutoff = hours_before(sql.op("run_time"), layout.entity.quarantine.retention)
    return sql.binary(exp.LT, sql.column(last_seen), cutoff)


def _is_due(layout: Layout) -> exp.Expr:
    is_reject = sql.any_of([outcome_is(Outcome.QUARANTINED), sql.column(REFUSED)])
    return sql.all_of([is_reject, is_past_retention(layout, SEEN_AT)])


def _renew(layout: Layout, mapping: Mapping) -> exp.Expr:
    """Builds read only recent rows, so look for a reject in the source before it expires."""

    def is_due() -> exp.Expr:
        return sql.all_of([sql.eq(sql.column(SOURCE), str(mapping.source)), _is_due(layout)])

    never = sql.cast("9999-12-31 00:00:00", types.TIMESTAMP)
    oldest = sql.coalesce(sql.lowest(sql.column(INGESTED_AT)), never)
    since = sql.scalar(sql.select({"since": oldest}, layout.judged, where=is_due()))
    if supplies(mapping, SOURCE_ROW_ID):
        mapping = replace(mapping, fields=(), rules=(), exclude=())
    reading = read_source(layout.context, layout.entity, mapping, since=since)
    in_source = sql.Pipeline(reading.ctes).finish({ROW: identity(mapping, reading, numbered=True)})
    is_found = sql.all_of([is_due(), sql.is_among([sql.column(ROW)], in_source)])
    return statements.update(layout.judged, {SEEN_AT: sql.op("run_time")}, is_found)


def _scrubbed(layout: Layout) -> dict[str, exp.Expr]:
    dedupe = layout.entity.dedupe
    ranking = {*layout.entity.version_key, *dedupe.order} if dedupe else set()
    forgotten = [column for column in layout.values if column.name not in ranking]
    return {
        **{column.name: sql.null(column.type) for column in (*forgotten, *layout.columns(RAW))},
        OUTCOME: sql.cast(str(Outcome.EXPIRED), types.STRING),
        REFUSED: exp.false(),
    }
