"""Compares judged rows with each other and with their parents, and gives each an outcome."""

from collections.abc import Iterable, Iterator

from sqlglot import exp

from bloomery_core import types
from bloomery_core.ir.entities import LOAD_ID, SOURCE_ROW_ID, Rule
from bloomery_core.ir.node import Disposition
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Column
from bloomery_core.lower.entity.judging import broke, judged_columns
from bloomery_core.lower.entity.layout import (
    BLOCKING,
    EXCLUDED,
    FAILED,
    OUTCOME,
    OWN_BLOCKING,
    OWN_FAILED,
    POSITION,
    RECORDED,
    REFUSED,
    ROW,
    SOURCE,
    Layout,
    Outcome,
)
from bloomery_core.lower.entity.name_lists import joined, names_of
from bloomery_core.lower.terms import as_text, bucket

_DEDUPED, _RECENCY = "_quality_deduped", "_quality_recency"


class Router:
    """Adds its stages to a pipeline of judged rows."""

    def __init__(self, layout: Layout, pipeline: sql.Pipeline) -> None:
        self.layout, self.pipeline = layout, pipeline
        self.present = {column.name for column in judged_columns(layout)}
        self.set_aside = {Outcome.EXCLUDED: EXCLUDED} if EXCLUDED in self.present else {}
        """The outcomes that spare a row from being judged, and the columns that mark them."""

    def route(self, arrival: Iterable[exp.Expr] = ()) -> dict[str, exp.Expr]:
        """The verdict's columns, over the last stage. `arrival` orders a ledger's rows."""
        if self.layout.entity.dedupe:
            self._dedupe(arrival)
        self._find_orphans()
        if self.layout.has_ledger and not self.layout.entity.dedupe:
            self._supersede(arrival)
        repeats = {broke(rule): self._repeats(rule) for rule in self._rules("unique")}
        self.pipeline.extend("compared", repeats)
        return self._verdict()

    def _dedupe(self, arrival: Iterable[exp.Expr]) -> None:
        assert self.layout.entity.dedupe
        ties = [SOURCE_ROW_ID, POSITION, *[ROW] * (not self.layout.has_row_ids)]
        names = [*self.layout.entity.dedupe.order, *filter(self.present.__contains__, ties)]
        columns = self.layout.columns(*dict.fromkeys(names))
        order = [term for column in columns for term in _newest_first(column)]
        # An expired reject still outranks older rows: they must not pose as current.
        competes = self._is_live(but=Outcome.EXPIRED)
        rank = sql.over(exp.RowNumber(), self._rivals(competes), [*order, *arrival])
        self._set_aside_as_deduped(sql.binary(exp.GT, rank, 1))

    def _supersede(self, arrival: Iterable[exp.Expr]) -> None:
        """A delivery gives way only to a later one that is kept, as in a full build."""
        # Without `quarantine`, only an earlier spec can have refused a row. Those come last.
        order = arrival if self.layout.has_rejects else [sql.column(REFUSED), *arrival]
        recency = sql.over(exp.Rank(), self._rivals(self._is_live()), order)
        if not self.layout.has_rejects:
            return self._set_aside_as_deduped(sql.binary(exp.GT, recency, 1))
        self.pipeline.extend("ordered", {_RECENCY: recency})
        admitted = sql.when(sql.negate(self._is_refused("referential")), sql.column(_RECENCY))
        latest = sql.over(sql.lowest(admitted), self._rivals(self._is_live()))
        return self._set_aside_as_deduped(
            sql.is_true(sql.binary(exp.GT, sql.column(_RECENCY), latest))
        )

    def _set_aside_as_deduped(self, is_outranked: exp.Expr) -> None:
        has_key = sql.all_present(self.layout.entity.version_key)
        self.pipeline.extend("deduped", {_DEDUPED: sql.all_of([has_key, is_outranked])})
        self.set_aside[Outcome.DEDUPED] = _DEDUPED

    def _rivals(self, competes: exp.Expr | None) -> list[exp.Expr]:
        """Sources never outrank each other: a key that two of them deliver must block."""
        names = [*[SOURCE] * self.layout.is_merged, *self.layout.entity.version_key]
        return [*sql.columns(names).values(), *filter(None, [competes])]

    def _is_live(self, but: Outcome | None = None) -> exp.Expr | None:
        marks = [sql.column(name) for outcome, name in self.set_aside.items() if outcome != but]
        return sql.negate(sql.any_of(marks)) if marks else None

    def _find_orphans(self) -> None:
        rows = self.pipeline.last
        orphans, joins = {}, []
        for rule in self._rules("referential"):
            parents = sql.short_name(f"parents_{rule.relationship}")
            ours, keys = self._parent_keys(rule, rows)
            self.pipeline.ctes[parents] = keys
            pairs = list(zip(ours, keys.named_selects, strict=True))
            joins.append(sql.join(sql.table(parents), sql.matching(pairs, rows, parents)))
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
            admitted = [*filter(None, [self._is_live()]), sql.negate(self._is_refused())]
            keys = sql.select(values, rows, where=sql.all_of(admitted))
        else:
            keys = sql.select(values, self.layout.context.silver(parent))
        return list(via), keys.distinct(copy=False)

    def _repeats(self, rule: Rule) -> exp.Expr:
        assert rule.field
        layout = self.layout

        def among_peers(function: exp.Expr) -> exp.Expr:
            assert rule.field
            live = filter(None, [self._is_live()])
            return sql.over(function, [sql.column(rule.field), *self._partition(), *live])

        if not layout.is_dated:
            repeats = sql.binary(exp.GT, among_peers(sql.count()), 1)
        else:  # the versions of one key may share a value
            first, last = (among_peers(end(layout.key_text())) for end in (sql.lowest, sql.highest))
            repeats = sql.binary(exp.NEQ, first, last)
        return sql.all_of([sql.all_present([rule.field]), repeats])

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
        branches = [(sql.column(name), str(outcome)) for outcome, name in self.set_aside.items()]
        if REFUSED in self.present:
            branches.append((self._is_refused("referential", "unique"), str(Outcome.QUARANTINED)))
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


def _newest_first(column: Column) -> Iterator[exp.Expr]:
    if column.name in (LOAD_ID, SOURCE_ROW_ID):
        # Ids are kept as text, and load 10 must still come after load 9.
        is_number = sql.negate(sql.op("has_non_digit", sql.column(column.name)))
        length = sql.when(is_number, sql.op("length", sql.column(column.name)))
        yield sql.op("descending", length, operands=[types.INT])
    yield sql.descending(column.name, column.type)
