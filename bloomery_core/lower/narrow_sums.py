"""Exact sums of products at the speed of 64 bits, where 128 cost nine times as much.

Limits on the operands prove that a product fits in 18 digits. The rows beyond them are summed
apart, in 38. The engine skips that work where its statistics show that there are none.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from math import prod
from typing import ClassVar

from sqlglot import exp

from bloomery_core.base.types import INT, DecimalType
from bloomery_core.ir.aggregates import Aggregate
from bloomery_core.ir.queries import TableColumn
from bloomery_core.ir.terms import Call, Const, Ref, Term, rewritten, walk
from bloomery_core.lower import aggregates, sql
from bloomery_core.lower.calls import NARROW_DIGITS, RAISING
from bloomery_core.lower.terms import inline
from bloomery_core.typecheck.conversions import as_decimal

_MOST_OPERANDS = 8
"""Each may cost a scan."""
_MOST_PLACES = 8
_FEWEST_DIGITS = 4
"""With lower limits, too many rows would be beyond them."""


Limits = dict[Term, Decimal]
"""The greatest size of each operand."""


class Narrowing:
    """Of the sums of one scan. A row is large if any of their operands is beyond its limit."""

    def __init__(self, values: Mapping[str, Term]) -> None:
        self.values: dict[str, Term] = {}
        """By column, those that can be narrow, as they are computed in the other rows."""
        self._limits: Limits = {}
        for column, value in values.items():
            limits = _highest_limits(value)
            if limits and len(limits.keys() | self._limits.keys()) <= _MOST_OPERANDS:
                self.values[column] = _in_few_digits(value)
                self._limits |= {k: min(v, self._limits.get(k, v)) for k, v in limits.items()}

    def is_small(self) -> exp.Expr:
        return self._are_within(self._limits)

    def ways_to_be_large(self) -> Iterator[exp.Expr]:
        """A row meets at most one. Statistics rule out each, but not their OR, given NULLs."""
        operands = [*self._limits]
        for n, operand in enumerate(operands):
            low, high = _ends(operand, self._limits[operand])
            beyond = (
                sql.binary(kind, inline(operand), end)
                for kind, end in ((exp.LT, low), (exp.GT, high))
            )
            only_now = [self._are_within(operands[:n])] if n else []
            yield sql.all_of([sql.any_of(beyond), *only_now])

    def _are_within(self, operands: Iterable[Term]) -> exp.Expr:
        """One test, since statistics do not remove one that has joined a filter on its column."""
        limits = {each: self._limits[each] for each in operands}
        return sql.coalesce(_is_within(limits, inline), exp.true())


class Summand(exp.Expression):
    """`this` is a term, whose names are places in `expressions`. Few engines print its parts."""

    arg_types: ClassVar[dict[str, bool]] = {"this": True, "expressions": True}


def in_one_scan(summed: Aggregate, tree_of: Callable[[Term], exp.Expr]) -> exp.Expr | None:
    """For a query whose rows are not ours to read twice. None if the sum cannot be narrowed."""
    (value,) = summed.args
    if not _highest_limits(value):
        return None
    columns = dict.fromkeys(each for each in walk(value) if isinstance(each, TableColumn))
    names: dict[Term, Term] = {each: Ref(str(n), each.type) for n, each in enumerate(columns)}
    summand = Summand(this=rewritten(value, names.get), expressions=[*map(tree_of, columns)])
    whole = aggregates.build(summed, [tree_of(value)])
    return sql.op("sum_in_parts", whole, summand, result=summed.type)


def parts_of(summand: exp.Expr) -> tuple[exp.Expr, exp.Expr]:
    """Its value in the small rows and in the large ones. Each is NULL in the others."""

    def tree_of(term: Term) -> exp.Expr:
        return inline(term, lambda name: summand.expressions[int(name)].copy())

    value, limits = summand.this, _highest_limits(summand.this)
    small = sql.when(_is_within(limits, tree_of), tree_of(_in_few_digits(value)))
    return small, sql.case((_is_within(limits, tree_of), exp.Null()), otherwise=tree_of(value))


def total(small: exp.Expr, large: exp.Expr) -> exp.Expr:
    return sql.coalesce(sql.binary(exp.Add, small.copy(), large.copy()), small, large)


def _is_within(limits: Limits, tree_of: Callable[[Term], exp.Expr]) -> exp.Expr:
    ends = ((sql.grouped(tree_of(each)), *_ends(each, limit)) for each, limit in limits.items())
    return sql.all_of(exp.Between(this=value, low=low, high=high) for value, low, high in ends)


def _ends(operand: Term, limit: Decimal) -> tuple[exp.Expr, exp.Expr]:
    return sql.literal(limit.copy_negate(), operand.type), sql.literal(limit, operand.type)


def _highest_limits(value: Term) -> Limits:
    """None at all if it is narrow already, or cannot be."""
    if _is_arithmetic(value) and _digits(value) + _scale(value) > NARROW_DIGITS:
        for digits in range(NARROW_DIGITS, _FEWEST_DIGITS - 1, -1):
            limits: Limits = {}
            if _largest(value, digits, limits) is not None:
                return limits
    return {}


def _largest(term: Term, digits: int, limits: Limits) -> Fraction | None:
    """Its size with operands of so many whole `digits`; None if some step could then overflow."""
    if isinstance(term, Const):
        size = abs(Fraction(term.value if isinstance(term.value, int | Decimal) else 0))
    elif isinstance(term, Call) and _is_arithmetic(term):
        operands = [term.args[n] for n in _numbers(term)]
        # What is added to 1, or taken from it, is a rate. That leaves its digits to the amount.
        has_one = any(isinstance(each, Const) and each.value == 1 for each in operands)
        is_rate = has_one and term.op in ("add", "subtract")
        found = [
            _largest(each, 1 if is_rate and not _is_arithmetic(each) else digits, limits)
            for each in operands
        ]
        if len(sizes := [each for each in found if each is not None]) < len(found):
            return None
        size = Fraction(prod(sizes) if term.op == "multiply" else sum(sizes))
    elif _can_be_tested(term):
        size = 10 ** min(digits, _digits(term)) - Fraction(1, 10 ** _scale(term))
        if digits < _digits(term):
            limit = Decimal(f"{'9' * digits}.{'9' * _scale(term)}")
            limits[term] = min(limit, limits.get(term, limit))
    else:
        return None
    fits = _scale(term) <= _MOST_PLACES and size < 10 ** (NARROW_DIGITS - _scale(term))
    return size if fits else None


def _in_few_digits(term: Term) -> Term:
    if isinstance(term, Call) and _is_arithmetic(term):
        numbers = _numbers(term)
        args = (_in_few_digits(each) if n in numbers else each for n, each in enumerate(term.args))
        return replace(term, args=tuple(args), type=DecimalType(NARROW_DIGITS, _scale(term)))
    if term.type == INT and not isinstance(term, Const):  # it has 19 digits
        return Call("cast", (term,), DecimalType(NARROW_DIGITS, 0))
    return term


def _is_arithmetic(term: Term) -> bool:
    exact = ("add", "subtract", "multiply", "negate", "case", "switch")
    return isinstance(term, Call) and term.op in exact and isinstance(term.type, DecimalType)


def _numbers(call: Call) -> list[int]:
    """The places of the arguments that its value is made of, which a condition is not."""
    last, first_result = len(call.args) - 1, {"case": 1, "switch": 2}.get(call.op)
    return [*range(first_result, last, 2), last] if first_result else [*range(last + 1)]


def _can_be_tested(operand: Term) -> bool:
    """The test reads it in each row, even where a CASE would not."""
    calls = (each for each in walk(operand) if isinstance(each, Call))
    is_narrow = operand.type == INT or _digits(operand) + _scale(operand) <= NARROW_DIGITS
    return is_narrow and not any(each.fallible or each.op in RAISING for each in calls)


def _digits(term: Term) -> int:
    return as_decimal(term).whole_digits


def _scale(term: Term) -> int:
    return term.type.scale if isinstance(term.type, DecimalType) else 0
