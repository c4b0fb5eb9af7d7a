"""A request's filters as typed conditions. A value must already be of its dimension's type."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from uuid import UUID

from bloomery_core import types, values
from bloomery_core.errors import TypeCheckError
from bloomery_core.ir.marts import MartColumn
from bloomery_core.ir.terms import Ref, Term
from bloomery_core.location import NOWHERE
from bloomery_core.planner.errors import FilterTypeMismatch, InvalidLiteral, InvalidRequest
from bloomery_core.planner.request import PATTERN_OPS, Clause, Op, Predicate, Scalar, predicates_of
from bloomery_core.typecheck.operations import call, compare
from bloomery_core.types import LogicalType

_EXPECTED = {
    "string": "text",
    "int": "a whole number",
    "decimal": "a number",
    "float": "a number",
    "bool": "true or false",
    "date": "a date such as 2024-01-31",
    "timestamp": "a timestamp such as 2024-01-31T12:00:00Z",
}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_NOT_FINITE = re.compile(r"\s*[+-]?(s?nan|inf|infinity)\s*", re.IGNORECASE)
_NEEDLESS_ESCAPE = re.compile(r"(\\[\\%_])|\\")


class Untyped(str):
    """A word from the command line, which has no types. It takes that of its dimension."""


def condition(clause: Clause, columns: Sequence[MartColumn]) -> Term:
    """`columns` has the dimension of each of the clause's predicates."""
    return call("or", *map(_comparison, predicates_of(clause), columns), at=NOWHERE)


def _comparison(predicate: Predicate, column: MartColumn) -> Term:
    if predicate.op in PATTERN_OPS and column.type != types.STRING:
        raise FilterTypeMismatch(
            f"'{predicate.op}' matches text, and '{predicate.dimension}' is {column.type}",
            hint="compare it with eq, gte or lt",
        )
    wanted = types.BOOL if predicate.op == Op.IS_NULL else column.type
    texts = [_text(value, wanted, predicate.dimension) for value in predicate.values]
    if predicate.op in PATTERN_OPS:
        # Trino refuses an escape before an ordinary character, where the others drop it.
        texts = [_NEEDLESS_ESCAPE.sub(r"\1", pattern) for pattern in texts]
    literals = [values.Scalar(text, quoted=True) for text in texts]
    try:
        return compare(predicate.op, Ref(column.name, column.type), literals, NOWHERE)
    except TypeCheckError as error:
        raise InvalidLiteral(f"in the filter on '{predicate.dimension}', {error.message}") from None


def _text(value: Scalar, wanted: LogicalType, dimension: str) -> str:
    # Python refuses to print a very long int, and prints any Decimal.
    text = str(Decimal(value)) if type(value) is int else str(value)
    if _UNSTORABLE.search(text):
        raise InvalidRequest(f"no engine can store {value!r}, in the filter on '{dimension}'")
    if isinstance(wanted, types.NUMERIC) and _NOT_FINITE.fullmatch(text):
        raise InvalidLiteral(f"the filter on '{dimension}' compares with {text}")
    if not _fits(value, text, wanted):
        expected = _EXPECTED.get(wanted.kind)
        raise FilterTypeMismatch(
            f"{_shown(value)} does not fit '{dimension}', which is {wanted}",
            hint=f"give {expected}" if expected else "it can only be tested with is_null",
        )
    return text


def _fits(value: Scalar, text: str, wanted: LogicalType) -> bool:
    """JSON has no exact decimals and no dates, so those may come as text."""
    if isinstance(value, Untyped) and isinstance(wanted, types.IntType | types.BoolType):
        return values.parse_value(text, wanted) is not None
    match wanted:
        case types.StringType():
            return isinstance(value, str | UUID)
        case types.IntType():
            return isinstance(value, int) and not isinstance(value, bool)
        case types.BoolType():
            return isinstance(value, bool)
        case types.DecimalType() | types.FloatType():
            return isinstance(value, Decimal) or bool(re.fullmatch(values.NUMBER_TEXT, text))
        case types.DateType():
            return bool(re.fullmatch(values.DATE_TEXT, text) and values.parse_value(text, wanted))
        case types.TimestampType():
            return isinstance(value, str | datetime) and bool(values.parse_value(text, wanted))
    return False


_SYMBOLS = {"eq": "=", "ne": "!=", "gt": ">", "gte": ">=", "lt": "<", "lte": "<="}


def described(clause: Clause) -> str:
    return " OR ".join(map(_described, predicates_of(clause)))


def _described(predicate: Predicate) -> str:
    name, op, shown = predicate.dimension, predicate.op, [*map(_shown, predicate.values)]
    if op == Op.IS_NULL:
        return f"{name} is {'' if predicate.values[0] else 'not '}null"
    if op in (Op.IN, Op.NOT_IN):
        return f"{name} {op.replace('_', ' ')} ({', '.join(shown)})"
    return " OR ".join(f"{name} {_SYMBOLS.get(op, op)} {value}" for value in shown)


def _shown(value: Scalar) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return repr(str(value)) if isinstance(value, str | date | UUID) else str(Decimal(value))
