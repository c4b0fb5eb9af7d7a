"""`Target.METRICFLOW`, read and queried by MetricFlow itself."""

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

from bloomery import compile_project, load_project
from bloomery.errors import UnsupportedByTarget
from tests.metrics import consumers, world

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


def manifest_of(specs: str) -> PydanticSemanticManifest:
    project = load_project({"specs.yaml": specs})
    (artifact,) = compile_project(project, target="metricflow", dialect="duckdb")
    assert artifact.path == "semantic_manifest.json"
    return PydanticSemanticManifest.parse_raw(artifact.content)


@pytest.fixture(scope="module")
def engine(warehouse):
    warehouse.execute("""
        create table gold.dim_date as
        select date '2023-01-01' + n::int as date_day from range(800) days(n)""")
    manifest = manifest_of(world.specs_without(*consumers.BEYOND_METRICFLOW))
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


def test_each_metric_that_metricflow_cannot_express_is_named():
    with pytest.raises(UnsupportedByTarget) as refusal:
        manifest_of(world.SPECS)

    named = [each.message.split("'")[1] for each in refusal.value.collected]
    assert named == list(consumers.BEYOND_METRICFLOW)
    assert all(each.at.line for each in refusal.value.collected)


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
