"""Requests as Python values and as JSON documents."""

from contextlib import suppress
from decimal import Decimal
from itertools import product

import pytest
from hypothesis import given, settings, strategies as st

from bloomery import AnyOf, MetricRequest, Op, OrderSpec, Predicate, RowPolicy
from bloomery.errors import InvalidLiteral, InvalidRequest, PlannerError, UnsupportedFilter
from bloomery.planner import KNOWN_UNSUPPORTED, parse_filter_json, parse_page_json, parse_sort_json
from bloomery_core.metrics.planner.request import predicates_of
from tests.metrics.brute_force import holds
from tests.metrics.world import world_ir


def nested(depth: int) -> dict:
    document = {"a": 1}
    for _ in range(depth):
        document = {"$not": document}
    return document


DECLINED = [
    (parse_filter_json, {"a": {"$overlaps": [1]}}, "unsupported_set_relation"),
    (parse_filter_json, {"a": {"$ancestor_of": 1}}, "unsupported_hierarchy"),
    (parse_filter_json, {"a": {"$regex": "x"}}, "unsupported_text_operator"),
    (parse_filter_json, {"$not": {"a": {"$like": "x"}}}, "unsupported_negation"),
    (parse_filter_json, {"a": float("nan")}, "invalid_literal"),
    (parse_filter_json, {"a": {"$like": "x\\"}}, "invalid_literal"),
    (parse_filter_json, {"$or": [{"a": n, "b": n} for n in range(60)]}, "filter_too_complex"),
    (parse_filter_json, nested(5000), "filter_too_complex"),
    (parse_sort_json, {"a": {"dir": "desc", "nulls": "first"}}, "unsupported_sort_nulls"),
    (parse_page_json, {"offset": 10}, "unsupported_pagination"),
    (parse_page_json, {"after": "cursor"}, "unsupported_pagination"),
]


@pytest.mark.parametrize("case", range(len(DECLINED)))
def test_a_declined_document_gives_its_reason(case):
    parse, document, reason = DECLINED[case]

    with pytest.raises(UnsupportedFilter) as refusal:
        parse(document)

    assert refusal.value.reason == reason


def test_the_known_reasons_are_exactly_those_raised():
    assert {reason for *_, reason in DECLINED} == KNOWN_UNSUPPORTED


@pytest.mark.parametrize(
    ("document", "normalized", "nearest"),
    [
        ({"a": {"$regex": "x"}}, None, "like"),
        ({"$not": {"$or": [{"a": {"$ilike": "x"}}]}}, "not a ilike ['x']", None),
        ({f"a{n}": n for n in range(65)}, ">64 clauses", None),
        (nested(65), ">64 levels deep", None),
    ],
)
def test_a_refusal_says_how_far_the_filter_got(document, normalized, nearest):
    with pytest.raises(UnsupportedFilter) as refusal:
        parse_filter_json(document)

    assert (refusal.value.normalized, refusal.value.nearest_supported) == (normalized, nearest)


@pytest.mark.parametrize(
    ("parse", "document"),
    [
        *product([parse_filter_json], [[], {}, {"a": []}, {"a": {}}, {"$or": []}, {"$eq": 1}]),
        *product([parse_filter_json], [{"a": {op: 1}} for op in ("$ne", "$in", "$null", "$like")]),
        *product([parse_sort_json], [[], {"a": "up"}, {"a": {"nulls": None}}, {"a": {"by": 1}}]),
        *product(
            [parse_page_json], [3, {"size": 1}, {"limit": 0}, {"limit": True}, {"offset": "1"}]
        ),
    ],
)
def test_a_malformed_document_is_an_invalid_request(parse, document):
    with pytest.raises(InvalidRequest):
        parse(document)


def test_documents_become_the_values_that_one_would_write():
    assert parse_filter_json({"a": None, "b": [0.1], "$or": [{"c": {"$neq": 1}}, {"d": "x"}]}) == (
        Predicate("a", Op.IS_NULL, (True,)),
        Predicate("b", Op.IN, (Decimal("0.1"),)),
        AnyOf((Predicate("c", "ne", (1,)), Predicate("d", Op.EQ, ("x",)))),
    )
    ordering = parse_sort_json({"a": "desc", "b": {"nulls": "first"}})
    assert ordering == (OrderSpec("a", "desc"), OrderSpec("b"))
    assert (parse_page_json({"limit": 5, "offset": 0}), parse_page_json({})) == (5, None)


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: MetricRequest(()), InvalidRequest),
        (lambda: MetricRequest("revenue"), InvalidRequest),
        (lambda: MetricRequest(("a",), ("b", "b")), InvalidRequest),
        (lambda: MetricRequest(("a",), order_by=(OrderSpec("a; drop"),)), InvalidRequest),
        (lambda: MetricRequest(("a",), limit=0), InvalidRequest),
        (lambda: MetricRequest(("a",), time_grain="decade"), InvalidRequest),
        (lambda: Predicate("a", Op.EQ, (1, 2)), InvalidRequest),
        (lambda: Predicate("a", Op.EQ, (None,)), InvalidRequest),
        (lambda: Predicate("a", Op.GT, (Decimal("Infinity"),)), InvalidLiteral),
        (lambda: AnyOf((AnyOf((Predicate("a", Op.EQ, (1,)),)),)), InvalidRequest),
        (lambda: RowPolicy("a", Op.IN, ()), InvalidRequest),
    ],
)
def test_a_value_checks_its_own_shape(make, error):
    with pytest.raises(error):
        make()


_OPS = {"$eq": "eq", "$neq": "ne", "$gt": "gt", "$gte": "gte", "$lt": "lt", "$lte": "lte"}
_FILTERS = st.recursive(
    st.builds(
        lambda name, op, value: {name: {op: value}},
        *map(st.sampled_from, ("ab", list(_OPS), (0, 1))),
    ),
    lambda inner: (
        st.builds(lambda each: {"$not": each}, inner)
        | st.dictionaries(
            st.sampled_from(["$and", "$or"]), st.lists(inner, min_size=1, max_size=3), min_size=1
        )
    ),
    max_leaves=6,
)


def _truth(document: dict, row: dict) -> float:
    """SQL's three values as 0, a half and 1. Only the size of NULL is unknown."""

    def part(key, value) -> float:
        if key == "$not":
            return 1 - _truth(value, row)
        if key in ("$and", "$or"):
            return (min if key == "$and" else max)(_truth(each, row) for each in value)
        ((op, operand),) = value.items()
        is_unknown = row[key] is None and op not in ("$eq", "$neq")
        return 0.5 if is_unknown else holds(row[key], _OPS[op], (operand,))

    return min(part(key, value) for key, value in document.items())


@settings(derandomize=True, deadline=None, max_examples=100)
@given(_FILTERS)
def test_normalizing_keeps_the_same_rows(document):
    clauses = [*map(predicates_of, parse_filter_json(document))]

    for a, b in product((None, 0, 1, 2), repeat=2):
        row = {"a": a, "b": b}
        kept = all(any(holds(row[p.dimension], p.op, p.values) for p in each) for each in clauses)
        assert kept == (_truth(document, row) == 1)


_VALUES = (
    st.sampled_from([None, True, "2024-02-30", "2024-01-01", "1e9999", "\0", "\ud800", 10**5000])
    | st.integers()
    | st.floats()
    | st.decimals()
    | st.text("a%_\\'{\n-1", max_size=4)
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.sampled_from(["sku", "price", "quantity", "shipped_on", "parent_is_gift"]),
    st.sampled_from([*_OPS, "$in", "$nin", "$null", "$like", "$ilike"]),
    _VALUES | st.lists(_VALUES, max_size=2),
)
def test_any_filter_is_refused_or_runs(planner, warehouse, dimension, op, value):
    with suppress(PlannerError):
        request = MetricRequest(
            ("line_count",), filters=parse_filter_json({dimension: {op: value}})
        )
        sql = planner.plan(world_ir(), request, dialect="duckdb").sql

        assert 0 <= warehouse.sql(sql).fetchone()[0] <= 120


_KEYS = st.sampled_from(
    ["sku", "price", "", "$", "$and", "$or", "$not", "$in", "$null", "$like", "$regex", *_OPS]
)
_JSON = st.recursive(
    st.sampled_from([None, True, 0, 1.5, "", "a%"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=2),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.dictionaries(_KEYS, _JSON, min_size=1, max_size=2))
def test_a_document_of_any_shape_is_refused_or_runs(planner, warehouse, document):
    with suppress(PlannerError):
        request = MetricRequest(("line_count",), filters=parse_filter_json(document))
        sql = planner.plan(world_ir(), request, dialect="duckdb").sql
        assert 0 <= warehouse.sql(sql).fetchone()[0] <= 120
