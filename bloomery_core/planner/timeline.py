"""For windows and offsets: which days' rows stand behind each period that is shown."""

from sqlglot import exp

from bloomery_core import types
from bloomery_core.ir.marts import BUCKETS
from bloomery_core.ir.metrics import Reach, Span, StartOf
from bloomery_core.ir.terms import Call, Const, Ref
from bloomery_core.lower import sql
from bloomery_core.lower.terms import bucket, inline
from bloomery_core.planner.draft import Draft, Hole
from bloomery_core.planner.scans import Scan, grain_of

_MOST_DAYS = {"day": 1, "week": 7, "month": 31, "quarter": 92, "year": 366}
_CALENDAR_DAY = "date_day"


def _plus(day: exp.Expr, count: int | exp.Expr, grain: str = "day") -> exp.Expr:
    trees = {"day": day} if isinstance(count, int) else {"day": day, "count": count}
    amount = Const(count, types.INT) if isinstance(count, int) else Ref("count", types.INT)
    args = (Const(grain, types.STRING), amount, Ref("day", types.DATE))
    return inline(Call("date_add", args, types.DATE), lambda name: trees[name].copy())


def window_start(last_day: exp.Expr, window: Reach) -> exp.Expr:
    if isinstance(window, StartOf):
        return _start(last_day, window.grain)
    if window.grain in ("day", "week"):
        return _plus(last_day, 1 - _days_in(window))
    return _plus(_plus(last_day, -window.count, window.grain), 1)


def days_behind_periods(draft: Draft, scan: Scan, rows: str, day: str) -> str:
    """A CTE that pairs each period shown with the days that it reads, in the column `day`."""
    name, grain = scan.operands[0].column, _finest_grain(scan)
    calendar = draft.add(f"{name}_calendar", _calendar(scan, rows, day, grain))

    def read(column: str) -> exp.Expr:
        return _start(sql.column(_CALENDAR_DAY), grain_of(scan.mart.column_named[column]))

    picked = [draft.hole(Hole(n, scan.clauses[n], read)) for n in scan.period_clauses]
    periods = {alias: read(column.name) for alias, column in scan.periods.items()}
    shown = sql.select(
        periods | {day: sql.column(_CALENDAR_DAY)},
        calendar,
        where=sql.all_of(picked) if picked else None,
    )
    days = draft.add(f"{name}_days", shown)
    for offset in scan.offsets:
        if isinstance(offset, Span) or _MOST_DAYS[offset.grain] > _MOST_DAYS[grain]:
            earlier, joins = _earlier(sql.column(day, days), offset, grain, calendar)
            moved = sql.select(sql.columns(periods, days) | {day: earlier}, days, joins=joins)
            days = draft.add(f"{name}_moved", moved.distinct(copy=False))
    return days


def has_begun(scan: Scan, rows: str, day: str) -> exp.Expr:
    """True of a period that starts no later than the last of the rows."""
    last = sql.scalar(sql.select({day: sql.highest(sql.column(day))}, rows))
    finest = min(scan.periods, key=lambda name: BUCKETS.index(grain_of(scan.periods[name])))
    return sql.binary(exp.LTE, sql.column(finest), last)


def _finest_grain(scan: Scan) -> str:
    filtered = (column for n in scan.period_clauses for column in scan.clauses[n])
    return min(map(grain_of, scan.periods.values() or filtered), key=BUCKETS.index)


def _calendar(scan: Scan, rows: str, day: str, grain: str) -> exp.Query:
    """Every day of every period that the rows can reach.

    It is made here, since data may lie outside the years of the date dimension.
    """
    window = [scan.measure.cumulative.window] if scan.measure.cumulative else []
    reach = sum(_days_in(each) for each in (*scan.offsets, *window))
    margin = _MOST_DAYS[grain]
    first = sql.select({day: _plus(sql.lowest(sql.column(day)), -margin)}, rows)
    last = sql.select({day: _plus(sql.highest(sql.column(day)), reach + 2 * margin)}, rows)
    days = sql.op("calendar", sql.scalar(first), sql.scalar(last))
    return sql.select(
        sql.columns([_CALENDAR_DAY]), exp.Alias(this=days, alias=sql.identifier("days"))
    )


def _earlier(
    day: exp.Expr, offset: Reach, grain: str, calendar: str
) -> tuple[exp.Expr, list[exp.Join]]:
    if isinstance(offset, Span) and (grain == "day" or offset.grain in ("day", "week")):
        return _plus(day, -offset.count, offset.grain), []
    if isinstance(offset, Span):
        # Moving February's days back would miss January 30 and 31, which move forward into it.
        spare = sql.rows_of(([n] for n in range(4)), "month_end", ["spare_days"])
        earlier = _plus(
            _plus(day, -offset.count, offset.grain), sql.column("spare_days", "month_end")
        )
        on = sql.eq(_plus(earlier, offset.count, offset.grain), day)
        return earlier, [sql.join(spare, on, side=None)]
    earlier, opening = sql.column(_CALENDAR_DAY, calendar), _start(_start(day, grain), offset.grain)
    on = sql.eq(_start(earlier.copy(), grain), _start(opening, grain))
    return earlier, [sql.join(sql.table(calendar), on, side=None)]


def _start(day: exp.Expr, grain: str) -> exp.Expr:
    return bucket(day, types.DATE, grain)


def _days_in(reach: Reach) -> int:
    return _MOST_DAYS[reach.grain] * (reach.count if isinstance(reach, Span) else 1)
