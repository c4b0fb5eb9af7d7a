"""A wider type is only that, however the field gets its value."""

import pytest

from bloomery import build_project_ir, load_project, plan

SPECS = """\
catalog_version: 1
vertical: shop
canonical_fields:
  price: {entity: line, type: "decimal(12,2)", recipes: [{id: plain, requires: [price]}]}
---
spec_version: 1
entities:
  line:
    grain: one row per line
    key: [id]
    source: lines
    quarantine: {retention: 1d}
    fields:
      id: int
      price: {type: "%s", quality: [{rule: range, min: 0, on_fail: quarantine}], %s}
      doubled: {type: "decimal(38,4)", expr: price * 2}
"""


@pytest.mark.parametrize(
    ("narrow", "wide", "mapping", "replayed"),
    [
        ("decimal(12,2)", "decimal(14,2)", "from: $.p", ("line",)),
        ("decimal(12,2)", "decimal(14,2)", "expr: id * 1.5", ("line",)),
        ("decimal(12,2)", "decimal(14,2)", "transform: [{to_decimal: [12, 2]}]", ()),
        ("decimal(12,2)", "decimal(15,4)", "transform: [{to_decimal: [12, 2]}]", ()),
        ("decimal(12,2)", "decimal(14,2)", "transform: [{to_decimal: [10, 2]}, abs]", ()),
        ("decimal(12,2)", "decimal(14,2)", "transform: [{to_decimal: [12, 2]}, {coalesce: 0}]", ()),
        (
            "decimal(12,2)",
            "decimal(14,2)",
            "canonical: price, recipe: plain, from: {price: $.p}",
            (),
        ),
        ("int", "decimal(20,0)", "transform: [to_int]", ()),
        ("int", "decimal(21,2)", "from: $.p", ("line",)),
    ],
)
def test_widening_restates_nothing_and_replays_only_what_may_now_fit(
    narrow, wide, mapping, replayed
):
    old, new = (
        build_project_ir(load_project({"specs": SPECS % (each, mapping)}))
        for each in (narrow, wide)
    )
    found = plan(old, new)
    assert [(c.subject, c.change_class) for c in found.changes] == [("field:price", "widening")]
    assert (found.backfill_scope.entities, found.replay_scope.entities) == ((), replayed)
