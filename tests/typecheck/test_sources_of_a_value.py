"""`from` with several paths, `parse_number`'s keys and recipes' operands, as specs write them."""

import pytest

from bloomery_core.base.errors import BloomeryError
from tests.support.bare_host import BareHost

SPEC = """\
spec_version: 1
entities:
  item:
    grain: a row
    key: [id]
    source: items
    exclude: [{from: [$.new, $.old], op: eq, values: [0]}]
    fields:
      id: int
      v: %s
---
catalog_version: 1
vertical: retail
canonical_fields:
  v:
    entity: item
    type: int
    recipes:
      - {id: twice, requires: [a], types: {a: int}, expr: a * 2}
      - {id: untyped, requires: [a], expr: A * A}
"""


def built(field):
    host = BareHost()
    rows = "(1, '7', '8'), (2, null, '9'), (3, null, '0'), (4, '1', '0')"
    host.fetch(f"create table bronze.items as from (values {rows}) t(id, new, old)")
    host.load(SPEC % field)
    host.build()
    return [value for (value,) in host.fetch("select v from silver.item order by id")]


def test_a_field_a_recipe_and_an_exclusion_read_the_first_path_that_has_a_value():
    assert built("{type: int, from: [$.new, $.old]}") == [7, 9, 1]
    operand = "{type: int, canonical: v, recipe: twice, from: {a: [$.new, $.old]}}"
    assert built(operand) == [14, 18, 2]
    chain = "{type: int, from: [$.new, $.old], transform: [{concat: '.000'}, {parse_number: %s}]}"
    assert built(chain % '{group: ".", decimal: ","}') == [7000, 9000, 1000]


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ("{type: int, from: []}", "the list has no path"),
        ("{type: int, from: [$.a, $.a]}", "listed twice"),
        ("{type: int, from: [$.a, b]}", "is not a path"),
        ("{type: int, from: [$.a, '@.b']}", "there is no array here"),
        ("{type: int, canonical: v, recipe: twice, from: [$.a]}", "a path for each operand"),
        ("{type: int, canonical: v, recipe: untyped, from: {a: $.a}}", "whose type nothing states"),
        ("{type: int, transform: [{parse_number: {grup: ','}}]}", "did you mean 'group'"),
        ("{type: int, transform: [{parse_number: {decimal: , group: .}}]}", "in quotes"),
    ],
)
def test_a_bad_one_is_refused(field, words):
    with pytest.raises(BloomeryError) as raised:
        BareHost().load(SPEC % field)
    assert words in str(raised.value)
    assert raised.value.failures[0].at.line
