"""Paths, `each`, `exclude`, recent rows, and what a reject records."""

import hashlib
import json
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

import pytest
from sqlglot import exp

from bloomery.doctor.mappings import (
    CONTEXT,
    FAILS,
    chain,
    entity_of,
    judged,
    path,
    read,
    reading_of,
)
from bloomery_core.base import types
from bloomery_core.base.location import NOWHERE
from bloomery_core.base.types import STRING
from bloomery_core.base.values import Scalar
from bloomery_core.ir.entities import INGESTED_AT
from bloomery_core.ir.terms import Read
from bloomery_core.lower import sql
from bloomery_core.lower.mapping.reading import Stretch, read_rejects
from bloomery_core.typecheck.operations import compare
from tests.support.engines import ZONE, as_json

LONG = "12345678901234567890.10"


def texts(engine, *values):
    return engine.table({"v": STRING}, [[value] for value in values])


def test_paths_lead_into_json_text(engine):
    keys = ["Key", "a.b", 'q"uote', "it's", "sl/~ash", "back\\", "*", "é", "a b"]
    document = json.dumps({key: n for n, key in enumerate(keys)} | {"list": [{"x": True}]})
    fields = {
        f"key_{n}": chain("int", start=f"$.v[{json.dumps(key, ensure_ascii=False)}]")
        for n, key in enumerate(keys)
    }
    fields["x"] = chain("string", start="$.V.list[0].x")
    assert read(engine, fields, texts(engine, document, '{"key": 1}', "7", "", "{oops")) == [
        [*range(len(keys)), "true"],
        *[[None] * len(fields)] * 3,
        [FAILS] * len(fields),
    ]


def test_json_numbers_stay_as_written(engine):
    source = texts(engine, f'{{"s": "1.0, \\"2.50", "a": [{LONG}, 1.50, 1e3, -0.00000001]}}')
    fields = {f"a{n}": chain("string", start=f"$.v.a[{n}]") for n in range(4)}
    fields |= {"s": chain("string", start="$.v.s"), "whole": chain("string", start="$.v.a")}
    [[*values, part]] = read(engine, {**fields, "part": chain("variant", start="$.v.a[0]")}, source)
    numbers = [LONG, "1.50", "1e3", "-0.00000001"]
    assert values == [*numbers, '1.0, "2.50', f"[{','.join(numbers)}]"]
    assert as_json(part) == LONG


NESTED = {
    "duckdb": [f"{{'a': [{LONG}]}}", f"""CAST('{{"a": [{LONG}]}}' AS JSON)"""],
    "postgres": [
        f"(SELECT r FROM (SELECT ARRAY[{LONG}] AS a) AS r)",
        f"""'{{"a": [{LONG}]}}'::JSONB""",
    ],
    "trino": [f"CAST(ROW(ARRAY[{LONG}]) AS ROW(a ARRAY(DECIMAL(22, 2))))"],
    "bigquery": [f"STRUCT([BIGNUMERIC '{LONG}'] AS a)", f"""JSON '{{"a": ["{LONG}"]}}'"""],
    "snowflake": [f"""PARSE_JSON('{{"a": [{LONG}]}}')"""],
    "spark": [f"STRUCT(ARRAY({LONG}) AS a)", f"MAP('a', ARRAY({LONG}))"],
    "databricks": [f"STRUCT(ARRAY({LONG}) AS a)", f"""PARSE_JSON('{{"a": [{LONG}]}}')"""],
}


def test_paths_lead_into_structs_and_json_columns(engine):
    for value in NESTED[engine.name]:
        fields = {"x": chain("decimal(22,2)", start="$.v.a[0]")}
        assert read(engine, fields, f"SELECT 0 AS n, {value} AS v") == [[Decimal(LONG)]]


INSTANT = "TIMESTAMPTZ '2024-01-02 01:00:00+00'"
"""In the session's zone it is the day before."""


def test_an_instant_in_a_struct_is_read_in_utc(engine):
    if engine.name != "duckdb":
        pytest.skip("its struct is spelt for DuckDB")
    source = f"SELECT 0 AS n, {{'Seen': {INSTANT}, 'said': '2024-01-01 19:00:00-06'}} AS v"
    fields = {
        "day": chain("date", start="$.v.seen"),
        "text": chain("string", start="$.v.seen"),
        "as_written": chain("date", start="$.v.said"),
    }
    expected = [date(2024, 1, 2), "2024-01-02 01:00:00+00", date(2024, 1, 1)]
    assert read(engine, fields, source) == [expected]
    absent = "SELECT 0 AS n, CAST(NULL AS STRUCT(seen TIMESTAMPTZ)) AS v"
    assert read(engine, {"x": chain("variant")}, absent) == [[None]]


MOMENT = "'2024-01-02 01:00:00.123456'"
MOMENTS = {
    "duckdb": [f"{{'seen': TIMESTAMP {MOMENT}}}"],
    "postgres": [f"(SELECT r FROM (SELECT TIMESTAMP {MOMENT} AS seen) AS r)"],
    "trino": [f"CAST(ROW({MOMENT}) AS ROW(seen TIMESTAMP(6)))"],
    "bigquery": [
        f"STRUCT(DATETIME {MOMENT} AS seen)",
        f"STRUCT(TIMESTAMP {MOMENT[:-1]}Z' AS seen)",
    ],
    **dict.fromkeys(
        ("spark", "databricks"),
        (
            f"STRUCT(CAST({MOMENT} AS TIMESTAMP_NTZ) AS seen)",
            f"STRUCT(CAST({MOMENT[:-1]}Z' AS TIMESTAMP_LTZ) AS seen)",
        ),
    ),
}


def test_a_time_in_a_struct_keeps_its_microseconds(engine):
    if engine.name not in MOMENTS:
        pytest.skip("its objects are read as JSON, as its page says")
    for value in MOMENTS[engine.name]:
        fields = {"x": chain("timestamp", start="$.v.seen")}
        rows = read(engine, fields, f"SELECT 0 AS n, {value} AS v")
        assert rows == [[datetime(2024, 1, 2, 1, 0, 0, 123456)]]


def test_an_instant_that_only_the_session_can_write_needs_utc(engine):
    nested = {
        "duckdb": f"MAP(['seen'], [{INSTANT}])",
        "postgres": f"(SELECT r FROM (SELECT {INSTANT} AS seen) AS r)",
    }
    if engine.name not in nested:
        pytest.skip("the engine writes it in UTC, or not at all")
    source = f"SELECT 0 AS n, {nested[engine.name]} AS v"
    fields = {"day": chain("date", start="$.v.seen")}
    with pytest.raises(Exception, match=r"bloomery needs the \w+ ?\w* UTC"):
        read(engine, fields, source)
    engine.cursor().execute("SET TIME ZONE 'UTC'")
    try:
        assert read(engine, fields, source) == [[date(2024, 1, 2)]]
    finally:
        engine.cursor().execute(f"SET TIME ZONE '{ZONE}'")


def test_a_domain_is_read_as_its_base_type(engine):
    if engine.name != "postgres":
        pytest.skip("the engine has no domains")
    engine.cursor().execute(
        "CREATE DOMAIN pg_temp.instant AS TIMESTAMPTZ; CREATE DOMAIN pg_temp.document AS JSONB"
    )
    source = f"""SELECT 0 AS n, {INSTANT}::pg_temp.instant AS v, '"12"'::pg_temp.document AS w"""
    fields = {"day": chain("date"), "text": chain("string", start="$.w")}
    assert read(replace(engine, knows_types=False), fields, source) == [[date(2024, 1, 2), "12"]]


STRUCTS = {
    "duckdb": """{'City': 'Oslo', 'Lines': [{'SKU': 'a', 'city': 'Rome'}],
        'j': JSON('{"Zip": 1}')}""",
    "postgres": """(SELECT r FROM (SELECT 'Oslo' AS "City", '{"Zip": 1}'::JSONB AS j,
        ARRAY(SELECT e FROM (SELECT 'a' AS "SKU", 'Rome' AS city) AS e) AS "Lines") AS r)""",
    "trino": """CAST(ROW('Oslo', ARRAY[ROW('a', 'Rome')], JSON '{"Zip": 1}') AS
        ROW("City" VARCHAR, "Lines" ARRAY(ROW("SKU" VARCHAR, city VARCHAR)), j JSON))""",
    "bigquery": """STRUCT('Oslo' AS City, [STRUCT('a' AS SKU, 'Rome' AS city)] AS Lines,
        JSON '{"Zip": 1}' AS j)""",
    # SQLGlot would print the names in a STRUCT in lower case, but not those in a schema's text.
    **dict.fromkeys(
        ("spark", "databricks"),
        """FROM_JSON('{"City": "Oslo", "Lines": [{"SKU": "a", "city": "Rome"}], "j": {"Zip": 1}}',
        'City STRING, Lines ARRAY<STRUCT<SKU: STRING, city: STRING>>, j MAP<STRING, INT>')""",
    ),
}


def test_the_keys_of_a_struct_match_in_any_case_and_those_of_json_exactly(engine):
    if engine.name == "snowflake":
        pytest.skip("its objects are read as JSON, as its page says")
    expected = {
        **dict.fromkeys(("$.v.city", "$.v.City", "$.v.CITY"), "Oslo"),
        "$.v.lines[0].City": "Rome",
        "@.sku": "a",
        "@.Sku": "a",
        "$.v.j.Zip": "1",
        "$.v.j.zip": None,
        "$.t.City": "Bern",
        "$.t.city": None,
    }
    fields = {f"x{n}": chain("string", start=start) for n, start in enumerate(expected)}
    fields["linked"] = chain("string", ("json_path", "$.cITY"), "to_string")
    source = f"""SELECT 0 AS n, {STRUCTS[engine.name]} AS v, '{{"City": "Bern"}}' AS t"""
    assert read(engine, fields, source, each=path("$.v.lines")) == [[*expected.values(), "Oslo"]]


def test_a_list_of_paths_reads_the_first_that_is_not_null(engine):
    rows = [['{"id": 1}', "2"], ['{"id": null}', "2"], ['{"id": ""}', "2"], [None, None]]
    rows += [['{"id": "x"}', "2"], ['{"id": 1}', "x"], [None, "x"]]
    paths = ["$.after.id", "$.before"]
    fields = {
        "number": chain("int", start=paths),
        "text": chain("string", start=paths),
        "chained": chain("string", "upper", start=paths),
    }
    assert read(engine, fields, engine.table({"after": STRING, "before": STRING}, rows)) == [
        *([1, "1", "1"], [2, "2", "2"], [2, "", ""], [None, None, None]),
        *([FAILS, "x", "X"], [1, "1", "1"], [FAILS, "x", "X"]),
    ]


ORDERS = (
    f'{{"pin": "s3cret", "lines": [{{"sku": "a", "cost": {LONG}, "card": "s3cret"}}, null]}}',
    '{"lines": [{"sku": "b", "cost": "free"}], "codes": ["s3cret", {"pin": "s3cret"}, "kept"]}',
    *('{"lines": []}', '{"lines": null}', "{}", None),
    *('{"lines": "s3cret"}', '{"lines": [ "pin": "s3cret"'),
)
LINE = {
    "n": chain("int", start="$.n"),
    "position": chain("int", start="@index"),
    "sku": chain("string", start="@.sku"),
    "cost": chain("decimal(22,2)", start="@.cost"),
}
LINES = [
    [0, 0, "a", Decimal(LONG)],
    [0, 1, None, None],
    [1, 0, "b", FAILS],
    [6, FAILS, FAILS, FAILS],
    [7, FAILS, FAILS, FAILS],
]


def test_each_gives_a_row_for_each_element_and_fails_on_what_is_no_array(engine):
    entity = entity_of(LINE, each=path("$.v.lines"))
    rows = judged(engine, entity, reading_of(entity), things=texts(engine, *ORDERS))
    assert sorted(rows, key=repr) == LINES


def test_each_reads_scalar_elements(engine):
    source = texts(engine, '["1", 2, null]')
    assert read(engine, {"x": chain("int", start="@")}, source, each=path("$.v")) == [
        [1],
        [2],
        [None],
    ]


@pytest.mark.parametrize("redact", [(), ("$.v.pin", "@.card", "$.v.codes[0]", "$.v.codes[1].pin")])
def test_a_reject_reads_as_its_source_row_did(engine, redact):
    entity = entity_of(LINE, redact, each=path("$.v.lines"))
    reading = reading_of(entity)
    query = sql.Pipeline(reading.ctes).finish(
        {"raw": reading.raw()}, sql.negate(reading.excluded())
    )
    recorded = engine.rows(query, things=texts(engine, *ORDERS))
    assert ("s3cret" in repr(recorded)) == (not redact)
    assert "kept" in repr(recorded)

    again = read_rejects(CONTEXT, entity, entity.mappings[0], "rejects", [])
    raw = {"_raw": sql.op("text_to_variant", sql.column("v"))}
    again.ctes = {"rejects": sql.select(raw, engine.source("stored")), **again.ctes}
    rows = judged(engine, entity, again, stored=engine.table({"v": STRING}, recorded))
    assert sorted(rows, key=repr) == LINES


def test_redaction_ignores_the_case_of_a_column(engine):
    entity = entity_of(
        {"n": chain("int", start="$.n")}, ["$.email"], unmapped=(path("$['Email']"),)
    )
    reading = reading_of(entity)
    query = sql.Pipeline(reading.ctes).finish({"raw": reading.raw()})
    email = engine.dialect.quote("Email")
    [(raw,)] = engine.rows(query, things=f"SELECT 0 AS n, 's3cret' AS {email}")
    assert as_json(raw) == {"n": "0"}


@pytest.mark.parametrize("missing", ["a", "things"])
def test_a_missing_column_is_an_error(engine, missing):
    fields = {"a": chain("string", start="$.v"), "b": chain("string", start=f"$.{missing}")}
    with pytest.raises(Exception, match=f"(?i){missing}"):
        read(engine, fields, texts(engine, "x"))


def test_an_excluded_row_never_raises(engine):
    fields = {"x": chain("int", "to_int", ("multiply", 10**10))}
    too_large = compare("gt", Read(path("$.v"), types.INT), [Scalar("100")], NOWHERE)
    source = texts(engine, "1", str(10**10), "x", None)
    assert read(engine, fields, source, exclude=(too_large,)) == [[10**10], [FAILS], [None]]


def test_malformed_json_is_not_excluded_as_null(engine):
    fields = {"x": chain("string", start="$.v.a")}
    is_missing = compare("is_null", fields["x"], [], NOWHERE)
    source = texts(engine, '{"a": 1}', "{}", "{")
    assert read(engine, fields, source, exclude=(is_missing,)) == [["1"], [FAILS]]


@pytest.mark.parametrize("stored", ["VARCHAR", "TIMESTAMP(6)", "TIMESTAMPTZ"])
def test_since_keeps_recent_rows_and_those_of_no_known_time(engine, stored):
    zone = "+00:00" * (stored == "TIMESTAMPTZ")
    source = engine.typed(
        stored, [f"2024-01-01 09:59:59{zone}", f"2024-01-01 10:00:00{zone}", None]
    )
    entity = entity_of({"n": chain("int", start="$.n")}, ingestion=((INGESTED_AT, path("$.v")),))
    for limit, kept in ((datetime(2024, 1, 1, 10), [[1], [2]]), (datetime.min, [[0], [1], [2]])):
        since = sql.literal(limit, types.TIMESTAMP)
        is_recent = sql.binary(exp.GTE, sql.column(INGESTED_AT), since.copy())
        stretch = Stretch(sql.select({"since": since}), is_recent)
        reading = reading_of(entity, stretch=stretch)
        assert sorted(judged(engine, entity, reading, things=source)) == kept


def test_the_content_hash_is_the_same_on_every_engine(engine):
    columns = {"a": STRING, "b": types.FLOAT, "c": types.TIMESTAMP, "d": types.BOOL}
    entity = entity_of({name: chain(str(of), start=f"$.{name}") for name, of in columns.items()})
    reading = reading_of(entity)
    source = engine.table(columns, [["é", 3, "2024-01-01 10:00:00", None]])
    query = sql.Pipeline(reading.ctes).finish({"hash": reading.content_hash()})
    expected = hashlib.md5("1:é3:3.019:2024-01-01 10:00:00-".encode()).hexdigest()
    assert engine.rows(query, things=source) == [(expected,)]
