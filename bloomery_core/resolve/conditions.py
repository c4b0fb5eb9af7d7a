"""What a filter means, in a request and in a metric alike."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from bloomery_core.base import types
from bloomery_core.base.errors import FilterTypeMismatch
from bloomery_core.base.location import Location
from bloomery_core.base.values import Scalar
from bloomery_core.ir.marts import Bucket, MartColumn
from bloomery_core.ir.terms import Call, Const, Term
from bloomery_core.typecheck.conversions import convert
from bloomery_core.typecheck.operations import call, compare

NEGATIVE_OPS = ("ne", "not_in")


def is_date(text: str) -> bool:
    return Scalar(text.strip()).natural_type == types.DATE


def day_of(moment: Term, zone: str, at: Location) -> Term:
    if zone == "UTC":
        return convert(moment, types.DATE, at)
    return Call("day_in_zone", (moment, Const(zone, types.STRING)), types.DATE, at=at)


def compare_days(op: str, subject: Term, values: Sequence[Scalar], zone: str, at: Location) -> Term:
    """As `compare`, but beside a timestamp a date stands for that whole day in `zone`."""
    days = [each for each in values if subject.type == types.TIMESTAMP and is_date(each.text)]
    instants = [each for each in values if each not in days]
    if not days or op == "is_null" or (instants and op not in ("in", "not_in")):
        return compare(op, subject, values, at)
    parts = [compare(op, day_of(subject, zone, at), days, at)]
    parts += [compare(op, subject, instants, at)] if instants else []
    return call("and" if op == "not_in" else "or", *parts, at=at)


def or_null(condition: Term, *operands: Term, at: Location) -> Term:
    """A row without a status is not cancelled, where SQL would call that unknown."""
    return call("or", condition, *(call("is_null", each, at=at) for each in operands), at=at)


def require_period_start(column: MartColumn, day: date, at: Location | None = None) -> None:
    """A bucket holds its period's first day, so any other day would take or drop all of it."""
    if not isinstance(bucket := column.origin, Bucket):
        return
    hint = f"filter on '{bucket.role}_day'"
    with suppress(OverflowError, ValueError):  # the period starts before the year 1
        if (start := bucket.calendar.start(day, bucket.grain)) == day:
            return
        hint += f", or write {start} for the whole {bucket.grain.replace('_', ' ')}"
    raise FilterTypeMismatch(
        f"'{column.name}' holds the first day of each {bucket.period}, and {day} is not one",
        at=at,
        hint=hint,
    )
