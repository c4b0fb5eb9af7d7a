"""What a filter means, in the cases that the random requests do not draw."""

from datetime import date

import pytest

from bloomery import MetricRequest, RowPolicy, errors
from bloomery.planner import parse_filter_json
from tests.compiler.sample import build_on_empty_sources, compiled

SPECS = """
spec_version: 1
entities:
  sale:
    grain: a sale
    key: [id]
    source: sales
    fields: {id: int, moment: timestamp, due: date, status: string}
  item: {grain: an item, key: [id], source: items, fields: {id: int, sale: int}}
relationships:
  - {name: sale_of, from: item, to: sale, via: {sale: id}, cardinality: many_to_one}
---
metrics_version: 1
metrics:
  total: &sum {grain: sale, additivity: additive, agg: sum, expr: id}
  twice_dated: *sum
  running: {<<: *sum, cumulative: {window: 2 days}}
  closing: {<<: *sum, additivity: semi_additive, semi_additive: {over: due, rule: last}}
  own: {<<: *sum, filter: [{dimension: due, op: eq, values: ["2024-02-01T09:00:00Z"]}]}
  items: {grain: item, additivity: additive, agg: sum, expr: id}
---
marts_version: 1
marts:
  sales:
    grain: sale
    base: sale
    flatten: [{date: moment, role: sold, zone: Asia/Tokyo}]
    measures: [total, running, closing, own]
  both:
    grain: sale
    base: sale
    flatten: [{date: moment, role: local, zone: Asia/Tokyo}, {date: moment, role: booked}]
    measures: [twice_dated]
  items:
    grain: item
    base: item
    flatten: [{via: sale_of, prefix: sale_}, {date: sale_due, role: owed}]
    measures: [items]
"""
ROWS = """
insert into bronze.sales (id, moment, due, status) values
  (1, '2024-01-31 01:00', '2024-01-31', 'paid'), (10, '2024-01-31 20:00', '2024-02-01', 'void'),
  (100, '2024-02-02 01:00', '2024-02-02', null), (1000, null, null, 'paid');
insert into bronze.items (id, sale) values (1, 1), (10, 10)
"""
NOT_VOID = RowPolicy("status", "ne", "void")


@pytest.fixture(scope="module")
def ask(planner):
    ir = compiled(SPECS)
    host = build_on_empty_sources(SPECS, ir)
    host.fetch(ROWS)
    host.build()

    def answer(metrics: str, where, by: str = "", policy=None):
        filters = parse_filter_json(where) if isinstance(where, dict) else where
        request = MetricRequest(metrics.split(), by.split(), filters)
        return host.fetch(planner.plan(ir, request, dialect="duckdb", policy=policy).sql)

    return answer


@pytest.mark.parametrize(
    ("question", "row"),
    [
        (("total", {"$not": {"status": ["void"]}}), (1101,)),
        (("total", (), "", NOT_VOID), (1001,)),
        (("total", (NOT_VOID.as_clause(),)), (1001,)),
        (("total", {"moment": {"$lte": "9999-12-31"}}), (111,)),
        (("total items", {"moment": "2024-02-01"}), (10, 10)),
        (("twice_dated", {"moment": "2024-01-31"}, "booked_day"), (date(2024, 1, 31), 11)),
        (("twice_dated", {"moment": "2024-01-31"}, "local_day"), (date(2024, 1, 31), 1)),
        (("running", {"moment": {"$gte": "2024-02-02"}}), (110,)),
        (
            ("running", {"$or": [{"moment": "2024-02-01"}, {"moment": None}]}, "sold_day"),
            (date(2024, 2, 1), 11),
        ),
        (("closing", {"sold_month": "2024-01-01"}), (1,)),
        (("closing", {"due": None}), (1000,)),
        (("own", ()), (10,)),
    ],
)
def test_a_filter_keeps_the_rows_that_it_names(ask, question, row):
    assert ask(*question) == [row]


@pytest.mark.parametrize(
    ("question", "error", "words"),
    [
        (("total", {"sold_month": {"$gte": "2024-01-05"}}), errors.FilterTypeMismatch, "sold_day"),
        (("total", {"week": ["2024-01-01", "2024-01-07"]}), errors.FilterTypeMismatch, "sold_day"),
        (
            ("total", (), "", RowPolicy("sold_quarter", "eq", date(2024, 2, 1))),
            errors.FilterTypeMismatch,
            "write 2024-01-01",
        ),
        (("twice_dated", {"moment": "2024-01-31"}), errors.AmbiguousDimension, "'booked_day'"),
        (
            ("twice_dated", (), "local_day", RowPolicy("moment", "eq", "2024-01-31")),
            errors.AmbiguousDimension,
            "Asia/Tokyo or in UTC",
        ),
        (
            ("closing", {"$or": [{"due": "2024-01-31"}, {"status": "paid"}]}),
            errors.InvalidRequest,
            "one OR",
        ),
    ],
)
def test_a_filter_without_one_meaning_is_refused(ask, question, error, words):
    with pytest.raises(error, match=words):
        ask(*question)


@pytest.mark.parametrize(
    ("metric", "condition", "error", "words"),
    [
        (
            "total",
            "sold_year, op: gte, values: [2024-01-05]",
            errors.FilterTypeMismatch,
            "sold_day",
        ),
        ("twice_dated", "moment, op: lt, values: [2024-01-05]", errors.MetricFilterInvalid, "UTC"),
    ],
)
def test_so_is_such_a_filter_of_a_metric(metric, condition, error, words):
    keys = f"grain: sale, additivity: additive, agg: count, filter: [{{dimension: {condition}}}]"
    specs = SPECS.replace("  items: {grain: item", f"  x: {{{keys}}}\n  items: {{grain: item")
    specs = specs.replace(f"measures: [{metric}", f"measures: [x, {metric}")

    with pytest.raises(error, match=words) as refusal:
        compiled(specs)

    assert condition in specs.splitlines()[refusal.value.at.line - 1]


def test_the_operands_of_a_ratio_must_take_their_days_in_one_zone():
    early = "additivity: additive, agg: count, filter: [{{dimension: {}, op: lt, values: [{}]}}]"
    metrics = f"""
  x: {{grain: sale, {early.format("moment", "2024-02-01")}}}
  y: {{grain: item, {early.format("sale_moment", "2024-02-01")}}}
  z: {{additivity: ratio, ratio: {{numerator: x, denominator: y}}}}
  twice_dated:"""
    specs = SPECS.replace("\n  twice_dated:", metrics).replace("[total,", "[x, total,")

    with pytest.raises(errors.RatioOperandsDisagree, match="in Asia/Tokyo"):
        compiled(specs.replace("[items]", "[y, items]"))
