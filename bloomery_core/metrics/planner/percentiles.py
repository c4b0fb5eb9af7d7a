"""An exact percentile: from the two values that it lies between, or from a proven estimate."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, partial

from sqlglot import exp

from bloomery_core.base.location import NOWHERE
from bloomery_core.base.types import INT, UNKNOWN, DecimalType, LogicalType
from bloomery_core.base.values import number_type
from bloomery_core.ir.terms import Call, Const, Ref, Term
from bloomery_core.lower import sql
from bloomery_core.lower.aggregates import interpolated
from bloomery_core.lower.calls import NARROW_DIGITS
from bloomery_core.lower.terms import inline
from bloomery_core.metrics.planner.draft import by_group
from bloomery_core.typecheck.operations import aggregate_type, call

_op, _ONE = partial(call, at=NOWHERE), Const(1, INT)
_FLOAT_DIGITS = 14
"""With so many, a float's error is a small part of the last."""
_HAIR = Decimal(10) ** -_FLOAT_DIGITS
_MOST_PLACES = 8


@dataclass(frozen=True)
class Percentile:
    """One step aggregates each group to the two named columns, and the next interpolates."""

    share: Decimal
    type: LogicalType
    count_column: str
    pair_column: str

    def aggregates(self, column: str) -> dict[str, exp.Expr]:
        def count() -> exp.Expr:
            return exp.Count(this=sql.column(column))

        rank, share = _whole("floor", self._place), self._share
        pair = Call("neighbours", (Ref(column, self.type), rank, share), UNKNOWN)
        found = inline(pair, lambda name: sql.column(name) if name == column else count())
        return {self.count_column: count(), self.pair_column: found}

    def value(self) -> exp.Expr:
        fraction, pair = _op("modulo", self._place, _ONE), Ref(self.pair_column, UNKNOWN)
        ends = Const(0, INT), _whole("ceil", fraction)
        low, high = (Call("element_at", (pair, end), self.type) for end in ends)
        result = aggregate_type("percentile", self.type, NOWHERE)
        return inline(interpolated(low, high, fraction, result))

    @property
    def _share(self) -> Term:
        return Const(self.share, number_type(self.share))

    @cached_property
    def _place(self) -> Term:
        """Among the sorted values, from 0. It may lie between two."""
        last = _op("subtract", _op("greatest", Ref(self.count_column, INT), _ONE), _ONE)
        return _op("multiply", self._share, last)


@dataclass(frozen=True)
class Estimate:
    """The engine's own percentiles, in floats, a hair below the share and a hair above it.

    The exact one lies between them and has a known number of places. So where both round to the
    same such number, that is it.
    """

    share: Decimal
    type: LogicalType
    source: str
    """The column of the values."""

    @property
    def is_possible(self) -> bool:
        is_exact = self.type == INT or isinstance(self.type, DecimalType)
        return is_exact and 0 < self.share < 1 and self._places < _MOST_PLACES

    def bounds(self) -> exp.Expr:
        """An aggregate. Its values have one more place, since the engine cuts off the rest."""
        value, fine = sql.column(self.source), DecimalType(NARROW_DIGITS, self._places + 1)
        if not isinstance(self.type, DecimalType) or self.type.whole_digits > fine.whole_digits:
            # This keeps the order, and a percentile next to such a value is in doubt.
            most = 10**fine.whole_digits - 1
            ends = ((exp.GT, most), (exp.LT, -most))
            beyond = ((sql.binary(kind, value.copy(), end), end) for kind, end in ends)
            value = sql.case(*beyond, otherwise=value)
        near = (self.share - _HAIR, self.share + _HAIR)
        shares = sql.op("array", *(sql.literal(each, number_type(each)) for each in near))
        return sql.op("float_percentiles", sql.cast(value, fine), shares)

    def is_in_doubt(self, column: str) -> exp.Expr:
        low, high = (self._rounded(sql.column(column), end) for end in (0, 1))
        most = 10 ** (_FLOAT_DIGITS - self._places - 1)
        is_large = sql.binary(exp.GTE, sql.op("abs", low.copy()), most)
        return sql.any_of([sql.ne(low, high), is_large])

    def value(self, bounds: exp.Expr) -> exp.Expr:
        result = aggregate_type("percentile", self.type, NOWHERE)
        return sql.cast(self._rounded(bounds, 0), result)

    def _rounded(self, bounds: exp.Expr, end: int) -> exp.Expr:
        return sql.cast(sql.op("element_at", bounds, end), DecimalType(NARROW_DIGITS, self._places))

    @property
    def _places(self) -> int:
        return sum(getattr(each, "scale", 0) for each in (self.type, number_type(self.share)))


def estimated(
    rows: str,
    keys: list[str],
    others: Mapping[str, exp.Expr],
    estimates: Mapping[str, Estimate],
    exact_where: Callable[[exp.Expr], exp.Query],
    step: Callable[[str, exp.Query], str],
) -> exp.Query:
    """Each group's percentiles, beside its `others` aggregates.

    The rows are read again, for exact percentiles, only if some estimate is in doubt.
    """
    values = {**sql.columns(keys), **others, **{n: each.bounds() for n, each in estimates.items()}}
    bounds = step("bounds", sql.select(values, rows, group_by=sql.columns(keys).values()))
    doubts = (each.is_in_doubt(name) for name, each in estimates.items())
    exact = step("exact", exact_where(sql.exists(sql.table(bounds), sql.any_of(doubts))))
    results = sql.columns(values, bounds)
    for name, each in estimates.items():
        results[name] = sql.coalesce(sql.column(name, exact), each.value(results[name]))
    return sql.select(results, bounds, joins=[by_group(bounds, exact, keys, "LEFT")])


def _whole(rounding: str, number: Term) -> Term:
    return Call("cast", (_op(rounding, number),), INT)
