"""A request's filters as typed conditions. A value must already be of its dimension's type."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

from bloomery_core.base import types, values
from bloomery_core.base.errors import FilterTypeMismatch, TypeCheckError
from bloomery_core.base.location import NOWHERE
from bloomery_core.base.types import LogicalType
from bloomery_core.ir.marts import MartColumn
from bloomery_core.ir.terms import Ref, Term
from bloomery_core.metrics.planner.errors import InvalidLiteral, InvalidRequest
from bloomery_core.metrics.planner.request import (
    PATTERN_OPS,
    Clause,
    Op,
    Predicate,
    Scalar,
    predicates_of,
)
from bloomery_core.resolve.conditions import (
    NEGATIVE_OPS,
    compare_days,
    is_date,
    or_null,
    require_period_start,
)
from bloomery_core.typecheck.operations import call

_EXPECTED = {
    "string": "text",
    "int": "a whole number",
    "decimal": "a number",
    "float": "a number",
    "bool": "true or false",
    "date": "a date such as 2024-01-31",
    "timestamp": "a date, or a timestamp such as 2024-01-31T12:00:00Z",
}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_NOT_FINITE = re.compile(r"\s*[+-]?(s?nan|inf|infinity)\s*", re.IGNORECASE)
_NEEDLESS_ESCAPE = re.compile(r"(\\[\\%_])|\\")


class Untyped(str):
    """A word from the command line, which has no types. It takes that of its dimension."""


def condition(clause: Clause, columns: Sequence[MartColumn], zones: Sequence[str]) -> Term:
    """For each of the clause's predicates, the column that it tests and the zone of its days."""
    return call("or", *map(_comparison, predicates_of(clause), columns, zones), at=NOWHERE)


def dates_in(clause: Clause, columns: Sequence[MartColumn], zone: str) -> list[date]:
    """Those that a clause compares columns with. An instant stands for its day in `zone`."""
    return [
        _day(_text(value, column.type, predicate.dimension), predicate.op, zone)
        for predicate, column in zip(predicates_of(clause), columns, strict=True)
        for value in predicate.values
    ]


def _day(text: str, op: Op, zone: str) -> date:
    if is_date(text):
        return date.fromisoformat(text.strip())
    moment = values.parse_value(text, types.TIMESTAMP)
    assert isinstance(moment, datetime)
    with suppress(OverflowError):  # at either end of time
        # What is before a midnight lies in the day before.
        moment = moment.replace(tzinfo=UTC) - timedelta(microseconds=op == Op.LT)
        moment = moment.astimezone(ZoneInfo(zone))
    return moment.date()


def _comparison(predicate: Predicate, column: MartColumn, zone: str) -> Term:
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
    if wanted == types.DATE:
        for text in texts:
            require_period_start(column, date.fromisoformat(text))
    literals = [values.Scalar(text, quoted=True) for text in texts]
    subject = Ref(column.name, column.type)
    try:
        test = compare_days(predicate.op, subject, literals, zone, NOWHERE)
    except TypeCheckError as error:
        raise InvalidLiteral(f"in the filter on '{predicate.dimension}', {error.message}") from None
    keeps_null = predicate.op in NEGATIVE_OPS and not predicate.drops_null
    return or_null(test, subject, at=NOWHERE) if keeps_null else test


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
            return isinstance(value, str | date) and bool(values.parse_value(text, wanted))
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
