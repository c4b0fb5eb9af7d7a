"""Lineage, `plan` and the docs page see through a model, column by column."""

import pytest

from bloomery import lineage, load_project, plan, resolve
from bloomery_core.analysis.site.catalogue import Catalogue
from bloomery_core.analysis.site.links import links
from bloomery_core.project.steps.assembly import assemble_registry
from tests.steps.projects import TRIP, compiled

SPECS = f"""{TRIP}---
metrics_version: 1
metrics:
  paid: {{grain: daily, agg: sum, expr: paid, additivity: additive}}
  driven: {{grain: daily, agg: sum, expr: driven, additivity: additive}}
---
marts_version: 1
marts:
  days: {{base: daily, flatten: [{{date: day, role: dated}}], measures: [paid, driven]}}
"""
DAILY = """
WITH named AS (SELECT started::date AS day, fare * 2 AS price, miles FROM trip WHERE driver <> '')
SELECT day, SUM(price) AS paid, SUM(miles) AS driven FROM named GROUP BY day
"""
FILES = {"daily.sql": DAILY, "best.sql": "SELECT MAX(paid) AS most FROM days"}


@pytest.fixture(scope="module")
def graph():
    steps = assemble_registry({f"steps/{name}": text for name, text in FILES.items()}, "steps")
    return resolve(load_project({"specs.yaml": SPECS}), steps=steps).graph


def test_a_column_comes_from_what_it_reads_and_from_what_shapes_its_rows(graph):
    def read(graph):
        walk = lineage(graph, graph.named["best.most"], "upstream")
        return {node.name for node in walk.nodes if node.name.startswith(("trip.", "daily."))}

    values = {"daily.paid", "trip.fare"}
    rows = {"daily.day", "trip.started", "trip.driver", "trip.id"}
    assert read(graph.with_columns.of_values) == values
    assert read(graph.with_columns) == values | rows


def test_the_plain_graph_leads_through_models_and_marts(graph):
    walk = lineage(graph, graph.named["step.best"], "upstream")
    assert "mart.days" in {node.name for node in walk.nodes}
    assert "daily.paid" in {
        n.name for n in lineage(graph, graph.named["trip.id"], "downstream").nodes
    }


def test_the_docs_page_shows_each_columns_formula_and_edges(graph):
    catalogue = Catalogue(compiled(SPECS, FILES), graph.with_columns)
    cards = list(catalogue.cards())
    [daily] = (card for card in cards if card.id == "entity:daily")
    shown = {name for card in cards for name in card.ids}
    edges = [link[:2] for link in links(catalogue.ir, catalogue.graph, shown)]

    assert any("sum(named.price)" in vars(row).values() for row in daily.rows)
    assert ("trip.fare", "daily.paid") in edges
    assert ("trip.fare", "daily.driven") not in edges


@pytest.mark.parametrize(
    ("old", "new", "restated", "metrics"),
    [
        ("SELECT day,", "-- Per day.\nselect DAY ,", [], ()),
        ("AS driven", "AS driven, COUNT(*) AS n", [], ()),
        ("fare * 2", "fare * 3", ["field:paid"], ("paid",)),
        ("SUM(miles)", "MAX(miles)", ["field:driven"], ("driven",)),
        ("<> ''", "<> 'x'", ["step:daily"], ("driven", "paid")),
    ],
)
def test_an_edit_restates_only_the_columns_that_it_reaches(old, new, restated, metrics):
    edited = FILES | {"daily.sql": DAILY.replace(old, new)}
    found = plan(compiled(SPECS, FILES), compiled(SPECS, edited))
    assert [each.subject for each in found.changes if each.change_class != "additive"] == restated
    assert found.downstream_impact == metrics


@pytest.mark.parametrize(
    ("old", "new", "metrics"),
    [
        ("miles: float", "miles: {type: float, from: $.km}", ("driven",)),
        ("driver: string", "driver: {type: string, from: $.who}", ("driven", "paid")),
        ("id: int", "id: {type: int, from: $.n}", ("driven", "paid")),
    ],
)
def test_an_edit_upstream_reaches_only_the_columns_that_depend_on_it(old, new, metrics):
    found = plan(compiled(SPECS, FILES), compiled(SPECS.replace(old, new), FILES))
    assert found.downstream_impact == metrics
