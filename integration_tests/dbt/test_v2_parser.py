"""What needs dbt 1.12, which comes with the parser of dbt v2: `make test-dbt-1.12`."""

import json
from dataclasses import replace
from types import SimpleNamespace

import duckdb
import pytest

from bloomery import PrefixNaming
from integration_tests.dbt.projects import HAS_V2_PARSER, PARSER, V2_PARSER, commit_output
from integration_tests.dbt.test_committed import SETTINGS, SPECS
from integration_tests.harness import Project
from tests.metrics import consumers, world

pytestmark = pytest.mark.skipif(not HAS_V2_PARSER, reason="needs dbt 1.12")


def parse_with_v2(project):
    parsing = project.start(PARSER, "parse", "--no-version-check")
    output, _ = parsing.communicate()
    assert "Finished 'parse' successfully" in output, output
    assert "warning" not in output.lower()


def semantic_manifest(project):
    return (project.root / "target/semantic_manifest.json").read_text()


@pytest.mark.parametrize("template", ["shop", "saas", "events"])
def test_the_samples_parse_with_no_warning(project):
    parse_with_v2(commit_output(project))
    layer = json.loads(semantic_manifest(project))
    legacy = "".join(
        each.read_text() for each in project.root.glob("generated/models/semantic/*.yml")
    )
    assert len(layer["semantic_models"]) == legacy.count("primary_entity:") > 0
    shown = [each for each in layer["metrics"] if not each["type_params"].get("is_private")]
    assert len(shown) == legacy.count("\n  label:") > 0


def test_awkward_names_and_text_stay_as_they_are(project):
    text = "{{ 7 * 7 }} {% if"
    project.write_specs(
        consumers.AWKWARD_NAMES.replace("&sum {", f"&sum {{description: '{text}', ")
    )
    parse_with_v2(commit_output(project))
    assert text in [
        each["description"] for each in json.loads(semantic_manifest(project))["metrics"]
    ]
    project.run("dbt", "parse").ok()
    assert text in [
        each["description"] for each in json.loads(semantic_manifest(project))["metrics"]
    ]


def test_metricflow_gives_our_numbers_from_the_newer_yaml(tmp_path):
    project = Project.create(tmp_path, "dbt")
    project.env["DBT_DISABLE_VERSION_CHECK"] = "1"
    project.write_specs(world.SPECS)
    with duckdb.connect(tmp_path / "warehouse.duckdb") as warehouse:
        world.load(warehouse.execute, naming=PrefixNaming("given"))
        for name in world.marts():
            warehouse.execute(f"create table bronze.{name} as from given_gold.mart_{name}")
    parse_with_v2(commit_output(project))
    project.build(dbt="run --use-v2-parser").ok()

    with duckdb.connect(tmp_path / "warehouse.duckdb") as warehouse:
        sql_for = metricflow_over(semantic_manifest(project))
        assert "which cannot hold 0.9" in semantic_manifest(project)
        for asked in consumers.METRICFLOW_QUESTIONS:
            question = replace(asked, metrics=[m for m in asked.metrics if m != "slow_visit"])
            groups = consumers.metricflow_groups(question)
            result = warehouse.sql(sql_for(question.metrics, groups))
            rows = result.select(*groups, *question.metrics).fetchall()
            assert consumers.by_group(question, rows) == consumers.expected(question), question


def metricflow_over(manifest):
    """As dbt-metricflow reads dbt's artifact."""
    from metricflow.engine.metricflow_engine import MetricFlowEngine, MetricFlowQueryRequest
    from metricflow.protocols.sql_client import SqlEngine
    from metricflow.sql.render.duckdb_renderer import DuckDbSqlPlanRenderer
    from metricflow_semantics.model.dbt_manifest_parser import (
        parse_manifest_from_dbt_generated_manifest,
    )
    from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup

    renderer = DuckDbSqlPlanRenderer()
    client = SimpleNamespace(sql_engine_type=SqlEngine.DUCKDB, sql_plan_renderer=renderer)
    lookup = SemanticManifestLookup(parse_manifest_from_dbt_generated_manifest(manifest))
    engine = MetricFlowEngine(lookup, client)

    def sql_for(metrics, groups):
        request = MetricFlowQueryRequest.create(metric_names=metrics, group_by_names=groups)
        return engine.explain(request).sql_statement.sql

    return sql_for


def test_the_plugin_keeps_its_promises_when_v2_parses(project):
    project.write_specs(SPECS)
    project.write("seeds/cities.csv", "id,day\n1,2024-01-01\n")
    project.sql("create table shops as select 1 as id")
    project.env |= V2_PARSER
    project.write("dbt_project.yml", SETTINGS + "models: {+schema: x}")
    assert "legacy YAML" not in project.build().ok().output
    assert project.sql("select id from gold.mart_cities") == [(1,)]
    assert "city_count" in semantic_manifest(project)

    project.write("dbt_project.yml", SETTINGS + "models: {+materialized: view}")
    assert "gives `+materialized: view` to the generated" in project.build().output
    project.build(dbt="run --no-use-v2-parser --select city").ok()
    assert project.sql("select id from silver.city") == [(1,)]


def test_v2_reads_metrics_from_our_mart_and_follows_the_projects_schemas(project):
    project.write_specs(SPECS)
    project.write("models/mart_cities.sql", "select 1 as id")
    parse_with_v2(commit_output(project))
    [model] = json.loads(semantic_manifest(project))["semantic_models"]
    assert model["node_relation"]["schema_name"] == "gold"

    project.write("dbt_project.yml", SETTINGS.replace("cafe_project", "renamed"))
    project.sql("create table shops as select 1 as id")
    project.env["DBT_DISABLE_VERSION_CHECK"] = "1"
    said = project.build(dbt="run --use-v2-parser --select shop__staged").output
    assert "compiled for another project than 'renamed'" in said
    (project.root / "macros/generate_schema_name.sql").unlink()
    parse_with_v2(project)
    [model] = json.loads(semantic_manifest(project))["semantic_models"]
    assert model["node_relation"]["schema_name"] == "main_gold"
