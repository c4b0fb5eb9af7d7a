"""Cumulative measures: find the day on which each period's window ends, and read back from it."""

from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from bloomery_core.ir.calendar import unit_of
from bloomery_core.ir.metric_kinds import REAGGREGATED_BY, AllTime, Reach, Running
from bloomery_core.lower import sql
from bloomery_core.lower.calendar import plus
from bloomery_core.metrics.planner.aggregation import Aggregation, Pending
from bloomery_core.metrics.planner.scans import grain_of
from bloomery_core.metrics.planner.timeline import Horizon, days_behind_periods, window_start


class _Windows(NamedTuple):
    """The rows of a CTE for which `holds` is true give a window's value, when aggregated."""

    rows: str
    holds: exp.Expr
    value: Pending


def totals(part: Aggregation, running: Running, horizon: Horizon) -> str:
    (rows, day), (value,) = part.by_day, part.pending
    if value.agg in REAGGREGATED_BY:
        value = value.then(REAGGREGATED_BY[value.agg])
    elif value.agg == "count_distinct" and isinstance(running.window, AllTime):
        rows, value = _first_seen(part, rows, day, value)
    if part.scan.runs_by_period:
        return _carried_through_periods(part, rows, day, value, horizon)
    end = part.draft.columns.new("window_end")
    if isinstance(running.window, AllTime):
        days = days_behind_periods(part.draft, part.scan, rows, day, horizon)
        windows = _so_far(part, rows, day, end, value)
    else:
        days = days_behind_periods(part.draft, part.scan, rows, day)
        windows = _Windows(rows, _is_within(part, day, end, running.window), value)

    periods = sql.columns(part.scan.periods)
    if running.period_agg == "average":
        ends = sql.select(periods | {end: sql.column(day)}, days)
    else:
        pick = sql.lowest if running.period_agg == "first" else sql.highest
        group_by = sql.columns(periods).values()
        ends = sql.select(periods | {end: pick(sql.column(day))}, days, group_by=group_by)
    joins = [sql.join(sql.table(part.step("ends", ends)), windows.holds, side=None)]
    if running.period_agg != "average":
        return part.grouped("totals", windows.rows, part.groups, [windows.value], joins=joins)
    each = part.grouped("windows", windows.rows, [*part.groups, end], [windows.value], joins=joins)
    return part.grouped("totals", each, part.groups, [windows.value.then("avg")])


def _is_within(part: Aggregation, day: str, end: str, window: Reach) -> exp.Expr:
    start = window_start(sql.column(end), window, part.scan.calendar)
    return exp.Between(this=sql.column(day), low=start, high=sql.column(end))


def _first_seen(part: Aggregation, rows: str, day: str, value: Pending) -> tuple[str, Pending]:
    """A distinct value counts on the day on which it is first seen, so that days add up."""
    keys = [*part.others, value.column]
    first = sql.columns(keys) | {day: sql.lowest(sql.column(day))}
    is_dated = sql.all_present([day])
    seen = sql.select(first, rows, where=is_dated, group_by=sql.columns(keys).values())
    count = replace(value, agg="count")
    daily = part.grouped("daily", part.step("first_seen", seen), [*part.others, day], [count])
    return daily, count.then("sum")


def _so_far(part: Aggregation, rows: str, day: str, end: str, value: Pending) -> _Windows:
    """Where days combine, each carries the total up to it, so a window reads just one row."""
    has_come = sql.binary(exp.LTE, sql.column(day), sql.column(end))
    if value.agg not in REAGGREGATED_BY:
        return _Windows(rows, has_come, value)
    following = part.draft.columns.new("next_day")
    so_far = _accumulated(part, rows, day, value, {following: _next(part, day, sql.column(day))})
    is_last = sql.binary(exp.LT, sql.column(end), sql.column(following))
    is_last = sql.any_of([is_last, sql.is_null(sql.column(following))])
    return _Windows(so_far, sql.all_of([has_come, is_last]), value.then("max"))


def _carried_through_periods(
    part: Aggregation, rows: str, start: str, value: Pending, horizon: Horizon
) -> str:
    """Each period with rows passes its total on to those without, which needs no calendar."""
    ((period, column),), until = part.scan.periods.items(), part.draft.columns.new("holds_until")
    last = sql.coalesce(_next(part, start, plus(sql.column(start), -1)), horizon(period))
    so_far = _accumulated(part, rows, start, value, {until: last})
    unit = unit_of(grain_of(column))
    starts = sql.op("period_starts", unit, sql.column(start), sql.column(until))
    values = sql.columns([*part.groups, value.column])
    if part.draft.dialect.has_slow_lateral_joins:
        values[period] = sql.op("each_element", starts)
        return part.step("totals", sql.select(values, so_far))
    joins = [sql.unnested(starts, "periods", period)]
    return part.step("totals", sql.select(values, so_far, joins=joins))


def _accumulated(
    part: Aggregation, rows: str, day: str, value: Pending, extra: dict[str, exp.Expr]
) -> str:
    total = value.over(part.draft.partition(part.others), order=[day])
    values = sql.columns([*part.others, day]) | {value.column: total} | extra
    return part.step("so_far", sql.select(values, rows, where=sql.all_present([day])))


def _next(part: Aggregation, day: str, value: exp.Expr) -> exp.Expr:
    return sql.over(exp.Lead(this=value), part.draft.partition(part.others), [sql.column(day)])
