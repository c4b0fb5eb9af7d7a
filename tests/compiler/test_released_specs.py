"""Specs that gave right answers in release 0.1.0, and lie close to ones that are refused."""

from datetime import date, datetime
from decimal import Decimal

import pytest

from integration_tests.days.bare_host import BareHost

ITEM = """\
spec_version: 1
entities:
  item:
    grain: a row
    key: [id]
    source: items
    exclude: [%(exclude)s]
    fields:
      id: int
      v: %(field)s
      %(more)s
---
catalog_version: 1
vertical: retail
canonical_fields: {%(canonical)s}
"""


def built(field, a, b="", *, more="", canonical="", exclude=""):
    """The value and the verdict of the one row."""
    host = BareHost()
    host.fetch(f"create table bronze.items as select 1 id, '{a}' a, '{b}' b")
    host.load(ITEM % {"field": field, "more": more, "canonical": canonical, "exclude": exclude})
    host.build()
    return host.fetch("select v, _quality_ok from silver.item")


@pytest.mark.parametrize(
    ("declared", "expr", "a", "b", "value"),
    [
        ("int", "A * B", 2, 3, 6),
        ("int", "GREATEST(A, B)", 10, 9, 10),
        ("float", "A / B", 1, 8, 0.125),
        ("date", "COALESCE(A, B)", "", "2024-01-31", date(2024, 1, 31)),
        ("decimal(12,2)", "A - B", 2, "3.50", Decimal("-1.50")),
        ("decimal(12,2)", "A * B", 100, "0.075", Decimal("7.50")),  # the release gave 8
        ("decimal(12,2)", "A * B * A * B", 200, "3.50", 490_000),
        ("decimal(38,2)", "A * B", 10**30, 2, 2 * 10**30),
        ("decimal(12,2)", "CASE WHEN b = 1 THEN A * 2 END", 2, 1, 4),
    ],
)
def test_untyped_operands_in_capitals(declared, expr, a, b, value):
    field = f"{{type: '{declared}', canonical: v, recipe: r, from: {{a: $.a, b: $.b}}}}"
    recipe = f"{{id: r, requires: [a, b], expr: '{expr}'}}"
    canonical = f"v: {{entity: item, type: '{declared}', recipes: [{recipe}]}}"
    assert built(field, a, b, canonical=canonical) == [(value, True)]


@pytest.mark.parametrize(
    "expr",
    ["a + CAST(b AS decimal(12,2))", "CAST(a AS int) + b", "coalesce(a, 0.000) + b - b + b"],
)
def test_money_and_a_field_of_unknown_basis_add_up_after_a_cast(expr):
    rows = built(
        f"{{type: 'decimal(20,4)', expr: '{expr}'}}",
        1,
        2,
        more="a: {type: 'decimal(12,2)', canonical: net}\n      b: decimal(8,2)",
        canonical="net: {entity: item, type: 'decimal(12,2)', unit: currency, tax_basis: net}",
    )
    assert rows == [(3, True)]


def test_minutes_beside_a_month_need_no_hour():
    field = "{type: timestamp, from: $.a, transform: [{parse_ts: '%Y-%m-%d %M:%S'}]}"
    assert built(field, "2024-03-04 05:06") == [(datetime(2024, 3, 4, 0, 5, 6), True)]


def test_in_enum_passes_over_a_target_that_never_reaches_the_field():
    chain = "[{enum_map: {a: x, n: none}}, {nullif: none}, {enum_map: {x: '1'}}, to_int]"
    rule = "{rule: in_enum, on_fail: flag}"
    assert built(f"{{type: int, from: $.a, transform: {chain}, quality: [{rule}]}}", "a") == [
        (1, True)
    ]


@pytest.mark.parametrize("offset", ["", "Z", "-05:00", "+01"])
def test_a_quoted_midnight_in_any_zone_is_its_date(offset):
    midnight = f"'2024-01-31T00:00:00{offset}'"
    rule = f"{{rule: range, min: {midnight}, max: {midnight}, on_fail: flag}}"
    field = f"{{type: date, from: $.a, quality: [{rule}]}}"
    assert built(field, "2024-01-31") == [(date(2024, 1, 31), True)]


def test_a_code_with_a_point_and_an_e_is_excluded_as_written():
    exclude = "{from: $.a, op: in, values: [1.5E3]}"
    assert built("{type: string, from: $.a}", "1.5E3", exclude=exclude) == []
