"""Typed operations, for expressions and for every stage that builds terms of its own."""

from collections.abc import Callable, Sequence
from datetime import time
from functools import partial

from bloomery_core.base import types
from bloomery_core.base.errors import TypeCheckError, suggest
from bloomery_core.base.location import Location
from bloomery_core.base.types import BOOL, STRING, DecimalType, LogicalType
from bloomery_core.base.values import Scalar, number_type, parse_number, parse_value, written_moment
from bloomery_core.ir.macros import MacroCall
from bloomery_core.ir.terms import Call, Const, Read, Term, walk
from bloomery_core.typecheck.arithmetic import SYMBOLS, arithmetic, number, quotient_type
from bloomery_core.typecheck.conversions import common_type, constant, convert, unified
from bloomery_core.typecheck.functions import FUNCTIONS, expect, literal_text

_INEQUALITIES = ("lt", "lte", "gt", "gte", "between")
COMPARISONS = ("eq", "ne", "is_distinct", "in", *_INEQUALITIES)
ORDERINGS = (*_INEQUALITIES, "least", "greatest")
AGGREGATES = ("sum", "count", "count_distinct", "min", "max", "avg", "median", "percentile")


def call(op: str, *terms: Term, at: Location) -> Term:
    """The operator or function `op` over `terms`, if their types allow it."""
    if op in _OPERATORS:
        return _OPERATORS[op](terms, at)
    return FUNCTIONS[op].check(op, terms, at)


def compare(op: str, term: Term, values: Sequence[Scalar] | Term, at: Location) -> Term:
    """A filter's condition. `is_null` takes no value, or one bool; `like` any of its patterns."""
    if not isinstance(values, Sequence):
        others: list[Term] = [values]
    elif op == "is_null":
        others = [constant(value, BOOL, at) for value in values]
    else:
        others = [comparable(value, term.type, at) for value in values]
    if op == "is_null" and len(others) <= 1:
        is_null = call(op, term, at=at)
        return call("not", is_null, at=at) if others == [Const(False, BOOL)] else is_null
    if op in ("like", "ilike") and others:
        escape = Const("\\", STRING)
        return call("or", *(call(op, term, each, escape, at=at) for each in others), at=at)
    takes_list = op in ("in", "not_in")
    if not others or (len(others) > 1 and not takes_list):
        raise TypeCheckError(
            f"'{op}' takes {'at least ' * takes_list}one value, and is given {len(others)}",
            at=at,
            hint="use `in` for several values" if others else "list it under `values`",
        )
    if op == "not_in":
        return call("not", call("in", term, *others, at=at), at=at)
    return call(op, term, *others, at=at)


def comparable(written: Scalar, other: LogicalType, at: Location) -> Const:
    """A literal to compare with a value of type `other`. It is never rounded to fit."""
    if isinstance(other, types.EXACT) and (exact := parse_number(written.text)) is not None:
        return constant(Scalar(f"{exact:f}"), number_type(exact), at)
    if other == types.DATE and _has_a_time(written):
        return constant(written, types.TIMESTAMP, at)
    return constant(written, other, at)


def _has_a_time(written: Scalar) -> bool:
    """Midnight in quotes, in any zone, is only a way to write a date."""
    if written.quoted and parse_value(written.text, types.TIMESTAMP) is not None:
        return written_moment(written.text).time() != time.min
    return written.natural_type == types.TIMESTAMP


def aggregate_type(agg: str, of: LogicalType, at: Location) -> LogicalType:
    if agg not in AGGREGATES:
        raise TypeCheckError(f"unknown aggregate '{agg}'", at=at, hint=suggest(agg, AGGREGATES))
    if agg == "count" or (agg == "count_distinct" and of != types.VARIANT):
        return types.INT
    if of == types.UNKNOWN:
        raise TypeCheckError("there is nothing to aggregate in NULL", at=at, hint="name a field")
    if agg in ("min", "max") and of != types.VARIANT:
        return of
    if not isinstance(of, types.NUMERIC):
        raise TypeCheckError(
            f"cannot take the {agg} of {of} values",
            at=at,
            hint="convert them with CAST, or count them",
        )
    if of == types.FLOAT or (agg == "sum" and of == types.INT):
        return of
    if agg == "sum" and isinstance(of, DecimalType):
        return DecimalType(types.MAX_PRECISION, of.scale)
    return quotient_type(of)


def can_fail(term: Term) -> bool:
    """Whether some source row could make a conversion in `term` fail."""
    return any(map(_is_fallible, walk(term)))


def _is_fallible(term: Term) -> bool:
    if isinstance(term, Read):
        return term.type != STRING or term.path.column is None or bool(term.path.steps)
    if isinstance(term, MacroCall):
        return can_fail(term.body)
    return isinstance(term, Call) and term.fallible


def _comparison(op: str, terms: Sequence[Term], at: Location) -> Call:
    shared = common_type(terms, "a comparison", at)
    if shared == types.VARIANT:
        raise TypeCheckError(
            "variants cannot be compared", at=at, hint="CAST the value to the type that it holds"
        )
    # Engines compare ints and decimals exactly, whatever their precision.
    is_exact = all(isinstance(term.type, types.EXACT) for term in terms)
    operands = terms if is_exact else unified(terms, "a comparison", at)
    return Call(op, tuple(operands), BOOL, at=at)


def _logic(op: str, terms: Sequence[Term], at: Location) -> Term:
    conditions = tuple(expect(term, BOOL, op.upper(), at) for term in terms)
    if op != "not" and len(conditions) == 1:
        return conditions[0]
    return Call(op, conditions, BOOL, at=at)


def _like(op: str, terms: Sequence[Term], at: Location) -> Term:
    """A third term is the escape character; without it, none is special but `%` and `_`."""
    operands = tuple(expect(term, STRING, op.upper(), at) for term in terms)
    if len(operands) == 3:
        pattern, escape = (literal_text(term, "with ESCAPE, this") for term in operands[1:])
        rest = pattern.replace(escape * 2, "").replace(escape + "%", "").replace(escape + "_", "")
        if len(escape) != 1 or escape in rest:
            raise TypeCheckError(
                f"'{escape}' cannot be the escape character of '{pattern}'",
                at=at,
                hint="use one character, and put it only before %, _ or itself",
            )
    return Call(op, operands, BOOL, at=at)


def _case(terms: Sequence[Term], at: Location) -> Term:
    """Conditions and results take turns; the last term is the ELSE."""
    conditions = [expect(term, BOOL, "WHEN", at) for term in terms[:-1:2]]
    return _choice("case", (), conditions, [*terms[1::2], terms[-1]], at)


def _switch(terms: Sequence[Term], at: Location) -> Term:
    """`CASE subject WHEN ...`: the subject, then as for `case`."""
    subject, *matches = _comparison("in", [terms[0], *terms[1:-1:2]], at).args
    return _choice("switch", (subject,), matches, [*terms[2::2], terms[-1]], at)


def _choice(
    op: str, subject: Sequence[Term], tests: Sequence[Term], results: Sequence[Term], at: Location
) -> Term:
    *results, otherwise = unified(results, "the results of CASE", at)
    branches = (part for branch in zip(tests, results, strict=True) for part in branch)
    return Call(op, (*subject, *branches, otherwise), otherwise.type, at=at)


def _arithmetic(op: str, terms: Sequence[Term], at: Location) -> Term:
    return arithmetic(op, terms[0], terms[1], at)


def _negate(terms: Sequence[Term], at: Location) -> Term:
    operand = number(terms[0], "'-'", at)
    return Call("negate", (operand,), operand.type, at=at)


def _join(terms: Sequence[Term], at: Location) -> Term:
    return Call("concat", tuple(convert(term, STRING, at) for term in terms), STRING, at=at)


_OPERATORS: dict[str, Callable[[Sequence[Term], Location], Term]] = {
    **{op: partial(_arithmetic, op) for op in SYMBOLS},
    **{op: partial(_comparison, op) for op in COMPARISONS},
    **{op: partial(_logic, op) for op in ("and", "or", "not")},
    **{op: partial(_like, op) for op in ("like", "ilike")},
    "is_null": lambda terms, at: Call("is_null", tuple(terms), BOOL, at=at),
    "case": _case,
    "switch": _switch,
    "negate": _negate,
    "||": _join,
}
