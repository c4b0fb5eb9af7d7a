"""Compares judged rows with each other and with their parents, and gives each an outcome."""

from collections.abc import Iterable, Iterator

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.types import LogicalType
from bloomery_core.ir.entities import INGESTED_AT, LOAD_ID, SOURCE_ROW_ID, Rule
from bloomery_core.ir.node import Disposition
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Column
from bloomery_core.lower.entity.elements import Elements
from bloomery_core.lower.entity.judging import broke, element_id, judged_columns
from bloomery_core.lower.entity.layout import (
    BLOCKING,
    DELIVERY,
    EXCLUDED,
    FAILED,
    IGNORED,
    IS_CLOSED,
    IS_GONE,
    OUTCOME,
    OWN_BLOCKING,
    OWN_FAILED,
    POSITION,
    RAW,
    RECORDED,
    REFUSED,
    ROW,
    SOURCE,
    TOMBSTONES,
    Layout,
    Outcome,
    supplies,
)
from bloomery_core.lower.entity.name_lists import has_name, joined, names_of
from bloomery_core.lower.entity.overlaps import overlaps
from bloomery_core.lower.joins import join_value
from bloomery_core.lower.scalars import as_partition, in_order
from bloomery_core.lower.terms import as_text, bucket

STANDING, CONTENDING = "_quality_standing", "contending"
"""Of a ledger's rows: the outcome that is certain before they are ranked, or else that word."""
_RECENCY = "_quality_recency"


class Router:
    """Adds its stages to a pipeline of judged rows. A ledger stores each under `identity`."""

    def __init__(self, layout: Layout, pipeline: sql.Pipeline, identity: str | None = None) -> None:
        self.layout, self.pipeline, self.identity = layout, pipeline, identity
        self.present = {column.name for column in judged_columns(layout)}
        self.set_aside: list[tuple[exp.Expr, sql.Operand]] = []
        """The rows that are spared from being judged, and their outcomes."""
        self.outranked: list[exp.Expr] = []
        """Those of them that compete with no other row."""
        if layout.has_ledger:
            standing = sql.column(STANDING)
            self.set_aside.append((sql.ne(standing, CONTENDING), standing))
            self.outranked.append(sql.is_in(standing, map(str, TOMBSTONES)))
        elif EXCLUDED in self.present:
            self.set_aside.append((sql.column(EXCLUDED), str(Outcome.EXCLUDED)))
        self.is_tied: exp.Expr | None = None
        """True on a version that nothing puts before or after an excluded row of its time."""

    def route(self) -> dict[str, exp.Expr]:
        """The verdict's columns, over the last stage."""
        layout = self.layout
        if layout.has_any_row_id and not layout.entity.dedupe:
            self._drop_copies()
        self._set_aside("redelivered", [*filter(None, map(self._is_redelivered, layout.elements))])
        if layout.entity.dedupe:
            self._dedupe()
        self._find_orphans()
        if layout.has_ledger and not layout.entity.dedupe:
            self._supersede()
        repeats = {broke(rule): self._repeats(rule) for rule in self._rules("unique")}
        repeats |= {broke(rule): self._overlaps(rule) for rule in self._rules("no_overlap")}
        self.pipeline.extend("compared", repeats)
        return self._verdict()

    def _drop_copies(self) -> None:
        """Rows that share an id say the same, or the gate stops them. A copy is no news."""
        same = [SOURCE_ROW_ID, *[POSITION] * self.layout.has_elements]
        peers = self._peers(same, *[sql.column(IS_GONE)] * self.layout.has_ledger)
        order = [*self._closed_first(), *first_landed(self.layout), *self._first_copy()]
        number = sql.over(exp.RowNumber(), peers, order)
        is_copy = [sql.all_present([SOURCE_ROW_ID]), sql.binary(exp.GT, number, 1)]
        is_copy += [sql.negate(sql.column(IS_GONE))] * self.layout.has_ledger
        self._set_aside("copied", [sql.all_of(is_copy)])

    def _is_redelivered(self, elements: Elements) -> exp.Expr | None:
        """Whether a later delivery of an element's row has taken the place of all of them."""
        layout, mapping = self.layout, elements.mapping
        if not (elements.is_indexed or (layout.has_ledger and elements.row_key)):
            return None
        ties = [SOURCE_ROW_ID, INGESTED_AT] if layout.entity.dedupe else [INGESTED_AT]
        names = [*elements.row_order, *(name for name in ties if supplies(mapping, name))]

        def among_deliveries(function: exp.Expr, order: Iterable[exp.Expr] = ()) -> exp.Expr:
            return sql.over(function, self._peers(elements.row_version), order)

        if names:
            is_earlier = sql.binary(
                exp.GT, among_deliveries(exp.Rank(), self._newest_first(names)), 1
            )
        elif layout.has_ledger and elements.is_indexed:
            # Only the builds tell when. A row that was edited in place has one first element.
            is_first = sql.eq(sql.column(POSITION), 0)
            start = among_deliveries(sql.highest(sql.when(is_first, sql.column(DELIVERY))))
            are_several = sql.binary(exp.GT, among_deliveries(sql.count(is_first.copy())), 1)
            is_earlier = sql.all_of([are_several, sql.binary(exp.LT, sql.column(DELIVERY), start)])
        else:
            return None
        has_left = [] if elements.is_indexed else [sql.column(IS_GONE)]
        return sql.all_of(
            [layout.is_element_of(elements), *has_left, *self._closed_first(), is_earlier]
        )

    def _dedupe(self) -> None:
        layout = self.layout
        assert layout.entity.dedupe
        ties = [SOURCE_ROW_ID, POSITION, *[ROW] * (not layout.has_row_ids)]
        names = [*layout.entity.dedupe.order, *filter(self.present.__contains__, ties)]
        landed = (name for name in (INGESTED_AT, LOAD_ID) if name in self.present)
        order = [
            *self._closed_first(),
            *self._newest_first([*names, *landed]),
            *_by_raw(layout),
            *self._latest_delivery(),
            *self._first_copy(),
        ]
        has_rivals, apart = sql.all_present(layout.entity.version_key), []
        if layout.has_any_row_id:
            # Rows with no key compete only with their own copies.
            position = sql.column(POSITION) if layout.has_elements else None
            identity = element_id(sql.column(SOURCE_ROW_ID), position)
            apart = [sql.when(sql.negate(has_rivals.copy()), identity)]
            has_rivals = sql.any_of([has_rivals, sql.all_present([SOURCE_ROW_ID])])
        rank = sql.over(exp.RowNumber(), self._peers(layout.entity.version_key, *apart), order)
        self._set_aside("deduped", [sql.all_of([has_rivals, sql.binary(exp.GT, rank, 1)])])

    def _supersede(self) -> None:
        """A delivery gives way to a later one that is kept; once it is gone, to any later one."""
        layout, key = self.layout, self.layout.entity.version_key
        # Without `quarantine`, only an earlier spec can have refused a row. Those come last.
        order = [
            *[sql.column(REFUSED)] * (not layout.has_rejects),
            *self._newest_first([INGESTED_AT] * layout.has_any_time),
        ]
        recency = sql.over(
            exp.Rank(), self._peers(key), [*self._closed_first(), *order, *self._latest_delivery()]
        )
        self.pipeline.extend("ordered", {_RECENCY: recency})

        def newest(condition: exp.Expr) -> exp.Expr:
            return sql.over(sql.lowest(sql.when(condition, sql.column(_RECENCY))), self._peers(key))

        deciding = sql.all_of([*self._is_live(), sql.negate(self._is_refused("referential"))])
        if layout.is_dated:
            deciding = sql.any_of([deciding, sql.column(IS_CLOSED)])
        if layout.is_dated and layout.can_exclude:
            deciding = sql.any_of([deciding, sql.column(EXCLUDED)])
            self.is_tied = sql.eq(sql.column(_RECENCY), newest(sql.column(EXCLUDED)))
        best = newest(deciding)
        if not (layout.has_rejects or layout.is_dated or self.set_aside[1:] or layout.can_ignore):
            # A refused row is then gone and comes last, so the standing says which rows decide.
            alike = sql.columns([*[SOURCE] * layout.is_merged, *key, STANDING]).values()
            best = sql.over(sql.lowest(sql.column(_RECENCY)), alike)
        is_outranked = [
            sql.all_of([sql.column(IS_GONE), sql.binary(exp.GT, sql.column(_RECENCY), 1)]),
            sql.binary(exp.GT, sql.column(_RECENCY), best),
        ]
        is_superseded = [sql.all_of([sql.all_present(key), each]) for each in is_outranked]
        if any(rule.spans_rows for rule in layout.rules):
            self._set_aside("deduped", is_superseded)
        else:  # only the verdict asks, so it needs no name
            self.set_aside += ((each, str(Outcome.DEDUPED)) for each in is_superseded)

    def _set_aside(self, stage: str, reasons: list[exp.Expr]) -> None:
        """As deduplicated."""
        if reasons:
            self.pipeline.extend(stage, {f"_quality_{stage}": sql.is_true(sql.any_of(reasons))})
            self.set_aside.append((sql.column(f"_quality_{stage}"), str(Outcome.DEDUPED)))
            self.outranked.append(sql.column(f"_quality_{stage}"))

    def _peers(self, names: Iterable[str], *more: exp.Expr) -> list[exp.Expr]:
        """Sources never outrank each other: a key that two of them deliver must block.

        An excluded row competes, and so does an expired one: older rows must not pose as current.
        """
        marks = [*self.outranked, *[sql.is_true(sql.column(IGNORED))] * self.layout.can_ignore]
        columns = self.layout.columns(*[SOURCE] * self.layout.is_merged, *names)
        keys = (in_order(sql.column(each.name), each.type) for each in columns)  # no locale to ask
        return [*keys, *more, *([sql.any_of(marks)] if marks else [])]

    def _newest_first(self, names: Iterable[str]) -> list[exp.Expr]:
        columns = self.layout.columns(*dict.fromkeys(names))
        keys = (key for column in columns for key in _sort_keys(column))
        return [sql.op("descending", value, operands=[of_type]) for value, of_type in keys]

    def _closed_first(self) -> list[exp.Expr]:
        return [sql.negate(sql.column(IS_CLOSED))] * self.layout.is_dated

    def _latest_delivery(self) -> list[exp.Expr]:
        return [sql.descending(DELIVERY, types.INT)] * self.layout.has_ledger

    def _first_copy(self) -> list[exp.Expr]:
        """Exact copies of a row with an id differ only in their identity, which names a reject."""
        if not (self.identity and self.layout.has_any_row_id):
            return []
        return [sql.op("ascending", sql.column(self.identity), operands=[types.STRING])]

    def _is_live(self) -> list[exp.Expr]:
        """A condition, unless every row is live."""
        marks = [mark for mark, _ in self.set_aside]
        if self.layout.has_ledger and len(marks) == 1:
            return [sql.eq(sql.column(STANDING), CONTENDING)]
        return [sql.negate(sql.any_of(marks))] if marks else []

    def _find_orphans(self) -> None:
        rows = self.pipeline.last
        orphans, joins = {}, []
        for rule in self._rules("referential"):
            parents = sql.short_name(f"parents_{rule.relationship}")
            ours, keys = self._parent_keys(rule, rows)
            self.pipeline.ctes[parents] = keys
            pairs = list(zip(ours, keys.named_selects, strict=True))
            link = self.layout.context.ir.relationship_named[rule.relationship or ""]
            via = self.layout.reference(link.name)[1]
            on = (
                sql.eq(join_value(link, name, via[name], rows), sql.column(key, parents))
                for name, key in pairs
            )
            joins.append(sql.join(sql.table(parents), sql.all_of(on)))
            is_unmatched = sql.is_null(sql.column(pairs[0][1], parents))
            orphans[broke(rule)] = sql.all_of([sql.all_present(ours, rows), is_unmatched])
        if orphans:
            self.pipeline.ctes["referenced"] = sql.select(orphans, rows, star=rows, joins=joins)

    def _parent_keys(self, rule: Rule, rows: str) -> tuple[list[str], exp.Select]:
        """Our columns of the rule's relationship, and the values that they may have."""
        assert rule.relationship
        parent, via = self.layout.reference(rule.relationship)
        values = {f"_quality_key_{n}": sql.column(name) for n, name in enumerate(via.values(), 1)}
        if parent == self.layout.entity.name:
            admitted = [*self._is_live(), sql.negate(self._is_refused())]
            keys = sql.select(values, rows, where=sql.all_of(admitted))
        else:
            keys = sql.select(values, self.layout.context.silver(parent))
        return list(via), keys.distinct(copy=False)

    def _repeats(self, rule: Rule) -> exp.Expr:
        assert rule.field
        layout = self.layout

        def among_peers(function: exp.Expr) -> exp.Expr:
            assert rule.field
            live = self._is_live()
            value = as_partition(sql.column(rule.field), layout.entity.field_named[rule.field].type)
            return sql.over(function, [value, *self._partition(), *live])

        if not layout.is_dated:
            repeats = sql.binary(exp.GT, among_peers(sql.count()), 1)
        else:  # the versions of one key may share a value
            first, last = (among_peers(end(layout.key_text())) for end in (sql.lowest, sql.highest))
            repeats = sql.binary(exp.NEQ, first, last)
        return sql.all_of([sql.all_present([rule.field]), repeats])

    def _overlaps(self, rule: Rule) -> exp.Expr:
        assert rule.span
        # An end that did not convert is NULL, and yet leaves no range open.
        unread = (
            sql.negate(sql.is_true(has_name(OWN_FAILED, each.name)))
            for each in self._rules("coercible")
            if each.field == rule.span.end and OWN_FAILED in self.present
        )
        return overlaps(rule.span, [*self._is_live(), *unread])

    def _partition(self) -> Iterator[exp.Expr]:
        for part in self.layout.entity.partition_by:
            value, of_type = sql.column(part.column), self.layout.column_named[part.column].type
            if part.transform:
                yield bucket(value, of_type, part.transform.removesuffix("s"))
            else:
                yield as_text(value, of_type) if of_type == types.VARIANT else value

    def _rules(self, kind: str) -> Iterable[Rule]:
        return {rule.name: rule for rule in self.layout.rules if rule.kind == kind}.values()

    def _broken(self, *dispositions: Disposition, kind: str | None = None) -> dict[str, exp.Expr]:
        """For each rule that spans rows, where it is broken in a mapping that disposes so."""
        sources: dict[Rule, list[str]] = {}
        mappings = self.layout.entity.mappings
        for mapping in mappings:
            for rule in mapping.rules:
                if (
                    rule.spans_rows
                    and rule.disposition in dispositions
                    and kind in (None, rule.kind)
                ):
                    sources.setdefault(rule, []).append(str(mapping.source))
        found: dict[str, list[exp.Expr]] = {}
        for rule, names in sources.items():
            scope = [sql.is_in(sql.column(SOURCE), names)] * (len(names) < len(mappings))
            found.setdefault(rule.name, []).append(sql.all_of([sql.column(broke(rule)), *scope]))
        return {name: sql.any_of(conditions) for name, conditions in found.items()}

    def _is_refused(self, *kinds: str) -> exp.Expr:
        own = [sql.column(REFUSED)] * (REFUSED in self.present)
        spanning = [self._broken(Disposition.QUARANTINE, kind=kind).values() for kind in kinds]
        return sql.any_of([*own, *(each for found in spanning for each in found)])

    def _verdict(self) -> dict[str, exp.Expr]:
        branches = [*self.set_aside]
        if REFUSED in self.present:
            branches.append(
                (self._is_refused("referential", "unique", "no_overlap"), str(Outcome.QUARANTINED))
            )
        verdict = {
            OUTCOME: sql.case(*branches, otherwise=str(Outcome.KEPT)),
            FAILED: self._with_spanning(OWN_FAILED, *RECORDED),
            BLOCKING: self._with_spanning(OWN_BLOCKING, Disposition.FAIL),
        }
        return {name: value for name, value in verdict.items() if name in self.layout.marks}

    def _with_spanning(self, own: str, *dispositions: Disposition) -> exp.Expr:
        broken = self._broken(*dispositions)
        spanning = [names_of(broken.items())] if broken else []
        if own in self.present and not spanning:
            return sql.column(own)
        return joined([*[sql.column(own)] * (own in self.present), *spanning])


def first_landed(layout: Layout) -> list[exp.Expr]:
    kept = (each for each in layout.kept_values if each.name in (INGESTED_AT, LOAD_ID))
    columns = sorted(kept, key=lambda each: each.name != INGESTED_AT)
    order = [sql.op("ascending", sql.column(each.name), operands=[each.type]) for each in columns]
    return [*order, *_by_raw(layout)]


def _by_raw(layout: Layout) -> list[exp.Expr]:
    """Copies may spell a value in two ways, and the engine must not pick whose text is kept."""
    if not (layout.has_rejects and layout.has_any_row_id):
        return []
    text = as_text(sql.column(RAW), types.VARIANT)
    return [sql.op("ascending", text, operands=[types.STRING])]


def ranks_below(layout: Layout, low: str, high: str) -> exp.Expr:
    """Of two rows of one key, by their aliases: by `dedupe`, and then by when they landed."""
    order = layout.entity.dedupe.order if layout.entity.dedupe else ()
    names = (name for name in dict.fromkeys((*order, INGESTED_AT)) if name not in layout.entity.key)
    pairs = [
        (in_order(ours, of_type), in_order(theirs, of_type))
        for column in layout.columns(*names)
        for (ours, of_type), (theirs, _) in zip(
            _sort_keys(column, low), _sort_keys(column, high), strict=True
        )
    ]
    branches = [
        (sql.op("distinct_from", ours, theirs), _is_less(ours, theirs)) for ours, theirs in pairs
    ]
    return sql.case(*branches[:-1], otherwise=branches[-1][1]) if pairs[1:] else branches[0][1]


def _is_less(ours: exp.Expr, theirs: exp.Expr) -> exp.Expr:
    """NULL is the lowest."""
    return sql.coalesce(sql.binary(exp.LT, ours, theirs), sql.not_null(theirs))


def _sort_keys(column: Column, of: str | None = None) -> Iterator[tuple[exp.Expr, LogicalType]]:
    value = sql.column(column.name, of)
    if column.name in (LOAD_ID, SOURCE_ROW_ID):
        # Ids are kept as text, and load 10 must still come after load 9.
        is_number = sql.negate(sql.op("has_non_digit", value))
        yield sql.when(is_number, sql.op("length", value)), types.INT
    yield value, column.type
