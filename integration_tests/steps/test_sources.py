"""A step that reads a source directly gives the same rows on each engine, and in any session."""

import json
from datetime import date, datetime

import pytest

from integration_tests.harness.engines import NOCASE
from tests.steps.projects import manifest


@pytest.fixture(params=["project", pytest.param("on_postgres", marks=pytest.mark.engines)])
def place(request, host):
    return request.getfixturevalue(request.param)


def write_steps(project, body, produces, inputs):
    """For each of `inputs`, a step of that name which reads it as `given`."""
    wired = ""
    for name, source in inputs.items():
        given = {"given": {"grain": "row"}}
        project.write(f"steps/{name}.yaml", manifest(name, "sql_model", produces, inputs=given))
        project.write(f"steps/{name}.sql", body)
        wired += f"\n  - {{use: {name}@1, inputs: {{given: {source}}}, outputs: {{out: {name}}}}}"
    project.write_specs(f"spec_version: 1\nentities: {{}}\n---\nsteps_version: 1\nsteps:{wired}")


def write_model(project, name, query, *, is_stored):
    if project.host == "dbt":
        kind = "table" if is_stored else "ephemeral"
        project.write(f"models/{name}.sql", f"{{{{ config(materialized='{kind}') }}}} {query}")
    else:
        kind = "FULL" if is_stored else "EMBEDDED"
        project.write(f"models/{name}.sql", f"MODEL (name mine.{name}, kind {kind}); {query}")


COMPARING = """
SELECT given.code, COUNT(*) AS pairs, COUNT(DISTINCT other."Its Size") AS sizes
FROM given JOIN given AS other ON other.code = given.code OR other.code = 'B'
WHERE given.code < 'b' AND other.n > 0
GROUP BY given.code
"""


def test_text_is_compared_without_the_collation_of_its_source(place):
    size = "text collate nocase"
    if place.engine == "postgres":
        place.sql(f"{NOCASE}; create extension citext; create domain size as citext")
        size = "size"
    place.sql(f"""
        create table bronze.codes (code text collate nocase, "Its Size" {size}, n int);
        insert into bronze.codes values ('a', 's', 1), ('A', 's', 2), ('A', 'S', 3), ('b', 'm', 4);
        insert into bronze.codes values ('C', 'm', 5);
        create view bronze.shown as select * from bronze.codes
    """)
    write_model(place, "inlined", "select * from bronze.codes", is_stored=False)
    inputs = {"of_table": "bronze.codes", "of_view": "bronze.shown", "of_query": "{ref: inlined}"}
    if place.host == "dbt":
        declared = "sources: [{name: shop, schema: bronze, tables: [{name: codes}]}]"
        place.write("models/sources.yml", declared)
        inputs["of_declared"] = "{source: [shop, codes]}"
    write_steps(place, COMPARING, {"code": "string", "pairs": "int", "sizes": "int"}, inputs)
    if place.host == "dbt":
        place.build(dbt="run --empty").ok()
    place.build(dbt="run").ok()
    for name in inputs:
        rows = place.sql(f"select code, pairs, sizes from silver.{name}")
        assert sorted(map(tuple, rows)) == [("A", 4, 2), ("C", 1, 1), ("a", 1, 1)], name
    tables = place.sql("select table_name from information_schema.tables")
    assert not [name for (name,) in tables if "witness" in name]


OF_INSTANTS = """
SELECT id, CAST(seen AS DATE) AS day, EXTRACT(HOUR FROM seen) AS hour, seen,
  seen AT TIME ZONE 'Europe/Paris' AS in_paris
FROM given
WHERE seen >= '2024-01-01 01:00:00' AND seen < '2024-01-01 23:00:00-05:00'
"""


def test_instants_are_read_in_utc_and_the_session_keeps_its_zone(place):
    place.env |= {"TZ": "America/Chicago", "PGTZ": "America/Chicago"}
    if place.host == "dbt" and place.engine == "duckdb":
        place.edit(
            "threads:", "settings: {TimeZone: America/Chicago}\n      threads:", "profiles.yml"
        )
    elif place.engine == "duckdb":
        start = "DuckDBConnectionConfig("
        place.edit(
            start, f"{start}connector_config=dict(TimeZone='America/Chicago'), ", "config.py"
        )
    place.sql("""
        create table bronze.visits (id int, seen timestamptz);
        insert into bronze.visits values
          (1, '2024-01-01 00:30:00+00'), (2, '2024-01-01 02:00:00+00'),
          (3, '2024-01-02 03:00:00+00')
    """)
    produces = {"id": "int", "day": "date", "hour": "int", "seen": "timestamp"}
    write_steps(
        place, OF_INSTANTS, produces | {"in_paris": "timestamp"}, {"visit": "bronze.visits"}
    )
    table = "{{ ref('visit') }}" if place.host == "dbt" else "silver.visit"
    query = f"select distinct current_setting('timezone') as zone from {table} as visit"
    write_model(place, "later", query, is_stored=True)
    place.build(dbt="run").ok()
    assert [*map(tuple, place.sql("select * from silver.visit order by id"))] == [
        (2, date(2024, 1, 1), 2, datetime(2024, 1, 1, 2), datetime(2024, 1, 1, 3)),
        (3, date(2024, 1, 2), 3, datetime(2024, 1, 2, 3), datetime(2024, 1, 2, 4)),
    ]
    schemas = "select table_schema from information_schema.tables where table_name = 'later'"
    [(schema,)] = place.sql(schemas)
    assert place.sql(f"select zone from {schema}.later") == [("America/Chicago",)]


RETURNED = {
    # Each column's type in the source, its value, its declared type and the value that is stored.
    "mood": ("mood", "'ok'", "string", "ok"),
    "short": ("varchar(5)", "'ab'", "string", "ab"),
    "padded": ("char(5)", "'ab'", "string", "ab"),
    "code": ("code", "'x'", "string", "x"),
    "tally": ("tally", "7", "int", 7),
    "whole": ("price", "2", "int", 2),
    "price": ("price", "2.5", "decimal(6,2)", 2.5),
    "share": ("share", "0.1", "float", 0.1),
    "label": ("mood", "'12'", "variant", 12),
    "ratio": ("real", "0.1", "variant", 0.1),
    "flag": ("flag", "true", "bool", True),
    "day": ("birthday", "'2024-01-31'", "date", date(2024, 1, 31)),
    "seen": ("instant", "'2024-01-31 02:00:00+02'", "timestamp", datetime(2024, 1, 31)),
}
NAMED_TYPES = {
    "code": "text",
    "tally": "integer",
    "price": "decimal(5,2)",
    "share": "real",
    "flag": "boolean",
    "birthday": "date",
    "instant": "timestamptz",
}


def test_a_returned_type_is_judged_by_what_it_holds(place):
    kind = "domain" if place.engine == "postgres" else "type"
    place.sql(f"""
        create type mood as enum ('so\nso', 'ok', '12');
        {"".join(f"create {kind} {name} as {of};" for name, of in NAMED_TYPES.items())}
        create table bronze.things ({", ".join(f"{n} {each[0]}" for n, each in RETURNED.items())});
        insert into bronze.things values ({", ".join(each[1] for each in RETURNED.values())})
    """)
    produces = {name: each[2] for name, each in RETURNED.items()}
    write_steps(place, "SELECT * FROM given", produces, {"thing": "bronze.things"})
    place.build(dbt="run").ok()
    [row] = place.sql("select * from silver.thing")
    for found, (_, _, declared, expected) in zip(row, RETURNED.values(), strict=True):
        assert (json.loads(str(found)) if declared == "variant" else found) == expected
