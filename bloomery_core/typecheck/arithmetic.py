"""The types of sums, products, quotients and roundings."""

from bloomery_core.base import types
from bloomery_core.base.errors import TypeCheckError
from bloomery_core.base.location import Location
from bloomery_core.base.types import DecimalType, LogicalType
from bloomery_core.ir.terms import Call, Const, Term
from bloomery_core.typecheck.conversions import as_decimal, capped, convert, unified

QUOTIENT_SCALE = 9
SYMBOLS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "modulo": "%"}


def arithmetic(op: str, left: Term, right: Term, at: Location) -> Term:
    if op in ("add", "subtract") and (days := _day_arithmetic(op, left, right, at)):
        return days
    left, right = (number(side, f"'{SYMBOLS[op]}'", at) for side in (left, right))
    if types.FLOAT in (left.type, right.type):
        if op == "modulo":
            raise TypeCheckError("'%' does not take a float", at=at, hint="CAST it to a decimal")
        return Call(op, unified((left, right), op, at), types.FLOAT, at=at)
    if op != "divide" and left.type == right.type == types.INT:
        return Call(op, (left, right), types.INT, at=at)
    return Call(
        op, (left, right), _exact_result(op, as_decimal(left), as_decimal(right), at), at=at
    )


def _exact_result(op: str, left: DecimalType, right: DecimalType, at: Location) -> LogicalType:
    if op == "divide":
        result = quotient_type(left)
    elif op == "multiply":
        result = capped(left.whole_digits + right.whole_digits, left.scale + right.scale)
    else:
        whole_digits = max(left.whole_digits, right.whole_digits) + (op != "modulo")
        return capped(whole_digits, max(left.scale, right.scale))
    if result.scale >= types.MAX_PRECISION:
        raise TypeCheckError(
            f"{left} {SYMBOLS[op]} {right} needs {result.scale} decimal places, "
            f"and a decimal has {types.MAX_PRECISION} digits in all",
            at=at,
            hint="round an operand first",
        )
    return result


def quotient_type(dividend: LogicalType) -> DecimalType:
    scale = dividend.scale if isinstance(dividend, DecimalType) else 0
    return DecimalType(types.MAX_PRECISION, max(scale, QUOTIENT_SCALE))


def _day_arithmetic(op: str, left: Term, right: Term, at: Location) -> Term | None:
    day = Const("day", types.STRING)
    if op == "add" and (left.type, right.type) == (types.INT, types.DATE):
        left, right = right, left
    if (left.type, right.type) == (types.DATE, types.INT):
        days = right if op == "add" else Call("negate", (right,), types.INT, at=at)
        return Call("date_add", (day, days, left), types.DATE, at=at)
    if op == "subtract" and left.type == right.type == types.DATE:
        return Call("date_diff", (day, right, left), types.INT, at=at)
    return None


def number(term: Term, what: str, at: Location) -> Term:
    if term.type == types.UNKNOWN:
        return convert(term, types.INT, at)
    if not isinstance(term.type, types.NUMERIC):
        hint = "convert it with CAST"
        if isinstance(term.type, types.TEMPORAL):
            hint = "add an INTERVAL, or use DATE_DIFF('day', earlier, later)"
        raise TypeCheckError(f"{what} needs a number, and is given {term.type}", at=at, hint=hint)
    return term


def rounded(term: Term, digits: int, at: Location) -> Term:
    """Half away from zero."""
    if abs(digits) > 18:
        raise TypeCheckError(f"cannot round to {digits} digits", at=at, hint="use -18 to 18")
    result = term.type
    if isinstance(result, DecimalType) and digits < result.scale:
        result = capped(result.whole_digits + 1, max(digits, 0))
    return Call("round", (term, Const(digits, types.INT)), result, at=at)


def whole(op: str, term: Term, at: Location) -> Term:
    """`floor` or `ceil`."""
    if term.type == types.INT:
        return term
    result = term.type
    if isinstance(result, DecimalType):
        result = capped(result.whole_digits + 1, 0)
    return Call(op, (term,), result, at=at)
