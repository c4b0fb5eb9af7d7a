"""The metrics of `world.yaml`, worked out row by row and day by day in exact fractions.

It shares nothing with the planner but the request.
"""

import calendar
import operator
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction

from bloomery_core.planner.request import MetricRequest, RowPolicy, predicates_of
from tests.metrics.world import FIRST_DAY, GRAINS, buckets, marts, start_of

CALENDAR = [FIRST_DAY + timedelta(n) for n in range(-400, 800)]
SPELLINGS = (
    {"customers": "region", "orders": "buyer_region", "lines": "customer_region"},
    {"orders": "status", "lines": "parent_status"},
    {"orders": "is_gift", "lines": "parent_is_gift"},
)


def strict(function: Callable) -> Callable:
    return lambda *values: None if None in values else function(*values)


@strict
def divided(top, bottom) -> Fraction | None:
    """To nine places, half away from zero."""
    if bottom == 0:
        return None
    exact = Fraction(top) / Fraction(bottom) * 10**9
    return Fraction(int(abs(exact) + Fraction(1, 2)) * (1 if exact > 0 else -1), 10**9)


def aggregated(agg: str, values: list):
    present = [Fraction(v) if isinstance(v, Decimal) else v for v in values if v is not None]
    if agg.startswith("count"):
        return len(set(present) if agg == "count_distinct" else present)
    if not present:
        return None
    if agg == "avg":
        return divided(sum(present), len(present))
    return {"sum": sum, "min": min, "max": max, "median": statistics.median}[agg](present)


@dataclass(frozen=True)
class Measure:
    mart: str
    agg: str
    value: Callable[[dict], object]
    where: Callable[[dict], bool] | None = None
    rule: str | None = None
    per: tuple[str, ...] = ()
    window: tuple[int, str] | str | None = None
    period_agg: str = "last"

    def of(self, rows: list[dict]):
        return aggregated(self.agg, [*map(self.value, rows)])


@dataclass(frozen=True)
class Formula:
    function: Callable
    inputs: tuple
    """Names; or pairs of a name and an offset."""


column, minus = operator.itemgetter, strict(operator.sub)
REVENUE = Measure("lines", "sum", lambda row: strict(operator.mul)(row["price"], row["quantity"]))
SKUS = Measure("lines", "count_distinct", column("sku"))
STOCK = Measure("stocks", "sum", column("units"), rule="last")
METRICS = {
    "revenue": REVENUE,
    "units_sold": Measure("lines", "sum", column("quantity")),
    "thirds": Measure("lines", "sum", lambda row: divided(row["quantity"], 3)),
    "line_count": Measure("lines", "count", column("id")),
    "priced_lines": Measure("lines", "count", column("price")),
    "top_price": Measure("lines", "max", column("price")),
    "first_sku": Measure("lines", "min", column("sku")),
    "skus": SKUS,
    "mean_price": Measure("lines", "avg", column("price")),
    "middle_price": Measure("lines", "median", column("price")),
    "eu_revenue": replace(REVENUE, where=lambda row: row["customer_region"] == "EU"),
    "odd_lines": Measure(
        "lines", "count", column("id"), lambda row: row["sku"] in ("{{ 7*7 }}", "it's\n  here")
    ),
    "order_count": Measure("orders", "count", column("id")),
    "customer_count": Measure("customers", "count", column("id")),
    "unit_price": Formula(divided, ("revenue", "units_sold")),
    "order_value": Formula(divided, ("revenue", "order_count")),
    "price_gap": Formula(minus, ("top_price", "unit_price")),
    "week_revenue": replace(REVENUE, window=(7, "day")),
    "month_revenue": replace(REVENUE, window=(1, "month"), period_agg="first"),
    "revenue_to_date": replace(REVENUE, window="month"),
    "usual_fortnight": replace(REVENUE, window=(14, "day"), period_agg="average"),
    "recent_skus": replace(SKUS, window=(10, "day")),
    "growth": Formula(minus, ("revenue", ("revenue", (1, "month")))),
    "skus_last_week": Formula(lambda value: value, (("skus", (7, "day")),)),
    "opening_revenue": Formula(lambda value: value, (("revenue", "quarter"),)),
    "last_month_to_date": Formula(lambda value: value, (("revenue_to_date", (1, "month")),)),
    "earlier_growth": Formula(lambda value: value, (("growth", (2, "month")),)),
    **{f"stock_{r}": replace(STOCK, rule=r) for r in ("last", "first", "avg", "min", "max")},
    **{f"shelf_{r}": replace(STOCK, rule=r, per=("shelf",)) for r in ("last", "avg", "max")},
    "shelf_first": replace(STOCK, rule="first", per=("shelf", "site")),
    "north_stock": replace(STOCK, where=lambda row: row["site"] == "north"),
    "stock_change": Formula(minus, ("shelf_last", ("shelf_last", (1, "month")))),
}


def answer(request: MetricRequest, policy: RowPolicy | None = None) -> list[tuple]:
    found: dict[tuple, dict] = {}

    def value(name: str, offsets: tuple, key: tuple | None):
        metric = METRICS[name]
        if isinstance(metric, Measure):
            if (name, offsets) not in found:
                found[name, offsets] = _by_group(metric, offsets, request, policy)
            return found[name, offsets].get(key)
        inputs = ((each,) if isinstance(each, str) else each for each in metric.inputs)
        return metric.function(*[value(n, (*offsets, *more), key) for n, *more in inputs])

    for name in request.metrics:
        value(name, (), None)
    over_time = [(name, offsets) for name, offsets in found if offsets or METRICS[name].window]
    own = {key for each in found.keys() - over_time for key in found[each]}
    last_day = _last_day([METRICS[name] for name, _ in over_time], request, policy)
    keys = {key for groups in found.values() for key in groups} if request.dimensions else {()}
    rows = []
    for key in keys:
        values = [value(name, (), key) for name in request.metrics]
        is_future = any(isinstance(each, date) and each > last_day for each in key)
        if key in own or not key or (values.count(None) < len(values) and not is_future):
            rows.append((*key, *values))
    names = (*request.dimensions, *request.metrics)
    order = [(names.index(term.field), term.direction == "desc") for term in request.order_by]
    for n, is_descending in reversed(order + [(n, False) for n in range(len(request.dimensions))]):
        rows.sort(key=lambda row, n=n: (row[n] is not None, row[n]), reverse=is_descending)
    return rows[: request.limit]


def _last_day(measures: list[Measure], request: MetricRequest, policy) -> date:
    """The periods shown stop with the rows, unless a filter says where."""
    role = next(filter(None, map(_role, request.dimensions)), None)
    dated = [each for each in request.filters if _role(predicates_of(each)[0].dimension)]
    ends = (all(p.op in ("eq", "in", "lt", "lte") for p in predicates_of(each)) for each in dated)
    if not (measures and role) or any(ends):
        return date.max
    clauses = [each for each in request.filters if each not in dated]
    clauses += [policy.as_clause()] if policy else []
    rows = (row for m in measures for row in marts()[m.mart] if _meets(row, clauses, m.mart))
    return max((row[f"{role}_day"] or date.min for row in rows), default=date.min)


def _by_group(measure: Measure, offsets: tuple, request: MetricRequest, policy) -> dict:
    dimensions = [_spelled(name, measure.mart) for name in request.dimensions]
    tested = [each.dimension for clause in request.filters for each in predicates_of(clause)]
    role = next(filter(None, map(_role, [*dimensions, *tested])), None)
    role = role if offsets or measure.window else None
    picks_days = [
        c for c in request.filters if role and _role(predicates_of(c)[0].dimension) == role
    ]
    picks_rows = [c for c in request.filters if c not in picks_days]
    picks_rows += [policy.as_clause()] if policy else []
    rows = [row for row in marts()[measure.mart] if _meets(row, picks_rows, measure.mart)]
    if role is None:
        return _of_rows(measure, rows, dimensions)

    periods = [name for name in dimensions if _role(name) == role]
    graining = periods or [name for name in tested if _role(name) == role]
    grain = min((name.split("_")[1] for name in graining), key=GRAINS.index)
    shown: dict[tuple, set[date]] = {}
    for day in CALENDAR:
        if _meets(dated := buckets(role, day), picks_days, measure.mart):
            shown.setdefault(tuple((name, dated[name]) for name in periods), set()).add(day)
    by_day = _grouped(rows, [f"{role}_day"])
    groups = {}
    for period, days in shown.items():
        for offset in offsets:
            days = _days_before(days, offset, grain)

        def rows_on(days, period=period) -> list[dict]:
            return [row | dict(period) for day in days for row in by_day.get((day,), ())]

        if not measure.window:
            groups |= _of_rows(measure, rows_on(days), dimensions)
        elif days:
            ends = {"last": [max(days)], "first": [min(days)], "average": days}[measure.period_agg]
            daily: dict[tuple, list] = {}
            for end in ends:
                for key, members in _grouped(
                    rows_on(_window(end, measure.window)), dimensions
                ).items():
                    daily.setdefault(key, []).append(measure.of(members))
            agg = "avg" if measure.period_agg == "average" else "max"
            groups |= {key: aggregated(agg, values) for key, values in daily.items()}
    is_count = measure.agg.startswith("count")
    return groups or ({(): 0} if is_count and not dimensions else {})


def _of_rows(measure: Measure, rows: list[dict], dimensions: list[str]) -> dict:
    rows = [row for row in rows if not measure.where or measure.where(row)]
    if measure.rule:
        return _of_snapshots(measure, rows, dimensions)
    if not dimensions:
        return {(): measure.of(rows)}
    groups = {key: measure.of(members) for key, members in _grouped(rows, dimensions).items()}
    return {key: value for key, value in groups.items() if value is not None or not measure.where}


def _of_snapshots(measure: Measure, rows: list[dict], dimensions: list[str]) -> dict:
    periods = [name for name in dimensions if name == "day" or _role(name)]
    parts: dict[tuple, list] = {}
    for members in _grouped(rows, [*periods, *measure.per]).values():
        dates = sorted({row["day"] for row in members} - {None}) or [None]
        dates = {"first": dates[:1], "last": dates[-1:]}.get(measure.rule, dates)
        counted = [row for row in members if row["day"] in dates]
        for key, group in _grouped(counted, dimensions).items():
            totals = [measure.of(each) for each in _grouped(group, ["day"]).values()]
            agg = "max" if measure.rule in ("first", "last") else measure.rule
            parts.setdefault(key, []).append(aggregated(agg, totals))
    return {key: aggregated("sum", values) for key, values in parts.items()}


def _grouped(rows: list[dict], names: list[str]) -> dict[tuple, list[dict]]:
    groups: dict[tuple, list[dict]] = {}
    for row in rows:
        groups.setdefault(tuple(row[name] for name in names), []).append(row)
    return groups


def _moved(day: date, count: int, unit: str) -> date:
    if unit == "day":
        return day + timedelta(count)
    year, month = divmod(day.year * 12 + day.month - 1 + count, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _window(end: date, window) -> list[date]:
    if isinstance(window, str):
        return [end - timedelta(n) for n in range((end - start_of(end, window)).days + 1)]
    return [end - timedelta(n) for n in range((end - _moved(end, -window[0], window[1])).days)]


def _days_before(days: set[date], offset, grain: str) -> set[date]:
    if isinstance(offset, str):
        if GRAINS.index(offset) <= GRAINS.index(grain):
            return days
        starts = {start_of(start_of(start_of(day, grain), offset), grain) for day in days}
        length = {"day": 1, "week": 7, "month": 31}[grain]
        after = (start + timedelta(n) for start in starts for n in range(length))
        return {day for day in after if start_of(day, grain) in starts}
    count, unit = offset
    back = {_moved(day, -count, unit) for day in days}
    if grain == "day":
        return back
    near = {day + timedelta(n) for day in back for n in range(4)}
    return {day for day in near if _moved(day, count, unit) in days}


def _role(name: str) -> str | None:
    role, _, grain = name.partition("_")
    return role if grain in GRAINS and role != "parent" else None


def _spelled(name: str, mart: str) -> str:
    return next((each[mart] for each in SPELLINGS if name in each.values()), name)


def _meets(row: dict, clauses: list, mart: str) -> bool:
    return all(
        any(holds(row[_spelled(p.dimension, mart)], p.op, p.values) for p in predicates_of(clause))
        for clause in clauses
    )


def holds(value, op: str, values: tuple) -> bool:
    if op == "is_null" or value is None:
        return op == "is_null" and (value is None) == values[0]
    if op in ("in", "not_in"):
        return (value in values) == (op == "in")
    if op in ("like", "ilike"):
        flags = re.DOTALL | (re.IGNORECASE if op == "ilike" else 0)
        return any(re.fullmatch(_as_regex(pattern), value, flags) for pattern in values)
    return getattr(operator, {"gte": "ge", "lte": "le"}.get(op, op))(value, values[0])


def _as_regex(pattern: str) -> str:
    parts = re.findall(r"\\.|.", pattern, re.DOTALL)
    return "".join({"%": ".*", "_": "."}.get(part) or re.escape(part[-1]) for part in parts)
