"""The versions of a type2 entity: dated by the data, or observed by the host's snapshot."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from sqlglot import exp

from bloomery_core import types
from bloomery_core.ir.project import fingerprint
from bloomery_core.lower import sql, statements
from bloomery_core.lower.blueprint import Column, Relation, Snapshot, Stored
from bloomery_core.lower.entity.layout import (
    VALID_FROM,
    VALID_TO,
    Layout,
    Outcome,
    distinct_text,
    outcome_is,
)
from bloomery_core.lower.entity.name_lists import has_name, names_of, renamed

BOUNDS = (
    Column(VALID_FROM, types.TIMESTAMP, True, "The first instant of this version."),
    Column(VALID_TO, types.TIMESTAMP, False, "The first instant after it; NULL if it is current."),
)

# The snapshot stores these names, so every later release must read them.
_KEY, _DIGEST = "_quality_key", "_quality_digest"
_PRESENT = "_quality_present"
"""The columns that are not NULL. SQLMesh fills the NULLs of a version when it closes it."""
_SHAPE = "_quality_shape"
"""Stands for the fields' names and types. A change in these alone is no new version."""
_WITHDRAWN = "_quality_withdrawn"
"""The key's newest row was quarantined, so no version of it is current."""

_IS_TODAY, _UNTIL, _OPENS = "_quality_is_today", "_quality_until", "_quality_opens"
_VERSION, _SINCE, _IS_LAST = "_quality_version", "_quality_since", "_quality_is_last"
_EPOCH = datetime(1970, 1, 1)


def dated_versions(layout: Layout, values: dict[str, exp.Expr]) -> exp.Query:
    assert layout.entity.history
    assert layout.entity.history.changed_at
    start = sql.cast(sql.column(layout.entity.history.changed_at), types.TIMESTAMP)
    key = sql.columns(layout.entity.key).values()
    end = sql.over(exp.Lead(this=start.copy()), key, [start.copy()])
    bounds = {VALID_FROM: start, VALID_TO: end}
    return sql.select(values | bounds, layout.judged, where=layout.is_kept())


class ObservedHistory:
    """`columns` are what the entity publishes of a row, and `values` how each is judged."""

    def __init__(
        self, layout: Layout, columns: Sequence[Column], values: dict[str, exp.Expr]
    ) -> None:
        assert layout.entity.history
        self.layout, self.values = layout, values
        self.columns = [Column(c.name, c.type, False, None, c.classification) for c in columns]
        self.closes_deletes = layout.entity.history.closes_deletes
        self.name = layout.helper("history")
        self.shape = fingerprint([(column.name, column.type) for column in layout.values])[-16:]
        self.recorded = (
            Column(_KEY, types.STRING),
            *self.columns,
            *layout.renames.values(),
            Column(_WITHDRAWN, types.BOOL),
            Column(_SHAPE, types.STRING),
            Column(_PRESENT, types.STRING),
            Column(_DIGEST, types.STRING),
        )

    def snapshot(self, gate: exp.Query | None) -> Relation:
        values = sql.columns(column.name for column in self.recorded) | {
            _KEY: self.layout.key_text(),
            _PRESENT: names_of((c.name, sql.all_present([c.name])) for c in self.columns),
            _DIGEST: self._digest(),
            **{old.name: sql.null(old.type) for old in self.layout.renames.values()},
        }
        return self.layout.relation(
            self.name,
            f"The recorded versions of {self.layout.entity.name}.",
            columns=self.recorded,
            query=sql.Pipeline({"today": self._today()}).finish(values),
            storage=Snapshot((_KEY,), _DIGEST, self.closes_deletes),
            gate=gate,
            after=tuple(self._renames()),
        )

    def versions(self) -> exp.Query:
        """The recorded versions with today's rows laid over them, which a snapshot may lack."""
        names = [*(column.name for column in self.columns), _WITHDRAWN, _SHAPE]
        unrecorded = {
            VALID_FROM: sql.op("run_time"),
            VALID_TO: sql.null(types.TIMESTAMP),
            _IS_TODAY: exp.true(),
        }
        observed = [self._recorded(), sql.select(sql.columns(names) | unrecorded, "today")]
        pipeline = sql.Pipeline({"today": self._today(), "observed": sql.union_all(observed)})
        has_key = sql.all_present(self.layout.entity.key)
        pipeline.extend("digested", {_DIGEST: self._digest()}, where=has_key)
        pipeline.extend("bounded", {_UNTIL: self._until(), _OPENS: self._opens()})
        opened = self._in_order(sql.count(sql.column(_OPENS)))
        pipeline.extend("numbered", {_VERSION: opened}, where=sql.negate(sql.column(_WITHDRAWN)))

        version = [*self.layout.entity.key, _VERSION]
        start = sql.over(sql.lowest(sql.column(VALID_FROM)), sql.columns(version).values())
        is_first = sql.eq(sql.column(_VERSION), 1)
        following = self._in_order(exp.Lead(this=sql.column(_VERSION)))
        pipeline.extend(
            "joined",
            {
                _SINCE: sql.case((is_first, sql.literal(_EPOCH, types.TIMESTAMP)), otherwise=start),
                _IS_LAST: sql.op("distinct_from", following, sql.column(_VERSION)),
            },
        )
        bounds = {VALID_FROM: sql.column(_SINCE), VALID_TO: sql.column(_UNTIL)}
        values = sql.columns(column.name for column in self.columns) | bounds
        return pipeline.finish(values, sql.all_of([sql.column(_IS_LAST), _lasts(_SINCE, _UNTIL)]))

    def _today(self) -> exp.Query:
        layout = self.layout
        values = {name: value.copy() for name, value in self.values.items()}
        values |= {_WITHDRAWN: exp.false(), _SHAPE: sql.cast(self.shape, types.STRING)}
        kept = sql.select(values, layout.judged, where=layout.is_kept())
        if not (layout.entity.dedupe and layout.has_rejects):
            return kept
        key = layout.entity.key
        nothing = {column.name: sql.null(column.type) for column in self.columns}
        nothing |= {**sql.columns(key), _WITHDRAWN: exp.true(), _SHAPE: values[_SHAPE].copy()}
        lost = [Outcome.QUARANTINED, *[Outcome.EXPIRED] * layout.has_ledger]
        withdrawn = sql.select(
            nothing,
            layout.judged,
            where=sql.all_of([outcome_is(Outcome.KEPT, *lost), sql.all_present(key)]),
            group_by=sql.columns(key).values(),
            having=sql.eq(sql.count(outcome_is(Outcome.KEPT)), 0),
        )
        return sql.union_all([kept, withdrawn])

    def _recorded(self) -> exp.Query:
        def value(name: str) -> exp.Expr:
            old = self.layout.renames.get(name)
            places = [name, *([old.name] if old else [])]
            return sql.coalesce(
                *(sql.when(has_name(_PRESENT, place), sql.column(place)) for place in places)
            )

        values = {column.name: value(column.name) for column in self.columns}
        values |= sql.columns([_WITHDRAWN, _SHAPE, VALID_FROM, VALID_TO])
        stored = Stored(self.name, (*self.recorded, *BOUNDS))
        return sql.select(
            values | {_IS_TODAY: exp.false()}, stored, where=_lasts(VALID_FROM, VALID_TO)
        )

    def _digest(self) -> exp.Expr:
        return sql.op("md5", distinct_text([*self.layout.values, Column(_WITHDRAWN, types.BOOL)]))

    def _in_order(self, function: exp.Expr) -> exp.Expr:
        key = sql.columns(self.layout.entity.key).values()
        return sql.over(function, key, sql.columns([_IS_TODAY, VALID_FROM]).values())

    def _until(self) -> exp.Expr:
        following = self._in_order(exp.Lead(this=sql.column(VALID_FROM)))
        is_overtaken = sql.binary(exp.LT, following.copy(), sql.column(VALID_TO))
        ends = [sql.when(is_overtaken, following.copy()), sql.column(VALID_TO), following]
        if self.closes_deletes:
            ends.append(sql.when(sql.negate(sql.column(_IS_TODAY)), sql.op("run_time")))
        return sql.coalesce(*ends)

    def _opens(self) -> exp.Expr:
        """Whether a row starts a version, rather than going on with the one before it."""

        def before(name: str) -> exp.Expr:
            return self._in_order(exp.Lag(this=sql.column(name)))

        is_reshaped = sql.binary(exp.NEQ, before(_SHAPE), sql.column(_SHAPE))
        start = sql.column(VALID_FROM)
        goes_on = [
            sql.eq(before(_DIGEST), sql.column(_DIGEST)),
            sql.any_of([sql.column(_IS_TODAY), is_reshaped]),
            sql.binary(exp.GTE, sql.coalesce(before(VALID_TO), start.copy()), start),
        ]
        return sql.negate(sql.is_true(sql.all_of(goes_on)))

    def _renames(self) -> Iterator[exp.Expr]:
        for name, old in self.layout.renames.items():
            moved = {name: sql.column(old.name), _PRESENT: renamed(_PRESENT, old.name, name)}
            yield statements.update(self.name, moved, has_name(_PRESENT, old.name))


def _lasts(start: str, end: str) -> exp.Expr:
    is_later = sql.binary(exp.GT, sql.column(end), sql.column(start))
    return sql.any_of([sql.is_null(sql.column(end)), is_later])
