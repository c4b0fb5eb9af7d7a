"""Finds which source row is which of the rows that the last build stored."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from bloomery.stories.found import Found
from bloomery_core.ir.entities import SOURCE_ROW_ID
from bloomery_core.lower.entity.layout import (
    BLOCKING,
    EXCLUDED,
    FAILED,
    OWN_BLOCKING,
    OWN_FAILED,
    ROW,
    SOURCE,
    Outcome,
)


@dataclass(eq=False)
class Pair:
    """One row, as each table has it."""

    source: Found | None = None
    judged: Found | None = None
    reject: Found | None = None
    copy_of: "Pair | None" = None

    @property
    def row(self) -> Found:
        found = self.judged or self.source or self.reject
        assert found
        return found


def paired(
    sources: list[Found], judged: list[Found], rejects: list[Found], has_value: bool
) -> list[Pair]:
    """Without `has_value`, stored rows are left out: a NULL does not tell which text failed."""
    pairs = [Pair(source=each) for each in sorted(sources, key=lambda row: repr(row.raw))]
    left = sorted(judged, key=lambda row: row.outcome != Outcome.DEDUPED)
    for sameness in (_verdict, _values, _delivery):
        waiting = defaultdict(list)
        for row in left:
            waiting[sameness(row)].append(row)
        for pair in pairs:
            if not pair.judged and (found := waiting[sameness(pair.row)]):
                pair.judged = found.pop()
        left = [row for rows in waiting.values() for row in rows]
    # A ledger stores the rows that share an id once.
    stored = {(_identity(p.source), p.source.content): p for p in pairs if p.source and p.judged}
    for pair in pairs:
        pair.copy_of = None if pair.judged else stored.get((_identity(pair.row), pair.row.content))
    pairs += (Pair(judged=row) for row in left if has_value)
    return [*pairs, *_with_rejects(pairs, rejects)]


def _verdict(row: Found) -> Hashable:
    is_excluded = bool(row.marks.get(EXCLUDED)) or row.outcome == Outcome.EXCLUDED
    return _values(row), is_excluded, *row.names(OWN_FAILED, OWN_BLOCKING, FAILED, BLOCKING)


def _values(row: Found) -> Hashable:
    return row.marks[SOURCE], row.content, row.origin


def _identity(row: Found) -> Hashable:
    """A ledger's. Where there is none, a row is like no other."""
    return row.marks[SOURCE], row.marks.get(ROW) or id(row)


def _delivery(row: Found) -> Hashable:
    """A closed version keeps its values, whatever today's specs make of its row."""
    is_identified = row.marks.get(ROW) and row.values.get(SOURCE_ROW_ID)
    return (row.marks[SOURCE] if is_identified else _identity(row)), row.origin


def _with_rejects(pairs: list[Pair], rejects: list[Found]) -> Iterator[Pair]:
    """Gives each open reject to its row. Those that are left over are rows of the past."""
    waiting = defaultdict(list)
    for pair in pairs:
        if pair.judged and pair.judged.outcome == Outcome.QUARANTINED:
            waiting[pair.row.marks[SOURCE], *pair.row.names(FAILED)].append(pair)
    for reject in sorted(rejects, key=lambda row: row.marks["first_seen"]):
        found = waiting[reject.marks[SOURCE], *reject.names(FAILED)]
        if found and not reject.marks["resolved_at"]:
            same = (each for each in found if each.source and each.source.raw == reject.raw)
            gone = (each for each in found if not each.source)
            found.remove(pair := next(same, None) or next(gone, found[0]))
            pair.reject = reject
        else:
            yield Pair(reject=reject)
