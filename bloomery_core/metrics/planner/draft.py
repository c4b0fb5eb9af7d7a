"""SQL under construction, and the finished text with holes for the values of filters."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.naming import unused
from bloomery_core.engines import Dialect
from bloomery_core.ir.marts import MartColumn
from bloomery_core.lower import sql
from bloomery_core.lower.scalars import as_partition
from bloomery_core.lower.terms import inline
from bloomery_core.metrics.planner.errors import InvalidRequest
from bloomery_core.metrics.planner.filters import condition, dates_in
from bloomery_core.metrics.planner.request import Clause

# No spec and no filter may hold a NUL, so a hole cannot be confused with anyone's text.
_HOLE = re.compile("\0([0-9]+)\0")
_YEARS_IN_RANGE = range(1900, 2200)


class Names:
    """Hands out names that no engine folds or cuts into one."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, wanted: str) -> str:
        name = unused(wanted, self._taken)
        self._taken.add(name.lower())
        return name


@dataclass(frozen=True)
class Hole:
    """A place where one clause of the request applies."""

    position: int
    columns: tuple[MartColumn, ...]
    read: Callable[[str], exp.Expr]

    def split(self, dialect: Dialect) -> tuple["_Test", tuple[str, ...]]:
        """What it shares with the other places of its clause, and the SQL of its own columns."""
        names = [each.name for each in self.columns]
        grains = (getattr(each.origin, "grain", None) for each in self.columns)
        form = zip(map(names.index, names), (c.type for c in self.columns), grains, strict=True)
        texts = (dialect.render(sql.grouped(self.read(name))) for name in names)
        return _Test(self.position, tuple(form), self.columns), tuple(texts)


@dataclass(frozen=True)
class _Test:
    """A clause with a hole for each column, so that one rendering serves all of its places."""

    position: int
    form: tuple[object, ...]
    columns: tuple[MartColumn, ...] = field(compare=False)

    def filled(self, clauses: Sequence[Clause], zones: Sequence[Sequence[str]]) -> exp.Expr:
        names = [each.name for each in self.columns]
        test = condition(clauses[self.position], self.columns, zones[self.position])
        tree = inline(test, lambda name: _hole(names.index(name)))
        return exp.Paren(this=tree) if isinstance(tree, exp.Or) else tree


@dataclass(frozen=True)
class Bound:
    """A place for the first or the last date that some clauses, all on one role, ask for."""

    columns: Mapping[int, tuple[MartColumn, ...]] = field(hash=False)
    """What each of them tests, by its position."""
    is_last: bool
    zone: str = "UTC"
    """In which an instant has its date."""

    def filled(self, clauses: Sequence[Clause], zones: Sequence[Sequence[str]]) -> exp.Expr:
        named = [dates_in(clauses[n], columns, self.zone) for n, columns in self.columns.items()]
        day = min(map(max, named)) if self.is_last else max(map(min, named))
        if day.year not in _YEARS_IN_RANGE:
            raise InvalidRequest(
                f"the periods would run {'to' if self.is_last else 'from'} {day}",
                hint=f"filter on a date from {_YEARS_IN_RANGE[0]} to {_YEARS_IN_RANGE[-1]}, "
                "or leave that end open",
            )
        return sql.literal(day, types.DATE)


@dataclass(frozen=True)
class Template:
    dialect: Dialect
    text: str
    parts: tuple[_Test | Bound, ...]
    holes: tuple[tuple[int, tuple[str, ...]], ...]
    """For each, its part and the columns that it reads."""
    zones: Sequence[Sequence[str]]
    """That of each predicate of each clause."""

    def fill(self, clauses: Sequence[Clause]) -> str:
        parts = [self.dialect.render(each.filled(clauses, self.zones)) for each in self.parts]
        return _filled(self.text, [_filled(parts[n], columns) for n, columns in self.holes])


class Draft:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.columns = Names()
        self._tables = Names()
        self._ctes: dict[str, exp.Query] = {}
        self._holes: list[Hole | Bound] = []
        self.group_types: dict[str, types.LogicalType] = {}
        self.inlined: set[str] = set()
        """The CTEs that are cheaper to run at each use than to keep."""

    def partition(self, groups: Iterable[str]) -> list[exp.Expr]:
        return [as_partition(sql.column(name), self.group_types[name]) for name in groups]

    def add(self, wanted: str, query: exp.Query) -> str:
        """Append a CTE, and give its name."""
        name = self._tables.new(wanted)
        self._ctes[name] = query
        return name

    def hole(self, hole: Hole | Bound) -> exp.Expr:
        self._holes.append(hole)
        return _hole(len(self._holes) - 1)

    def finish(self, query: exp.Query, zones: Sequence[Sequence[str]]) -> Template:
        dialect, query = self.dialect, sql.with_ctes(self._ctes, query)
        for cte in query.ctes:
            cte.meta["is_inlined"] = cte.alias in self.inlined
        text = dialect.render(query)
        parts: dict[_Test | Bound, int] = {}
        holes: dict[tuple[int, tuple[str, ...]], int] = {}

        def renumbered(match: re.Match[str]) -> str:
            hole = self._holes[int(match[1])]
            part, columns = hole.split(dialect) if isinstance(hole, Hole) else (hole, ())
            place = parts.setdefault(part, len(parts)), columns
            return _hole(holes.setdefault(place, len(holes))).name

        return Template(dialect, _HOLE.sub(renumbered, text), tuple(parts), tuple(holes), zones)


def _hole(number: int) -> exp.Expr:
    return exp.Var(this=f"\0{number}\0")


def _filled(text: str, pieces: Sequence[str]) -> str:
    return _HOLE.sub(lambda match: pieces[int(match[1])], text)


def by_group(left: str, right: str, keys: Iterable[str], side: str) -> exp.Join:
    pairs = ((sql.column(key, left), sql.column(key, right)) for key in keys)
    on = sql.all_of(sql.binary(exp.NullSafeEQ, *each) for each in pairs)
    return sql.join(sql.table(right), on, side=side)
