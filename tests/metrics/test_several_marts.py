"""A number does not depend on which mart answers, and a formula's inputs belong together."""

import pytest

import bloomery
from bloomery.planner import parse_filter_json
from bloomery_core.base.errors import BloomeryError
from tests.steps.projects import built, compiled, refusal

SPECS = """\
spec_version: 1
entities:
  customer:
    grain: a customer
    key: [id]
    source: customers
    scd: type2
    history: {changed_at: changed}
    fields: {id: int, tier: string, changed: timestamp}
  sale:
    grain: a sale
    key: [id]
    source: sales
    fields:
      id: int
      customer_id: int
      placed: date
      shipped: date
      amount: int
      cur: string
      paid: {type: int, from: $.amount, currency_in: {column: cur}}
      fee: {type: int, currency_in: EUR}
  refund:
    grain: a refund
    key: [id]
    source: refunds
    fields: {id: int, customer_id: int, day: date, amount: int}
relationships:
  - {name: buyer, from: sale, to: customer, via: {customer_id: id}, cardinality: many_to_one}
  - {name: payee, from: refund, to: customer, via: {customer_id: id}, cardinality: many_to_one}
---
metrics_version: 1
metrics:
  revenue: &sum {grain: sale, agg: sum, expr: amount, additivity: additive}
  sales: {grain: sale, agg: count, additivity: additive}
  refunded: {<<: *sum, grain: refund}
"""
ROWS = """
CREATE TABLE bronze.customers AS FROM (VALUES
  (1, 'new', '2024-01-01'), (1, 'vip', '2024-02-01')) t(id, tier, changed);
CREATE TABLE bronze.sales AS FROM (VALUES
  (1, 1, '2024-01-15', '2024-02-02', 10, 'JPY', 1), (2, 1, '2024-02-01', '2024-03-03', 20, 'EUR', 1)
) t(id, customer_id, placed, shipped, amount, cur, fee);
CREATE TABLE bronze.refunds AS FROM (VALUES (1, 1, '2024-01-20', 5)) t(id, customer_id, day, amount)
"""
PLACED, SHIPPED = "{date: placed, role: placed}", "{date: shipped, role: shipped}"
THEN, NOW = "{via: buyer, prefix: c_, as_of: placed}", "{via: buyer, prefix: c_, reading: current}"
REFUNDS = (
    "{base: refund, flatten: [{via: payee, prefix: p_, as_of: day}, {date: day, role: refunded}], "
    "measures: [refunded]}"
)
ONLY_HERE = "columns: {is_any: amount > 0}"


def mart(steps, keys="", measures="revenue"):
    return f"{{base: sale, flatten: [{steps}], measures: [{measures}], {keys}}}"


def project(*marts, more=""):
    listed = "".join(f"  m{n}: {each}\n" for n, each in enumerate(marts))
    return f"{SPECS}{more}\n---\nmarts_version: 1\nmarts:\n{listed}"


def answer(specs, metrics, by="", where=None):
    planner = bloomery.MetricFlowPlanner(bloomery.LruManifestHydrator(bloomery.DefaultNaming()))
    request = bloomery.MetricRequest(
        metrics=tuple(metrics.split()),
        dimensions=tuple(by.split()),
        filters=parse_filter_json(where) if where else (),
    )
    plan = planner.plan(compiled(specs, {}), request, dialect="duckdb")
    return built(specs, {}, ROWS).fetch(plan.sql)


@pytest.mark.parametrize(
    ("first", "second", "where", "total"),
    [
        (PLACED, SHIPPED, {"month": "2024-02-01"}, 20),
        (PLACED, "{date: shipped, role: placed}", {"placed_month": "2024-02-01"}, 20),
        (f"{THEN}, {PLACED}", f"{NOW}, {PLACED}", {"c_tier": "new"}, 10),
        (
            f"{THEN}, {PLACED}",
            f"{THEN.replace('placed', 'shipped')}, {PLACED}",
            {"c_tier": "new"},
            10,
        ),
    ],
)
def test_one_more_dimension_does_not_change_what_a_name_means(first, second, where, total):
    specs = project(mart(first), mart(second, ONLY_HERE))
    assert answer(specs, "revenue", where=where) == [(total,)]
    with pytest.raises(BloomeryError, match=r"needs the mart m1, whose \w+ is something else"):
        answer(specs, "revenue", "is_any", where)
    alike = project(mart(first), mart(first, ONLY_HERE))
    assert answer(alike, "revenue", "is_any", where) == [(True, total)]


def test_a_role_that_only_a_later_mart_has_is_asked_for_by_name():
    specs = project(mart(PLACED), mart(SHIPPED, ONLY_HERE))
    assert answer(specs, "revenue", "is_any", {"shipped_month": "2024-02-01"}) == [(True, 10)]


def test_a_where_or_a_filter_reads_one_version_on_all_marts():
    steps = [f"{each}, {PLACED}" for each in (THEN, NOW)]
    filtered = project(*(mart(each, "where: c_tier = 'vip'") for each in steps))
    assert "would give different numbers" in refusal(filtered, {})[0].message
    vip = "  vip: {<<: *sum, filter: [{dimension: c_tier, op: eq, values: [vip]}]}"
    measured = project(*(mart(each, measures="vip") for each in steps), more=vip)
    assert "lacks the column 'c_tier' as m0 has it" in refusal(measured, {})[0].message


def test_a_past_version_is_not_lined_up_with_the_current_one():
    specs = project(mart(f"{THEN}, {NOW.replace('c_', 'now_')}, {PLACED}"), REFUNDS)
    for name in ("c_tier", "p_tier"):
        assert answer(specs, "revenue refunded", name) == [("new", 10, 5), ("vip", 20, None)]
    with pytest.raises(BloomeryError, match="does not reach every mart"):
        answer(specs, "revenue refunded", "now_tier")


def test_versions_line_up_by_their_key_or_by_a_declared_dimension():
    specs = project(mart(f"{NOW}, {PLACED}"), REFUNDS, more="dimensions: {tier: [customer.tier]}")
    assert answer(specs, "revenue refunded", "c_id") == [(1, 30, 5)]
    assert answer(specs, "revenue refunded", "tier") == [("new", None, 5), ("vip", 30, None)]


def test_the_inputs_of_a_ratio_have_one_where():
    ratio = "  mean: {additivity: ratio, ratio: {numerator: revenue, denominator: sales}}"
    large = mart(PLACED, "where: amount > 15")
    failure, _ = refusal(project(large, mart(PLACED, measures="sales"), more=ratio), {})
    assert failure.code == "RatioOperandsDisagree"
    alike = project(large, mart(PLACED, "where: amount > 15", "sales"), more=ratio)
    assert answer(alike, "mean") == [(20,)]
    meant = ratio.replace("{additivity", "{mixed_inputs: true, additivity")
    assert answer(project(large, mart(PLACED, measures="sales"), more=meant), "mean") == [(10,)]


def test_a_fixed_currency_is_not_added_to_each_rows_own():
    def net(keys):
        metrics = (
            f"  gross: {{<<: *sum, expr: paid, {keys}}}\n  fees: {{<<: *sum, expr: fee, {keys}}}\n"
            "  net: {additivity: non_additive, derived: {expr: g - f, inputs: {g: gross, f: fees}}}"
        )
        return project(mart(PLACED, measures="gross, fees"), more=metrics)

    assert refusal(net(""), {})[0].code == "CurrencyMismatch"
    assert answer(net("filter: [{dimension: cur, op: eq, values: [EUR]}]"), "net") == [(19,)]
    column = project(mart(PLACED, "columns: {net: paid - fee}"))
    assert refusal(column, {})[0].code == "CurrencyMismatch"
    chosen = project(mart(PLACED, "columns: {net: CASE WHEN cur = 'EUR' THEN paid - fee END}"))
    assert built(chosen, {}, ROWS).fetch("SELECT SUM(net) FROM gold.mart_m0") == [(19,)]
