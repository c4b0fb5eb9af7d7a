"""A metric's own filter can empty a group, which differs from leaving rows that count nothing."""

import json

import duckdb
import pytest

from bloomery import DefaultNaming, MetricRequest, compile_project, load_project
from bloomery_core.engines import get_dialect
from bloomery_core.lower.context import Context
from bloomery_core.lower.rollups import lower_rollups
from tests.metrics.world import compiled

SPECS = """
spec_version: 1
entities:
  sale:
    grain: one row per sale
    key: [id]
    source: sales
    fields: {id: int, day: date, shop: string, channel: string, coupon: string}
---
metrics_version: 1
metrics:
  sales: &count {grain: sale, additivity: additive, agg: count, expr: id}
  web_sales: &web {<<: *count, filter: [{dimension: channel, op: eq, values: [web]}]}
  web_coupons: {<<: *web, expr: coupon}
  web_codes: {<<: *web, expr: coupon, agg: count_distinct, additivity: distinct_count}
  coupon_rate: {additivity: ratio, ratio: {numerator: web_coupons, denominator: web_sales}}
  other_sales:
    additivity: non_additive
    derived: {expr: whole - web, inputs: {whole: {metric: sales}, web: {metric: web_sales}}}
---
marts_version: 1
marts:
  sales:
    grain: sale
    base: sale
    flatten: [{date: day, role: sold}]
    measures: [sales, web_sales, web_coupons, web_codes]
"""
ROLLUP = "rollups: {shops: {of: sales, keep: [shop], measures: [sales, web_sales, web_coupons]}}"
MART = """
CREATE SCHEMA gold;
CREATE TABLE gold.mart_sales AS FROM (VALUES
  (1, 'a', 'web', 'X'), (2, 'a', 'web', 'X'), (3, 'b', 'web', NULL), (4, 'c', 'till', 'Y')
) AS given (id, shop, channel, coupon)
"""
BY_SHOP = {
    "web_coupons": [("a", 2), ("b", 0)],
    "web_codes": [("a", 1), ("b", 0)],
    "coupon_rate": [("a", 1), ("b", 0)],
    "sales web_sales web_coupons": [("a", 2, 2, 2), ("b", 1, 1, 0), ("c", 1, None, None)],
}


@pytest.mark.parametrize("rollup", ["", ROLLUP], ids=["mart", "rollup"])
@pytest.mark.parametrize("metrics", BY_SHOP)
def test_matching_rows_without_a_value_count_zero(planner, metrics, rollup):
    ir = compiled(SPECS + rollup)
    plan = planner.plan(ir, MetricRequest(metrics.split(), ["shop"]), dialect="duckdb")

    with duckdb.connect() as warehouse:
        warehouse.execute(MART)
        for each in lower_rollups(Context(ir, DefaultNaming())):
            query = get_dialect("duckdb").render(each.query)
            warehouse.execute(f"CREATE TABLE {each.name} AS {query}")

        assert warehouse.execute(plan.sql).fetchall() == BY_SHOP[metrics]


def test_a_metric_that_no_request_may_ask_for_does_not_stop_the_manifest():
    project = load_project({"specs.yaml": SPECS})

    (manifest,) = compile_project(project, target="metricflow", dialect="duckdb")

    names = {metric["name"] for metric in json.loads(manifest.content)["metrics"]}
    assert "coupon_rate" in names
    assert "other_sales" not in names
    assert "RatioOperandsDisagree" in [each.code for each in compiled(SPECS).warnings]
