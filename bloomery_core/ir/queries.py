"""A typed query. Every name in it is resolved, and every value is a term."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from bloomery_core.base.location import Location
from bloomery_core.ir.aggregates import SortKey
from bloomery_core.ir.terms import Call, Ref, Term, walk

Side = Literal["inner", "left", "right", "full"]
Keys = tuple[tuple[str, ...], ...]
"""Sets of columns in which no two rows agree, not even by NULLs. The first is the plainest."""


@dataclass(frozen=True, kw_only=True)
class TableColumn(Ref):
    table: str
    """An alias, which no query around this one has."""


@dataclass(frozen=True, kw_only=True)
class Subquery(Call):
    """`scalar`, `exists`, `any` or `all`. Its arguments are the value that it is compared with,
    if there is one, and then the columns that it reads of the queries around it."""

    body: "Body"
    comparison: str | None = None


@dataclass(frozen=True, kw_only=True)
class Unchecked(Call):
    """SQL around a function that we do not know. `:a0`, `:a1` and so on are its arguments."""

    text: str


@dataclass(frozen=True)
class Stored:
    """A relation of the project, by the name of the step's input."""

    name: str


@dataclass(frozen=True)
class Named:
    """The rows of a CTE."""

    name: str


@dataclass(frozen=True)
class Periods:
    """The first day of each period, from `first` to `last`, which are such days."""

    unit: str
    first: Term
    last: Term
    column: str


@dataclass(frozen=True)
class Join:
    """One table of a FROM clause. The first is an inner join with no condition."""

    rows: "Stored | Named | Periods | Body"
    alias: str
    side: Side = "inner"
    on: Term | None = None
    lateral: tuple[TableColumn, ...] = ()
    """What `rows` reads of the tables before it."""


@dataclass(frozen=True, kw_only=True)
class Select:
    columns: tuple[tuple[str, Term], ...]
    joins: tuple[Join, ...] = ()
    where: Term | None = None
    group: tuple[Term, ...] | None = None
    """Empty where all rows are one group."""
    having: Term | None = None
    qualify: Term | None = None
    is_distinct: bool = False
    order: tuple[SortKey, ...] = ()
    """Only for `limit` and `offset`, since a table has no order."""
    limit: int | None = None
    offset: int = 0
    keys: Keys = ()
    required: tuple[str, ...] = ()
    """The columns that are never NULL."""

    @property
    def values(self) -> tuple[Term, ...]:
        return tuple(value for _, value in self.columns)

    @property
    def is_cut(self) -> bool:
        return self.limit is not None or self.offset > 0


@dataclass(frozen=True, kw_only=True)
class Compound:
    """A set operation. Its branches have columns of the same names and types."""

    operator: Literal["union", "intersect", "except"]
    branches: tuple[Select, ...]
    is_distinct: bool = False
    keys: Keys = ()
    required: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[tuple[str, Term], ...]:
        return self.branches[0].columns


Body = Select | Compound


@dataclass(frozen=True)
class Cte:
    name: str
    body: Body
    is_recursive: bool = False
    """Then `body` is a union, whose last branch reads the CTE."""


@dataclass(frozen=True)
class Query:
    """All CTEs stand at the top, each under a name of its own."""

    ctes: tuple[Cte, ...]
    body: Body
    correlated_joins: tuple[Location, ...] = field(default=(), compare=False, repr=False)
    """Where the condition of an outer join holds a correlated subquery."""
    recursions: tuple[Location, ...] = field(default=(), compare=False, repr=False)
    """Where a recursive CTE is named."""


def columns_in(*terms: Term | None) -> tuple[TableColumn, ...]:
    parts = (part for term in terms if term for part in walk(term))
    return tuple(dict.fromkeys(part for part in parts if isinstance(part, TableColumn)))


def implied_by(condition: Term | None) -> Iterator[Term]:
    """What is true wherever `condition` is: its conjuncts, and what all its alternatives share."""
    match condition:
        case Call("and", parts):
            yield from (each for part in parts for each in implied_by(part))
        case Call("or", parts):
            first, *others = ([*implied_by(part)] for part in parts)
            yield from (each for each in first if all(_is_among(each, o) for o in others))
            yield condition
        case _ if condition:
            yield condition


def _is_among(condition: Term, others: list[Term]) -> bool:
    if isinstance(condition, Call) and condition.op == "eq":
        return condition in others or Call("eq", condition.args[::-1], condition.type) in others
    return condition in others
