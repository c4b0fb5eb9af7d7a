"""What dbt projects have and do before bloomery comes: it must all go on working."""

import json
import shutil
from importlib.metadata import version
from importlib.util import find_spec

import pytest

from integration_tests.dbt.projects import CITIES, SMALL, manifest
from integration_tests.harness import Project

READERS = """
spec_version: 1
entities:
  order:
    {grain: an order, key: [id], source: {source: [ecom, orders]}, scd: type2, fields: {id: int}}
  user:
    grain: a user
    key: [id]
    source: raw.raw_users
    materialization: incremental_by_key
    fields: {id: int}
  select: {grain: a city, key: [id], source: cities, fields: {id: int}}
"""
DECLARED = """
sources:
  - name: ecom
    schema: raw
    tables: [{name: orders, identifier: raw_orders}, {name: users, identifier: RAW_USERS}]
"""


def test_specs_read_declared_sources_and_seeds_without_quoting(project):
    project.write_specs(READERS.replace("[ecom, orders]", "[ecom, ordres]"))
    project.write("models/sources.yml", DECLARED)
    project.write("models/report.sql", "select id from {{ ref('order') }}")
    project.write("seeds/cities.csv", "id\n3\n")
    project.write(
        "dbt_project.yml", "{name: shop, profile: bloomery, quoting: {identifier: false}}"
    )
    project.sql("""
        create schema raw;
        create table raw.raw_orders as select 1 as id;
        create table raw.raw_users as select 2 as id;
        create table bronze.cities as select 4 as id
    """)
    refused = project.run("dbt", "parse")
    assert "declares no enabled source 'ecom.ordres'" in refused.output
    assert "--> specs/case.yaml:5:" in refused.output

    project.edit("ordres", "orders")
    assert "both the table bronze.cities and a seed" in project.build().output
    project.sql("drop table bronze.cities")
    for _ in range(2):
        project.build().ok()
    everything = 'select report.id, u.id, s.id from report, silver."user" u, silver."select" s'
    assert project.sql(everything) == [(1, 2, 3)]

    graph = manifest(project)
    assert sorted(graph["sources"]) == ["source.shop.ecom.orders", "source.shop.ecom.users"]
    assert "model.bloomery.order__staged" in graph["child_map"]["source.shop.ecom.orders"]
    assert "model.bloomery.user__ledger" in graph["child_map"]["source.shop.ecom.users"]
    assert "model.bloomery.select__staged" in graph["child_map"]["seed.shop.cities"]


METRICS = """
spec_version: 1
entities:
  order: {grain: an order, key: [id], source: orders, fields: {id: int, total: int, day: date}}
  visit: {grain: a visit, key: [id], source: visits, fields: {id: int, day: date, status: string}}
---
metrics_version: 1
metrics:
  revenue: {grain: order, agg: sum, expr: total, additivity: additive}
  order_count: {grain: order, agg: count, expr: id, additivity: additive}
  largest: {grain: order, agg: max, expr: total, additivity: additive}
  basket: {ratio: {numerator: revenue, denominator: order_count}, additivity: ratio}
  visit_count: {grain: visit, agg: count, expr: id, additivity: additive}
---
marts_version: 1
marts:
  orders:
    grain: order
    base: order
    measures: [revenue, order_count, largest]
    flatten: [{date: day, role: placed}]
  visits: {grain: visit, base: visit, measures: [visit_count], flatten: [{date: day, role: made}]}
---
exposures_version: 1
exposures:
  weekly: {kind: dashboard, owner: ann, depends_on: {metrics: [revenue, order_count]}}
"""
THEIR_SEMANTICS = """
models:
  - name: days
    time_spine: {standard_granularity_column: day}
    columns: [{name: day, granularity: day}]
semantic_models:
  - name: sessions
    model: ref('days')
    defaults: {agg_time_dimension: started}
    entities: [{name: visit, type: primary}]
    dimensions:
      - {name: started, type: time, expr: day, type_params: {time_granularity: day}}
      - {name: status, type: categorical}
    measures: [{name: largest, agg: max, expr: "1"}]
metrics:
  - {name: revenue, label: Takings, type: simple, type_params: {measure: largest}}
"""


def test_our_semantic_layer_gives_way_where_it_clashes(project):
    def parsed():
        output = project.run("dbt", "parse").ok().output
        layer = json.loads((project.root / "target/semantic_manifest.json").read_text())
        spines = layer["project_configuration"]["time_spines"]
        return (
            output,
            sorted(each["label"] for each in layer["metrics"]),
            [each["node_relation"]["alias"] for each in spines],
        )

    project.write_specs(METRICS)
    project.write("models/days.sql", "select date '2024-01-01' as day")
    project.write("models/semantics.yml", THEIR_SEMANTICS)
    for _ in range(2):  # the second is a partial parse
        output, metrics, spines = parsed()
        assert (metrics, spines) == (["Takings", "order_count"], ["days"])
        for name in ("metric revenue", "metric basket", "metric largest", "semantic model visits"):
            assert name in output

    project.write("models/semantics.yml", "")
    _, metrics, spines = parsed()
    assert metrics == ["basket", "largest", "order_count", "revenue", "visit_count"]
    assert spines == ["dim_date"]

    project.write("bloomery.yaml", "dbt: {semantic_layer: false}")
    assert parsed()[1:] == ([], [])


def test_build_and_retry_from_another_folder(project, tmp_path):
    project.write_specs(SMALL)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    places = ("--project-dir", "../café project", "--profiles-dir", "../café project")
    assert project.run("dbt", "build", *places, cwd=elsewhere).returncode == 1
    project.sql(CITIES)
    project.run("dbt", "retry", *places, cwd=elsewhere).ok()
    assert project.sql("select name from silver.city") == [("Oslo",)]
    assert not list(elsewhere.iterdir())


def test_a_project_with_specs_is_a_package_of_another(project, tmp_path):
    project.write_specs(SMALL.replace("source: cities", "source: {ref: stg_cities}"))
    project.write("models/stg_cities.sql", "select 1 as id, 'Oslo' as name")
    outer = Project(tmp_path / "outer", "dbt")
    outer.write("dbt_project.yml", "{name: outer, profile: bloomery}")
    outer.write("packages.yml", "packages: [{local: ../café project}]")
    outer.write("models/report.sql", "select name from {{ ref('city') }}")
    shutil.copy(project.root / "profiles.yml", outer.root)
    outer.run("dbt", "deps").ok()
    outer.build(dbt="run").ok()
    assert outer.sql("select report.name from report, main_silver.city") == [("Oslo",)]

    outer.bloomery("init", ".").ok()
    assert "both have specs" in outer.run("dbt", "parse").output


def test_a_linter_can_parse_a_fresh_clone_after_deps(project):
    project.write_specs(SMALL)
    project.write("models/report.sql", "select name from {{ ref('city') }}\n")
    project.run("dbt", "deps").ok()
    assert list((project.root / "dbt_packages/bloomery").glob("models/*/city/city.sql"))
    if find_spec("sqlfluff_templater_dbt"):
        project.write(".sqlfluff", "[sqlfluff]\ntemplater = dbt\ndialect = duckdb\nrules = LT01\n")
        project.run("sqlfluff", "lint", "models").ok()


def test_commands_read_an_env_file_where_dbt_does(project):
    project.edit("warehouse.duckdb", "\"{{ env_var('FILE') }}\"", "profiles.yml")
    project.write(".env", "FILE=warehouse.duckdb")
    project.write("cities.csv", "id,name\n1,Oslo\n")
    loaded = project.bloomery("load", "../cities.csv", cwd="specs")
    if version("dbt-core").startswith("1.11."):
        assert "Env var required but not provided: 'FILE'" in loaded.stderr
    else:
        assert project.sql("select name from bronze.cities") == [("Oslo",)], loaded.output


@pytest.mark.skipif(not find_spec("sqlmesh"), reason="needs SQLMesh")
def test_sqlmesh_dbt_runs_a_project_without_specs(tmp_path):
    project = Project(tmp_path, "sqlmesh")
    project.write("dbt_project.yml", "{name: plain, profile: plain}")
    output = {"type": "duckdb", "path": "warehouse.duckdb"}
    project.write("profiles.yml", json.dumps({"plain": {"target": "a", "outputs": {"a": output}}}))
    project.write("models/report.sql", "select 1 as id")
    assert "report" in project.run("sqlmesh_dbt", "list").ok().output
