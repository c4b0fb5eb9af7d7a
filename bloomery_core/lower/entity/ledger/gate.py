"""A ledger's blocking checks. They are part of its query, since a stored row is there for good."""

from collections.abc import Iterator

from sqlglot import exp

from bloomery_core.ir.entities import INGESTED_AT
from bloomery_core.lower import sql
from bloomery_core.lower.entity import losses, receipts
from bloomery_core.lower.entity.checks import (
    ROW_ID_UNIQUE,
    can_repeat_key,
    declared_checks,
    key_check,
    row_id_breaches,
    rule_breaches,
)
from bloomery_core.lower.entity.history import last_change
from bloomery_core.lower.entity.layout import (
    BLOCKING,
    IGNORED,
    OUTCOME,
    SOURCE,
    Layout,
    Outcome,
    outcome_is,
)
from bloomery_core.lower.entity.ledger import table
from bloomery_core.lower.entity.ledger.candidates import routes_all_rows
from bloomery_core.lower.entity.ledger.state import (
    HAS_MOVED,
    IS_READ,
    WAS,
    earlier,
    earlier_name,
    has_id,
    is_new,
    is_present,
    total,
    was,
)
from bloomery_core.lower.entity.receipts import Keeps
from bloomery_core.lower.entity.routing import Router, ranks_below
from bloomery_core.lower.gates import GroupCheck, breach

SETTLED = "settled"
_IS_TIED, _IS_CURRENT = "_quality_is_tied", "_quality_is_current"


def settle(layout: Layout, pipeline: sql.Pipeline, *, is_replay: bool) -> list[exp.Query]:
    """Adds the stages that give each row its outcome, up to `SETTLED`. Returns the breaches."""
    router = Router(layout, pipeline)
    verdict = router.route()
    if layout.is_dated:
        pipeline.extend("routed", verdict | ({_IS_TIED: router.is_tied} if router.is_tied else {}))
        is_last = sql.eq(sql.column(layout.entity.version_key[-1]), last_change(layout))
        verdict = {_IS_CURRENT: sql.all_of([outcome_is(Outcome.KEPT), is_last])}
    pipeline.extend(SETTLED, verdict)
    breaches = [*_broken_rules(layout, can_tie=router.is_tied is not None)]
    if not is_replay:
        breaches += (*row_id_breaches(layout, SETTLED, is_present()), *_losses(layout))
    return breaches


def _broken_rules(layout: Layout, *, can_tie: bool) -> Iterator[exp.Query]:
    is_kept, key, rows = outcome_is(Outcome.KEPT), key_check(layout), sql.table(SETTLED)
    yield rule_breaches(layout, SETTLED, BLOCKING, [])
    if can_repeat_key(layout):
        yield key.breaches(rows, is_kept)
    if can_tie:
        is_tied = sql.all_of([is_kept, sql.column(_IS_TIED)])
        yield sql.select(breach(key.name, key.by), rows, where=is_tied)
    if layout.is_dated and layout.is_merged:
        by, source = layout.columns(*layout.entity.key), layout.column_named[SOURCE]
        check = GroupCheck("key_from_one_source", "", by, source)
        yield check.breaches(rows, sql.all_of([is_kept, is_present()]))
    for check in declared_checks(layout):
        yield check.breaches(rows, sql.column(_IS_CURRENT) if layout.is_dated else is_kept)


def _has_no_successor(layout: Layout) -> list[exp.Expr]:
    """A condition on a dropped row, unless a successor would have replaced it instead."""
    if layout.has_only_key and not layout.is_dated:
        return []
    is_successor = [
        is_new("later"),
        sql.same([SOURCE, *layout.entity.version_key], "later", SETTLED),
        sql.negate(ranks_below(layout, "later", SETTLED)),
    ]
    return [sql.negate(sql.exists(sql.table(SETTLED, "later"), sql.all_of(is_successor)))]


def _is_lost(layout: Layout) -> exp.Expr:
    """A published row or a deletion that is dropped, though the user has not asked for that."""
    entity = layout.entity
    is_missed = _has_no_successor(layout)
    if entity.removes_deletes:
        reasons = [receipts.has_kept(Keeps.DATED_VERSIONS)]
        if not (entity.deletes or entity.history):
            # With no receipt, the ledger is of a release that always kept departed rows.
            was_removing = receipts.has_kept(Keeps.NOTHING, Keeps.OBSERVED_VERSIONS)
            reasons.append(sql.all_of([sql.negate(was_removing), *is_missed]))
        is_missed = [sql.any_of(reasons)]
    is_lost = sql.all_of([was(Outcome.KEPT), *is_missed])
    if layout.can_exclude and not entity.removes_deletes:
        was_hidden = [sql.eq(sql.column(earlier_name(WAS), "older"), str(Outcome.DEDUPED))]
        if entity.dedupe:  # or it would have been, had it landed a build earlier
            is_version = sql.negate(sql.is_true(sql.column(IGNORED, SETTLED)))
            is_lower = ranks_below(layout, "older", SETTLED)
            was_hidden.append(sql.all_of([is_new("older"), is_version, is_lower]))
        is_back = [
            sql.same([SOURCE, *entity.version_key], "older", SETTLED),
            sql.eq(sql.column(OUTCOME, "older"), str(Outcome.KEPT)),
            sql.any_of(was_hidden),
        ]
        revives = sql.exists(sql.table(SETTLED, "older"), sql.all_of(is_back))
        is_lost = sql.any_of([is_lost, sql.all_of([was(Outcome.EXCLUDED), revives])])
    return sql.all_of([outcome_is(Outcome.DROPPED), sql.negate(table.is_abandoned()), is_lost])


def _losses(layout: Layout) -> Iterator[exp.Query]:
    entity = layout.entity
    why = "no source row stands for them, so only the warehouse holds them"
    if entity.removes_deletes and not entity.deletes:
        why += ". Say `deletes: ignore` to keep such rows, or `deletes: remove`"
    yield losses.lost_rows(layout, "stored_rows", why, SETTLED, _is_lost(layout))
    if layout.has_any_row_id and layout.row_key and not entity.removes_deletes:
        why = "its row id was that of another published key"
        has_moved = sql.all_of([sql.column(HAS_MOVED), sql.negate(table.is_abandoned())])
        yield losses.lost_rows(layout, ROW_ID_UNIQUE, why, SETTLED, has_moved)

    is_edited = [
        sql.op("distinct_from", earlier(name), sql.column(name))
        for name in (INGESTED_AT, table.SPEC)
    ]
    # With an id and no time, an edit in place shows only in the outcome, so all rows are counted.
    is_blind = sql.all_of([has_id(), sql.is_null(sql.column(INGESTED_AT))])
    is_news = sql.all_of([sql.column(IS_READ), sql.any_of([*is_edited, is_blind])])
    is_known = sql.all_of([is_blind, sql.eq(earlier(WAS), str(Outcome.QUARANTINED))])
    yield from losses.rejections(
        layout, SETTLED, sql.all_of([is_news, sql.negate(sql.is_true(is_known))])
    )

    if layout.is_dated:
        after = sql.count_of(SETTLED, sql.column(_IS_CURRENT))
        yield from losses.shrinkage(layout, losses.published_count(layout), after)
    elif not (entity.history and entity.removes_deletes):
        if entity.history and any(each.removes_rows for each in entity.erasures):
            return
        before, after = _kept_rows(layout)
        # Observed history may show keys that the ledger never had. Its own gate counts those.
        ours = sql.when(sql.negate(table.is_abandoned()), before)
        shown = ours if entity.history else losses.published_count(layout)
        yield from losses.shrinkage(layout, shown, after)


def _kept_rows(layout: Layout) -> tuple[exp.Expr, exp.Expr]:
    """How many the ledger has before this build, and after it."""
    was_kept, is_kept = sql.eq(earlier(WAS), str(Outcome.KEPT)), outcome_is(Outcome.KEPT)
    if routes_all_rows(layout):
        return sql.count_of(SETTLED, was_kept), sql.count_of(SETTLED, is_kept)
    gain = sql.unnamed([sql.binary(exp.Sub, sql.count(is_kept), sql.count(was_kept))], SETTLED)
    return total("kept"), sql.binary(exp.Add, total("kept"), sql.scalar(gain))
