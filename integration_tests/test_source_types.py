"""A host reads a source by the types that it has today, and the rows are the same for all."""

import re
from datetime import date
from decimal import Decimal

import pytest

from benchmarks.sizes import LIMITS, compiled, size, write_entity
from integration_tests.harness import Project
from integration_tests.harness.engines import NOCASE

SPECS = """
spec_version: 1
entities:
  item:
    grain: one row per item
    key: [id]
    source: items
    quarantine: {retention: 9d}
    fields: {id: int, name: string, price: 'decimal(6,2)', day: date, x: bool}
"""
AS_TEXT = """select * from (values
  (' 1', 'a', '1.5e0', '2024-01-31', 'yes'), ('2', 'b', '10000', '', 'n'),
  ('3', '7', ' ', null, 'f')
) as listed(id, name, price, day, x)"""
TYPED = """select * from (values
  (1, 7, cast(1.504 as double precision), timestamp '2024-01-31 23:00', true),
  (2, 8, 10000, null, false)
) as listed(id, name, price, day, x)"""
CONSTANT = "select '1' as id, 'a' as name, '1e9' as price, '2024-02-30' as day, 'y' as x"
FIRST = Decimal("1.50"), date(2024, 1, 31), True

on_both_engines = pytest.mark.parametrize(
    "place", ["project", pytest.param("on_postgres", marks=pytest.mark.engines)]
)


@on_both_engines
def test_a_source_may_change_its_types_between_builds(host, place, request):
    project = request.getfixturevalue(place)
    project.write_specs(SPECS)
    project.env["BLOOMERY_ALLOW_LOSS"] = "item"
    days = [
        (TYPED, [(1, "7", *FIRST)]),
        (AS_TEXT, [(1, "a", *FIRST), (3, "7", None, None, False)]),
        *[(f"{CONSTANT} union all select '4', 'd', null, null, null", [(4, "d", *[None] * 3)])]
        * (place == "on_postgres"),
    ]
    for day, (source, expected) in enumerate(days):
        project.sql(f"drop view if exists bronze.items; create view bronze.items as {source}")
        project.build(day, dbt="run").ok()
        rows = project.sql("select id, name, price, day, x from silver.item order by id")
        assert [*map(tuple, rows)] == expected
    sent = "".join(each.read_text() for each in project.root.glob("logs/*.log")).upper()
    assert "PRICE_COERCIBLE" in sent
    assert "TYPEOF" not in sent


CODES = """
  NAME:
    grain: one row per code
    key: [id]
    source: SOURCE
    dedupe: {keep: latest_by, field: size, tie_break: [status]}
    fields:
      id: string
      size: int
      status: {type: string, quality: [{rule: in_set, values: [open], on_fail: flag}]}
      tag: {type: string, from: $.more.tag, quality: [{rule: in_set, values: [x], on_fail: flag}]}
"""


@on_both_engines
def test_text_that_differs_in_case_differs_whatever_the_sources_collation(host, place, request):
    project = request.getfixturevalue(place)
    if place == "on_postgres":
        project.sql(NOCASE)
    columns = ", ".join(f"{name} text collate nocase" for name in ("id", "size", "status", "more"))
    project.sql(f"""
        create table bronze.codes ({columns});
        insert into bronze.codes values
          ('a', '1', 'open', '{{"tag": "x"}}'), ('A', '2', 'OPEN', '{{"tag": "X"}}');
        create view bronze.shown as select * from bronze.codes
    """)
    sources = {"of_table": "codes", "of_view": "shown"}
    if host == "dbt":
        ephemeral = "{{ config(materialized='ephemeral') }} select * from bronze.codes"
        project.write("models/landed.sql", ephemeral)
        sources["of_unknown_types"] = "{ref: landed}"
    entities = (CODES.replace("NAME", name).replace("SOURCE", of) for name, of in sources.items())
    project.write_specs("spec_version: 1\nentities:" + "".join(entities))
    project.build(dbt="run").ok()
    for name in sources:
        rows = project.sql(f"select id, size, _quality_flags from silver.{name} order by size")
        assert [*map(tuple, rows)] == [("a", 1, []), ("A", 2, ["status_in_set", "tag_in_set"])]


def test_a_collation_with_letters_after_z_is_left_behind_too(project):
    project.sql("""
        create table bronze.codes (id text collate nocase.sv, size int, status text, more text);
        insert into bronze.codes values ('a', 1, 'open', null), ('A', 2, 'open', null)
    """)
    entity = CODES.replace("NAME", "code").replace("SOURCE", "codes")
    project.write_specs(f"spec_version: 1\nentities:{entity}")
    project.build(dbt="run").ok()
    assert project.sql("select id from silver.code order by size") == [("a",), ("A",)]


@pytest.mark.parametrize(
    ("setting", "value"), [("default_collation", "nocase"), ("default_order", "desc")]
)
def test_a_setting_of_duckdb_that_would_change_rows_stops_the_build(project, setting, value):
    project.sql(f"create table bronze.items as {AS_TEXT}")
    project.write_specs(SPECS)
    if project.host == "dbt":
        project.edit(
            "threads:", f"settings: {{{setting}: {value}}}\n      threads:", "profiles.yml"
        )
    else:
        start = "DuckDBConnectionConfig("
        project.edit(start, f"{start}connector_config={ {setting: value} }, ", "config.py")
    outcome = project.build(dbt="run")
    assert outcome.returncode
    assert re.search(f"bloomery needs .*{setting}", outcome.output)


@pytest.mark.engines
def test_floats_are_not_read_where_postgresql_would_cut_their_digits(on_postgres):
    on_postgres.sql(f"create table bronze.items as {TYPED}")
    on_postgres.write_specs(SPECS)
    on_postgres.env["PGOPTIONS"] = "-c extra_float_digits=0"
    outcome = on_postgres.build(dbt="run")
    assert outcome.returncode
    assert "bloomery needs extra_float_digits = 1" in outcome.output


@on_both_engines
def test_a_large_whole_float_is_an_int(host, place, request):
    project = request.getfixturevalue(place)
    project.sql("""
        create table bronze.counts (id int, narrow real, wide double precision);
        insert into bronze.counts values
          (1, 1500000, 1704067200000001), (2, -1.2345679e10, -3),
          (3, 1.5, 1), (4, 1e16, 1), (5, 'NaN', 1), (6, 1, 1.5), (7, 1, 1e16), (8, 1, 'NaN')
    """)
    project.write_specs("""
        spec_version: 1
        entities:
          tally:
            grain: one row per tally
            key: [id]
            source: counts
            quarantine: {retention: 9d}
            fields: {id: int, narrow: int, wide: int}
    """)
    project.build(dbt="run").ok()
    rows = project.sql("select narrow, wide from silver.tally order by id")
    assert rows == [(1_500_000, 1_704_067_200_000_001), (-12_345_679_000, -3)]


@pytest.mark.engines
def test_a_bad_value_is_rejected_where_postgresql_plans_for_each_value(on_postgres):
    """It does so in a function that it has not inlined, as over a column of a rare type."""
    on_postgres.sql("""
        create domain code as text;
        create table bronze.counts (id int, whole code, price code, share code, narrow real);
        insert into bronze.counts values
          (1, '99999999999999999999', '10000', '1e999', 1e30), (2, '2', '1.5', '0.5', 2.5)
    """)
    on_postgres.write_specs("""
        spec_version: 1
        entities:
          tally:
            grain: one row per tally
            key: [id]
            source: counts
            quarantine: {retention: 9d}
            fields:
              {id: int, whole: int, price: 'decimal(6,2)', share: float, narrow: 'decimal(6,2)'}
    """)
    on_postgres.build(dbt="run").ok()
    assert on_postgres.sql("select id from silver.tally") == [(2,)]
    [(failed,)] = on_postgres.sql("select failed_rules from silver.tally__reject")
    assert failed == [f"{name}_coercible" for name in ("narrow", "price", "share", "whole")]


def test_what_dbt_compiles_is_short(tmp_path):
    project = Project.create(tmp_path, "dbt")
    write_entity(tmp_path, "from_text", is_typed=False)
    write_entity(tmp_path, "typed", is_typed=True)
    write_entity(tmp_path, "incremental", 6, is_typed=False, materialization="incremental_by_key")
    project.write_specs(SPECS)  # its source does not exist
    project.run("dbt", "compile").ok()

    lines, kilobytes = size(compiled(tmp_path, "from_text"))
    assert lines <= LIMITS["from_text"][0]
    assert kilobytes <= LIMITS["from_text"][1]
    assert size(compiled(tmp_path, "incremental"))[0] <= LIMITS["incremental"][0]
    typed = compiled(tmp_path, "typed")
    assert "TYPEOF" not in typed
    assert "REGEXP" not in typed
    for name in ("quantity_1", "unit_price_1"):
        assert f"    src.{name} AS {name},\n" in typed
        assert f"{name}_coercible" not in typed

    # Spelled out, it runs in any session.
    project.run("dbt", "compile", "--vars", "{bloomery_spell_out: true}").ok()
    [staged] = tmp_path.glob("target/compiled/**/from_text__staged.sql")
    assert project.sql(f"select quantity_1 from ({staged.read_text()})") == [(1,)]
