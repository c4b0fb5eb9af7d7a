"""Lineage shows what decides which rows there are, and so all that `plan` says an edit reaches."""

import re
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, reject, settings

from bloomery import DefaultNaming, build_project_ir, lineage, load_project, plan, resolve
from bloomery.errors import BloomeryError
from bloomery_core.lower.project import lower_project
from tests.analysis import test_models, test_steps
from tests.analysis.edits import EDITS, ORDER
from tests.analysis.shop import SHOP, edited
from tests.analysis.test_nothing_unreported import versions
from tests.facts.test_erasures import PEOPLE
from tests.sql.test_snapshots import FIXTURES


def text_of(fixture):
    return "\n---\n".join(Path.read_text(file, "utf-8") for file in FIXTURES[fixture])


@cache
def compiled(text, files=()):
    project, steps = load_project({"specs.yaml": text}), test_steps.registry(dict(files))
    return build_project_ir(project, steps=steps), resolve(project, steps=steps).graph.with_columns


def reached(graph, roots, direction="downstream"):
    return {n.name for root in roots for n in lineage(graph, graph.named[root], direction).nodes}


def deciding(text):
    edges = compiled(text)[1].edges
    return {f"{e.src.name} {e.label} {e.dst.name}" for e in edges if e.decides_rows}


def test_each_thing_that_decides_rows_has_a_label_of_its_own():
    assert deciding(text_of("shop")) >= {
        "order.order_id key order:rows",
        "customer.changed_at key customer:rows",
        "order.updated_at dedupe order:rows",
        "order_line.quantity rule order_line:rows",
        "order.order_id referential order_line:rows",
        "source.shop_orders.$.channel exclude order:rows",
        "order_line.order_id join mart.orders.total",
        "mart.orders.placed_at join mart.orders.customer_segment",
        "order_line.order_id join mart.order_lines.ordered_month",
        "mart.order_lines.order_status where mart.order_lines:rows",
        "mart.orders.status filter metric.revenue",
        "mart.orders.ordered_day date_role metric.revenue",
        "order:rows rows mart.orders:rows",
    }


@pytest.mark.parametrize(
    ("text", "edge"),
    [
        (edited(*EDITS["dedupe"][0]), "source.raw_orders.$._ingested_at dedupe order:rows"),
        (SHOP, "source.raw_orders.$._source_row_id ingestion order:rows"),
        (
            edited("expr: quantity}", "expr: quantity, where: unit_price > 0}"),
            "line.unit_price filter mart.orders.units",
        ),
        (
            PEOPLE.replace("id: int", "id: {type: int, classification: pii}"),
            "source.requests.$.who erased_rows person:rows",
        ),
        (
            edited(
                *(ORDER, f"{ORDER}    exclude: [{{from: $.Remark, op: eq, values: [x]}}]\n"),
                *("note: string", "note: {type: string, from: $.REMARK}"),
            ),
            "source.raw_orders.$.REMARK exclude order:rows",
        ),
    ],
    ids=lambda value: value.split()[1] if "\n" not in value else "",
)
def test_the_rarer_ones_have_too(text, edge):
    assert edge in deciding(text)


def test_a_metric_that_counts_rows_comes_from_what_decides_them():
    _, graph = compiled(edited("agg: count, expr: line_id", "agg: count, expr: '1'"))
    assert reached(graph.of_values, ["metric.line_count"], "upstream") == {"metric.line_count"}
    assert "source.raw_lines.$.line" in reached(graph, ["metric.line_count"], "upstream")


def test_a_column_that_decides_nothing_reaches_no_metric():
    _, graph = compiled(text_of("shop"))
    assert not [n for n in reached(graph, ["customer.country"]) if n.startswith("metric.")]


@pytest.mark.parametrize("fixture", FIXTURES)
def test_each_source_column_that_the_sql_reads_feeds_something(fixture):
    ir, graph = compiled(text_of(fixture))
    paths = (re.match(r"source\.(.*?)\.\$(?:\.|\[')([^.'[]+)", e.src.name) for e in graph.edges)
    drawn = {(path[1].rpartition(".")[2], path[2].lower()) for path in paths if path}
    sources = lower_project(ir, DefaultNaming()).sources
    assert {(each.name.name, name.lower()) for each in sources for name in each.columns} <= drawn


RATES = """
catalog_version: 1
vertical: retail
fx_rates: {relation: rates, from: base, to: quote, rate: rate, valid_from: day, valid_to: ends}
---
spec_version: 1
entities:
  rates:
    grain: a rate
    key: [base, quote, day]
    source: bank
    fields: {base: string, quote: string, rate: "decimal(9,4)", day: date, ends: date}
  sale:
    grain: a sale
    key: [id]
    source: sales
    fields:
      id: int
      sold: date
      shipped: date
      usd:
        type: decimal(12,2)
        currency_in: EUR
        transform: [{to_decimal: [12, 2]}, {convert: [EUR, USD, sold]}]
---
metrics_version: 1
metrics:
  takings: {grain: sale, agg: sum, expr: usd, additivity: additive}
---
marts_version: 1
marts:
  sales: {base: sale, flatten: [{date: shipped, role: sent}], measures: [takings]}
"""


@pytest.mark.parametrize(("entity", "field"), [("rates", "ends"), ("sale", "shipped")])
def test_a_rate_and_a_date_role_reach_a_metric_and_need_no_other_backfill(entity, field):
    ir, graph = compiled(RATES)
    new, _ = compiled(RATES.replace(f"{field}: date", f"{field}: {{type: date, from: $.other}}"))
    found = plan(ir, new)
    assert (found.downstream_impact, found.backfill_scope.entities) == (("takings",), (entity,))
    assert "metric.takings" in reached(graph, [f"{entity}.{field}"])


COUNTED = """
---
metrics_version: 1
metrics:
  phones: {grain: person, agg: count, expr: phone, additivity: additive}
  people: {grain: person, agg: count, expr: id, additivity: additive}
"""
REQUESTS = """\
  request: {grain: a request, key: [id], source: asked, fields: {id: int, who: int}}
relationships:"""


@pytest.mark.parametrize(
    ("key", "metrics"),
    [("id: int", ("phones",)), ("id: {type: int, classification: pii}", ("people", "phones"))],
)
@pytest.mark.parametrize("field", ["request.who", "person.boss"])
def test_both_sides_of_an_erasure_reach_what_counts_the_erased(field, key, metrics):
    text = PEOPLE.replace("id: int", key).replace("relationships:", REQUESTS) + COUNTED
    text = text.replace("requests, key: {id:", "silver.request, key: {boss:")
    name, (ir, graph) = field.partition(".")[2], compiled(text)
    new, _ = compiled(text.replace(f"{name}: int", f"{name}: {{type: int, from: $.other}}"))
    assert plan(ir, new).downstream_impact == metrics
    downstream = reached(graph, [field])
    assert {n for n in downstream if n.startswith("metric.")} == {f"metric.{m}" for m in metrics}


VERSIONS = """
spec_version: 1
entities:
  plan:
    grain: a plan
    key: [id]
    source: plans
    scd: type2
    fields: {id: int, fee: int, edited: timestamp}
  change:
    grain: a change
    key: [id, since]
    source: silver.plan
    fields: {id: int, since: {type: timestamp, from: $.valid_from}}
"""
SINCE = (("first.sql", "SELECT id, MIN(valid_from) AS since FROM plan GROUP BY id"),)


def test_any_field_opens_a_version_that_is_observed():
    _, graph = compiled(VERSIONS, SINCE)
    assert {"change:rows", "first:rows"} <= reached(graph, ["plan.fee"])


def test_the_bounds_of_a_dated_version_come_from_its_date():
    _, graph = compiled(
        VERSIONS.replace("type2", "type2\n    history: {changed_at: edited}"), SINCE
    )
    assert {"change.since", "first.since"} <= reached(graph.of_values, ["plan.edited"])
    assert reached(graph, ["plan.fee"]).isdisjoint({"change:rows", "first:rows"})


def named_by(found, ir):
    """The nodes of all that a plan says is reached."""
    yield from (f"metric.{ir.metric_named[name].id or name}" for name in found.downstream_impact)
    yield from (f"exposure.{name}" for name in found.affected_exposures)


def edited_nodes(found, ir, graph):
    """Found from the plan's own words, as its reader would."""
    for change in found.changes:
        kind, _, name = change.subject.partition(":")
        if kind == "field":
            yield f"{change.entity}.{name}"
        elif change.entity:
            yield f"{change.entity}:rows"
        elif kind in ("mart", "rollup"):
            yield from (n for n in graph.named if re.match(rf"mart\.{name}($|[.:])", n))
        else:
            known = {"metric": ir.metric_named, "canonical": ir.canonical_named}.get(kind, {})
            yield f"{kind}.{getattr(known.get(name), 'id', None) or name}"


def check(found, ir, graph, roots):
    downstream = reached(graph, graph.named.keys() & set(roots))
    assert set(named_by(found, ir)) <= downstream
    tables = {re.split("[.:]", name)[0] for name in downstream}
    edited_tables = {change.entity for change in found.changes}  # a removed field has no node
    assert set(found.backfill_scope.entities) <= tables | edited_tables


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(versions())
def test_whatever_plan_says_an_edit_reaches_is_downstream(texts):
    try:
        (old, _), (new, graph) = map(compiled, texts)
        found = plan(old, new)
    except BloomeryError:
        reject()
    check(found, new, graph, edited_nodes(found, new, graph))


@pytest.mark.parametrize(
    ("text", "files"),
    [(SHOP, {}), (test_models.SPECS, test_models.FILES), (test_steps.SPECS, test_steps.FILES)],
    ids=["shop", "models", "steps"],
)
def test_so_is_all_that_reading_another_source_column_reaches(text, files):
    files, named = tuple(files.items()), set()
    ir, graph = compiled(text, files)
    plain = re.finditer(r"\b(\w+): (int|float|string|date|timestamp)(?=[,}\n])", text)
    edits = [(m, m[1], f"{m[1]}: {{type: {m[2]}, from: $.other}}") for m in plain]
    edits += [(m, m[1], "$.other") for m in re.finditer(r'(?<=")\$\.([a-z]+)(?=")', text)]
    for match, column, replacement in edits:
        try:
            new, _ = compiled(text[: match.start()] + replacement + text[match.end() :], files)
        except BloomeryError:
            continue
        found = plan(ir, new)
        check(found, ir, graph, (name for name in graph.named if name.endswith(f".$.{column}")))
        named |= {*found.downstream_impact, *found.backfill_scope.entities}
    assert len(named) >= 4


def test_the_shops_join_key_feeds_each_metric_that_plan_names():
    text = text_of("shop")
    ir, graph = compiled(text)
    new, _ = compiled(text.replace("order_id: int", "order_id: {type: int, from: $.other}"))
    downstream = reached(graph, ["source.shop_order_lines.$.order_id"])
    metrics = {name.removeprefix("metric.") for name in downstream if name.startswith("metric.")}
    assert metrics == set(plan(ir, new).downstream_impact)
    assert metrics == {"average_order_value", "items_sold", "revenue", "revenue_this_year"}
