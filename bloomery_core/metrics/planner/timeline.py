"""For windows and offsets: which days' rows stand behind each period that is shown."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from bloomery_core.ir.calendar import FISCAL_BUCKETS, GRAINS, Calendar, unit_of
from bloomery_core.ir.metric_kinds import Reach, Running, Span, StartOf
from bloomery_core.lower import sql
from bloomery_core.lower.calendar import days_between, later_period_start, period_start, plus
from bloomery_core.metrics.planner.draft import Bound, Draft, Hole
from bloomery_core.metrics.planner.scans import Scan, grain_of

_MOST_DAYS = {"day": 1, "week": 7, "month": 31, "quarter": 92, "year": 366}
_MOST_DAYS |= {"fiscal_month": 42, "fiscal_quarter": 98, "fiscal_year": 371}
CALENDAR_DAY = "date_day"
LONGEST_PERIOD = max(_MOST_DAYS.values())

Horizon = Callable[[str], exp.Expr]
"""Given a group of periods, a day in the last of them that the request has any row in."""
_Earlier = tuple[exp.Expr, list[exp.Join]]
"""The days that an offset reads in place of a day, and the joins that find them."""


def window_start(last_day: exp.Expr, window: Reach, calendar: Calendar) -> exp.Expr:
    if isinstance(window, StartOf):
        return period_start(last_day, window.grain, calendar)
    if window.grain in ("day", "week"):
        return plus(last_day, 1 - _days_in(window))
    return plus(plus(last_day, -window.count, window.grain), 1)


def days_from(first: exp.Expr, last: exp.Expr) -> exp.Query:
    """Made here, since data may lie outside the years of the date dimension."""
    days = exp.Alias(this=sql.op("calendar", first, last), alias=sql.identifier("days"))
    return sql.select(sql.columns([CALENDAR_DAY]), days)


def days_behind_periods(
    draft: Draft, scan: Scan, rows: str, day: str, horizon: Horizon | None = None
) -> str:
    """A CTE that pairs each period shown with the days that it reads, in the column `day`.

    A window that no row ever leaves needs `horizon`, to know how far to go.
    """
    name, grain = scan.operands[0].column, _finest_grain(scan)
    calendar = scan.calendar
    every_day = draft.add(f"{name}_calendar", days_from(*_span(draft, scan, rows, day, horizon)))

    def read(column: str) -> exp.Expr:
        return period_start(
            sql.column(CALENDAR_DAY), grain_of(scan.mart.column_named[column]), calendar
        )

    picked = [draft.hole(Hole(n, scan.clauses[n], read)) for n in scan.period_clauses]
    if not (scan.periods or scan.has_end):
        # With no period to show and no end, the one answer is as of the last row's period.
        start = period_start(sql.column(CALENDAR_DAY), grain, calendar)
        picked.append(_starts_by_the_last_row(start, rows, day))
    periods = {alias: read(column.name) for alias, column in scan.periods.items()}
    shown = sql.select(
        periods | {day: sql.column(CALENDAR_DAY)},
        every_day,
        where=sql.all_of(picked) if picked else None,
    )
    days = draft.add(f"{name}_days", shown)

    def moved(days: str, earlier: exp.Expr, joins: Sequence[exp.Join] = ()) -> str:
        query = sql.select(sql.columns(periods, days) | {day: earlier}, days, joins=joins)
        return draft.add(f"{name}_moved", query.distinct(copy=False))

    for offset in scan.offsets:
        later = sql.column(day, days)
        if isinstance(offset, StartOf):
            if _MOST_DAYS[unit_of(offset.grain)] <= _MOST_DAYS[unit_of(grain)]:
                continue
            # One step each, since Trino takes a minute to plan fiscal periods that are nested.
            for each in [offset.grain] if grain == "day" else [grain, offset.grain, grain]:
                days = moved(days, period_start(sql.column(day), each, calendar))
            days = moved(days, *_whole_period(sql.column(day, days), grain, every_day, calendar))
        elif calendar.pattern and (fiscal := _in_fiscal_periods(offset, grain)):
            places = draft.add(f"{name}_places", _places(fiscal, every_day, calendar))
            days = moved(days, *_at_the_same_place(later, grain, places))
        else:
            days = moved(days, *_earlier(later, Span(offset.count, unit_of(offset.grain)), grain))
    return days


def _in_fiscal_periods(offset: Span, grain: str) -> Span | None:
    """Months and years go back in the calendar of those shown, or they would match no period."""
    unit, is_short = f"fiscal_{unit_of(offset.grain)}", grain in ("day", "week")
    is_fiscal = unit in FISCAL_BUCKETS and (offset.grain if is_short else grain) in FISCAL_BUCKETS
    return Span(offset.count, unit) if is_fiscal else None


def _starts_by_the_last_row(period: exp.Expr, rows: str, day: str) -> exp.Expr:
    last = sql.scalar(sql.select({day: sql.highest(sql.column(day))}, rows))
    return sql.binary(exp.LTE, period, last)


def _finest_grain(scan: Scan) -> str:
    filtered = (column for n in scan.period_clauses for column in scan.clauses[n])
    return min(map(grain_of, scan.periods.values() or filtered), key=GRAINS.index, default="day")


def _span(
    draft: Draft, scan: Scan, rows: str, day: str, horizon: Horizon | None
) -> tuple[exp.Expr, exp.Expr]:
    """Two days between which lie all of the periods that the rows can reach."""
    window = scan.measure.window if isinstance(scan.measure, Running) else None
    reach = sum(_days_in(each) for each in (*scan.offsets, window) if isinstance(each, Reach))
    margin = _MOST_DAYS[_finest_grain(scan)]
    first = sql.scalar(sql.select({day: plus(sql.lowest(sql.column(day)), -margin)}, rows))
    if horizon and scan.end_clauses:
        end = Bound({n: scan.clauses[n] for n in scan.end_clauses}, is_last=True)
        return first, plus(draft.hole(end), LONGEST_PERIOD + margin)
    if horizon and scan.finest_period:
        return first, plus(horizon(scan.finest_period), margin)
    last = sql.select({day: plus(sql.highest(sql.column(day)), reach + 2 * margin)}, rows)
    return first, sql.scalar(last)


def _earlier(day: exp.Expr, offset: Span, grain: str) -> _Earlier:
    if grain == "day" or offset.grain in ("day", "week"):
        return plus(day, -offset.count, offset.grain), []
    # Moving February's days back would miss January 30 and 31, which move forward into it.
    spare = sql.rows_of(([n] for n in range(4)), "month_end", ["spare_days"])
    back = plus(day.copy(), -offset.count, offset.grain)
    earlier = plus(back, sql.column("spare_days", "month_end"))
    on = sql.eq(plus(earlier.copy(), offset.count, offset.grain), day)
    return earlier, [sql.join(spare, on, side=None)]


def _whole_period(start: exp.Expr, grain: str, every_day: str, calendar: Calendar) -> _Earlier:
    day = sql.column(CALENDAR_DAY, every_day)
    on = sql.eq(period_start(day.copy(), grain, calendar), start)
    return day, [sql.join(sql.table(every_day), on, side=None)]


def _places(offset: Span, every_day: str, calendar: Calendar) -> exp.Query:
    """For each day, the day as far into the period that is `offset` later, and that one's end."""
    start = period_start(sql.column(CALENDAR_DAY), offset.grain, calendar)
    started = sql.select({"period_start": start}, every_day, star=True)
    first, following = (
        later_period_start(sql.column("period_start"), count, offset.grain, calendar)
        for count in (offset.count, offset.count + 1)
    )
    elapsed = days_between(sql.column("period_start"), sql.column(CALENDAR_DAY))
    values = {"same_place": plus(first, elapsed), "period_end": plus(following, -1)}
    return sql.select(sql.columns([CALENDAR_DAY]) | values, sql.derived(started, "started"))


def _at_the_same_place(day: exp.Expr, grain: str, places: str) -> _Earlier:
    """A week that the later period lacks, such as the 53rd, is compared with no day or week.

    It still counts towards a longer period, as part of its last day.
    """
    place, end = sql.column("same_place", places), sql.column("period_end", places)
    if grain in ("day", "week"):
        on = sql.all_of([sql.eq(day, place.copy()), sql.binary(exp.LTE, place, end)])
    else:
        on = sql.eq(day, sql.op("least", place, end))
    return sql.column(CALENDAR_DAY, places), [sql.join(sql.table(places), on, side=None)]


def _days_in(reach: Reach) -> int:
    return _MOST_DAYS[reach.grain] * (reach.count if isinstance(reach, Span) else 1)
