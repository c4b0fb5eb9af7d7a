"""An incremental entity's ledger: every source row seen so far, with its outcome.

Keeping the losers is what makes a sequence of builds equal one full build. A build routes the new
rows together with the stored rows that they could affect, and writes those whose verdict changed.
"""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial

from sqlglot import exp

from bloomery_core import types
from bloomery_core.ir.entities import INGESTED_AT, SOURCE_ROW_ID, Mapping
from bloomery_core.ir.project import fingerprint
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Column, Stored
from bloomery_core.lower.entity.checks import (
    declared_checks,
    key_check,
    row_id_checks,
    rule_breaches,
)
from bloomery_core.lower.entity.judging import judge_rows, judged_columns
from bloomery_core.lower.entity.layout import (
    BLOCKING,
    EXCLUDED,
    FAILED,
    OUTCOME,
    ROW,
    SOURCE,
    Layout,
    Outcome,
    hours_before,
    outcome_is,
    supplies,
)
from bloomery_core.lower.entity.name_lists import joined, names_of
from bloomery_core.lower.entity.routing import Router
from bloomery_core.lower.gates import GroupCheck, gate
from bloomery_core.lower.mapping.reading import Reading, read_source

KEY = (SOURCE, ROW)
DELIVERY = "_quality_delivery"
"""Counts the builds: the one that first saw the row."""
SEEN_AT = "_quality_seen_at"
PROGRESS = "_quality_progress"
"""The newest `_ingested_at` known when the row was written. The entity follows the ledger by it."""
SPEC = "_quality_spec"
RANKING = "_quality_ranking"
"""Stands for how rows are compared with each other. When it changes, all are routed again."""
DAWN = datetime(1, 1, 1)

_IS_READ, _COPIES, _EARLIER = "_quality_is_read", "_quality_copies", "_quality_earlier_delivery"
_WAS, _HAD_FAILED, _WAS_RANKED = "_quality_was", "_quality_had_failed", "_quality_was_ranked"
_REPLACED, _EXPIRED, _IS_LATEST = "_quality_replaced", "_quality_expired", "_quality_is_latest"
_DELIVERED, _BREACHES = "_quality_delivered", "_quality_breaches"


def ledger_columns(layout: Layout) -> tuple[Column, ...]:
    judged = [column for column in judged_columns(layout) if column.name != EXCLUDED]
    return (
        *judged,
        *layout.columns(OUTCOME, FAILED, BLOCKING),
        Column(DELIVERY, types.INT),
        Column(SEEN_AT, types.TIMESTAMP),
        Column(PROGRESS, types.TIMESTAMP),
        Column(SPEC, types.STRING),
        Column(RANKING, types.STRING),
        *layout.renames.values(),
    )


def spec_version(layout: Layout) -> str:
    """Changes with anything that could give a source row other values or another verdict."""
    meaning = [
        (m.source, m.fields, [r for r in m.rules if not r.spans_rows], m.exclude, m.each)
        for m in layout.entity.mappings
    ]
    return fingerprint(meaning)[-16:]


def stored_rows(layout: Layout, alias: str | None = None) -> exp.Table:
    return sql.table(Stored(layout.judged, ledger_columns(layout)), alias)


def build_query(layout: Layout) -> exp.Query:
    def read(mapping: Mapping, prefix: str) -> Reading:
        since = _window_start(layout, mapping) if supplies(mapping, INGESTED_AT) else None
        return read_source(layout.context, layout.entity, mapping, prefix=prefix, since=since)

    judged = judge_rows(layout, read, lambda *_: {SEEN_AT: sql.op("run_time")})
    return _Merge(layout, sql.Pipeline(judged), is_replay=False).changes()


def replay_query(layout: Layout, judged: dict[str, exp.Query]) -> exp.Query:
    """The changes that rejects bring when they are `judged` again."""
    return _Merge(layout, sql.Pipeline(judged), is_replay=True).changes()


def _window_start(layout: Layout, mapping: Mapping) -> exp.Expr:
    # One row dated in the future must not hide all that lands until then.
    is_past = sql.binary(exp.LTE, sql.column(INGESTED_AT), sql.op("run_time"))
    start = hours_before(sql.highest(sql.column(INGESTED_AT)), layout.entity.arrival_lag)
    is_ours = sql.eq(sql.column(SOURCE), str(mapping.source))
    ours = sql.all_of([is_ours, is_past, *map(sql.negate, _is_rebuild(layout))])
    return sql.scalar(sql.select({"since": start}, stored_rows(layout), where=ours))


def _is_rebuild(layout: Layout) -> list[exp.Expr]:
    """A rebuild empties most ledgers. One that holds history reads the whole source again."""
    return [sql.op("is_rebuild")] if layout.is_dated else []


class _Merge:
    def __init__(self, layout: Layout, pipeline: sql.Pipeline, *, is_replay: bool) -> None:
        self.layout, self.pipeline, self.is_replay = layout, pipeline, is_replay
        self.shared = [*(column.name for column in judged_columns(layout)), SEEN_AT]
        self.spans_rows = any(rule.spans_rows for rule in layout.rules)
        # Once the last rule that spans rows is removed, nothing else would lift its verdicts.
        ranked_by = (layout.entity.version_key, layout.entity.dedupe, *["rules"] * self.spans_rows)
        self.ranking = fingerprint(ranked_by)[-16:]

    def changes(self) -> exp.Query:
        self._pool()
        router = Router(self.layout, self.pipeline)
        router.set_aside = {
            Outcome.REPLACED: _REPLACED,
            **router.set_aside,
            Outcome.EXPIRED: _EXPIRED,
        }
        arrival = [
            sql.descending(INGESTED_AT, types.TIMESTAMP),
            sql.descending(_DELIVERED, types.INT),
        ]
        self.pipeline.extend("routed", router.route(arrival))
        passed = self._check()
        has_changed = sql.any_of(
            [
                sql.column(_IS_READ),
                *_is_rebuild(self.layout),
                sql.negate(sql.column(_WAS_RANKED)),
                sql.binary(exp.NEQ, sql.column(OUTCOME), sql.column(_WAS)),
                sql.op("distinct_from", sql.column(FAILED), sql.column(_HAD_FAILED)),
            ]
        )
        return self.pipeline.finish(self._written(), sql.all_of([has_changed, passed]))

    def _pool(self) -> None:
        """The rows just read, and the stored ones that they do not replace by identity."""
        ctes = self.pipeline.ctes
        read = sql.columns(self.shared) | {
            _IS_READ: exp.true(),
            _WAS: sql.null(types.STRING),
            _HAD_FAILED: sql.null(types.STRING),
            _WAS_RANKED: exp.true(),
            DELIVERY: sql.null(types.INT),
            SPEC: sql.cast(spec_version(self.layout), types.STRING),
        }
        totals = {name: sql.highest(sql.column(name)) for name in (DELIVERY, PROGRESS)}
        ctes["so_far"] = sql.select(totals, stored_rows(self.layout))
        stored = [self._stored_where(*condition) for condition in self._affected()]
        ctes["pooled"] = sql.union_all([sql.select(read, "judged"), *stored])

        def by_identity(function: exp.Expr) -> exp.Expr:
            return sql.over(function, sql.columns(KEY).values())

        self.pipeline.extend(
            "matched",
            {
                _COPIES: by_identity(sql.count(sql.column(_IS_READ))),
                _EARLIER: by_identity(sql.highest(sql.column(DELIVERY))),
            },
        )
        self.pipeline.extend(
            "contenders",
            {
                _DELIVERED: sql.coalesce(sql.column(DELIVERY), self._delivery()),
                _REPLACED: sql.any_of(self._changed_in_place()),
                _EXPIRED: sql.is_true(sql.eq(sql.column(_WAS), str(Outcome.EXPIRED))),
            },
            where=sql.any_of([sql.column(_IS_READ), sql.eq(sql.column(_COPIES), 0)]),
        )

    def _affected(self) -> list[list[exp.Expr]]:
        """Conditions on the stored rows, one list for each of some disjoint sets."""
        layout, ctes = self.layout, self.pipeline.ctes
        if self.spans_rows or any(declared_checks(layout)) or layout.is_dated:
            return [[]]
        key = layout.entity.key
        touched: exp.Query = sql.select(sql.columns(key), "judged")
        is_touched = sql.is_among(
            sql.columns(key).values(), sql.select(sql.columns(key), "touched")
        )
        ranked = [[is_touched]]
        if any(supplies(mapping, SOURCE_ROW_ID) for mapping in layout.entity.mappings):
            # A row that was given another key leaves a gap in its old one.
            ids = [SOURCE, SOURCE_ROW_ID]
            is_read = sql.is_among(
                sql.columns(ids).values(), sql.select(sql.columns(ids), "judged")
            )
            old_keys = sql.select(sql.columns(key), stored_rows(layout, "stored"), where=is_read)
            touched = sql.union_all([touched, old_keys])
            if layout.has_elements:  # one with a NULL key is found only by its row's id
                has_key = sql.all_present(key)
                ranked = [[has_key, is_touched], [sql.negate(has_key.copy()), is_read.copy()]]
        ctes["touched"] = touched
        return [*([self._is_ranked(), *each] for each in ranked), [sql.negate(self._is_ranked())]]

    def _is_ranked(self) -> exp.Expr:
        return sql.eq(sql.column(RANKING), self.ranking)

    def _stored_where(self, *conditions: exp.Expr) -> exp.Query:
        values = {name: self.layout.stored_value(name) for name in self.shared}
        values |= {
            EXCLUDED: outcome_is(Outcome.EXCLUDED),
            _IS_READ: exp.false(),
            _WAS: sql.column(OUTCOME),
            _HAD_FAILED: sql.column(FAILED),
            _WAS_RANKED: self._is_ranked(),
            **sql.columns([DELIVERY, SPEC]),
        }
        where = sql.all_of([sql.negate(outcome_is(Outcome.REPLACED)), *conditions])
        return sql.select(values, stored_rows(self.layout, "stored"), where=where)

    def _changed_in_place(self) -> Iterator[exp.Expr]:
        """Ways to tell that a row is an earlier state of another."""
        layout = self.layout
        is_read, is_unknown = sql.column(_IS_READ), sql.is_null(sql.column(_EARLIER))
        if self.is_replay:
            # A reject that the ledger lacks had left the source before the ledger was begun.
            is_gone, is_there = is_unknown, sql.negate(is_unknown.copy())
            is_new = is_there
        else:
            is_gone, is_there = sql.negate(is_read.copy()), is_read
            is_new = sql.all_of([is_read.copy(), is_unknown])

        def shadowed(by: exp.Expr, same: list[str], *more: exp.Expr) -> exp.Expr:
            found = sql.over(sql.count(by.copy()), sql.columns([SOURCE, *same]).values())
            return sql.all_of([is_gone.copy(), *more, sql.binary(exp.GT, found, 0)])

        has_id = partial(sql.all_present, [SOURCE_ROW_ID])
        if not layout.has_row_ids:
            # Its twin is new, so the build read as far back as this row, and did not find it.
            order = layout.entity.dedupe.order if layout.entity.dedupe else ()
            same = [*layout.entity.version_key, *order, INGESTED_AT]
            yield shadowed(
                is_new, same, sql.negate(has_id()), sql.all_present(layout.entity.version_key)
            )
        if layout.has_elements:
            yield shadowed(is_there, [SOURCE_ROW_ID], has_id())

    def _delivery(self) -> exp.Expr:
        """That of a row just read. A replayed row is no news, so it outranks nothing."""
        next_one = sql.binary(exp.Add, sql.coalesce(self._so_far(DELIVERY), 0), 1)
        return sql.coalesce(sql.column(_EARLIER), 0 if self.is_replay else next_one)

    def _so_far(self, name: str) -> exp.Expr:
        return sql.scalar(sql.select(sql.columns([name]), "so_far"))

    def _check(self) -> exp.Expr:
        """Add the gate, which has to be part of the query: a stored row is there for good."""
        layout, pipeline = self.layout, self.pipeline
        kept = partial(outcome_is, Outcome.KEPT)
        checks: list[tuple[GroupCheck, Callable[[], exp.Expr]]] = [(key_check(layout), kept)]
        current: Callable[[], exp.Expr] = kept
        if layout.is_dated:
            changed_at = sql.column(layout.entity.version_key[-1])
            last = sql.over(
                sql.highest(sql.when(kept(), changed_at)), sql.columns(layout.entity.key).values()
            )
            is_latest = sql.all_of([kept(), sql.eq(changed_at.copy(), last)])
            pipeline.extend("versioned", {_IS_LATEST: is_latest})
            current = partial(sql.column, _IS_LATEST)
            if layout.is_merged:
                by, source = layout.columns(*layout.entity.key), layout.column_named[SOURCE]
                checks.append((GroupCheck("key_from_one_source", "", by, source), kept))
        checks += [(check, current) for check in declared_checks(layout)]
        broken = {check.name: check.is_broken(among()) for check, among in checks}
        for check in row_id_checks(layout):
            broken[check.name] = sql.binary(exp.GT, sql.column(_COPIES), 1)

        marks = {name: f"_quality_check_{number}" for number, name in enumerate(broken, 1)}
        pipeline.extend("checked", {marks[name]: broken[name] for name in broken})
        found = names_of((name, sql.column(mark)) for name, mark in marks.items())
        pipeline.extend("settled", {_BREACHES: joined([sql.column(BLOCKING), found])})
        breaches = rule_breaches(layout, pipeline.last, _BREACHES, list(marks))
        passed = gate(f"entity '{layout.entity.name}'", [breaches])
        assert passed
        return sql.scalar(passed)

    def _written(self) -> dict[str, exp.Expr]:
        dawn = sql.literal(DAWN, types.TIMESTAMP)
        progress = [self._so_far(PROGRESS), sql.column(INGESTED_AT)]
        is_new_reject = sql.all_of(
            [
                outcome_is(Outcome.QUARANTINED),
                sql.binary(exp.NEQ, sql.column(_WAS), str(Outcome.QUARANTINED)),
            ]
        )
        values = sql.columns(column.name for column in ledger_columns(self.layout))
        # What a rebuild does not find in the source is as fresh as it will ever be.
        settled = (sql.when(each, spec_version(self.layout)) for each in _is_rebuild(self.layout))
        return values | {
            SPEC: sql.coalesce(*settled, sql.column(SPEC)),
            DELIVERY: sql.cast(sql.column(_DELIVERED), types.INT),
            SEEN_AT: sql.case((is_new_reject, sql.op("run_time")), otherwise=sql.column(SEEN_AT)),
            PROGRESS: sql.greatest(*(sql.coalesce(each, dawn.copy()) for each in progress)),
            RANKING: sql.cast(self.ranking, types.STRING),
            **{old.name: sql.null(old.type) for old in self.layout.renames.values()},
        }
