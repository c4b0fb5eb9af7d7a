from datetime import date
from decimal import Decimal

import duckdb
import pytest

from bloomery_core.base.errors import UnsupportedByTarget
from bloomery_core.base.naming import DefaultNaming
from bloomery_core.engines import get_dialect
from bloomery_core.lower.project import lower_project
from tests.steps.projects import built, compiled, manifest, refusal, wiring

SOURCE = """
    create table bronze.raw_trips as from (values
        (1, 10.0, 'ann', 12.50, timestamp '2024-01-01 10:00:00'),
        (2, 1.0, 'o''neil', 3.25, timestamp '2024-02-01 10:00:00')
    ) t(id, miles, driver, fare, started)
"""
WIRED = "{use: picked@1, outputs: {out: silver.picked}, %s}"


def step(body, produces=None, **keys):
    text = manifest("picked", "sql_model", produces or {"id": "int"}, **keys)
    return {"picked.yaml": text, "picked.sql": body}


def picked(files, wired=""):
    return built(wiring(WIRED % wired), files, SOURCE).fetch("from silver.picked order by all")


@pytest.mark.parametrize(
    ("declared", "value", "condition", "ids"),
    [
        ("string", '"o\'neil"', "driver = :end", [2]),
        ("string", '"x\' OR 1=1 --"', "driver = :end", []),
        ("int", "-1", "id-:end = 2", [1]),
        ("decimal(4,2)", "3.25", "fare > :end", [1]),
        ("bool", "yes", "CASE :end WHEN true THEN id = 1 END", [1]),
        ("date", "2024-01-15", "started > :end", [2]),
        ("timestamp", "'2024-01-01T12:00:00+02:00'", "started = :end", [1]),
        ("int", "31", "started + INTERVAL (:end) DAY = '2024-02-01 10:00:00'", [1]),
        ("int", "1", "':end' <> driver /* :other */ ORDER BY id::text DESC LIMIT :end", [2]),
    ],
)
def test_a_parameter_is_bound_as_a_literal(declared, value, condition, ids):
    files = step(f"SELECT id FROM trip WHERE {condition};", parameters={"end": {"type": declared}})
    assert picked(files, f"parameters: {{end: {value}}}") == [(each,) for each in ids]


@pytest.mark.parametrize(
    "body",
    [
        "SELECT silver.trip.id FROM silver.trip",
        "SELECT Trip.ID FROM Trip -- {{ not jinja }}",
        "SELECT id FROM raw_trips",
        "WITH trip AS (SELECT * FROM silver.trip) SELECT id FROM trip",
        "WITH step_body AS (SELECT * FROM trip) SELECT id FROM step_body",
        "WITH RECURSIVE n AS (SELECT 1 AS id UNION ALL SELECT id + 1 FROM n WHERE id < 2) FROM n",
        "SELECT * EXCLUDE (miles, driver, fare, started) FROM trip WHERE _quality_ok",
        "SELECT id FROM trip QUALIFY row_number() OVER (PARTITION BY id) = 1",
        "SELECT a.id FROM trip a WHERE EXISTS (SELECT 1 FROM trip b WHERE b.id = a.id)",
        "SELECT id FROM trip WHERE len(list_filter([1], x -> x > 0)) = {'a': 1}.a",
        "SELECT sum(id) AS id FROM trip GROUP BY driver",
        "SELECT id FROM trip t WHERE to_json(t) IS NOT NULL AND [x FOR x IN [1]] = [1]",
        "SELECT id FROM trip UNION SELECT 1",
        "SELECT id FROM range(1, 3) t(id)",
    ],
)
def test_a_body_may_be_any_query(body):
    assert picked(step(body)) == [(1,), (2,)]


def test_a_table_named_as_an_input_follows_the_wiring():
    files = step("SELECT rides.id FROM rides", inputs={"rides": {"grain": "trip"}})
    assert picked(files, "inputs: {rides: silver.trip}") == [(1,), (2,)]


def test_an_input_that_the_body_ignores_is_a_warning():
    files = step("SELECT id FROM trip", inputs={"rides": {"grain": "trip"}})
    ir = compiled(wiring(WIRED % "inputs: {rides: silver.other}"), files)
    assert [warning.code for warning in ir.warnings] == ["UnreadStepInput"]


def test_columns_are_published_in_declared_order_and_type():
    produces = {"id": "int", "day": "date", "half": "decimal(6,2)", "doc": "variant"}
    body = "SELECT {'n': id} AS doc, fare * 0.5 AS half, started::date AS day, id FROM trip"
    assert picked(step(body, produces))[1] == (2, date(2024, 2, 1), Decimal("1.63"), '{"n":2}')


@pytest.mark.parametrize(
    ("value", "declared", "words"),
    [
        ("'7'", "int", "column 'v' is declared int, and the body gives varchar"),
        ("1.5", "int", "column 'v' is declared int, and has a fraction"),
        ("miles", "decimal(6,2)", "the body gives double"),
        ("1000", "decimal(4,2)", "a value does not fit"),
        ("id", "string", "the body gives bigint"),
        ("started", "date", "the body gives timestamp"),
        ("'2024-01-01 00:00:00.000000001'::timestamp_ns", "timestamp", "nanoseconds"),
    ],
)
def test_what_a_body_returns_is_held_to_its_types(value, declared, words):
    with pytest.raises(duckdb.Error, match=f"out: silver.picked.*StepContractViolation.*{words}"):
        picked(step(f"SELECT id, {value} AS v FROM trip", {"id": "int", "v": declared}))


@pytest.mark.parametrize(
    ("value", "words"), [("1", "key_unique: id"), ("NULL", "'id' is required")]
)
def test_a_body_is_held_to_its_key(value, words):
    with pytest.raises(duckdb.Error, match=f"StepContractViolation.*{words}"):
        picked(step(f"SELECT {value} AS id FROM trip"))


@pytest.mark.parametrize(
    "body",
    [
        "SELECT * EXCLUDE (driver, fare, started) FROM raw_trips",
        "WITH t AS (SELECT id, Miles FROM raw_trips) SELECT t.* FROM t",
        "SELECT COLUMNS('^(id|miles)$') FROM trip",
    ],
)
def test_columns_that_a_body_does_not_list_are_checked_by_the_run(body):
    assert picked(step(body, {"id": "int", "miles": "float"})) == [(1, 10.0), (2, 1.0)]
    with pytest.raises(
        duckdb.Error, match=r"StepContractViolation.*column 'miles' is not declared"
    ):
        picked(step(body))


def test_a_star_may_bring_the_loaders_columns_along():
    body = "SELECT * FROM (SELECT id, 'a' AS _load_id FROM raw_trips)"
    assert picked(step(body)) == [(1,), (2,)]


def test_each_output_of_one_query_is_held_to_its_own_key():
    def outputs(key, kind="string"):
        produces = {"id": {"type": "int"}, "v": {"type": "string"}}
        first = {"grain": "g", "key": ["id"], "produces": produces}
        second = {"grain": "g", "key": [key], "produces": produces | {"v": {"type": kind}}}
        return step("SELECT id, 'a' AS v FROM trip", outputs={"out": first, "copy": second})

    specs = wiring("{use: picked@1, outputs: {out: silver.picked, copy: silver.twin}}")
    host = built(specs, outputs("id"), SOURCE)
    for table in ("picked", "twin"):
        assert host.fetch(f"from silver.{table} order by id") == [(1, "a"), (2, "a")]
    with pytest.raises(duckdb.Error, match="key_unique: v"):
        built(specs, outputs("v"), SOURCE)
    assert "the same columns" in refusal(specs, outputs("id", "int"))[0].message


def test_rules_flag_or_block():
    rule = "quality: [{rule: expression, name: first, expr: id = 1, on_fail: %s}]"
    files = step("SELECT id FROM trip")
    assert picked(files, rule % "flag") == [(1, [], True), (2, ["first"], False)]
    with pytest.raises(duckdb.Error, match=r"first fails on 1 row\(s\) \(id=2\)"):
        picked(files, rule % "fail")


def test_a_message_shows_no_key_that_may_be_personal():
    specs = wiring(WIRED % "").replace(
        "driver: string", "driver: {type: string, classification: pii}"
    )
    files = step("SELECT driver FROM trip, range(2)", {"driver": "string"})
    with pytest.raises(duckdb.Error, match=r"\(driver=\(hidden\)\)"):
        built(specs, files, SOURCE)


@pytest.mark.parametrize(
    ("last_line", "code", "words"),
    [
        ("FROM trip WHERE random() > 0.5", "StepDeterminismError", "RANDOM()"),
        ("FROM trip WHERE started < now()", "StepDeterminismError", "NOW()"),
        ("FROM trip WHERE started < current_date", "StepDeterminismError", "CURRENT_DATE"),
        ("FROM trip WHERE age(started) > '1 day'", "StepDeterminismError", "AGE(started)"),
        ("FROM trip WHERE id > :flor", "StepError", "nothing named ':flor'"),
        ("FROM trip WHERE mils > 1", "MissingReference", "did you mean 'miles'"),
        ("FROM trip t WHERE t.mils > 1", "MissingReference", "did you mean 'miles'"),
        ("FROM tripp", "MissingReference", "did you mean 'trip'"),
        ("FROM 'trips/*.csv'", "StepError", "not the name of a relation"),
        ("FROM trip WHERE (id", "StepError", "not valid SQL"),
        (", miles FROM trip", "StepContractViolation", "undeclared column 'miles'"),
    ],
)
def test_a_bad_body_is_refused_on_its_line(last_line, code, words):
    failure, line = refusal(wiring(WIRED % ""), step(f"SELECT id\n{last_line}"))
    assert (failure.code, line) == (code, last_line)
    assert words in str(failure)


@pytest.mark.parametrize(
    ("body", "keys", "words"),
    [
        ("", {}, "one statement"),
        ("SELECT 1 AS id; DROP TABLE trip", {}, "one statement"),
        ("DELETE FROM trip", {}, "not a query"),
        ("SELECT 'open AS id", {}, "not valid SQL"),
        ("SELECT id, id FROM trip", {}, "returns it twice"),
        ("SELECT id FROM trip WHERE id = ?", {}, ":name"),
        ("SELECT id FROM trip", {"parameters": {"n": {"type": "int", "default": 1}}}, "never uses"),
        ("SELECT :n AS id", {"parameters": {"n": {"type": "int"}}}, "has no value"),
        ("SELECT :n AS id", {"parameters": {"n": {"type": "variant", "default": 1}}}, "no literal"),
    ],
)
def test_a_body_that_does_not_fit_its_manifest_is_refused(body, keys, words):
    failure, _ = refusal(wiring(WIRED % ""), step(body + "\n", **keys))
    assert words in str(failure)


def on_trino(body):
    relations = lower_project(compiled(wiring(WIRED % ""), step(body)), DefaultNaming()).relations
    (result,) = (each for each in relations if each.name.name == "picked__result")
    return get_dialect("trino").render(result.query)


def test_every_form_of_string_is_escaped_for_the_engine():
    body = r"SELECT id FROM trip WHERE driver IN (E'a\'b', $$c'd$$)"
    assert "IN ('a''b', 'c''d')" in on_trino(body)


def test_what_only_duckdb_has_is_refused_for_another_engine():
    with pytest.raises(UnsupportedByTarget, match=r"specs.yaml:11.*GROUP BY ALL"):
        on_trino("SELECT id FROM raw_trips GROUP BY ALL")
