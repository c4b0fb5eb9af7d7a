"""The periods of the project's calendar, in SQL."""

from sqlglot import exp

from bloomery_core.base.types import DATE, LogicalType
from bloomery_core.ir.calendar import MIDWEEK, MONTHS_IN, WEEKDAYS, Calendar, unit_of
from bloomery_core.lower import sql
from bloomery_core.lower.scalars import bucket

_DAYS_IN_A_MONTH = 365.2425 / 12


def period_start(
    value: exp.Expr, grain: str, calendar: Calendar, of: LogicalType = DATE, zone: str | None = None
) -> exp.Expr:
    """The first day of the period that holds a date, or a timestamp's day in `zone`."""
    if calendar.is_standard(grain):
        return bucket(value, of, grain, zone)
    day = bucket(value, of, "day", zone)
    if grain == "week":
        return _week(day, calendar)
    if not calendar.pattern:
        return _first_of_month(day, grain, calendar)
    year = _year_of_weeks(day.copy(), calendar)
    if grain == "fiscal_year":
        return year
    elapsed = sql.op("bound")
    openings = reversed(calendar.openings(grain)[1:])
    opening = sql.case(
        *((sql.binary(exp.GTE, elapsed.copy(), n), n) for n in openings), otherwise=0
    )
    back = sql.op("let", days_between(year, day.copy()), sql.binary(exp.Sub, opening, elapsed))
    return plus(day, back)


def later_period_start(start: exp.Expr, count: int, grain: str, calendar: Calendar) -> exp.Expr:
    """Of periods made of whole weeks, the one `count` after that which begins on `start`.

    They stray less than 14 days from an even spacing, so its average middle always lies in it.
    """
    to_middle = round((count + 0.5) * MONTHS_IN[unit_of(grain)] * _DAYS_IN_A_MONTH)
    return period_start(plus(start, to_middle), grain, calendar)


def plus(day: exp.Expr, count: int | exp.Expr, unit: str = "day") -> exp.Expr:
    return sql.op("date_add", unit, count, day, result=DATE) if count != 0 else day


def days_between(first: exp.Expr, last: exp.Expr) -> exp.Expr:
    return sql.op("date_diff", "day", first, last)


def _week(day: exp.Expr, calendar: Calendar, before: int = 0, after: int = 0) -> exp.Expr:
    """The start of the week of `day`, with some days added `before` and `after` finding it."""
    to_monday = -WEEKDAYS.index(calendar.week_start) % 7
    return plus(bucket(plus(day, before + to_monday), DATE, "week"), after - to_monday)


def _first_of_month(day: exp.Expr, grain: str, calendar: Calendar) -> exp.Expr:
    late = calendar.months_late(grain)
    return plus(bucket(plus(day, -late, "month"), DATE, unit_of(grain)), late, "month")


def _year_of_weeks(day: exp.Expr, calendar: Calendar) -> exp.Expr:
    due = _first_of_month(_week(day, calendar, after=MIDWEEK), "fiscal_year", calendar)
    return _week(due, calendar, before=MIDWEEK)
