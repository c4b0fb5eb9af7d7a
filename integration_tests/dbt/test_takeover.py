"""A large entity with nothing to set aside is written once: its staged table is renamed."""

import pytest

SPECS = """
spec_version: 1
entities:
  item:
    grain: one row per item
    key: [id]
    source: items
    grants: {select: [PUBLIC]}
    fields: {id: int, size: int, price: "decimal(9,2)"}
"""
ROWS = 100_001
STAGED = "select table_type from information_schema.tables where table_name = 'item__staged'"
COLUMNS = """
select column_name, is_nullable from information_schema.columns
where table_name = 'item' order by ordinal_position
"""


@pytest.fixture
def host():
    return "dbt"


@pytest.fixture(params=["project", pytest.param("on_postgres", marks=pytest.mark.engines)])
def large(request, host, template):
    project = request.getfixturevalue(request.param)
    project.write_specs(SPECS)
    project.sql(
        "create table bronze.items as select n::bigint as id, '2' as size, 1.5::decimal(9, 2) as"
        f" price from generate_series(1, {ROWS}) as numbers (n)"
    )
    return project


def totals(project):
    return project.sql("select count(*), sum(size), bool_and(_quality_ok) from silver.item")


def test_the_checked_table_is_published_and_a_blocked_one_is_not(large):
    large.build(dbt="run").ok()
    assert large.sql(STAGED) == [("VIEW",)]
    assert totals(large) == [(ROWS, 2 * ROWS, True)]
    optional = {"id": "NO", "size": "YES", "price": "YES"}
    assert large.sql(COLUMNS) == [
        *optional.items(),
        ("_quality_flags", "NO"),
        ("_quality_ok", "NO"),
    ]
    counted = "select rows_evaluated from gold.mart_data_quality where rule = '(entity)'"
    assert large.sql(counted) == [(ROWS,)]

    large.sql("update bronze.items set size = case when id = 7 then 'big' else '3' end")
    assert "size_coercible fails on 1 row(s) (id=7)" in large.build(dbt="run").output
    assert totals(large) == [(ROWS, 2 * ROWS, True)]
    offenders = "select id from silver.item__staged where _quality_blocking is not null"
    assert large.sql(offenders) == [(7,)]


@pytest.mark.long
def test_the_staged_view_outlives_a_build_of_the_entity_alone(large):
    large.build(dbt="build").ok()
    large.build(dbt="build --select item --exclude item__staged").ok()
    assert totals(large) == [(ROWS, 2 * ROWS, True)]
    assert large.sql("select count(*) from silver.item__staged") == [(ROWS,)]

    large.sql("update bronze.items set size = '3'")
    large.build(dbt="run").ok()
    assert (large.sql(STAGED), totals(large)) == ([("VIEW",)], [(ROWS, 3 * ROWS, True)])


@pytest.mark.long
def test_a_collation_of_the_source_is_not_published(large):
    collation = '"und-x-icu"' if large.engine == "postgres" else "nocase"
    large.edit("size: int", "size: string")
    large.sql(f"alter table bronze.items alter column size type text collate {collation}")
    large.sql("update bronze.items set size = 'a'")
    large.build(dbt="run").ok()
    assert large.sql(STAGED) == [("VIEW",)]
    assert large.sql("select count(*) from silver.item where size < 'B'") == [(0,)]


def test_a_trial_of_the_entity_alone_leaves_the_staged_rows(large):
    """An edit of its description makes `state:modified` select just that."""
    alone = "run --select item --exclude item__staged"
    large.build(dbt="run").ok()
    large.build(dbt=f"{alone} --empty").ok()
    assert large.sql("select count(*) from silver.item__staged") == [(ROWS,)]
    large.build(dbt=alone).ok()
    assert (large.sql(STAGED), totals(large)) == ([("VIEW",)], [(ROWS, 2 * ROWS, True)])


@pytest.mark.long
def test_a_staged_table_that_a_hook_has_indexed_is_copied(large):
    large.build(dbt="run --select item__staged").ok()
    large.sql("create index by_size on silver.item__staged (size)")
    large.build(dbt="run --select item --exclude item__staged").ok()
    assert (large.sql(STAGED), totals(large)) == ([("BASE TABLE",)], [(ROWS, 2 * ROWS, True)])
