"""Questions for the semantic layers, whose answers must be those of the brute-force evaluator."""

from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction

import pytest

from bloomery import MetricRequest, Predicate
from tests.metrics import brute_force
from tests.metrics.questions import OVER_TIME, PLAIN, SNAPSHOTS
from tests.metrics.world import GRAINS

LAST_DAY = date(2025, 9, 1)
"""Answers are compared up to here, since the tools go on as far as their time spine."""
_MIXED_MONEY = ("fees", "mean_fee", "major_fees", "fees_to_date", "fee_per_line")
_BEYOND_BOTH = (
    *_MIXED_MONEY,
    *("area_share", "sku_share", "month_share", "share_ever", "share_before", "orders_each"),
    *("look_to_buy", "visit_to_order", "join_to_buy", "conversion_lift", "conversion_before"),
    *("slow_lately", "slow_ever", "opening_visits", "fiscal_revenue", "orders_over_visits_before"),
)
_EVER = ("revenue_ever", "skus_ever", "visits_ever")
_ACROSS = ("order_value", "revenue_per_visit", "home_per_buy")
_LAGGING = "orders_over_last_weeks_visits"
OF_VISITS = ("visit_count", "slow_visit", "idle_looks")
BEYOND_METRICFLOW = {
    *_BEYOND_BOTH,
    *("last_month_to_date", "month_revenue", "stock_avg", "stock_min", "stock_max"),
    *("revenue_to_date", "growth", "opening_revenue", "earlier_growth"),
    *("shelf_avg", "shelf_max", "shelf_first", "shelf_last", "stock_change"),
}
BEYOND_CUBE = {*_BEYOND_BOTH, *_EVER, *_ACROSS, *OVER_TIME, *SNAPSHOTS, "stock_change"}
BEYOND_CUBE |= {_LAGGING}
AWKWARD_NAMES = """
spec_version: 1
entities:
  select:
    grain: one row per thing
    key: [x]
    source: things
    fields:
      {x: int, day: date, Amount: int, from: string, a__b: int, sold_: int, doc: variant, цена: int}
---
metrics_version: 1
metrics:
  x: &sum {grain: select, additivity: additive, agg: sum, expr: Amount}
  order: *sum
  amount: *sum
  Amount_: {<<: *sum, cumulative: {window: 2 days}}
  year:
    additivity: non_additive
    derived: {expr: a + "end", inputs: {a: {metric: x}, end: {metric: order}}}
---
marts_version: 1
marts:
  a: {grain: select, base: select, flatten: [{date: day, role: s}], measures: [x, order]}
  where:
    {grain: select, base: select, flatten: [{date: day, role: s}], measures: [amount, Amount_, x]}
  bare: {grain: select, base: select}
"""
_PLAIN = (*PLAIN, "euro_fees", "low_price")
_WINDOWS = ("week_revenue", "usual_fortnight", "recent_skus", "skus_last_week", "price_last_week")
SHARED_QUESTIONS = (
    MetricRequest(_PLAIN),
    MetricRequest(_PLAIN, ("ordered_month", "customer_region")),
    MetricRequest(_PLAIN, ("shipped_week",)),
    MetricRequest(OF_VISITS, ("area",)),
    MetricRequest(("customer_count",), ("joined_fiscal_month",)),
)
METRICFLOW_QUESTIONS = (
    *SHARED_QUESTIONS,
    MetricRequest(_WINDOWS, ("ordered_day",)),
    MetricRequest(_WINDOWS, ("ordered_week", "customer_region")),
    MetricRequest(_WINDOWS, ("ordered_month", "parent_status")),
    MetricRequest(("order_value", "order_count"), ("ordered_month",)),
    MetricRequest(_ACROSS, ("month", "area")),
    MetricRequest((_LAGGING,), ("month", "area")),
    MetricRequest(_EVER, ("area",)),
    MetricRequest(_EVER, ("week", "area")),
    MetricRequest(("stock_last", "stock_first", "dated_shelves", "north_stock")),
    MetricRequest(("stock_last", "dated_shelves", "north_stock"), ("counted_month",)),
    MetricRequest(("dated_shelves",), ("counted_week", "shelf")),
)


def metricflow_groups(request: MetricRequest) -> list[str]:
    """A mart's default date role, or else its first, is its `metric_time`."""
    entity = "stock" if "shelf" in request.dimensions else "line"
    roles = {"ordered": "metric_time", "counted": "metric_time", "shipped": "line__shipped_day"}
    spelled = {f"{role}_{grain}": f"{roles[role]}__{grain}" for role in roles for grain in GRAINS}
    spelled |= {grain: f"metric_time__{grain}" for grain in GRAINS}
    spelled |= {"area": "area", "joined_fiscal_month": "customer__joined_fiscal_month"}
    return [spelled.get(name, f"{entity}__{name}") for name in request.dimensions]


def by_group(request: MetricRequest, rows) -> dict:
    """The values that are not NULL. The tools differ on whether a group with none is a row."""
    width = len(request.dimensions)
    return {
        (metric, *map(_plain, row[:width])): _plain(value)
        for row in rows
        for metric, value in zip(request.metrics, row[width:], strict=True)
        if value is not None and not any(map(_is_late, map(_plain, row[:width])))
    }


def expected(request: MetricRequest):
    """The tools follow a window past the last row, which we do for a filter that asks. And
    MetricFlow puts a row without a date in no snapshot, where we show a NULL period.
    """
    is_plain = {*request.metrics} <= {*_PLAIN, *_ACROSS, "order_count", "customer_count", _LAGGING}
    periods = [name for name in request.dimensions if name.endswith(GRAINS) and not is_plain]
    ends = tuple(Predicate(name, "lt", (LAST_DAY,)) for name in periods)
    rows = brute_force.answer(replace(request, filters=ends))
    return pytest.approx(by_group(request, rows), abs=1e-8)


def _is_late(group) -> bool:
    return isinstance(group, date) and group >= LAST_DAY


def _plain(value):
    if isinstance(value, datetime):
        return value.date()
    return float(value) if isinstance(value, Decimal | Fraction) else value
