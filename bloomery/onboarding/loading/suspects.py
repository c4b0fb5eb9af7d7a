"""Rows that may be totals, and what sets each apart from the others."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from bloomery.onboarding.loading.cells import PLACEHOLDER, Kind
from bloomery.onboarding.loading.grid import Grid, GridRow
from bloomery.onboarding.loading.labels import MENTION, Label, label_of, names_a_statistic
from bloomery.onboarding.loading.scratch import text
from bloomery.onboarding.loading.shape import Shape

_NEARLY_ALL = 0.95


@dataclass(eq=False)
class Suspect:
    row: GridRow
    grid: Grid
    shape: Shape
    is_at_an_end: bool
    is_hollow: bool = False
    """It lacks a value that nearly every row has."""
    lacks_anchor: bool = False
    """That value is the date or the id."""

    @cached_property
    def words(self) -> dict[int, str]:
        return {n: self.row.cells[n] for n in self.row.filled if self.row.kinds[n] is Kind.WORDS}

    @cached_property
    def label(self) -> Label:
        return max(map(label_of, self.words.values()), default=Label.NONE)

    @cached_property
    def is_statistic(self) -> bool:
        return not self.label and any(map(names_a_statistic, self.words.values()))

    @cached_property
    def lacks(self) -> tuple[int, ...]:
        return tuple(self.shape.lacks(self.row))

    @cached_property
    def is_anchored(self) -> bool:
        return self.shape.is_anchored(self.row)

    @property
    def is_bare(self) -> bool:
        return bool(self.lacks) and not self.words and not self.is_anchored

    @property
    def stands_out(self) -> bool:
        if self.is_anchored:
            is_sparse = 2 * len(self.lacks) >= max(len(self.shape.usual), 1)
            return is_sparse or self.label >= Label.LIKELY or self.is_statistic
        return bool(self.label or self.lacks or self.is_statistic)

    @property
    def look(self) -> tuple[bool, tuple[int, ...]]:
        return bool(self.label), self.lacks

    @cached_property
    def neighbours(self) -> list[GridRow]:
        return self.grid.rows(f"n BETWEEN {self.row.n - 1} AND {self.row.n + 1}")

    @cached_property
    def own_words(self) -> int:
        """How many of its cells neither label it, nor name the group that it closes or opens."""
        return sum(
            all(other.cells[n] != cell for other in self.neighbours if other.n != self.row.n)
            for n, cell in self.words.items()
            if not label_of(cell) and not names_a_statistic(cell)
        )


def may_stand_out(shape: Shape) -> tuple[str, str]:
    """SQL that finds the rows that may, and SQL that is equal for those that look alike."""
    worded = [f"c{n}" for n, kind in enumerate(shape.kinds) if kind is Kind.WORDS] or ["''"]
    words = f"concat_ws('|', {', '.join(worded)})"
    blanks = [f"CAST(c{n} IS NULL AS INTEGER)" for n in shape.usual] or ["0"]
    anchors = [n for n in (*shape.dates, *shape.ids) if n in shape.usual]
    digits = [f"coalesce(regexp_matches(c{n}, '[0-9@]'), false)" for n in anchors]
    tests = [
        f"regexp_matches({words}, {text(MENTION)})",
        f"2 * list_sum([{', '.join(blanks)}]) >= {len(blanks)}",
        f"NOT ({' OR '.join(digits) or 'true'})",
    ]
    mention = f"regexp_extract({words}, {text(MENTION)})"
    return " OR ".join(tests), f"hash({', '.join([mention, *blanks, *digits])})"


def count_empties(grid: Grid, shape: Shape, is_left: str) -> dict[int, int]:
    """How many rows have no value in each of the usual columns."""
    none = text(f"(?i) *({PLACEHOLDER}) *")
    counts = [f"count_if(c{n} IS NULL OR regexp_full_match(c{n}, {none}))" for n in shape.usual]
    [found] = grid.scratch.fetch(
        f"SELECT {', '.join([*counts, 'count(*)'])} FROM {grid.relation} WHERE {is_left}"
    )
    return dict(zip(shape.usual, found, strict=False))


def mark_hollow(
    suspects: Collection[Suspect], odd: Sequence[Suspect], empties: dict[int, int], size: int
) -> None:
    """The `odd` rows may be totals, so they do not count against a column's being filled."""
    allowed = (1 - _NEARLY_ALL) * (size - len(odd))
    filled = {
        n
        for n, count in empties.items()
        if count - sum(each.row.kinds[n] is Kind.EMPTY for each in odd) <= allowed
    }
    for each in suspects:
        hollow = filled.intersection(each.lacks)
        each.is_hollow = bool(hollow)
        each.lacks_anchor = not hollow.isdisjoint([*each.shape.dates, *each.shape.ids])
