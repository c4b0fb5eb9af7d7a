"""SQL under construction, and the finished text with holes for the values of filters."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from sqlglot import exp

from bloomery_core.dialects import Dialect
from bloomery_core.ir.marts import MartColumn
from bloomery_core.lower import sql
from bloomery_core.lower.terms import inline
from bloomery_core.naming import MAX_NAME_BYTES
from bloomery_core.planner.filters import condition
from bloomery_core.planner.request import Clause

# No spec and no filter may hold a NUL, so a hole cannot be confused with anyone's text.
_HOLE = re.compile("\0([0-9]+)\0")


class Names:
    """Hands out names that no engine folds or cuts into one."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, wanted: str) -> str:
        suffixes = (f"_{number}" if number > 1 else "" for number in count(1))
        names = (wanted[: MAX_NAME_BYTES - len(suffix)] + suffix for suffix in suffixes)
        name = next(name for name in names if name.lower() not in self._taken)
        self._taken.add(name.lower())
        return name


@dataclass(frozen=True)
class Hole:
    """A place where one clause of the request applies."""

    position: int
    columns: tuple[MartColumn, ...]
    read: Callable[[str], exp.Expr]


@dataclass(frozen=True)
class Template:
    dialect: Dialect
    text: str
    holes: tuple[Hole, ...]

    def fill(self, clauses: Sequence[Clause]) -> str:
        def filled(match: re.Match[str]) -> str:
            hole = self.holes[int(match[1])]
            tree = inline(condition(clauses[hole.position], hole.columns), hole.read)
            return self.dialect.render(exp.Paren(this=tree) if isinstance(tree, exp.Or) else tree)

        return _HOLE.sub(filled, self.text)


class Draft:
    def __init__(self) -> None:
        self.columns = Names()
        self._tables = Names()
        self._ctes: dict[str, exp.Query] = {}
        self._holes: list[Hole] = []

    def add(self, wanted: str, query: exp.Query) -> str:
        """Append a CTE, and give its name."""
        name = self._tables.new(wanted)
        self._ctes[name] = query
        return name

    def hole(self, hole: Hole) -> exp.Expr:
        self._holes.append(hole)
        return exp.Var(this=f"\0{len(self._holes) - 1}\0")

    def finish(self, query: exp.Query, dialect: Dialect) -> Template:
        text = dialect.render(sql.with_ctes(self._ctes, query))
        return Template(dialect, text, tuple(self._holes))
