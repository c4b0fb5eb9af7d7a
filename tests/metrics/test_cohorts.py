"""Questions with two dates: the month in which people joined, and the month in which they buy."""

from datetime import date
from decimal import Decimal

import pytest

from bloomery import MetricRequest, RowPolicy, errors
from bloomery.planner import parse_filter_json
from tests.metrics.world import compiled
from tests.support.bare_host import BareHost

SPECS = """
spec_version: 1
entities:
  user: {grain: a user, key: [id], source: users, fields: {id: int, joined_on: date}}
  sale: {grain: a sale, key: [id], source: sales, fields: {id: int, user_id: int, day: date}}
relationships:
  - {name: buyer, from: sale, to: user, via: {user_id: id}, cardinality: many_to_one}
---
metrics_version: 1
dimensions: {person: [user.id, sale.user_id]}
metrics:
  users: &users {grain: user, additivity: additive, agg: count}
  users_ever: {<<: *users, cumulative: {window: all}}
  sales: &sales {grain: sale, additivity: additive, agg: count}
  sales_ever: {<<: *sales, cumulative: {window: all}}
  first_users_sales: {<<: *sales, filter: [{dimension: person, op: eq, values: [1]}]}
  active: {grain: sale, additivity: distinct_count, agg: count_distinct, expr: person}
  retention:
    additivity: ratio
    ratio: {numerator: active, denominator: {metric: users, ignore: [month]}}
  sales_each:
    additivity: ratio
    ratio: {numerator: sales_ever, denominator: {metric: users, ignore: [sold]}}
  growth:
    additivity: non_additive
    derived: {expr: a - b, inputs: {a: sales, b: {metric: sales, offset: {window: 1 month}}}}
  user_share:
    additivity: ratio
    ratio: &share {numerator: sales, denominator: {metric: sales, ignore: [person]}}
  mixed_share: {additivity: ratio, ratio: {<<: *share, mixed_inputs: true}}
  activation: {additivity: ratio, conversion: {from: users, to: sales, by: person, window: 7 days}}
---
marts_version: 1
marts:
  users: {base: user, flatten: [{date: joined_on, role: joined}], measures: [users, users_ever]}
  sales:
    base: sale
    flatten:
      - {via: buyer, prefix: buyer_}
      - {date: day, role: sold, default: true}
      - {date: buyer_joined_on, role: cohort}
    measures: [sales, sales_ever, first_users_sales, active]
"""
JAN, FEB, MAR, APR = (date(2025, month, 1) for month in range(1, 5))


@pytest.fixture(scope="module")
def ask(planner):
    host, ir = BareHost(), compiled(SPECS)
    host.load(SPECS)
    host.fetch("""
        create table bronze.users as from (values (1, '2025-01-02'), (2, '2025-01-20'),
          (3, '2025-01-21'), (4, '2025-01-22'), (5, '2025-03-01')) given(id, joined_on);
        create table bronze.sales as from (values (1, 1, '2025-01-09'), (2, 2, '2025-01-31'),
          (3, 1, '2025-03-05'), (4, 5, '2025-04-06'), (5, 1, '2025-01-10')) given(id, user_id, day)
    """)
    host.build()

    def rows(metrics: str, by: str, where=None, policy=None, **more):
        filters = parse_filter_json(where) if where else ()
        request = MetricRequest(metrics.split(), by.split(), filters, **more)
        return host.fetch(planner.plan(ir, request, dialect="duckdb", policy=policy).sql)

    return rows


@pytest.mark.parametrize("where", [None, {"sold_year": "2025-01-01"}])
def test_retention_is_a_share_of_each_cohort(ask, where):
    rows = ask("retention", "cohort_month month", where)

    assert rows == [(JAN, JAN, 0.5), (JAN, MAR, 0.25), (MAR, APR, 1)]


def test_fill_adds_the_default_roles_periods_to_each_cohort(ask):
    rows = ask("retention", "cohort_month month", {"cohort_month": "2025-01-01"}, fill=True)

    assert rows == [(JAN, JAN, 0.5), (JAN, FEB, 0), (JAN, MAR, 0.25)]


def test_a_window_runs_along_the_default_role_within_each_cohort(ask):
    january = [(JAN, JAN, 0.75), (JAN, FEB, 0.75), (JAN, MAR, 1), (JAN, APR, 1)]

    assert ask("sales_each", "cohort_month sold_month") == [*january, (MAR, APR, 1)]


@pytest.mark.parametrize("by", ["buyer_joined_on month", "month buyer_joined_on"])
def test_the_date_behind_a_cohort_never_takes_the_offset(ask, by):
    rows = [dict(zip([*by.split(), ""], row, strict=True)) for row in ask("growth", by, fill=True)]

    first_user = (each for each in rows if each["buyer_joined_on"] == date(2025, 1, 2))
    assert {each["month"]: each[""] for each in first_user} == {JAN: None, FEB: -2, MAR: 1, APR: -1}


@pytest.mark.parametrize("by", ["buyer_joined_on day", "cohort_month day", "day buyer_joined_on"])
def test_nor_does_it_where_both_are_asked_for_by_their_columns(ask, by):
    rows = ask("sales_ever", by, {"cohort_month": "2025-03-01", "day": {"$lte": "2025-04-08"}})

    assert [row[by.split().index("day")].day for row in rows] == [6, 7, 8]


def test_a_policy_finds_its_field_under_another_marts_name(ask):
    assert ask("sales", "", policy=RowPolicy("joined_on", "eq", "2025-01-02")) == [(3,)]


def test_windows_along_different_dates_are_refused(ask):
    with pytest.raises(errors.AmbiguousDimension, match="different dates"):
        ask("sales_ever users_ever", "cohort_month month")


def test_fill_invents_no_period_before_the_first(ask):
    assert ask("growth", "month", fill=True) == [(JAN, None), (FEB, -3), (MAR, 1), (APR, 0)]


def test_a_measure_reads_a_shared_dimension_by_its_name(ask):
    assert ask("first_users_sales active activation", "") == [(3, 3, Decimal("0.2"))]


def test_a_conversion_does_not_match_one_entitys_id_with_anothers():
    with pytest.raises(errors.InvalidMetricShape, match="is not the 'id' on sales"):
        compiled(SPECS.replace("by: person", "by: id"))


def test_a_filter_that_an_input_ignores_is_a_warning(planner):
    request = MetricRequest(["retention"], filters=parse_filter_json({"month": "2025-03-01"}))

    [warning] = planner.plan(compiled(SPECS), request, dialect="duckdb").warnings

    assert "does not apply to the total of 'users'" in warning


def test_with_mixed_inputs_a_filtered_share_is_0_where_only_others_have_rows(ask):
    third = Decimal("0.333333333")

    assert ask("user_share", "month", {"person": 2}) == [(JAN, third)]
    assert ask("mixed_share", "month", {"person": 2}) == [(JAN, third), (MAR, 0), (APR, 0)]
    assert ask("mixed_share", "month person", {"person": 2}) == [(JAN, 2, third)]
