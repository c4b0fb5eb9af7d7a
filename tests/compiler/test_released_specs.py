"""Specs that gave right answers in release 0.1.0, and lie close to ones that are refused."""

from datetime import date

import pytest

from tests.support.bare_host import BareHost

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
