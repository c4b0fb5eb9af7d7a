"""On DuckDB one statement writes a table, comments on it and puts it in place."""

import json
import re

import pytest

SPECS = """
spec_version: 1
entities:
  city:
    grain: one row per city
    key: [id]
    source: cities
    fields: {id: int, name: {type: string, description: "What it's called"}}
"""
COMMENTS = """
select tables.comment, columns.comment from duckdb_tables() as tables
join duckdb_columns() as columns using (table_oid)
where tables.table_name = 'city' and column_name = 'name'
"""
LEFTOVERS = "select table_name from duckdb_tables() where table_name like '%dbt%'"


@pytest.fixture
def built(on_duckdb):
    """Its source has changed since."""
    on_duckdb.write_specs(SPECS)
    on_duckdb.sql("create table bronze.cities as select 1 as id, 'Rome' as name")
    on_duckdb.build(dbt="run").ok()
    on_duckdb.sql("update bronze.cities set name = 'Roma'")
    return on_duckdb


def rebuild(project):
    """The first word of each statement of the entity's model."""
    project.build(dbt="run --log-path second --log-level-file debug").ok()
    assert project.sql("select name from silver.city") == [("Roma",)]
    assert project.sql(COMMENTS) == [("one row per city", "What it's called")]
    assert project.sql(LEFTOVERS) == []
    log = (project.root / "second/dbt.log").read_text()
    sent = re.findall(r"On model\.bloomery\.city: /\*.*?\*/\s*(\w+)", log)
    return [each.lower() for each in sent]


def test_a_rebuild_takes_one_statement_to_write(built):
    built.sql(
        "create index by_name on silver.city (name);"
        "create table silver.city__dbt_backup as select 'left by a kill' as name"
    )
    listing, gate, size, write, receipt = "select", "with", "select", "create", "create"
    assert rebuild(built) == ["drop", listing, gate, size, write, receipt]


def test_a_failure_after_the_swap_leaves_the_old_table(built):
    settings = (built.root / "dbt_project.yml").read_text()
    hook = {"bloomery": {"city": {"city": {"+post-hook": "select error('too late')"}}}}
    built.write("dbt_project.yml", f"{settings}\nmodels: {json.dumps(hook)}")
    assert "too late" in built.build(dbt="run").output
    assert built.sql("select name from silver.city") == [("Rome",)]
    assert built.sql(LEFTOVERS) == []


def test_without_transactions_dbt_keeps_a_backup_until_the_new_table_is_in_place(built):
    output = {"type": "duckdb", "path": "warehouse.duckdb", "disable_transactions": True}
    profile = {"target": "dev", "outputs": {"dev": output}}
    built.write("profiles.yml", json.dumps({"bloomery": profile}))
    assert rebuild(built).count("alter") == 2


def test_a_table_with_a_primary_key_is_left_to_dbt(built):
    built.sql("alter table silver.city add primary key (id)")
    assert rebuild(built).count("alter") == 2
