"""Compares the rows of two queries inside the warehouse. Order is ignored, and repeats count."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bloomery.onboarding.importing.manifest import Node
from bloomery.onboarding.importing.originals import Column, Originals
from bloomery.onboarding.importing.report import RowComparison
from bloomery_core.base import types

_TOLERANCE, _SHORT_TOLERANCE = "1e-9", "1e-6"


@dataclass(frozen=True)
class Pair:
    """The original's column, and SQL for the value that stands for it."""

    column: Column
    ours: str

    @property
    def is_approximate(self) -> bool:
        return self.column.type == types.FLOAT or self.column.is_unbounded


@dataclass(frozen=True)
class Comparer:
    originals: Originals
    node: Node
    theirs: str
    ours: str
    """Each is a table, a handle or one of `ctes`."""
    reads: Iterable[Node]
    ctes: Mapping[str, str]

    def compare(self, pairs: Sequence[Pair]) -> RowComparison:
        [counts] = self.originals.fetch(self._query(pairs), self.reads, self.ctes)
        rows, missing, extra = (int(each or 0) for each in counts)
        return RowComparison(self.node.name, rows, missing, extra)

    def explained(self, pairs: Sequence[Pair]) -> RowComparison:
        found = self.compare(pairs)
        if found.is_equal or found.missing != found.extra:
            return found
        return replace(found, columns=self._differing(pairs))

    def follows_zone(self, pairs: Sequence[Pair]) -> bool:
        """Whether our rows are others in UTC. The last digits of a float do not count."""
        dialect = self.originals.dialect
        values = (f"CAST({p.ours} AS REAL)" if p.is_approximate else p.ours for p in pairs)
        checksum = dialect.call("checksum", *map(dialect.as_text, values))
        query = f"SELECT SUM({checksum}) AS total FROM {self.ours}"
        return self.originals.follows_zone(query, self.reads, self.ctes)

    def _differing(self, pairs: Sequence[Pair]) -> tuple[str, ...]:
        """By halves, since most columns agree."""
        if self.compare(pairs).is_equal:
            return ()
        if len(pairs) == 1:
            return (pairs[0].column.name,)
        half = len(pairs) // 2
        return self._differing(pairs[:half]) + self._differing(pairs[half:])

    def _query(self, pairs: Sequence[Pair]) -> str:
        named = {f"c{n}": pair for n, pair in enumerate(pairs)}
        floats = [name for name, pair in named.items() if pair.is_approximate]
        groups = ["one", *(name for name in named if name not in floats)]
        sides = (
            f"SELECT {side} AS side, 1 AS one, "
            + ", ".join(f"{self._values(pair)[side]} AS {name}" for name, pair in named.items())
            + f" FROM {table}"
            for side, table in enumerate((self.theirs, self.ours))
        )
        rows, unlike = " UNION ALL ".join(sides), "0"
        if floats:
            # Rows that agree in all else are paired in the order of their floats. The last
            # digits of one float must not decide that order before the next float does.
            order = [*(f"CAST({name} AS REAL)" for name in floats if floats[1:]), *floats]
            over = f"PARTITION BY side, {', '.join(groups)} ORDER BY {', '.join(order)}"
            rows = f"SELECT *, ROW_NUMBER() OVER ({over}) AS nth FROM ({rows}) AS sides"
            groups.append("nth")
            close = " AND ".join(map(self._is_close, floats))
            unlike = f"CASE WHEN COUNT(*) = 1 OR ({close}) THEN 0 ELSE 1 END"
        return (
            "SELECT SUM(theirs) AS total, SUM(GREATEST(theirs - ours, unlike)) AS missing, "
            "SUM(GREATEST(ours - theirs, unlike)) AS extra "
            f"FROM (SELECT SUM(1 - side) AS theirs, SUM(side) AS ours, {unlike} AS unlike "
            f"FROM ({rows}) AS listed GROUP BY {', '.join(groups)}) AS counted"
        )

    def _values(self, pair: Pair) -> tuple[str, str]:
        dialect, column = self.originals.dialect, pair.column
        if column.type == types.VARIANT:
            return dialect.as_text(dialect.quote(column.name)), dialect.as_text(pair.ours)
        if pair.is_approximate:
            as_float = f"CAST({pair.ours} AS {dialect.physical_type(types.FLOAT)})"
            return self.originals.as_ours(column, types.FLOAT), as_float
        return self.originals.as_ours(column, column.type), pair.ours

    def _is_close(self, name: str) -> str:
        theirs, ours = (f"MAX(CASE WHEN side = {side} THEN {name} END)" for side in (0, 1))
        margin = f"{self._tolerance} * (1 + LEAST(ABS({theirs}), ABS({ours})))"
        return f"({theirs} IS NOT DISTINCT FROM {ours} OR ABS({theirs} - {ours}) <= {margin})"

    @cached_property
    def _tolerance(self) -> str:
        """A float of four bytes has seven digits, and so has all that is computed from it."""
        built = filter(self.originals.is_built, self.node.ancestors)
        columns = (each for node in (self.node, *built) for each in self.originals.columns(node))
        return _SHORT_TOLERANCE if any(each.is_short_float for each in columns) else _TOLERANCE


def described(found: RowComparison) -> str:
    if found.error:
        return found.error
    columns = f", in {', '.join(found.columns)}" if found.columns else ""
    text = f"{found.missing:,} of {found.rows:,} rows "
    if found.missing == found.extra:
        text += f"differ{columns}"
    else:
        text += f"are missing, and {found.extra:,} are new"
    return f"{text} ({found.cause})" if found.cause else text
