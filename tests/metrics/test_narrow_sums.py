"""A sum of products stays exact, though most of them are computed in 64 bits."""

from decimal import Decimal
from fractions import Fraction
from itertools import product

import duckdb
import pytest

from bloomery import MetricRequest, Predicate
from tests.metrics.world import compiled

SPECS = """
spec_version: 1
entities:
  line:
    grain: a line
    key: [id]
    source: lines
    fields:
      {id: int, shop: int, day: date, units: int, price: "decimal(15,2)", rate: "decimal(15,2)"}
---
metrics_version: 1
metrics:
  net: &net {grain: line, additivity: additive, agg: sum, expr: price * (1 - rate) * (1 + rate)}
  later: {<<: *net, filter: [{dimension: id, op: gte, values: [500]}]}
  chosen: {<<: *net, expr: CASE WHEN id >= 500 THEN -price * (rate - 1) * (1 + rate) END}
  gross: {<<: *net, expr: "price * units - COALESCE(rate, 0)"}
  so_far: {<<: *net, cumulative: {window: all}}
  lines: {grain: line, additivity: additive, agg: count}
  top: {grain: line, additivity: additive, agg: max, expr: price}
  before:
    additivity: non_additive
    derived: {expr: a, inputs: {a: {metric: net, offset: {window: 1 month}}}}
---
marts_version: 1
marts:
  lines:
    base: line
    flatten: [{date: day, role: sold}]
    measures: [net, later, chosen, gross, so_far, lines, top]
"""
# Each power of ten, and the value before it, is at the edge of some limit.
SIZES = [10**n - less for n in range(7, 14) for less in (Decimal("0.01"), 0)][:-1]
PRICES = [Decimal("19.99"), *SIZES, *(-each for each in SIZES), None]
RATES = [Decimal("0.07"), Decimal("9.99"), Decimal("-9.99"), 10, -(10**6), None]
UNITS = [3, 10**7 - 1, 10**8 - 1, -(10**8), 2**63 - 1, None]


def shop_of(price, rate) -> int | None:
    """One has only small rows, and one only large ones."""
    return 0 if price == PRICES[0] and rate == RATES[0] else 1 if rate == 10 else None


ROWS = [
    (n, shop_of(price, rate), units, price, rate)
    for n, (units, price, rate) in enumerate(product(UNITS, PRICES, RATES))
]


def by_hand(metric: str, shop: int | None) -> Fraction | int:
    rows = [[v if v is None else Fraction(v) for v in row] for row in ROWS if row[1] == shop]
    priced = [(n, units, price, rate) for n, _, units, price, rate in rows if price is not None]
    if metric in ("lines", "top"):
        return len(rows) if metric == "lines" else max(row[2] for row in priced)
    if metric == "gross":
        return sum(price * units - (rate or 0) for _, units, price, rate in priced if units)
    first = 500 * (metric in ("later", "chosen"))
    return sum(p * (1 - r) * (1 + r) for n, _, p, r in priced if r and n >= first)


@pytest.fixture(scope="module")
def lines():
    with duckdb.connect() as warehouse:
        values = ", ".join(f"({', '.join(map(str, row))})" for row in ROWS).replace("None", "null")
        warehouse.execute(f"""
            create schema gold;
            create table gold.mart_lines (id bigint, shop bigint, units bigint,
              price decimal(15,2), rate decimal(15,2), sold_day date default '2024-01-01');
            insert into gold.mart_lines (id, shop, units, price, rate) values {values}""")
        yield warehouse


@pytest.mark.parametrize(
    "metrics", ["net", "gross", "net later chosen gross lines", "later gross top", "so_far later"]
)
def test_products_beyond_18_digits_count_in_full(planner, lines, metrics):
    request = MetricRequest(metrics.split(), ["shop"])
    query = planner.plan(compiled(SPECS), request, dialect="duckdb").sql

    assert lines.sql(query).fetchall() == [
        (shop, *(by_hand(name, shop) for name in request.metrics)) for shop in (None, 0, 1)
    ]
    assert "large_rows" in query


def test_they_count_behind_an_offset_too(planner, lines):
    february = Predicate("month", "eq", ["2024-02-01"])
    request = MetricRequest(["before"], ["shop"], [february])
    query = planner.plan(compiled(SPECS), request, dialect="duckdb").sql

    assert lines.sql(query).fetchall() == [(shop, by_hand("net", shop)) for shop in (None, 0, 1)]


def test_small_values_are_read_once_though_some_are_null(planner):
    query = planner.plan(compiled(SPECS), MetricRequest(["net"]), dialect="duckdb").sql
    with duckdb.connect() as warehouse:
        warehouse.execute("""
            create schema gold;
            create table gold.mart_lines (price decimal(15,2), rate decimal(15,2));
            insert into gold.mart_lines values (1, 0.1), (null, 0.2), (3, null)""")
        [(_, plan)] = warehouse.sql(f"explain (format json) {query}").fetchall()

    assert plan.count("SEQ_SCAN") == 1
