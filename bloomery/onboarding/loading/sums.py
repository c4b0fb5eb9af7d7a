"""Which rows equal the sum of their neighbours. DuckDB keeps the running sums."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from operator import add, sub

from bloomery.onboarding.loading.cells import Kind, Row
from bloomery.onboarding.loading.grid import Grid, GridRow, is_among

_DECIMAL_COMMA = re.compile(r",(\d{1,2}|\d{4,})\D*$|\.\d{3}[.,]|^\D*0,")
_DECIMAL_POINT = re.compile(r"\.(\d{1,2}|\d{4,})\D*$|,\d{3}[.,]|^\D*0\.")
_MOST_STARTS = 100

Tally = tuple[float, ...]
"""For some rows: how many they are, then each column's sum, then its count of non-zero values."""


@dataclass(frozen=True)
class Match:
    """The run of rows that a row adds up."""

    rows: int
    addends: int
    """How many of them are not zero."""
    columns: int
    """In how many columns the sum is right."""
    is_whole: bool
    """The run is all the other rows."""


@dataclass(eq=False)
class Figures:
    """A row's numbers, and the tally from the first row to this one."""

    row: GridRow
    values: Sequence[float | None]
    so_far: Tally
    may_be_rounded: bool = False
    own: Tally = field(init=False)

    def __post_init__(self) -> None:
        numbers = [value or 0.0 for value in self.values]
        self.own = (1, *numbers, *map(bool, numbers))

    def is_near_the_sum_since(self, earlier: "Figures | None") -> bool:
        """Of the rows between that one, or else the start, and this."""
        run = _minus(self.so_far, self.own)
        rows, *sums = _minus(run, earlier.so_far) if earlier else run
        pairs = zip(self.values, sums, strict=False)
        return rows > 1 and any(v and added and 0.8 <= v / added <= 2 for v, added in pairs)


class Sums:
    """Over the numeric `columns` of the rows that meet a `condition`."""

    def __init__(
        self, grid: Grid, columns: Sequence[int], sample: Sequence[Row], condition: str
    ) -> None:
        self._scratch, self._values = grid.scratch, [f"v{n}" for n in columns]
        numbers = ", ".join(f"{_number(n, sample)} AS v{n}" for n in columns)
        select = f"SELECT n, {numbers} FROM {grid.relation} WHERE {condition}"
        self._table = grid.scratch.keep(select, len(columns))
        self._terms = ["1", *(f"coalesce({v}, 0)" for v in self._values)]
        self._terms += [f"CAST(coalesce({v}, 0) <> 0 AS INTEGER)" for v in self._values]
        self._whole = self._tally("true")
        self.size = int(self._whole[0])

    def figures(self, rows: Sequence[GridRow]) -> list[Figures]:
        """`rows` are in the file's order."""
        running = ", ".join(f"sum({term}) OVER (ROWS UNBOUNDED PRECEDING)" for term in self._terms)
        found = self._scratch.fetch(f"""
            SELECT n, {", ".join(self._values)}, {running} FROM {self._table}
            QUALIFY {is_among([row.n for row in rows])} ORDER BY n
        """)
        count = len(self._values)
        return [
            Figures(row, numbers[:count], tuple(numbers[count:]))
            for row, (_, *numbers) in zip(rows, found, strict=True)
        ]

    def find(
        self,
        suspects: Sequence[Figures],
        totals: Collection[Figures],
        *,
        upwards: bool,
        is_thorough: bool = True,
    ) -> dict[Figures, Match]:
        """The suspects that add up the rows above them or, if not `upwards`, those below.

        A run starts at an end of the file or beside another suspect. It counts neither the known
        `totals`, nor those found on the way.
        """
        found: dict[Figures, Match] = {}
        passed = beside = tuple(0.0 for _ in self._whole)
        starts, known, left = [passed], set(totals), self.size - len(totals)
        for each in sorted({*suspects, *totals}, key=lambda e: e.row.n, reverse=not upwards):
            before = _minus(each.so_far, each.own) if upwards else _minus(self._whole, each.so_far)
            before = _minus(before, passed)
            if each not in known:
                for depth, start in _starts_to_try(starts, beside if is_thorough else None):
                    run = _minus(before, start)
                    if match := _match(each, run, is_whole=run[0] == left - len(found) - 1):
                        found[each] = match
                        del starts[depth + 1 :]
                        break
            if each in known or each in found:
                starts.append(before)
                passed, beside = tuple(map(add, passed, each.own)), before
            else:
                beside = tuple(map(add, before, each.own))
        return found

    def in_either_direction(self, suspects: Sequence[Figures]) -> dict[Figures, Match]:
        """A report puts its subtotals below their rows or above, and its total at either end."""
        readings = []
        for upwards in (True, False):
            first = self.find(suspects, (), upwards=upwards)
            rest = [each for each in suspects if each not in first]
            readings.append(first | self.find(rest, first, upwards=not upwards))
        return max(readings, key=lambda found: (len(found), sum(m.addends for m in found.values())))

    def is_large(self, figures: Figures) -> bool:
        """Whether the row holds about as much as all the others, or more."""
        pairs = zip(figures.values, self._whole[1:], strict=False)
        return self.size > 2 and any(v and abs(v) >= 0.8 * abs(whole - v) for v, whole in pairs)

    def gap_to_the_rest(self, condition: str, without: Collection[int]) -> float:
        """By what share the sum of some rows differs from that of the others, at its closest."""
        own = self._tally(condition)
        rest = self._tally(f"NOT ({condition} OR {is_among(without)})")
        sums = [*zip(own, rest, strict=True)][1 : len(self._values) + 1]
        gaps = [abs(1 - theirs / ours) for ours, theirs in sums if ours]
        return min(gaps) if gaps and rest[0] > own[0] else math.inf

    def _tally(self, condition: str) -> Tally:
        sums = ", ".join(f"coalesce(sum({term}), 0)" for term in self._terms)
        return self._scratch.fetch(f"SELECT {sums} FROM {self._table} WHERE {condition}")[0]


def _number(position: int, sample: Sequence[Row]) -> str:
    cells = [row.cells[position] for row in sample if row.kinds[position] is Kind.NUMBER]
    commas, points = (
        sum(bool(form.search(cell)) for cell in cells) for form in (_DECIMAL_COMMA, _DECIMAL_POINT)
    )
    if not commas and not points:  # then `1.125` beside `2` is a fraction, and beside `980` not
        points = sum(len(cell.strip()) < 3 for cell in cells)
    mark, cell = "," if commas > points else "." if points else "", f"c{position}"
    digits = f"replace(regexp_replace({cell}, '\\pL\\.|[^0-9{mark}]', '', 'g'), ',', '.')"
    sign = f"CASE WHEN regexp_matches({cell}, '[-(\N{MINUS SIGN}]') THEN -1 ELSE 1 END"
    plain = f"TRY_CAST({cell} AS DOUBLE)" if mark == "." else "NULL"
    number = f"coalesce({plain}, {sign} * TRY_CAST({digits} AS DOUBLE))"
    return f"CASE WHEN abs({number}) < 1e30 THEN {number} END"


def _starts_to_try(starts: Sequence[Tally], beside: Tally | None) -> Iterator[tuple[int, Tally]]:
    """Nearest first. A row that looks ordinary gets few tries, or one would fit by chance."""
    nearest = range(len(starts) - 1, 0, -1)[: _MOST_STARTS if beside else 1]
    yield from ((depth, starts[depth]) for depth in (*nearest, 0))
    if beside:
        yield len(starts), beside


def _match(figures: Figures, run: Tally, *, is_whole: bool) -> Match | None:
    count = len(figures.values)
    rows, sums, addends = int(run[0]), run[1 : count + 1], run[count + 1 :]
    given = [n for n, value in enumerate(figures.values) if value is not None and addends[n]]
    right = [n for n in given if _agree(figures.own[n + 1], sums[n], figures.may_be_rounded)]
    most = int(max((addends[n] for n in right), default=0))
    # Beside its sums, a total may hold averages and rates.
    needed = len(given) if most == 1 else 1 if figures.may_be_rounded else len(given) / 3
    return Match(rows, most, len(right), is_whole) if right and len(right) >= needed else None


def _agree(total: float, added: float, may_be_rounded: bool) -> bool:
    slack = abs(total) / 2000 if may_be_rounded else min(0.004, abs(total) / 2000)
    return abs(total - added) <= slack + 1e-6 + abs(added) * 1e-12


def _minus(these: Tally, those: Tally) -> Tally:
    return tuple(map(sub, these, those))
