"""What `plan`, lineage, the docs page and the JSON Schema make of metrics that span marts."""

import pytest
import yaml
from jsonschema import Draft202012Validator

from bloomery import SpecKind, lineage, load_project, plan, resolve, spec_json_schema
from bloomery_core.analysis.site.page import render_page
from tests.metrics.world import SPECS, compiled, world_ir

SHIPPED_BY_DEFAULT = (
    "role: ordered, default: true}\n      - {date: shipped_on, role: shipped}",
    "role: ordered}\n      - {date: shipped_on, role: shipped, default: true}",
)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("p: 0.125", "p: 0.25", "restating metric:low_price"),
        ("245 hours", "2 hours", "restating metric:look_to_buy"),
        ("ignore: [area, sku]", "ignore: [sku]", "restating metric:sku_share"),
        (
            "window: all, period_agg",
            "window: 9 days, period_agg",
            "restating metric:opening_visits",
        ),
        ("format: EUR", "format: number\n    label: Home", "additive metric:home_per_buy"),
        ("visit.place]", "visit.kind]", "breaking dimension:area"),
        ("visit.place]", "visit.place, stock.site]", "additive dimension:area"),
        (*SHIPPED_BY_DEFAULT, "restating mart:lines"),
    ],
)
def test_a_plan_classes_the_edit_and_rebuilds_nothing(old, new, expected):
    found = plan(world_ir(), compiled(SPECS.replace(old, new)))

    assert [f"{each.change_class} {each.subject}" for each in found.changes] == [expected]
    assert found.backfill_scope.entities == ()


def test_a_conversion_reads_who_converts_and_when_on_both_marts():
    graph = resolve(load_project({"specs.yaml": SPECS})).graph.with_columns

    walk = lineage(graph, graph.named["metric.visit_to_order"], "upstream")

    read = {"visit.visitor", "visit.seen_at", "order.customer_id", "order.day"}
    assert {*read, "metric.order_count"} <= {node.name for node in walk.nodes}


def test_the_docs_page_says_what_they_mean():
    page = render_page("World", load_project({"specs.yaml": SPECS}), world_ir())

    for words in ("dimension area", "over all area", "by shopper, within 245 hours", "0.125"):
        assert words in page


def test_the_json_schema_takes_them_and_refuses_a_percentile_of_90():
    validator = Draft202012Validator(spec_json_schema(SpecKind.METRICS))
    written = SPECS.split("---")[1].replace("2024-03-10", "x").replace("2024-01-31", "x")

    assert [*validator.iter_errors(yaml.safe_load(written))] == []
    assert not validator.is_valid(yaml.safe_load(written.replace("p: 0.9", "p: 90")))
