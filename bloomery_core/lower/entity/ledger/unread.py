"""Finds what a build has to read: the hours of `_ingested_at` that the ledger does not mirror.

Both sides are summed afresh from their ingestion columns, so nothing here is stored.
"""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from bloomery_core.ir.entities import INGESTED_AT, INGESTION_TYPES, LOAD_ID, SOURCE_ROW_ID, Mapping
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Own
from bloomery_core.lower.entity.layout import (
    OWN_FAILED,
    POSITION,
    RAW,
    SOURCE,
    UNCONVERTED,
    Layout,
    Outcome,
    earlier_by,
    outcome_is,
    supplies,
)
from bloomery_core.lower.entity.ledger import table
from bloomery_core.lower.mapping.bounds import earliest
from bloomery_core.lower.mapping.reading import Stretch, read_source

UNREAD = "unread"
_SOURCE, _HOUR = "_quality_source", "_quality_hour"
_HASHED = (INGESTED_AT, LOAD_ID, SOURCE_ROW_ID)


def timed_mappings(layout: Layout) -> list[Mapping]:
    """The others are read whole in each build. The project's own tables are among those, since
    an edit, a rate or an erasure changes their rows and does not move `_ingested_at`.
    """
    return [
        each
        for each in layout.entity.mappings
        if supplies(each, INGESTED_AT) and not isinstance(layout.context.source(each.source), Own)
    ]


def unread_hours(layout: Layout) -> dict[str, exp.Query]:
    """CTEs that end in `UNREAD`, which has a source and an hour in each row."""
    if not (mappings := timed_mappings(layout)):
        return {}
    ctes: dict[str, exp.Query] = {}
    sides = [_stored_side(layout)]
    for number, mapping in enumerate(mappings, 1):
        prefix = f"landed_{number}_" if layout.is_merged else "landed_"
        ctes |= _ingestion_columns(layout, mapping, prefix)
        sides.append(_source_side(mapping, next(reversed(ctes))))
    ctes["both_sides"] = sql.union_all(sides)

    weight, landed, source = sql.column("weight"), sql.column(INGESTED_AT), sql.column(SOURCE)
    # Multiplying such wide numbers would cost more than hashing.
    hashed = sql.column("row_hash")
    checksum = sql.case(
        (sql.binary(exp.GT, weight, 0), hashed),
        (sql.binary(exp.LT, weight, 0), exp.Neg(this=hashed)),
    )
    differs = [sql.ne(exp.Sum(this=each), 0) for each in (weight, checksum)]
    hours = {
        SOURCE: source,
        _HOUR: _hour(),
        "differs": sql.any_of([*differs, sql.op("any_true", sql.column("is_stale"))]),
        "newest": sql.over(sql.highest(sql.highest(sql.column("past_time"))), [source]),
    }
    ctes["hours"] = sql.select(
        hours, "both_sides", where=sql.not_null(landed), group_by=[source, _hour()]
    )
    since = _hour(earlier_by(sql.column("newest"), layout.entity.arrival_lag))
    is_recent = sql.binary(exp.GTE, sql.column(_HOUR), since)
    wanted = [sql.column("differs"), is_recent, sql.op("is_rebuild"), table.is_abandoned()]
    places = {_SOURCE: source, _HOUR: sql.column(_HOUR)}
    ctes[UNREAD] = sql.select(places, "hours", where=sql.any_of(wanted))
    return ctes


def stretch_of(layout: Layout, mapping: Mapping) -> Stretch | None:
    if mapping not in timed_mappings(layout):
        return None

    is_ours = sql.eq(sql.column(_SOURCE), str(mapping.source))
    hours = sql.unnamed([sql.column(_HOUR)], UNREAD, is_ours)
    first = earliest(sql.column(_HOUR), UNREAD, is_ours.copy())
    return Stretch(first, sql.is_among([_hour()], hours))


def places() -> exp.Join:
    """Gives a stored row its unread hour, if it is in one."""
    is_there = [sql.eq(sql.column(_SOURCE), sql.column(SOURCE)), sql.eq(sql.column(_HOUR), _hour())]
    return sql.join(sql.table(UNREAD), sql.all_of(is_there))


def covering(layout: Layout) -> Iterator[exp.Expr]:
    """Conditions on a stored row and its `places`, any of which says that this build reads it."""
    timed = [str(each.source) for each in timed_mappings(layout)]
    yield sql.not_null(sql.column(_HOUR))
    yield sql.is_null(sql.column(INGESTED_AT))
    if len(timed) < len(layout.entity.mappings):
        yield sql.negate(sql.is_in(sql.column(SOURCE), timed))


def _ingestion_columns(layout: Layout, mapping: Mapping, prefix: str) -> dict[str, exp.Query]:
    bare = Mapping(source=mapping.source, fields=(), ingestion=mapping.ingestion)
    entity = replace(layout.entity, fields=(), quarantine=None)
    return read_source(layout.context, entity, bare, prefix=prefix).ctes


def _source_side(mapping: Mapping, rows: str) -> exp.Query:
    hashed = (
        sql.column(name) if supplies(mapping, name) else sql.null(INGESTION_TYPES[name])
        for name in _HASHED
    )
    values = (str(mapping.source), sql.column(INGESTED_AT), sql.op("row_hash", *hashed), -1)
    return sql.unnamed([*values, exp.false(), exp.Null()], rows)


def _stored_side(layout: Layout) -> exp.Query:
    is_uncounted = [sql.column(table.DEPARTED)]
    if layout.has_elements or layout.is_dated:  # a closed version may outlast an `each`
        is_uncounted.append(sql.ne(sql.column(POSITION), 0))  # the first stands for its row
    outdated = [table.is_uncompared(layout)]
    if layout.has_rejects:
        # A rule that came later, or a rate, may have quarantined a row whose `raw` was not kept.
        is_reject = outcome_is(Outcome.QUARANTINED, Outcome.EXPIRED)
        outdated.append(sql.all_of([is_reject, sql.is_null(sql.column(RAW))]))
    if layout.unconverted:
        # An earlier release kept no such hash. A closed version is never written again.
        is_open = [sql.negate(sql.is_true(sql.column(table.CLOSED)))] * layout.is_dated
        outdated.append(
            sql.all_of([sql.any_null([UNCONVERTED]), sql.all_present([OWN_FAILED]), *is_open])
        )
    # One row dated in the future must not stretch the lag until then.
    is_past = sql.binary(exp.LTE, sql.column(INGESTED_AT), sql.op("run_time"))
    values = sql.columns([SOURCE, INGESTED_AT]) | {
        "row_hash": sql.op("row_hash", *map(sql.column, _HASHED)),
        "weight": sql.case((sql.any_of(is_uncounted), 0), otherwise=1),
        "is_stale": sql.all_of([sql.negate(table.has_departed()), sql.any_of(outdated)]),
        "past_time": sql.when(is_past, sql.column(INGESTED_AT)),
    }
    return sql.select(values, table.stored_rows(layout), where=sql.negate(table.is_tombstone()))


def _hour(time: exp.Expr | None = None) -> exp.Expr:
    return sql.op("start_of_hour", time or sql.column(INGESTED_AT))
