"""Questions for the semantic layers, whose answers must be those of the brute-force evaluator."""

from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction

import pytest

from bloomery import MetricRequest, Predicate
from tests.metrics import brute_force
from tests.metrics.world import GRAINS

BEYOND_METRICFLOW = (
    *("last_month_to_date", "stock_avg", "stock_min", "stock_max", "shelf_avg", "shelf_max"),
)
BEYOND_CUBE = (
    *("order_value", "month_revenue", "usual_fortnight", "growth", "skus_last_week"),
    *("opening_revenue", "last_month_to_date", "earlier_growth", "stock_change"),
    *(name for name, each in brute_force.METRICS.items() if getattr(each, "rule", None)),
)
AWKWARD_NAMES = """
spec_version: 1
entities:
  select:
    grain: one row per thing
    key: [x]
    source: things
    fields: {x: int, day: date, Amount: int, from: string, a__b: int, sold_: int, doc: variant}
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
_PLAIN = (
    *("revenue", "thirds", "line_count", "priced_lines", "top_price", "first_sku", "skus"),
    *("mean_price", "middle_price", "eu_revenue", "odd_lines", "unit_price", "price_gap"),
)
_WINDOWS = ("week_revenue", "revenue_to_date", "recent_skus")
SHARED_QUESTIONS = (
    MetricRequest(_PLAIN),
    MetricRequest(_PLAIN, ("ordered_month", "customer_region")),
    MetricRequest(_PLAIN, ("shipped_week",)),
    MetricRequest(_WINDOWS, ("ordered_day",)),
    MetricRequest(("revenue_to_date",), ("ordered_month", "parent_status")),
)
METRICFLOW_QUESTIONS = (
    *SHARED_QUESTIONS,
    MetricRequest(("order_value", "order_count"), ("ordered_month",)),
    MetricRequest(("month_revenue", "growth", "opening_revenue"), ("ordered_day",)),
    MetricRequest(("usual_fortnight", "growth", "opening_revenue"), ("ordered_month",)),
    MetricRequest(("earlier_growth",), ("ordered_month",)),
    MetricRequest(("skus_last_week",), ("ordered_week", "customer_region")),
    MetricRequest(("stock_last", "stock_first", "shelf_last", "north_stock"), ("site",)),
    MetricRequest(("stock_last", "shelf_last", "shelf_first"), ("counted_month",)),
    MetricRequest(("stock_change", "north_stock"), ("counted_month",)),
)


def metricflow_groups(request: MetricRequest) -> list[str]:
    """A mart's first date role is its `metric_time`."""
    entity = "stock" if "site" in request.dimensions else "line"
    spelled = {"ordered": "metric_time", "counted": "metric_time", "shipped": "line__shipped_day"}
    parts = (name.partition("_") for name in request.dimensions)
    return [
        f"{spelled[role]}__{grain}" if role in spelled else f"{entity}__{role}{joint}{grain}"
        for role, joint, grain in parts
    ]


def by_group(request: MetricRequest, rows) -> dict:
    """The values that are not NULL. The tools differ on whether a group with none is a row."""
    width = len(request.dimensions)
    return {
        (metric, *map(_plain, row[:width])): _plain(value)
        for row in rows
        for metric, value in zip(request.metrics, row[width:], strict=True)
        if value is not None
    }


def expected(request: MetricRequest):
    """The tools follow a window past the last row, which we do for a filter that asks. And
    MetricFlow puts a row without a date in no snapshot, where we show a NULL period.
    """
    is_plain = {*request.metrics} <= {*_PLAIN, "order_value", "order_count"}
    periods = [name for name in request.dimensions if name.endswith(GRAINS) and not is_plain]
    ends = tuple(Predicate(name, "lt", (date(2030, 1, 1),)) for name in periods)
    rows = brute_force.answer(replace(request, filters=ends))
    return pytest.approx(by_group(request, rows), abs=1e-8)


def _plain(value):
    if isinstance(value, datetime):
        return value.date()
    return float(value) if isinstance(value, Decimal | Fraction) else value
