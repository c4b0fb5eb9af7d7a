"""What the planner chooses, refuses and says. The numbers are in test_against_brute_force.py."""

import hashlib
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from enum import Enum

import duckdb
import pytest

from bloomery import (
    DefaultNaming,
    LruManifestHydrator,
    MartCoverage,
    MetricFlowPlanner,
    MetricRequest,
    OrderSpec,
    PrefixNaming,
    RowPolicy,
    errors,
)
from bloomery.planner import parse_filter_json
from tests.metrics.world import compiled, world_ir

PARTIES = """
spec_version: 1
entities:
  party: {grain: one row per party, key: [id], source: parties, fields: {id: int, region: string}}
  order:
    grain: one row per order
    key: [id]
    source: orders
    fields: {id: int, payer: int, recipient: int, at: timestamp, amount: int, doc: variant}
  parcel: {grain: one row per parcel, key: [id], source: parcels, fields: {id: int, order: int}}
relationships:
  - {name: paid_by, from: order, to: party, via: {payer: id}, cardinality: many_to_one}
  - {name: sent_to, from: order, to: party, via: {recipient: id}, cardinality: many_to_one}
  - {name: order_of, from: parcel, to: order, via: {order: id}, cardinality: many_to_one}
---
metrics_version: 1
metrics:
  amount: &sum {grain: order, additivity: additive, agg: sum, expr: amount}
  select: *sum
  big: {<<: *sum, filter: [{dimension: amount, op: gt, values: [9]}]}
  uncarried: *sum
  parcels: {grain: parcel, additivity: additive, agg: count}
  per_parcel: {additivity: ratio, ratio: {numerator: amount, denominator: parcels}}
  small: &derived
    additivity: non_additive
    derived: {expr: a - b, inputs: {a: {metric: amount}, b: {metric: big}}}
  nested: {<<: *derived, derived: {expr: a * 2, inputs: {a: {metric: per_parcel}}}}
  lagged:
    <<: *derived
    derived:
      expr: a - b
      inputs: {a: {metric: amount}, b: {metric: parcels, offset: {window: 1 day}}}
---
marts_version: 1
marts:
  orders:
    grain: order
    base: order
    cost_hint: 5
    flatten: [{via: paid_by, prefix: payer_}, {via: sent_to, prefix: to_}, {date: at, role: placed}]
    measures: [amount, big, select]
  slim_orders:
    {grain: order, base: order, flatten: [{date: at, role: placed}], measures: [amount]}
  parcels:
    grain: parcel
    base: parcel
    flatten:
      - {via: order_of, prefix: order_}
      - {via: sent_to, prefix: receiver_}
      - {date: order_at, role: bought}
      - {date: order_at, role: local, zone: Asia/Tokyo}
    measures: [parcels]
"""


@pytest.fixture(scope="module")
def ask(planner):
    parties = compiled(PARTIES)

    def planned(metrics: str, by: str = "", where=None, policy=None, **more):
        ir = parties if metrics.split()[0] in parties.metric_named else world_ir()
        filters = parse_filter_json(where) if where else ()
        request = MetricRequest(metrics.split(), by.split(), filters, **more)
        return planner.plan(ir, request, dialect="duckdb", policy=policy)

    return planned


@pytest.mark.parametrize(
    ("question", "marts"),
    [
        (("amount",), ("slim_orders",)),
        (("amount", "payer_region"), ("orders",)),
        (("amount big",), ("orders",)),
        (("amount", "", None, RowPolicy("to_region", "eq", "EU")), ("orders",)),
        (("per_parcel", "to_region"), ("orders", "parcels")),
        (("per_parcel", "placed_month"), ("parcels", "slim_orders")),
        (("revenue eu_revenue", "ordered_year"), ("monthly",)),
        (("unit_price", "", {"customer_region": "EU"}), ("monthly",)),
        (("revenue", "ordered_week"), ("daily",)),
        (("line_count", "ordered_week"), ("lines",)),
        (("revenue skus", "ordered_month"), ("lines",)),
        (("revenue", "ordered_month", {"quantity": 1}), ("lines",)),
        (("revenue", "ordered_month", None, RowPolicy("quantity", "eq", 1)), ("lines",)),
    ],
)
def test_the_cheapest_table_that_is_sure_to_be_right_is_read(ask, question, marts):
    assert ask(*question).marts == marts


@pytest.mark.parametrize(
    ("question", "error", "words"),
    [
        (("stock_last", "month"), errors.AmbiguousDimension, "'counted_month' or 'opened_month'"),
        (("stock_last", "date"), errors.AmbiguousDimension, "one role `default: true`"),
        (("stock_last visit_count", "month"), errors.AmbiguousDimension, "`default: true`"),
        (("stock_last", "area"), errors.UnreachableAtGrain, "none of the fields"),
        (("revenue_per_visit", "kind"), errors.UnreachableAtGrain, "under `dimensions`"),
        (("revenue", "shopper"), errors.AmbiguousDimension, "'parent_customer_id' or"),
        (("opening_visits",), errors.AmbiguousDimension, "'seen_day'"),
        (
            ("area_share", "", {"$or": [{"area": "EU"}, {"sku": "a"}]}),
            errors.InvalidRequest,
            "one OR",
        ),
        (
            ("visit_to_order", "", None, RowPolicy("kind", "eq", "buy")),
            errors.UnreachableAtGrain,
            "orders → not carried",
        ),
        (
            ("orders_each", "", None, RowPolicy("ordered_year", "eq", "2024-01-01")),
            errors.UnreachableAtGrain,
            "customers → not carried",
        ),
        (("week_revenue", "sku"), errors.AmbiguousDimension, "has none"),
        (("growth", "packed_day shipped_day"), errors.AmbiguousDimension, "packed, shipped"),
        (("revenue", "region"), errors.UnreachableAtGrain, "it is called 'customer_region'"),
        (("order_value", "id"), errors.UnreachableAtGrain, "lines → id (from line.id)"),
        (("order_value", "", {"sku": "a"}), errors.UnreachableAtGrain, "orders → not carried"),
        (
            ("order_value", "", None, RowPolicy("sku", "eq", "a")),
            errors.UnreachableAtGrain,
            "policy",
        ),
        (("per_parcel", "local_day"), errors.UnreachableAtGrain, "order.at in Asia/Tokyo"),
        (("per_parcel", "payer_region"), errors.UnreachableAtGrain, "payer_region"),
        (("uncarried",), errors.UnreachableAtGrain, "no mart carries"),
        (("lagged", "placed_day"), errors.UnreachableAtGrain, "at an offset"),
        (("nested",), errors.UnreachableAtGrain, "spans marts itself"),
        (("amount", "doc"), errors.InvalidRequest, "variant"),
        (("small",), errors.RatioOperandsDisagree, "big is restricted by amount gt [9]"),
        (("revenue", "ordered_day ordered_date"), errors.InvalidRequest, "twice"),
        (
            ("growth", "ordered_day", {"$or": [{"sku": "a"}, {"ordered_day": "2024-01-01"}]}),
            errors.InvalidRequest,
            "one OR",
        ),
        (("revenue", "", {"quantity": "1"}), errors.FilterTypeMismatch, "a whole number"),
        (("revenue", "", {"quantity": True}), errors.FilterTypeMismatch, "a whole number"),
        (("revenue", "", {"sku": 49}), errors.FilterTypeMismatch, "text"),
        (("revenue", "", {"shipped_on": "2024-02-30"}), errors.FilterTypeMismatch, "a date"),
        (("revenue", "", {"price": {"$like": "1%"}}), errors.FilterTypeMismatch, "matches text"),
        (("revenue", "", {"price": "NaN"}), errors.InvalidLiteral, "NaN"),
    ],
)
def test_a_question_without_one_right_answer_is_refused(ask, question, error, words):
    with pytest.raises(error) as refusal:
        ask(*question)

    assert words in str(refusal.value)


def test_refusals_carry_their_suggestions(ask):
    for question, meant in [(("revenu",), "revenue"), (("revenue", "quantty"), "quantity")]:
        with pytest.raises(errors.UnknownMember) as unknown:
            ask(*question)
        assert unknown.value.did_you_mean == meant
    with pytest.raises(errors.UnreachableAtGrain) as unreachable:
        ask("order_value", "sku")
    assert unreachable.value.covering_marts == (
        MartCoverage("lines", "revenue", "line"),
        MartCoverage("orders", "order_count", "order"),
    )


def test_a_time_grain_replaces_that_of_each_date_role(ask):
    plan = ask("skus", "ordered_day sku", time_grain="month", order_by=[OrderSpec("ordered_day")])

    assert [(each.name, each.sql_alias, each.role) for each in plan.columns] == [
        ("ordered_month", "line__ordered_day__month", "dimension"),
        ("sku", "line__sku", "dimension"),
        ("skus", "skus", "measure"),
    ]
    assert ask("order_count", "month").columns[0].name == "ordered_month"
    assert ask("order_count", "day", time_grain="month").columns[0].name == "ordered_month"
    assert "ignored" in ask("skus", "sku", time_grain="month").warnings[0]
    with pytest.raises(errors.InvalidRequest, match="hour"):
        ask("skus", "ordered_day", time_grain="hour")


def test_a_member_of_an_enum_stands_for_its_value(ask):
    region, size = Enum("Region", {"EUROPE": "EU"}, type=str), Enum("Size", {"ONE": 1}, type=int)

    def planned(quantity, excluded):
        return ask("skus", "", {"quantity": quantity}, RowPolicy("customer_region", "ne", excluded))

    assert planned(size.ONE, region.EUROPE) == planned(1, "EU")


def test_a_plan_explains_itself(ask):
    plan = ask(
        "order_value eu_revenue",
        where={"status": ["a", "b"]},
        policy=RowPolicy("is_gift", "eq", False),
    )

    assert plan.fingerprint == hashlib.sha256(plan.sql.encode()).hexdigest()
    assert plan.explanation.render().splitlines() == [
        "order_value, eu_revenue",
        "  branch:   gold.mart_lines (grain: line)",
        "  branch:   gold.mart_orders (grain: order)",
        "  measure:  order_value = revenue / order_count",
        "            [ratio — divided after aggregation, NULL on zero]",
        "  measure:  eu_revenue = SUM(price * quantity)",
        "            [additive — SUM (restricted to customer_region eq ['EU'])]",
        "  filters:  status in ('a', 'b')",
        "  policy:   applied",
    ]


def test_limits_have_a_default_and_a_ceiling(warehouse):
    planner = MetricFlowPlanner(LruManifestHydrator(DefaultNaming()), 4, default_limit=2)
    requests = (MetricRequest(("skus",), ("id",), limit=limit) for limit in (None, 3, 99))
    plans = [planner.plan(world_ir(), request, dialect="duckdb") for request in requests]

    assert [len(warehouse.sql(plan.sql).fetchall()) for plan in plans] == [2, 3, 4]
    assert [len(plan.warnings) for plan in plans] == [0, 0, 1]


def test_planners_that_share_a_hydrator_keep_their_own_naming():
    hydrator, request = LruManifestHydrator(PrefixNaming("a")), MetricRequest(("skus",))
    first, second = (
        MetricFlowPlanner(hydrator),
        MetricFlowPlanner(hydrator, naming=PrefixNaming("b")),
    )

    assert "a_gold.mart_lines" in first.plan(world_ir(), request, dialect="duckdb").sql
    assert "b_gold.mart_lines" in second.plan(world_ir(), request, dialect="duckdb").sql


def test_instants_keywords_and_shared_names_keep_their_meaning(ask):
    noon = datetime(2024, 1, 1, 12, tzinfo=UTC)
    in_tokyo = noon.astimezone(timezone(timedelta(hours=9)))
    with duckdb.connect() as connection:
        connection.execute("""
            create schema gold;
            create table gold.mart_orders as from (values
              (timestamp '2024-01-01 12:00', 10, date '2024-01-01', 'EU'),
              (timestamp '2024-01-01 21:00', 5, date '2024-01-01', 'EU')
            ) orders("at", amount, placed_day, to_region);
            create table gold.mart_parcels as
              select 'EU' as receiver_region from range(4)""")

        def rows(*question):
            return connection.sql(ask(*question).sql).fetchall()

        for moment in (noon, in_tokyo, "2024-01-01T21:00:00+09:00"):
            assert rows("select", "placed_day", {"at": moment}) == [(date(2024, 1, 1), 10)]
        assert rows("big select", "amount") == [(5, None, 5), (10, 10, 10)]
        assert rows("per_parcel", "receiver_region") == [("EU", Decimal("3.75"))]
