"""A SQL step that is handed private values keeps them out of its errors."""

import duckdb
import pytest

from tests.steps.projects import built, manifest, wiring

SOURCE = """create table bronze.raw_trips as
    select 1 id, 1.0 miles, 'Ida' driver, 1 fare, timestamp '2024-01-01' started"""
FILES = {
    "pick.yaml": manifest("pick", "sql_model", {"id": "int"}),
    "pick.sql": "SELECT CAST(driver AS HUGEINT) AS id FROM trip",
}


@pytest.mark.parametrize(("level", "is_shown"), [("internal", True), ("pii", False)])
def test_a_failed_cast_shows_only_a_value_that_is_not_private(level, is_shown):
    specs = wiring("{use: pick@1, outputs: {out: silver.picked}}")
    specs = specs.replace("driver: string", f"driver: {{type: string, classification: {level}}}")
    with pytest.raises(duckdb.Error, match="convert") as raised:
        built(specs, FILES, SOURCE)
    assert ("Ida" in str(raised.value)) == is_shown


@pytest.mark.parametrize(
    ("call", "readable", "expected"),
    [
        ("YEAR(STRPTIME(driver, '%d.%m.%Y'))", "01.02.2003", 2003),
        ("YEAR(STRPTIME(MAX(driver), '%d.%m.%Y'))", "01.02.2003", 2003),
        ("YEAR(DATE(driver))", "2003-02-01", 2003),
        ("CAST(driver -> 'a' ->> 'b' AS BIGINT)", '{"a": {"b": 7}}', 7),
        ("JSON_ARRAY_LENGTH(driver)", "[1, 2]", 2),
        ("OCTET_LENGTH(FROM_BASE64(driver))", "YWJj", 3),
    ],
)
def test_a_function_that_cannot_read_a_private_value_does_not_show_it(call, readable, expected):
    specs = wiring("{use: pick@1, outputs: {out: silver.picked}}")
    specs = specs.replace("driver: string", "driver: {type: string, classification: pii}")
    grouping = "" if "MAX" in call else f"GROUP BY {call}"
    files = FILES | {"pick.sql": f"SELECT {call} AS id FROM trip {grouping}"}

    host = built(specs, files, SOURCE.replace("Ida", readable))
    assert host.fetch("select id from silver.picked") == [(expected,)]
    with pytest.raises(duckdb.Error, match=r"cannot read|does not convert") as raised:
        built(specs, files, SOURCE)
    assert "Ida" not in str(raised.value)
