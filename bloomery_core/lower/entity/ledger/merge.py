"""The query of a ledger: the rows that a build or a replay adds to it, or changes."""

import re

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.ir.entities import INGESTED_AT, Mapping
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Published, Upserted
from bloomery_core.lower.entity import receipts
from bloomery_core.lower.entity.erasure import IS_JUST_ERASED
from bloomery_core.lower.entity.judging import JUDGED, judge_rows
from bloomery_core.lower.entity.layout import (
    DELIVERY,
    FAILED,
    IS_CLOSED,
    IS_GONE,
    OUTCOME,
    RAW,
    ROW,
    Layout,
    Outcome,
    outcome_is,
)
from bloomery_core.lower.entity.ledger import gate, state, table, unread
from bloomery_core.lower.entity.ledger.candidates import Candidates, may_fail_anew, routes_all_rows
from bloomery_core.lower.entity.ledger.closed_versions import IS_FROZEN
from bloomery_core.lower.entity.ledger.gate import SETTLED
from bloomery_core.lower.entity.ledger.rivals import REACH
from bloomery_core.lower.entity.ledger.table import DEPARTED, PROGRESS, SEEN_AT, SPEC
from bloomery_core.lower.entity.stamps import reading_stamp
from bloomery_core.lower.gates import behind_gate, gate_steps
from bloomery_core.lower.mapping.reading import HORIZON, Reading, read_source

_BOUND = re.compile(f"(source_[0-9]+_)?{HORIZON}|{REACH}")
# No quotes in these: a host may take one for the start of a string.
_COMMENTS = {
    "both_sides": "The rows of an hour cancel out if the ledger holds what the source holds.",
    "rivals": "Only stored rows that share a key with a row in an unread hour can change.",
    "candidates": "The hashes stand for the current specs. A stored row may have older ones.",
    "matched": "A row read again finds its stored self. A new one counts 1, one just gone -1.",
    "classified": "A row that is gone stays, unless a new row is a later state of it.",
    "changed": "The second branch gives no row. It makes the engine run the gate.",
}


def build_query(layout: Layout) -> exp.Query:
    def read(mapping: Mapping, prefix: str) -> Reading:
        rows = unread.stretch_of(layout, mapping)
        return read_source(layout.context, layout.entity, mapping, prefix=prefix, stretch=rows)

    judged = judge_rows(layout, read, lambda *_: {SEEN_AT: sql.op("run_time")})
    return _changes(layout, unread.unread_hours(layout) | judged, is_replay=False)


def storage(layout: Layout, query: exp.Query) -> Upserted:
    """Of the ledger that `query` builds."""
    names = [cte.alias for cte in query.ctes]
    # Rivals are sought in a statement of their own, so both must see the same rows just read.
    checkpoints = (unread.UNREAD, *[JUDGED] * (REACH in names), SETTLED)
    return Upserted(
        table.KEY,
        is_permanent=layout.is_dated,
        checkpoints=tuple(name for name in names if name in checkpoints),
        bounds=tuple(name for name in names if _BOUND.fullmatch(name)),
        pruned_by=PROGRESS if unread.UNREAD in names else None,
    )


def replay_query(layout: Layout, judged: dict[str, exp.Query]) -> exp.Query:
    """The changes that rejects bring when they are `judged` again."""
    return _changes(layout, judged, is_replay=True)


def _changes(layout: Layout, judged: dict[str, exp.Query], *, is_replay: bool) -> exp.Query:
    pipeline = sql.Pipeline(receipts.last(layout) | judged | {state.TOTALS: _totals(layout)})
    Candidates(layout, pipeline, is_replay=is_replay).add()
    breaches = gate.settle(layout, pipeline, is_replay=is_replay)
    pipeline.ctes |= gate_steps(f"entity '{layout.entity.name}'", breaches)
    pipeline.ctes["changed"] = behind_gate(SETTLED, _has_changed(layout, is_replay))
    for name in _COMMENTS.keys() & pipeline.ctes.keys():
        pipeline.ctes[name].comments = [_COMMENTS[name]]
    columns = sql.columns(column.name for column in table.ledger_columns(layout))
    return pipeline.finish(columns | _written(layout, is_replay))


def _totals(layout: Layout) -> exp.Query:
    last_delivery = sql.coalesce(sql.highest(sql.column(DELIVERY)), 0)
    progress = [sql.coalesce(sql.highest(sql.column(PROGRESS)), table.earliest_time())]
    if layout.follows_ledger:
        # The entity takes no row that is behind its newest, whatever built that.
        published = sql.table(Published(layout.published, layout.columns(INGESTED_AT)), "published")
        progress.append(sql.scalar(sql.unnamed([sql.highest(sql.column(INGESTED_AT))], published)))
    totals = {
        "next_delivery": sql.binary(exp.Add, last_delivery, 1),
        "progress": sql.op("greatest", *progress) if progress[1:] else progress[0],
    }
    if not routes_all_rows(layout):
        totals["kept"] = sql.count(outcome_is(Outcome.KEPT))
    if layout.has_any_time and not layout.has_row_ids:
        is_rekeyed = sql.all_of([table.has_old_key(layout), sql.negate(sql.column(DEPARTED))])
        totals["has_same_keys"] = sql.eq(sql.count(is_rekeyed), 0)
    return sql.select(totals, table.stored_rows(layout))


def _has_changed(layout: Layout, is_replay: bool) -> exp.Expr:
    reasons = [
        sql.column(state.IS_READ),
        sql.ne(sql.column(OUTCOME), sql.column(state.WAS)),
        sql.ne(sql.column(IS_GONE), sql.column(DEPARTED)),
        table.has_old_ranking(layout),
        # Any other entity drops what a rebuild does not read, so all its rows change anyway.
        *[sql.op("is_rebuild")] * bool(layout.entity.history),
        *[sql.column(state.IS_REVALUED)] * bool(layout.amounts),
        *[sql.column(IS_JUST_ERASED)] * bool(layout.entity.erasures),
    ]
    if may_fail_anew(layout):
        reasons.append(sql.op("distinct_from", sql.column(FAILED), sql.column(state.HAD_FAILED)))
    if layout.is_dated:
        reasons.append(sql.ne(sql.column(IS_CLOSED), sql.column(table.CLOSED)))
    if layout.is_dated and not is_replay:
        reasons.append(sql.all_of([sql.column(IS_FROZEN), table.is_uncompared(layout)]))
    return sql.any_of(reasons)


def _written(layout: Layout, is_replay: bool) -> dict[str, exp.Expr]:
    values = {
        ROW: sql.column(state.identity_name(layout, is_replay=is_replay)),
        table.RANKING: sql.cast(table.current_ranking(layout), types.STRING),
        DEPARTED: sql.column(IS_GONE),
        **{old.name: sql.null(old.type) for old in layout.renames.values()},
    }
    if layout.has_rejects or layout.entity.erasures:  # elsewhere a tombstone is deleted at once
        for each in (*layout.values, *layout.amounts, *layout.unconverted, *layout.columns(RAW)):
            values[each.name] = sql.when(sql.negate(table.is_tombstone()), sql.column(each.name))
    if layout.has_rejects:
        is_new = [outcome_is(Outcome.QUARANTINED), sql.negate(state.was(Outcome.QUARANTINED))]
        seen = (sql.all_of(is_new), sql.op("run_time"))
        values[SEEN_AT] = sql.case(seen, otherwise=sql.column(SEEN_AT))
    if layout.entity.history:
        # What a rebuild does not find in the source is as fresh as it will ever be.
        rebuilt = (sql.op("is_rebuild"), reading_stamp(layout.entity))
        values[SPEC] = sql.case(rebuilt, otherwise=sql.column(SPEC))
    if layout.is_dated:
        values[table.CLOSED] = sql.column(IS_CLOSED)
    if layout.is_dated and not is_replay:
        found = (sql.column(IS_FROZEN), table.current_comparison(layout))
        values[table.COMPARED] = sql.case(found, otherwise=sql.column(table.COMPARED))
    return values
