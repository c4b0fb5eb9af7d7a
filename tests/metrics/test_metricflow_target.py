"""`Target.METRICFLOW`, read and queried by MetricFlow itself."""

from random import Random
from textwrap import dedent
from types import SimpleNamespace

import pytest
from metricflow.engine.metricflow_engine import MetricFlowEngine, MetricFlowQueryRequest
from metricflow.protocols.sql_client import SqlEngine
from metricflow.sql.render.duckdb_renderer import DuckDbSqlPlanRenderer
from metricflow_semantic_interfaces.implementations.semantic_manifest import (
    PydanticSemanticManifest,
)
from metricflow_semantic_interfaces.validations.semantic_manifest_validator import (
    SemanticManifestValidator,
)
from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup

from bloomery import MetricRequest, compile_project, load_project
from bloomery.planner import parse_filter_json
from tests.metrics import brute_force, consumers, world
from tests.metrics.questions import PLAIN

ONE_MEASURE = """
spec_version: 1
entities:
  sale: {grain: a sale, key: [id], source: sales, fields: {id: int, sold_on: date}}
---
marts_version: 1
marts:
  sales: {grain: sale, base: sale, flatten: [{date: sold_on, role: sold}], measures: [m0]}
---
metrics_version: 1
metrics:
  m0: {grain: sale, agg: sum, expr: id, additivity: additive}
"""


FILTERS = {
    "{{ Dimension('line__quantity') }} > 0": {"quantity": {"$gt": 0}},
    "{{ Dimension('line__parent_status') }} IS DISTINCT FROM 'paid'": {
        "parent_status": {"$neq": "paid"}
    },
    "{{ TimeDimension('metric_time', 'day') }} >= '2024-02-01'": {
        "parent_day": {"$gte": "2024-02-01"}
    },
    "{{ TimeDimension('line__packed_day', 'day') }} <= '2024-03-10'": {
        "packed_at": {"$lte": "2024-03-10"}
    },
}
"""As MetricFlow is asked, and as the planner is."""


def manifest_of(specs: str) -> PydanticSemanticManifest:
    project = load_project({"specs.yaml": specs})
    (artifact,) = compile_project(project, target="metricflow", dialect="duckdb")
    assert artifact.path == "semantic_manifest.json"
    return PydanticSemanticManifest.parse_raw(artifact.content)


@pytest.fixture(scope="module")
def engine(warehouse):
    warehouse.execute("""
        create table gold.dim_date as
        select date '2023-01-01' + n::int as date_day from range(974) days(n)""")
    manifest = manifest_of(world.SPECS)
    assert SemanticManifestValidator().validate_semantic_manifest(manifest).errors == ()
    renderer = DuckDbSqlPlanRenderer()
    client = SimpleNamespace(sql_engine_type=SqlEngine.DUCKDB, sql_plan_renderer=renderer)
    return MetricFlowEngine(SemanticManifestLookup(manifest), client)


@pytest.mark.parametrize("question", consumers.METRICFLOW_QUESTIONS)
def test_metricflow_gives_our_numbers(question, engine, warehouse):
    groups = consumers.metricflow_groups(question)
    request = MetricFlowQueryRequest.create(metric_names=question.metrics, group_by_names=groups)

    result = warehouse.sql(engine.explain(request).sql_statement.sql)
    rows = result.select(*groups, *question.metrics).fetchall()

    assert consumers.by_group(question, rows) == consumers.expected(question)


@pytest.mark.parametrize("seed", range(20))
def test_the_planner_agrees_with_metricflow(seed, planner, engine, warehouse):
    random = Random(seed)
    periods = [f"{random.choice(('ordered', 'shipped'))}_{random.choice(world.GRAINS)}"]
    dimensions = random.sample([*periods, "customer_region", "sku"], random.randrange(3))
    where = random.sample(list(FILTERS), random.randrange(3))
    filters = [clause for each in where for clause in parse_filter_json(FILTERS[each])]
    question = MetricRequest(random.sample(PLAIN, 3), dimensions, filters)

    assert_same_answer(question, where, planner, engine, warehouse)


def assert_same_answer(question, where, planner, engine, warehouse):
    groups = consumers.metricflow_groups(question)
    request = MetricFlowQueryRequest.create(
        metric_names=question.metrics, group_by_names=groups, where_constraints=where
    )

    theirs = warehouse.sql(engine.explain(request).sql_statement.sql)
    theirs = theirs.select(*groups, *question.metrics).fetchall()
    ours = warehouse.sql(planner.plan(world.world_ir(), question, dialect="duckdb").sql).fetchall()

    expected = pytest.approx(consumers.by_group(question, theirs), abs=1e-8)
    assert consumers.by_group(question, ours) == expected


@pytest.mark.parametrize("grain", world.GRAINS)
def test_they_agree_on_windows_and_offsets_between_any_two_days(grain, planner, engine, warehouse):
    question = MetricRequest(
        ("week_revenue", "recent_skus", "skus_last_week", "price_last_week"),
        (f"ordered_{grain}", "customer_region"),
        parse_filter_json({"parent_day": {"$gte": "2024-01-10", "$lte": "2024-03-22"}}),
    )
    where = "{{ TimeDimension('line__ordered_day', 'day') }} BETWEEN '2024-01-10' AND '2024-03-22'"

    assert_same_answer(question, [where], planner, engine, warehouse)


def test_a_balance_has_only_the_dimensions_that_cannot_move_its_dates():
    flatten = "[{date: sold_on, role: sold}, {via: of_shop, prefix: shop_}]"
    specs = f"""
    spec_version: 1
    entities:
      till:
        {{grain: g, key: [shop, sold_on], source: t, fields: {{shop: int, sold_on: date, n: int}}}}
      shop: {{grain: g, key: [id], source: s, fields: {{id: int, town: string}}}}
    relationships:
      - {{name: of_shop, from: till, to: shop, via: {{shop: id}}, cardinality: many_to_one}}
    ---
    marts_version: 1
    marts: {{tills: {{grain: till, base: till, flatten: {flatten}, measures: [cash, whole]}}}}
    ---
    metrics_version: 1
    metrics:
      cash: &cash
        {{grain: till, agg: sum, expr: n, additivity: semi_additive,
          semi_additive: {{over: sold_on, rule: last, per: [shop]}}}}
      whole: {{<<: *cash, semi_additive: {{over: sold_on, rule: last}}}}
    """
    models = manifest_of(dedent(specs)).semantic_models

    assert {each.primary_entity: [d.name for d in each.dimensions] for each in models} == {
        "till": ["shop", "sold_day", "shop_id", "shop_town"],
        "till_whole": ["sold_day"],
    }


def test_what_metricflow_would_answer_wrongly_is_left_out_with_a_note():
    manifest = manifest_of(world.SPECS)

    metas = (model.config.meta for model in manifest.semantic_models if model.config)
    notes = {note.split("'")[1]: note for meta in metas for note in meta["omitted_metrics"]}
    exported = {metric.name for metric in manifest.metrics} & brute_force.METRICS.keys()
    assert notes.keys() == consumers.BEYOND_METRICFLOW
    assert exported == brute_force.METRICS.keys() - consumers.BEYOND_METRICFLOW
    assert all(words in notes["fee_per_line"] for words in ("reads 'fees'", "'currency'"))


def test_no_column_can_cut_a_window_behind_its_roles_back():
    models = {each.name: each for each in manifest_of(world.SPECS).semantic_models}
    lines, customers = ({d.name for d in models[n].dimensions} for n in ("lines", "customers"))

    assert {"ordered_day", "scanned_at"} <= lines
    assert not {"parent_day", "shipped_on", "packed_at"} & lines
    assert "since" in customers


def test_names_that_metricflow_reserves_gain_a_suffix():
    manifest = manifest_of(consumers.AWKWARD_NAMES)

    assert SemanticManifestValidator().validate_semantic_manifest(manifest).errors == ()
    names = {metric.name for metric in manifest.metrics}
    assert {"x_metric", "order_metric", "amount", "amount_metric", "year_metric"} <= names


def test_a_project_without_marts_has_no_manifest():
    project = load_project({"specs.yaml": world.SPECS.split("---")[0]})

    assert compile_project(project, target="metricflow", dialect="duckdb") == ()


def test_metrics_that_read_the_level_below_twice_compile_at_the_greatest_depth():
    inputs = "{{a: {{metric: m{0}}}, b: {{metric: m{0}}}}}".format
    levels = (
        f"  m{n + 1}: {{additivity: non_additive, derived: {{expr: a - b, inputs: {inputs(n)}}}}}"
        for n in range(63)
    )
    manifest = manifest_of(ONE_MEASURE + "\n".join(levels))

    [deepest] = (metric for metric in manifest.metrics if metric.name == "m63")
    assert [each.name for each in deepest.input_measures] == ["m0"]
