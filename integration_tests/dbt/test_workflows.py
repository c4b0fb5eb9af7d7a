"""The ways in which teams run dbt, other than a plain build: none may cost a stored row."""

import json
import shutil

import pytest

from integration_tests.harness import shop
from integration_tests.harness.shop import ORDERS, VERSIONS, orders, stored, versions

BUILD = ("build", "--exclude-resource-type", "test")
SAMPLE = ("--sample", "3 days")
TIMED_SOURCES = """
sources:
  - name: raw
    schema: bronze
    tables:
      - {name: orders, config: {event_time: _ingested_at}}
      - {name: customers, config: {event_time: seen}}
"""
POSTGRES = pytest.param("postgres", marks=pytest.mark.engines)


@pytest.fixture(params=["duckdb", POSTGRES])
def anywhere(request):
    return stocked(request.getfixturevalue(f"on_{request.param}"))


def stocked(project):
    project.write_specs(shop.SPECS)
    project.sql(shop.SOURCES)
    return project


def dbt(project, *arguments):
    return project.run("dbt", *arguments).ok()


def test_empty_and_sampled_builds_change_no_stored_row(anywhere):
    project = anywhere
    project.write("models/sources.yml", TIMED_SOURCES)
    project.sql("""
        alter table bronze.customers add column seen date default date '2024-01-01';
        update bronze.customers set seen = current_date - 1 where id = 2;
        update bronze.orders set _ingested_at = current_date - 1 where id = 2
    """)
    dbt(project, *BUILD, "--empty")
    project.sql("drop schema silver cascade")
    dbt(project, *BUILD, *SAMPLE)
    assert stored(project) == [[], [], []]
    assert versions(project) == [(2, "tin", True)]

    dbt(project, *BUILD)
    project.sql(shop.SECOND_DAY)
    before = stored(project)
    dbt(project, "build", "--empty")
    assert project.sql("select * from silver.city") == []
    dbt(project, *BUILD, "--full-refresh", *SAMPLE)
    dbt(project, *BUILD, "--full-refresh", "--empty")
    assert stored(project) == before

    dbt(project, *BUILD)
    assert orders(project, "gold.mart_orders") == ORDERS
    assert versions(project) == VERSIONS
    assert project.sql("select count(*) from silver.city") == [(2,)]


def test_a_pull_request_defers_to_production_or_clones_it(anywhere):
    project = anywhere
    if project.engine == "duckdb":
        output = {"type": "duckdb", "path": "warehouse.duckdb"}
        profile = {"target": "prod", "outputs": {"prod": output, "dev": output}}
        project.write("profiles.yml", json.dumps({"bloomery": profile}))
    project.write("bloomery.yaml", "schema_prefix: {prod: '', dev: ci}")
    dbt(project, *BUILD)
    project.sql(shop.SECOND_DAY)
    dbt(project, *BUILD)
    shutil.copytree(project.root / "target", project.root / "state")
    before, in_ci = stored(project), ("--target", "dev", "--state", "state")

    project.edit("base: order}", "base: order, description: All orders.}")
    project.edit("[trim]", "[trim, upper]")
    project.sql("insert into bronze.orders values (4, 40, 'n4', timestamp '2024-01-02')")
    dbt(project, "build", "--select", "state:modified+", "--defer", *in_ci)
    assert orders(project, "ci_gold.mart_orders") == ORDERS
    assert project.sql("select name from ci_silver.city where id = 1") == [("OSLO",)]

    dbt(project, "clone", *in_ci)
    assert stored(project, "ci_silver") == before
    project.edit("min: 0", "min: -10")
    project.bloomery("replay", "--target", "dev").ok()
    project.sql("delete from bronze.customers where id = 2")
    dbt(project, *BUILD, *in_ci)
    assert orders(project, "ci_gold.mart_orders") == [(1, 10), (2, -5), (3, 30), (4, 40)]
    assert versions(project, "ci_silver") == [*VERSIONS[:2], (2, "tin", False)]

    assert (stored(project), orders(project), versions(project)) == (before, ORDERS, VERSIONS)
    assert project.sql("select name from silver.city where id = 1") == [("Oslo",)]


def test_a_retry_reads_the_corrected_source_and_models_may_run_one_by_one(on_duckdb):
    project = stocked(on_duckdb)
    project.write("models/landed.sql", "{{ config(materialized='ephemeral') }} from bronze.orders")
    project.edit("source: orders", "source: {ref: landed}")
    project.sql("""
        insert into bronze.cities values (1, 'Rome');
        insert into bronze.customers values (1, 'lead', 'twin')
    """)
    blocked = project.build()
    assert "entity 'city' is not published: key_unique" in blocked.output
    project.sql("""
        delete from bronze.cities where name = 'Rome';
        delete from bronze.customers where name = 'twin'
    """)
    retried = dbt(project, "retry")
    assert "order__ledger" not in retried.output
    assert project.sql("select name from silver.city where id = 1") == [("Oslo",)]
    assert versions(project) == [(1, "tin", True), (2, "tin", True)]

    project.sql("update bronze.orders set amount = -9, _ingested_at = '2024-01-02' where id = 2")
    for model in ("order__ledger", "order", "order__reject"):
        dbt(project, "run", "--select", f"bloomery.order.{model}")
    project.sql("delete from bronze.orders where id = 2")
    project.edit("min: 0", "min: -10")
    project.bloomery("replay").ok()
    assert orders(project) == [(1, 10), (2, -9), (3, 30)]


UNIT_TESTS = """
unit_tests:
  - name: names_are_trimmed
    model: city__staged
    given: [{input: "source('bloomery_bronze', 'cities')", rows: [{id: 7, name: " Rome "}]}]
    expect: {rows: [{id: 7, name: Rome}]}
  - name: refunds_are_rejected
    model: order__ledger
    given:
      - input: source('bloomery_bronze', 'orders')
        rows:
          - {id: 7, amount: -1, _ingested_at: "2024-01-01"}
          - {id: 8, amount: 1, _ingested_at: "2024-01-01"}
    expect: {rows: [{id: 7, _quality_outcome: quarantined}, {id: 8, _quality_outcome: kept}]}
  - name: a_first_version_is_current
    model: customer
    given:
      - {input: ref('customer__staged'), rows: [{id: 7, tier: tin}]}
      - {input: ref('customer__history'), rows: []}
    expect: {rows: [{id: 7, tier: tin, valid_to: null}]}
  - name: the_mart_has_each_order
    model: mart_orders
    given: [{input: ref('order'), rows: [{id: 7, amount: 2}]}]
    expect: {rows: [{id: 7, amount: 2}]}
  - name: the_report_adds_up
    model: report
    given: [{input: ref('order'), rows: [{amount: 2}, {amount: 3}]}]
    expect: {rows: [{total: 6}]}
"""


def test_unit_tests_of_generated_models_and_of_their_readers(anywhere):
    project = anywhere
    project.write("models/report.sql", "select sum(amount) as total from {{ ref('order') }}")
    project.write("models/unit_tests.yml", UNIT_TESTS)
    built = project.run("dbt", "build", "--exclude", "test_type:data")
    results = json.loads((project.root / "target/run_results.json").read_text())["results"]
    tests = (each for each in results if each["unique_id"].startswith("unit_test."))
    statuses = {each["unique_id"].split(".")[-1]: each["status"] for each in tests}
    assert statuses.pop("the_report_adds_up") == "fail", built.output
    assert [*statuses.values()] == ["pass"] * 4, built.output

    project.edit("total: 6", "total: 5", "models/unit_tests.yml")
    project.edit("[trim]", "[trim, trim]")
    assert "ERROR=0 SKIP=0" in dbt(project, "test", "--select", "test_type:unit").output


def test_a_catalog_that_renames_nothing_and_takes_no_temporary_table(on_duckdb):
    project = stocked(on_duckdb)
    limits = {"supports_rename": False, "uses_remote_temp_schema": True}
    output = {"type": "duckdb", "path": "warehouse.duckdb", "capabilities": limits}
    project.write("profiles.yml", json.dumps({"bloomery": {"outputs": {"default": output}}}))
    run = ("run", "--select", "order")
    dbt(project, *run)
    dbt(project, *run, "--full-refresh")
    project.sql(shop.SECOND_DAY + "; update bronze.orders set amount = 31 where id = 3")
    dbt(project, *run)
    assert orders(project) == [(1, 10), (3, 31)]
    statements = (project.root / "logs/dbt.log").read_text().lower()
    assert "rename to" not in statements
    assert "create temporary" not in statements
    assert project.sql("from duckdb_tables() where table_name like '%dbt_%'") == []
