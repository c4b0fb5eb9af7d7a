"""Committed output builds what the plugin would, or stops. On dbt 1.12, v2's parser reads it."""

import json
from uuid import uuid4

import pytest

from integration_tests.dbt.projects import HAS_V2_PARSER, V2_PARSER, commit_output, set_targets
from integration_tests.test_grants import PEOPLE, SPECS as PAYROLL, readable, tables

SPECS = """
spec_version: 1
entities:
  city:
    grain: a city
    key: [id]
    source: cities
    materialization: incremental_by_key
    fields: {id: int, day: date}
  shop: {grain: a shop, key: [id], source: main.shops, scd: type2, fields: {id: int}}
---
metrics_version: 1
metrics:
  city_count: {grain: city, agg: count, expr: id, additivity: additive}
---
marts_version: 1
marts:
  cities: {grain: city, base: city, measures: [city_count], flatten: [{date: day, role: seen}]}
"""
SETTINGS = "name: cafe_project\nprofile: bloomery\n"


def committed_with(project, specs):
    project.write_specs(specs)
    project.write("seeds/cities.csv", "id,day\n1,2024-01-01\n")
    project.sql("create table shops as select 1 as id")
    project.env |= V2_PARSER if HAS_V2_PARSER else {}
    return commit_output(project)


def test_it_builds_in_the_plugins_order_and_schemas(project):
    committed = committed_with(project, SPECS)
    committed.write("dbt_project.yml", SETTINGS + "models: {+schema: x}\nsnapshots: {+schema: x}")
    committed.build(dbt="build --select +mart_cities +shop").ok()
    committed.write("seeds/cities.csv", "id,day\n2,2024-01-02\n")
    committed.build(dbt="build --select +city").ok()

    assert sorted(committed.sql("select id from silver.city")) == [(1,), (2,)]
    assert committed.sql("select id from gold.mart_cities") == [(1,)]
    assert committed.sql("select id from silver.shop__history") == [(1,)]
    layer = json.loads((committed.root / "target/semantic_manifest.json").read_text())
    assert [each["name"] for each in layer["metrics"]] == ["city_count"]

    set_targets(committed, other="main")
    assert "belongs to the target 'dev'" in committed.build(dbt="run --select city").output


def test_it_stops_where_it_would_differ_from_the_plugin(project):
    committed = committed_with(project, SPECS.partition("---")[0])

    def refusal(name, text, selected="city"):
        path = committed.root / name
        before = path.read_text() if path.exists() else None
        committed.write(name, text)
        outcome = committed.build(dbt=f"run --select {selected}")
        path.unlink() if before is None else path.write_text(before)
        assert outcome.returncode
        assert committed.sql("from information_schema.tables where table_schema = 'silver'") == []
        return outcome.output

    committed.run("dbt", "seed").ok()
    wide = SETTINGS + "models: {+materialized: view}"
    assert "gives `+materialized: view` to the generated" in refusal("dbt_project.yml", wide)
    assert "Write `source: {ref: shops}`" in refusal(
        "models/shops.sql", "select 2 as id", "shops shop__staged"
    )
    declared = "sources: [{name: geo, schema: bronze, tables: [{name: cities}]}]"
    assert "`source: {source: [geo, cities]}`" in refusal("models/sources.yml", declared)
    guard = "generated/macros/guard.sql"
    for_trino = (committed.root / guard).read_text().replace("'duckdb'", "'trino'")
    assert "compiled for trino, and the target 'dev' is duckdb" in refusal(guard, for_trino)
    committed.sql("create table bronze.cities as select 3 as id")
    assert "both the table bronze.cities and a seed" in committed.build(dbt="run -s +city").output


@pytest.mark.engines
def test_a_specs_grants_are_the_whole_audience(on_postgres):
    project = on_postgres
    payroll, reporting = (f"role_{uuid4().hex[:8]}" for _ in range(2))
    project.sql(f"create role {payroll} login; create role {reporting} login; {PEOPLE}")
    project.sql(f"create schema silver; grant usage on schema silver to {reporting}")
    project.write_specs(PAYROLL.replace("PAYROLL", payroll))
    wide = f"{{+grants: {{select: [{reporting}]}}}}"
    project.write("dbt_project.yml", f"{SETTINGS}models: {wide}\nsnapshots: {wide}")
    if HAS_V2_PARSER:
        project.env |= V2_PARSER | {"DBT_ALLOW_EXPERIMENTAL_ADAPTERS": "true"}
    commit_output(project).build().ok()

    names = {name for (name,) in tables(project)}
    assert {"salary__reject", "salary__history", "bonus__ledger"} <= names
    assert readable(project, payroll) == {name for name in names if name.startswith("salary")}
    assert readable(project, reporting) == {name for name in names if name.startswith("person")}
