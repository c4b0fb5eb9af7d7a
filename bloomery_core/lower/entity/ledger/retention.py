"""What a ledger does after each write: it moves renamed fields, and forgets old rejects."""

from collections.abc import Iterator

from sqlglot import exp

from bloomery_core.lower import redaction, sql, statements
from bloomery_core.lower.entity.layout import (
    OUTCOME,
    RAW,
    REFUSED,
    SOURCE,
    Layout,
    Outcome,
    earlier_by,
    outcome_is,
)
from bloomery_core.lower.entity.ledger import table
from bloomery_core.lower.entity.ledger.table import SEEN_AT


def upkeep(layout: Layout) -> Iterator[exp.Expr]:
    ledger = layout.judged
    for name, old in layout.renames.items():
        moved = {name: layout.stored_value(name), old.name: sql.null(old.type)}
        yield statements.update(ledger, moved, sql.all_present([old.name]))
    yield from redaction.clean_raw(layout.entity, ledger, RAW, SOURCE)
    # The reject table learns from a replaced row that its reject is resolved.
    is_spent = table.is_tombstone()
    if layout.has_rejects:
        is_told = sql.all_of([outcome_is(Outcome.REPLACED), is_past_retention(layout, SEEN_AT)])
        is_spent = sql.any_of([outcome_is(Outcome.DROPPED), is_told])
    yield statements.delete(ledger, is_spent)
    if layout.has_rejects:
        # A build that did not have to read a reject has still found it to be in the source.
        is_there = sql.all_of([_is_due(layout), table.is_in_source()])
        yield statements.update(ledger, {SEEN_AT: sql.op("run_time")}, is_there)
        yield statements.update(ledger, _scrubbed(layout), _is_due(layout))


def is_past_retention(layout: Layout, last_seen: str) -> exp.Expr:
    assert layout.entity.quarantine
    cutoff = earlier_by(sql.op("run_time"), layout.entity.quarantine.retention)
    return sql.binary(exp.LT, sql.column(last_seen), cutoff)


def _is_due(layout: Layout) -> exp.Expr:
    is_outranked = sql.all_of(
        [outcome_is(Outcome.DEDUPED), sql.column(REFUSED), sql.all_present([RAW])]
    )
    is_reject = sql.any_of([outcome_is(Outcome.QUARANTINED), is_outranked])
    return sql.all_of([is_reject, is_past_retention(layout, SEEN_AT)])


def _scrubbed(layout: Layout) -> dict[str, exp.Expr]:
    dedupe = layout.entity.dedupe
    ranking = {*layout.entity.version_key, *(dedupe.order if dedupe else ())}
    forgotten = [column for column in layout.values if column.name not in ranking]
    forgotten += (*layout.amounts, *layout.unconverted, *layout.columns(RAW))
    is_open = outcome_is(Outcome.QUARANTINED).copy
    return {
        **{column.name: sql.null(column.type) for column in forgotten},
        OUTCOME: sql.case((is_open(), str(Outcome.EXPIRED)), otherwise=sql.column(OUTCOME)),
        REFUSED: sql.negate(is_open()),
    }
