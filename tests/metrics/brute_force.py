"""The metrics of `world.yaml`, worked out row by row and day by day in exact fractions.

It shares nothing with the planner but the request.
"""

import calendar
import operator
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

from bloomery_core.metrics.planner.request import (
    AnyOf,
    MetricRequest,
    Predicate,
    RowPolicy,
    predicates_of,
)
from tests.metrics.world import (
    ALL_GRAINS,
    CURRENCIES,
    DAY_COUNT,
    DEFAULT_ROLES,
    FIRST_DAY,
    FISCAL_MONTHS,
    GRAINS,
    buckets,
    local_day,
    marts,
    start_of,
)

CALENDAR = [FIRST_DAY + timedelta(n) for n in range(-400, 800)]
SPELLINGS = (
    {"customers": "region", "orders": "buyer_region", "lines": "customer_region"}
    | {"visits": "place", "shared": "area"},
    {"orders": "status", "lines": "parent_status"},
    {"orders": "is_gift", "lines": "parent_is_gift"},
    {"orders": "day", "lines": "parent_day"},
)
SHOPPERS = {"customers": "id", "orders": "customer_id", "visits": "visitor"}
BEHIND_ROLES = {"parent_day": "ordered", "shipped_on": "shipped", "packed_at": "packed"}
BEHIND_ROLES |= {"day": "counted", "opened_on": "opened"}


def strict(function: Callable) -> Callable:
    return lambda *values: None if None in values else function(*values)


@strict
def divided(top, bottom) -> Fraction | None:
    """To nine places, half away from zero."""
    if bottom == 0:
        return None
    exact = Fraction(top) / Fraction(bottom) * 10**9
    return Fraction(int(abs(exact) + Fraction(1, 2)) * (1 if exact > 0 else -1), 10**9)


def aggregated(agg: str | Fraction, values: list):
    """A fraction stands for that percentile."""
    present = [Fraction(v) if isinstance(v, Decimal) else v for v in values if v is not None]
    if agg in ("count", "count_distinct"):
        return len(set(present) if agg == "count_distinct" else present)
    if not present:
        return None
    if isinstance(agg, Fraction):
        below, share = divmod(agg * (len(present) - 1), 1)
        low, high = [*sorted(present), 0][below : below + 2]
        return low + share * (high - low)
    if agg == "avg":
        return divided(sum(present), len(present))
    return {"sum": sum, "min": min, "max": max, "median": statistics.median}[agg](present)


@dataclass(frozen=True)
class Measure:
    mart: str
    agg: str | Fraction
    value: Callable[[dict], object]
    where: Callable[[dict], bool] | None = None
    rule: str | None = None
    per: tuple[str, ...] = ()
    window: tuple[int, str] | str | None = None
    period_agg: str = "last"
    is_money: bool = False

    @property
    def can_be_zero(self) -> bool:
        is_total = not self.rule and self.period_agg != "average"
        return is_total and self.agg in ("sum", "count", "count_distinct")

    def of(self, rows: list[dict]):
        assert not self.is_money or len({row["currency"] for row in rows}) <= 1
        return aggregated(self.agg, [*map(self.value, rows)])


@dataclass(frozen=True)
class Formula:
    function: Callable
    inputs: tuple
    """Names; or pairs of a name and an offset, or a name and a set of dimensions to ignore."""
    is_mixed: bool = False


def conversion(start: Measure, end: Measure, count: int, unit: str) -> Measure:
    """Each row that starts is given the shopper, and whether that row led to another in time."""
    has_instants = start.mart == end.mart == "visits"

    def when(row: dict, mart: str):
        return row["seen_at" if has_instants else f"{DEFAULT_ROLES[mart]}_day"]

    def outcome(row: dict, policy):
        who, began = row[SHOPPERS[start.mart]], when(row, start.mart)
        theirs = (each for each in marts()[end.mart] if each[SHOPPERS[end.mart]] == who)
        allowed = (each for each in theirs if _meets(each, [], end.mart, policy))
        ends = (when(each, end.mart) for each in allowed if _counts(end, each))
        return who, bool(began) and any(
            began <= at <= _moved(began, count, unit) for at in ends if at
        )

    def where(row: dict) -> bool:
        return _counts(start, row) and row[SHOPPERS[start.mart]] is not None

    return Conversion(start.mart, "share", outcome, where)


class Conversion(Measure):
    def under(self, policy) -> Measure:
        return replace(self, value=lambda row: self.value(row, policy))

    def of(self, rows: list[dict]):
        outcomes = [*map(self.value, rows)]
        return divided(len({who for who, did in outcomes if did}), len(dict(outcomes)))


def _counts(measure: Measure, row: dict) -> bool:
    return not measure.where or measure.where(row)


column, minus = operator.itemgetter, strict(operator.sub)
REVENUE = Measure("lines", "sum", lambda row: strict(operator.mul)(row["price"], row["quantity"]))
SKUS = Measure("lines", "count_distinct", column("sku"))
FEES = Measure("lines", "sum", column("fee"), is_money=True)
STOCK = Measure("stocks", "sum", column("units"), rule="last")
VISITS, ORDERS = (Measure(mart, "count", column("id")) for mart in ("visits", "orders"))
LOOKS, BUYS = (replace(VISITS, where=lambda row, k=k: row["kind"] == k) for k in ("look", "buy"))
SLOW = Measure("visits", Fraction("0.9"), column("seconds"))
MONTHS = {f"{role}_{grain}" for role in ("default", "ordered") for grain in ALL_GRAINS[:4]}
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
    "unpaid_revenue": replace(REVENUE, where=lambda row: row["parent_status"] != "paid"),
    "abroad_revenue": replace(
        REVENUE, where=lambda row: row["customer_region"] not in ("EU", "US")
    ),
    "early_revenue": replace(
        REVENUE, where=lambda row: (row["packed_at"] or datetime.max) < datetime(2024, 3, 11, 4)
    ),
    "late_revenue": replace(
        REVENUE, where=lambda row: (row["scanned_at"] or datetime.min) >= datetime(2024, 2, 1)
    ),
    "waiting_revenue": replace(
        REVENUE, where=lambda row: not row["packed_day"] or row["packed_day"] != row["shipped_on"]
    ),
    "fees": FEES,
    "mean_fee": replace(FEES, agg="avg"),
    "major_fees": replace(FEES, where=lambda row: row["currency"] in ("EUR", "USD")),
    "euro_fees": replace(FEES, where=lambda row: row["currency"] == "EUR"),
    "fees_to_date": replace(FEES, window="month"),
    "fee_per_line": Formula(divided, ("fees", "line_count")),
    "order_count": ORDERS,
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
    "price_last_week": Formula(lambda value: value, (("price_gap", (7, "day")),)),
    "opening_revenue": Formula(lambda value: value, (("revenue", "quarter"),)),
    "last_month_to_date": Formula(lambda value: value, (("revenue_to_date", (1, "month")),)),
    "earlier_growth": Formula(lambda value: value, (("growth", (2, "month")),)),
    **{f"stock_{r}": replace(STOCK, rule=r) for r in ("last", "first", "avg", "min", "max")},
    **{f"shelf_{r}": replace(STOCK, rule=r, per=("shelf",)) for r in ("last", "avg", "max")},
    "shelf_first": replace(STOCK, rule="first", per=("shelf", "site")),
    "dated_shelves": replace(STOCK, per=("shelf",), where=column("day")),
    "north_stock": replace(STOCK, where=lambda row: row["site"] == "north"),
    "stock_change": Formula(minus, ("shelf_last", ("shelf_last", (1, "month")))),
}
SPANNING = {
    "visit_count": VISITS,
    "looks": LOOKS,
    "buys": BUYS,
    "slow_visit": SLOW,
    "low_price": Measure("lines", Fraction(1, 8), column("price")),
    "slow_lately": replace(SLOW, window=(7, "day")),
    "slow_ever": replace(SLOW, window="all"),
    "revenue_ever": replace(REVENUE, window="all"),
    "skus_ever": replace(SKUS, window="all"),
    "visits_ever": replace(VISITS, window="all"),
    "opening_visits": replace(VISITS, window="all", period_agg="first"),
    "fiscal_revenue": replace(REVENUE, window="fiscal_month"),
    "revenue_per_visit": Formula(divided, ("revenue", "visit_count")),
    "idle_looks": Formula(minus, ("looks", "buys"), is_mixed=True),
    "home_per_buy": Formula(divided, ("eu_revenue", "buys"), is_mixed=True),
    "orders_over_visits_before": Formula(
        minus, ("order_count", ("visit_count", (1, "fiscal_month"))), is_mixed=True
    ),
    "orders_over_last_weeks_visits": Formula(
        minus, ("order_count", ("visit_count", (7, "day"))), is_mixed=True
    ),
    "area_share": Formula(divided, ("line_count", ("line_count", {"area"}))),
    "sku_share": Formula(divided, ("skus", ("skus", {"area", "sku"}))),
    "month_share": Formula(divided, ("revenue", ("revenue", MONTHS))),
    "share_ever": Formula(divided, ("visits_ever", ("visits_ever", {"area"}))),
    "share_before": Formula(lambda value: value, (("area_share", (1, "month")),)),
    "orders_each": Formula(
        divided, ("order_count", ("customer_count", {*buckets("ordered", None)}))
    ),
    "look_to_buy": conversion(LOOKS, BUYS, 245, "hour"),
    "visit_to_order": conversion(VISITS, ORDERS, 7, "day"),
    "join_to_buy": conversion(METRICS["customer_count"], BUYS, 1, "month"),
    "conversion_lift": Formula(minus, ("look_to_buy", ("look_to_buy", {"area"}))),
    "conversion_before": Formula(lambda value: value, (("visit_to_order", (7, "day")),)),
}
METRICS |= SPANNING


def mixes_currencies(request: MetricRequest, policy: RowPolicy | None) -> bool:
    """Whether some rows, not only ours, could put two currencies into one number."""
    clauses = [
        c for c in request.filters if {p.dimension for p in predicates_of(c)} == {"currency"}
    ]
    policy = policy if policy and policy.dimension == "currency" else None
    rows = [{"currency": each} for each in (*CURRENCIES, "AAA", "ZZZ")]
    rows = [row for row in rows if _meets(row, clauses, "lines", policy)]
    measures = (METRICS["fees" if name == "fee_per_line" else name] for name in request.metrics)
    return "currency" not in request.dimensions and any(
        len([*filter(each.where, rows)]) > 1 for each in measures
    )


def answer(request: MetricRequest, policy: RowPolicy | None = None) -> list[tuple]:
    if not any(word in request.metrics[0] for word in ("stock", "shel")):  # `day` is their own
        request, policy = _with_default_roles(request, policy)
    request = replace(request, filters=[*map(_on_roles, request.filters)])
    used = {*request.dimensions, *(c.predicates[0].dimension for c in request.filters)}
    periods = sorted(filter(_role, request.dimensions), key=lambda n: ALL_GRAINS.index(_grain(n)))
    found: dict[tuple, dict] = {}

    def measured(name: str, offsets: tuple, ignored: frozenset, groups: dict):
        measure, kept = METRICS[name], [n for n in request.dimensions if n not in ignored]
        if (name, offsets, ignored) not in found:
            heeded = [c for c in request.filters if c.predicates[0].dimension not in ignored]
            whole = MetricRequest([name], kept, heeded)
            bound = measure.under(policy) if isinstance(measure, Conversion) else measure
            found[name, offsets, ignored] = _by_group(bound, offsets, whole, policy)
        value = found[name, offsets, ignored].get(tuple(map(groups.get, kept)))
        is_filled = request.fill and (groups.get(periods[0]) or not (offsets or measure.window))
        if is_filled and offsets:
            valued = (
                key for key, each in found[name, offsets, ignored].items() if each is not None
            )
            is_filled = any(key[kept.index(periods[0])] < groups[periods[0]] for key in valued)
        return 0 if value is None and is_filled and measure.can_be_zero else value

    def value(name: str, offsets: tuple, ignored: frozenset, groups: dict):
        metric = METRICS[name]
        if isinstance(metric, Measure):
            return measured(name, offsets, ignored, groups)
        inputs = ((each, set()) if isinstance(each, str) else each for each in metric.inputs)
        values = [
            value(n, offsets, ignored | how & used, groups)
            if isinstance(how, set)
            else value(n, (*offsets, how), ignored, groups)
            for n, how in inputs
        ]
        if metric.is_mixed and values.count(None) < len(values):
            values = [each or 0 for each in values]
        return metric.function(*values)

    def row_of(key: tuple) -> list:
        groups = dict(zip(request.dimensions, key, strict=True))
        return [value(name, (), frozenset(), groups) for name in request.metrics]

    row_of((None,) * len(request.dimensions))
    leading = {(n, moves): groups for (n, moves, ignored), groups in found.items() if not ignored}
    over_time = [(name, offsets) for name, offsets in leading if offsets or METRICS[name].window]
    own = {key for each in leading.keys() - over_time for key in leading[each]}
    last_day = _last_day([METRICS[name] for name, _ in over_time], request, policy)
    if periods and (request.fill or any(METRICS[name].window == "all" for name, _ in over_time)):
        finest = request.dimensions.index(periods[0])
        last_day = max([last_day, *filter(None, (key[finest] for key in own))])
    keys = {key for each in leading.values() for key in each} if request.dimensions else {()}
    if request.fill:
        keys = own = own | _grid(request, periods[0], keys, last_day)
    rows = []
    for key in keys:
        values = row_of(key)
        groups = zip(request.dimensions, key, strict=True)
        is_future = any(_role(name) and day and day > last_day for name, day in groups)
        if key in own or not key or (values.count(None) < len(values) and not is_future):
            rows.append((*key, *values))
    names = (*request.dimensions, *request.metrics)
    order = [(names.index(term.field), term.direction == "desc") for term in request.order_by]
    for n, is_descending in reversed(order + [(n, False) for n in range(len(request.dimensions))]):
        rows.sort(key=lambda row, n=n: (row[n] is not None, row[n]), reverse=is_descending)
    return rows[: request.limit]


def _grid(request: MetricRequest, finest: str, keys: set[tuple], last_day: date) -> set[tuple]:
    dated = [each for each in request.filters if _role(each.predicates[0].dimension)]
    results = [dict(zip(request.dimensions, key, strict=True)) for key in keys]
    first = min(filter(None, (each[finest] for each in results)), default=date.max)
    if any(all(p.op in ("eq", "in", "gt", "gte") for p in c.predicates) for c in dated):
        first = date.min
    days = (buckets(_role(finest), day) for day in CALENDAR if day >= first)
    periods = [each for each in days if each[finest] <= last_day and _meets(each, dated, "")]
    others = {tuple(each for each in row.items() if not _role(each[0])) for row in results}
    others = others if not all(map(_role, request.dimensions)) else [()]
    rows = (period | dict(each) for period in periods for each in others)
    return {tuple(row[name] for name in request.dimensions) for row in rows}


def _with_default_roles(request: MetricRequest, policy):
    def named(name: str) -> str:
        return f"default_{name}" if name in ALL_GRAINS else name

    def renamed(each):
        return each and replace(each, dimension=named(each.dimension))

    filters = [AnyOf([*map(renamed, predicates_of(each))]) for each in request.filters]
    request = replace(request, dimensions=[*map(named, request.dimensions)], filters=filters)
    return request, renamed(policy)


def _on_roles(clause) -> AnyOf:
    def moved(each: Predicate) -> Predicate:
        role = BEHIND_ROLES.get(each.dimension)
        is_by_date = role and all(type(value) is date for value in each.values)
        return replace(each, dimension=f"{role}_day") if is_by_date else each

    return AnyOf([*map(moved, predicates_of(clause))])


def _rows_read(measure: Measure, clauses: list, policy) -> list[dict]:
    """A balance's dates come from all of these, and its value from those that are wanted."""
    late = [c for c in clauses if measure.rule and not _is_snapshot_date(c.predicates[0].dimension)]
    early = [each for each in clauses if each not in late]
    return [
        row | {"is_wanted": _meets(row, late, measure.mart)}
        for row in marts()[measure.mart]
        if _meets(row, early, measure.mart, policy)
    ]


def _is_snapshot_date(name: str) -> bool:
    return name == "day" or _role(name) == "counted"


def _has_end(clauses: list) -> bool:
    return any(all(p.op in ("eq", "in", "lt", "lte") for p in c.predicates) for c in clauses)


def _last_day(measures: list[Measure], request: MetricRequest, policy) -> date:
    """The periods shown stop with the rows, unless a filter says where."""
    role = next(filter(None, map(_role, request.dimensions)), None)
    dated = [each for each in request.filters if _role(each.predicates[0].dimension) == role]
    if not role or _has_end(dated):
        return date.max
    clauses = [each for each in request.filters if each not in dated]
    rows = (row for measure in measures for row in _rows_read(measure, clauses, policy))
    return max((row[f"{role}_day"] or date.min for row in rows), default=date.min)


def _by_group(measure: Measure, offsets: tuple, request: MetricRequest, policy) -> dict:
    dimensions = [_spelled(name, measure.mart) for name in request.dimensions]
    tested = [each.dimension for clause in request.filters for each in predicates_of(clause)]
    role = next(filter(None, map(_role, [*dimensions, *tested])), None)
    role = role or "default" if offsets or measure.window else None
    picks_days = [
        c for c in request.filters if role and _role(predicates_of(c)[0].dimension) == role
    ]
    rows = _rows_read(measure, [c for c in request.filters if c not in picks_days], policy)
    if role is None:
        return _of_rows(measure, rows, dimensions)

    periods = [name for name in dimensions if _role(name) == role]
    graining = periods or [name for name in tested if _role(name) == role]
    grain = min(map(_grain, graining), key=ALL_GRAINS.index, default="day")
    shown: dict[tuple, set[date]] = {}
    last = max((row[f"{role}_day"] or date.min for row in rows), default=date.min)
    if periods:
        beyond = timedelta(DAY_COUNT + (7 if grain in ("day", "week") else 371))
        last = FIRST_DAY + beyond if measure.window == "all" else date.max
    for day in CALENDAR:
        if not _has_end(picks_days) and start_of(day, grain) > last:
            break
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
    is_count = measure.agg in ("count", "count_distinct")
    return groups or ({(): 0} if is_count and not dimensions else {})


def _of_rows(measure: Measure, rows: list[dict], dimensions: list[str]) -> dict:
    rows = [row for row in rows if _counts(measure, row)]
    if measure.rule:
        return _of_snapshots(measure, rows, dimensions)
    if not dimensions:
        return {(): measure.of(rows)}
    groups = {key: measure.of(members) for key, members in _grouped(rows, dimensions).items()}
    return {key: value for key, value in groups.items() if value is not None or not measure.where}


def _of_snapshots(measure: Measure, rows: list[dict], dimensions: list[str]) -> dict:
    periods = [name for name in dimensions if _is_snapshot_date(name)]
    parts: dict[tuple, list] = {}
    for members in _grouped(rows, [*periods, *measure.per]).values():
        dates = sorted({row["day"] for row in members} - {None}) or [None]
        dates = {"first": dates[:1], "last": dates[-1:]}.get(measure.rule, dates)
        counted = [row for row in members if row["day"] in dates and row["is_wanted"]]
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
    if unit in ("hour", "day"):
        return day + timedelta(**{f"{unit}s": count})
    year, month = divmod(day.year * 12 + day.month - 1 + count, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _window(end: date, window) -> list[date]:
    if window == "all":
        return [day for day in CALENDAR[399 : 402 + DAY_COUNT] if day <= end]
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
    if unit.endswith("month") and grain not in ("day", "week"):
        unit = "fiscal_month" if grain.startswith("fiscal") else "month"
    if unit == "fiscal_month":
        later = {day: _a_fiscal_month_later(day, grain) for day in CALENDAR[399 : 402 + DAY_COUNT]}
        return {day for day in later if later[day] in days}
    back = {_moved(day, -count, unit) for day in days}
    if grain == "day":
        return back
    near = {day + timedelta(n) for day in back for n in range(4)}
    return {day for day in near if _moved(day, count, unit) in days}


def _a_fiscal_month_later(day: date, grain: str) -> date | None:
    """A fifth week has no day or week to be compared with, but it is part of its month."""
    n = FISCAL_MONTHS.index(start_of(day, "fiscal_month"))
    later, end = (
        FISCAL_MONTHS[n + 1] + (day - FISCAL_MONTHS[n]),
        FISCAL_MONTHS[n + 2] - timedelta(1),
    )
    return None if later > end and grain in ("day", "week") else min(later, end)


def _grain(name: str) -> str:
    return name.partition("_")[2]


def _role(name: str) -> str | None:
    role = name.partition("_")[0]
    return role if _grain(name) in ALL_GRAINS and role != "parent" else None


def _spelled(name: str, mart: str) -> str:
    return next((each.get(mart, name) for each in SPELLINGS if name in each.values()), name)


def _meets(row: dict, clauses: list, mart: str, policy: RowPolicy | None = None) -> bool:
    def passes(name: str, op: str, values: tuple) -> bool:
        value = row[_spelled(name, mart)]
        if not isinstance(value, datetime) or op == "is_null":
            return holds(value, op, values)
        each = (
            holds(local_day(value, name) if type(v) is date else value, op, [v]) for v in values
        )
        return all(each) if op == "not_in" else any(each)

    if policy:
        is_unknown = row[_spelled(policy.dimension, mart)] is None and policy.op != "is_null"
        if is_unknown or not passes(policy.dimension, policy.op, policy.value):
            return False
    return all(any(passes(p.dimension, p.op, p.values) for p in predicates_of(c)) for c in clauses)


def holds(value, op: str, values: tuple) -> bool:
    if op == "is_null":
        return (value is None) == values[0]
    if value is None:
        return op in ("ne", "not_in")
    if op in ("in", "not_in"):
        return (value in values) == (op == "in")
    if op in ("like", "ilike"):
        flags = re.DOTALL | (re.IGNORECASE if op == "ilike" else 0)
        return any(re.fullmatch(_as_regex(pattern), value, flags) for pattern in values)
    return getattr(operator, {"gte": "ge", "lte": "le"}.get(op, op))(value, values[0])


def _as_regex(pattern: str) -> str:
    parts = re.findall(r"\\.|.", pattern, re.DOTALL)
    return "".join({"%": ".*", "_": "."}.get(part) or re.escape(part[-1]) for part in parts)
