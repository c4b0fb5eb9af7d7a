"""What a caller asks. Each value checks its own shape as it is made."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from enum import Enum, StrEnum
from typing import Any, Literal, TypeVar
from uuid import UUID

from bloomery_core.base.errors import suggest
from bloomery_core.metrics.planner.errors import InvalidLiteral, InvalidRequest

Scalar = str | bool | int | float | Decimal | date | datetime | UUID
OrderDirection = Literal["asc", "desc"]
_Word = TypeVar("_Word", bound=StrEnum)


class Op(StrEnum):
    EQ = "eq"
    NE = "ne"
    GT = "gt"
    GTE = "gte"
    LT = "lt"
    LTE = "lte"
    IN = "in"
    NOT_IN = "not_in"
    IS_NULL = "is_null"
    LIKE = "like"
    ILIKE = "ilike"


class TimeGrain(StrEnum):
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    QUARTER = "quarter"
    YEAR = "year"
    FISCAL_MONTH = "fiscal_month"
    FISCAL_QUARTER = "fiscal_quarter"
    FISCAL_YEAR = "fiscal_year"


PATTERN_OPS = (Op.LIKE, Op.ILIKE)
LIST_OPS = (Op.IN, Op.NOT_IN, *PATTERN_OPS)


@dataclass(frozen=True)
class Predicate:
    """A condition on one dimension. Several patterns match when any of them does.

    `ne` and `not_in` keep the rows whose value is NULL, unless `drops_null` is set.
    """

    dimension: str
    op: Op
    values: tuple[Scalar, ...] = ()
    drops_null: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        _check_name(self.dimension, "a filter's dimension")
        values = _items(self.values, object, f"the values of the filter on '{self.dimension}'")
        _settle(self, op=_member(Op, self.op, "operator"), values=tuple(map(self._exact, values)))
        if self.op == Op.IS_NULL and [type(value) for value in values] != [bool]:
            raise self._takes("exactly one value, true or false")
        if self.op in LIST_OPS and not values:
            raise self._takes("at least one value")
        if self.op not in LIST_OPS and len(values) != 1:
            raise self._takes(f"exactly one value, not {len(values)}")
        if self.op in PATTERN_OPS:
            for pattern in values:
                self._check_pattern(pattern)

    def _exact(self, value: object) -> Scalar:
        if isinstance(value, Enum) and isinstance(value, Scalar):
            value = value.value  # or it would be compared as it prints, by its name
        if not isinstance(value, Scalar):
            hint = "use is_null to match NULL" if value is None else None
            raise self._takes(f"text, numbers, booleans or dates, not {value!r}", hint)
        number = Decimal(str(value)) if isinstance(value, float) else value
        if isinstance(number, Decimal) and not number.is_finite():
            raise InvalidLiteral(f"the filter on '{self.dimension}' compares with {value}")
        return number

    def _check_pattern(self, pattern: object) -> None:
        if not isinstance(pattern, str):
            raise self._takes(f"text patterns, not {pattern!r}")
        if (len(pattern) - len(pattern.rstrip("\\"))) % 2:
            raise InvalidLiteral(
                f"the pattern {pattern!r} ends in an escape with nothing to escape",
                hint="double the backslash to match one",
            )

    def _takes(self, what: str, hint: str | None = None) -> InvalidRequest:
        return InvalidRequest(f"'{self.op}' on '{self.dimension}' takes {what}", hint=hint)


@dataclass(frozen=True)
class AnyOf:
    """True when any of its predicates is."""

    predicates: tuple[Predicate, ...]

    def __post_init__(self) -> None:
        _settle(self, predicates=_items(self.predicates, Predicate, "the members of an AnyOf"))
        if not self.predicates:
            raise InvalidRequest("an AnyOf needs at least one predicate")


Clause = Predicate | AnyOf


def predicates_of(clause: Clause) -> tuple[Predicate, ...]:
    return clause.predicates if isinstance(clause, AnyOf) else (clause,)


@dataclass(frozen=True)
class RowPolicy:
    """A condition that every row read must meet. A row whose value is NULL meets only is_null."""

    dimension: str
    op: Op
    value: Scalar | tuple[Scalar, ...]

    def __post_init__(self) -> None:
        _settle(self, op=self.as_clause().op)

    def as_clause(self) -> Predicate:
        values = self.value if isinstance(self.value, tuple | list) else (self.value,)
        return Predicate(self.dimension, self.op, values, drops_null=self.op in (Op.NE, Op.NOT_IN))


@dataclass(frozen=True)
class OrderSpec:
    """NULL sorts as the smallest value, and text by code point."""

    field: str
    direction: OrderDirection = "asc"

    def __post_init__(self) -> None:
        _check_name(self.field, "the field to order by")
        if self.direction not in ("asc", "desc"):
            raise InvalidRequest(f"the direction {self.direction!r} is not 'asc' or 'desc'")


@dataclass(frozen=True)
class MetricRequest:
    """Metrics by dimensions, over the rows that meet every clause of `filters`."""

    metrics: tuple[str, ...]
    dimensions: tuple[str, ...] = ()
    filters: tuple[Clause, ...] = ()
    time_grain: TimeGrain | None = None
    order_by: tuple[OrderSpec, ...] = ()
    limit: int | None = None
    fill: bool = False
    """Give a row for each period in range, with 0 for a sum or a count."""
    rows: bool = False
    """List the mart's rows behind the numbers. `order_by` may then name any of its columns."""

    def __post_init__(self) -> None:
        _settle(
            self,
            metrics=_items(self.metrics, str, "metrics"),
            dimensions=_items(self.dimensions, str, "dimensions"),
            filters=_items(self.filters, Clause, "filters"),
            order_by=_items(self.order_by, OrderSpec, "order_by"),
        )
        if self.time_grain is not None:
            _settle(self, time_grain=_member(TimeGrain, self.time_grain, "time grain"))
        for name, flag in ("fill", self.fill), ("rows", self.rows):
            if not isinstance(flag, bool):
                raise InvalidRequest(f"{name} is true or false, not {flag!r}")
        if self.fill and self.rows:
            raise InvalidRequest(
                "`fill` adds periods that have no rows to list", hint="ask for `fill` or `rows`"
            )
        if not self.metrics:
            raise InvalidRequest("a request needs at least one metric")
        members = (*self.metrics, *self.dimensions)
        refuse_repeats(members, "the request")
        refuse_repeats((term.field for term in self.order_by), "the ordering")
        for term in self.order_by:
            if term.field not in members and not self.rows:
                raise InvalidRequest(
                    f"cannot order by '{term.field}', which is not requested",
                    hint=suggest(term.field, members),
                )
        if self.limit is not None:
            check_limit(self.limit)


def check_limit(limit: object) -> int:
    if type(limit) is not int or limit < 1:
        raise InvalidRequest(f"a limit is a whole number from 1 up, not {limit!r}")
    return limit


def refuse_repeats(names: Iterable[str], where: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InvalidRequest(f"'{name}' comes twice in {where}", hint="name it once")


def _member(vocabulary: type[_Word], word: object, noun: str) -> _Word:
    try:
        return vocabulary(str(word))
    except ValueError:
        raise InvalidRequest(
            f"unknown {noun} '{word}'", hint=suggest(str(word), vocabulary)
        ) from None


def _check_name(name: object, what: str) -> None:
    if not isinstance(name, str) or not name:
        raise InvalidRequest(f"{what} must be a name, not {name!r}")


def _items(items: object, kind: Any, what: str) -> tuple[Any, ...]:
    """A list is as good as a tuple. A string is not: it would be read letter by letter."""
    if not isinstance(items, tuple | list):
        raise InvalidRequest(f"{what} must be a tuple, not {items!r}")
    for item in items:
        if not isinstance(item, kind):
            raise InvalidRequest(f"{what} cannot include {item!r}")
    return tuple(items)


def _settle(frozen: object, **fields: object) -> None:
    for name, value in fields.items():
        object.__setattr__(frozen, name, value)
