"""Pairs the rows that a test expects with those that were built, in any order."""

from collections import defaultdict, deque
from collections.abc import Hashable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from bloomery.testing.cells import comparable, shown
from bloomery.testing.results import DifferingRow, SpecTestFailure
from bloomery.testing.scenario import Expectation, Row

_ROUNDED_FROM = 4
"""A metric that is written with this many decimal places is compared at those."""

_Shape = tuple[tuple[str, int | None], ...]
"""The columns that a row names, each with the places to round to."""


def compare(expected: Expectation, fetched: Sequence[Sequence[Any]]) -> SpecTestFailure | None:
    columns = expected.columns
    built = [dict(zip(columns, row, strict=True)) for row in fetched]
    pairs = _paired(_candidates(expected, built))
    if len(pairs) == len(built) == len(expected.rows):
        return None

    def cells(values: Mapping[str, Any]) -> tuple[str, ...]:
        return tuple(shown(values[c], of) if c in values else "" for c, of in columns.items())

    met = set(pairs.values())
    missing = [
        DifferingRow("expected", cells(row.values), row.at)
        for position, row in enumerate(expected.rows)
        if position not in met
    ]
    extra = [DifferingRow("built", cells(r), None) for n, r in enumerate(built) if n not in pairs]
    counts = [f"{len(missing)} missing", f"{len(extra)} unexpected"]
    counts += [f"{len(pairs)} as expected"] * bool(pairs)
    return SpecTestFailure(
        message=f"the rows of {expected.subject} differ: {', '.join(counts)}",
        at=expected.at,
        columns=tuple(columns),
        # A row then stands beside the one that has its key.
        rows=tuple(
            sorted([*missing, *extra], key=lambda row: [(len(c), c) for c in row.cells[:1]])
        ),
    )


def _candidates(expected: Expectation, built: list[dict[str, Any]]) -> list[list[int]]:
    """For each expected row, the built rows that have its values."""

    def key(values: Mapping[str, Any], shape: _Shape) -> Hashable:
        return tuple(comparable(values[c], expected.columns[c], places) for c, places in shape)

    indexes: dict[_Shape, dict[Hashable, list[int]]] = {}
    found = []
    for row in expected.rows:
        if (shape := _shape(row, is_answer=bool(expected.query))) not in indexes:
            indexes[shape] = defaultdict(list)
            for position, values in enumerate(built):
                indexes[shape][key(values, shape)].append(position)
        found.append(indexes[shape][key(row.values, shape)])
    return found


def _shape(row: Row, *, is_answer: bool) -> _Shape:
    def places(value: object) -> int | None:
        written = -int(value.as_tuple().exponent) if isinstance(value, Decimal) else 0
        return written if is_answer and written >= _ROUNDED_FROM else None

    return tuple((name, places(row.values[name])) for name in sorted(row.values))


def _paired(candidates: list[list[int]]) -> dict[int, int]:
    """The most pairs that there can be: the expected row of each built one that has any.

    A row that names few columns must not take the only match of one that names more.
    """
    owner: dict[int, int] = {}
    taken: dict[int, int] = {}
    untried = {id(each): iter(each) for each in candidates}  # equal rows share one list
    for start in range(len(candidates)):
        reached_by: dict[int, int] = {}
        queue, searched = deque([start]), set[int]()
        while queue:
            options = candidates[row := queue.popleft()]
            free = next((each for each in untried[id(options)] if each not in owner), None)
            if free is not None:
                reached_by[free] = row
                while free is not None:
                    owner[free] = row = reached_by[free]
                    taken[row], free = free, taken.get(row)
                break
            if id(options) not in searched:
                searched.add(id(options))
                fresh = [each for each in options if each not in reached_by]
                reached_by |= dict.fromkeys(fresh, row)
                queue += (owner[each] for each in fresh)
    return owner
