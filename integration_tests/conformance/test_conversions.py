"""The conversion table, from text and from typed sources."""

import json
import random
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

import pytest
from sqlglot import exp

from bloomery.doctor.mappings import FAILS, chain, entity_of, outcomes, read, reading_of
from bloomery.doctor.table.conversions import BLANKS, FROM_TEXT, OF_TYPED_VALUES, failing
from bloomery_core.base.types import STRING, parse_type
from bloomery_core.base.values import WHITESPACE, parse_value
from bloomery_core.lower import sql
from tests.support.engines import as_json


@pytest.fixture(params=["known type", "unknown type"])
def either_way(engine, request):
    return replace(engine, knows_types=request.param == "known type")


def test_any_unicode_space_around_a_value_is_ignored(engine):
    assert set(WHITESPACE) == set(filter(str.isspace, map(chr, range(32, 0x10000)))) | {
        *"\t\n\v\f\r"
    }
    cases = [
        (
            of,
            [],
            {f"{pad}{text}{pad}": values[text] for text in values for pad in ("\v", WHITESPACE)},
        )
        for of, values in FROM_TEXT.items()
    ]
    for (declared, _, expected), found in zip(cases, outcomes(engine, cases), strict=True):
        assert found == expected, declared


@pytest.mark.parametrize("declared", FROM_TEXT)
def test_literals_in_specs_convert_by_the_same_table(declared):
    found = {text: parse_value(text, parse_type(declared)) for text in FROM_TEXT[declared]}
    assert {t: FAILS if v is None else v for t, v in found.items()} == FROM_TEXT[declared]


def test_random_numbers_convert_as_in_python(engine):
    draw = random.Random(0)

    def digits():
        return "".join(draw.choices("00459", k=draw.choice([0, 1, 1, 2, 4, 9, 41])))

    texts = [
        draw.choice(["", "-", "+"])
        + digits()
        + draw.choice(["", f".{digits()}"])
        + draw.choice(["", "", f"e{draw.randint(-45, 12)}"])
        for _ in range(400)
    ]
    cases = [(of, [], texts) for of in ("int", "decimal(4,0)", "decimal(9,3)", "decimal(30,30)")]
    for (declared, *_), found in zip(cases, outcomes(engine, cases), strict=True):
        converted = {text: None if value == FAILS else value for text, value in found.items()}
        assert converted == {text: parse_value(text, parse_type(declared)) for text in texts}


def test_text_converts_to_a_variant_only_if_it_is_json(engine):
    expected = {
        '{"a": [1, 12345678901234567890.10, null]}': {"a": [1, "12345678901234567890.10", None]},
        ' "text" ': "text",
        '["NaN", "a,]"]': ["NaN", "a,]"],
        **failing("text", "{", "[1,]", "NaN", '{"a": -Infinity}', "1 2", "{'a': 1}"),
        **BLANKS,
    }
    source = engine.table({"v": STRING}, [[text] for text in expected])
    rows = read(engine, {"x": chain("variant")}, source)
    assert [v if v == FAILS else as_json(v) for (v,) in rows] == list(expected.values())


def test_a_typed_value_converts_alike_where_its_type_is_not_known(engine):
    results = OF_TYPED_VALUES.results(replace(engine, knows_types=False))
    assert [each for each in results if each.differs] == []


@pytest.mark.parametrize("stored", ["DATE", "TIMESTAMP(6)", "TIMESTAMP WITH TIME ZONE"])
def test_a_typed_time_outside_the_years_1_to_9999_fails(either_way, stored):
    outside = {
        "duckdb": ["12024-01-31", "0044-03-15 (BC)", "infinity", "-infinity"],
        "postgres": ["12024-01-31", "0044-03-15 BC", "infinity", "-infinity"],
        "trino": ["12024-01-31", "-0043-03-15"],
        "bigquery": [],  # its types hold none
        **{name: ["12024-01-31", "-0043-03-15"] for name in ("spark", "databricks")},
        "snowflake": ["12024-01-31"],
    }[either_way.name]
    clock = {"DATE": "", "TIMESTAMP(6)": " 00:00:00"}.get(stored, " 00:00:00+00:00")
    texts = [f"9999-12-31{clock}", *outside]
    fields = {"day": chain("date"), "moment": chain("timestamp")}
    rows = read(either_way, fields, either_way.typed(stored, texts))
    assert rows == [[date.max, datetime(9999, 12, 31)], *[[FAILS, FAILS]] * len(outside)]


AS_JSON = {
    **dict.fromkeys(("duckdb", "postgres"), "CAST({} AS JSON)"),
    "trino": "JSON_PARSE({})",
    "spark": None,
}


def test_a_scalar_in_a_json_column_converts_as_its_text_would(either_way):
    as_stored = AS_JSON.get(either_way.name, "PARSE_JSON({})")
    if not as_stored:
        pytest.skip("the engine has no type for JSON")
    texts = ["""'"2"'""", "'2'", "'null'", """'""'""", """'"x"'"""]
    rows = (f"SELECT {n} AS n, {as_stored.format(text)} AS v" for n, text in enumerate(texts))
    source = " UNION ALL ".join(rows)
    assert read(either_way, {"x": chain("int")}, source) == [[2], [2], [None], [None], [FAILS]]
    assert read(either_way, {"x": chain("string")}, source) == [["2"], ["2"], [None], [""], ["x"]]


COLLATIONS = {"duckdb": "NOCASE", "postgres": '"und-x-icu"', "databricks": "UTF8_LCASE"}


def test_text_of_an_unknown_type_is_read_without_its_collation(engine):
    if engine.name not in COLLATIONS:
        pytest.skip("the engine has no collations, or a test of its own")
    reading = reading_of(entity_of({"code": chain("string")}))
    query = sql.Pipeline(reading.ctes).finish({"x": sql.binary(exp.LT, sql.column("code"), "B")})
    source = f"SELECT 'a' COLLATE {COLLATIONS[engine.name]} AS v"
    assert engine.fetch(f"SELECT v < 'B' FROM ({source}) AS given") == [(True,)]
    assert replace(engine, knows_types=False).rows(query, things=source) == [(False,)]


def test_a_float_that_is_no_number_fails(either_way):
    source = either_way.table({"v": parse_type("float")}, [["NaN"], ["Infinity"], ["1e300"]])
    assert read(either_way, {"x": chain("float")}, source) == [[FAILS], [FAILS], [1e300]]


def stored_as(engine, types, texts):
    """`types` has the engines that have such a type, and what each calls it."""
    if engine.name not in types:
        pytest.skip("the engine has no such type")
    rows = (
        f"SELECT {n} AS n, CAST('{text}' AS {types[engine.name]}) AS v"
        for n, text in enumerate(texts)
    )
    return " UNION ALL ".join(rows)


def test_a_double_has_the_text_that_python_gives_it(either_way):
    numbers = [0.0, 1.5e-7, 1e-4, 999999999999999.0, -1704067200000001.0, 1e16, 1e300]
    numbers += [float("nan"), float("-inf")]
    texts = [json.dumps(each) for each in numbers]
    source = either_way.table({"v": parse_type("float")}, [[text] for text in texts])
    fields = {"text": chain("string"), "whole": chain("int")}
    assert read(either_way, fields, source) == [
        [repr(each), int(each) if each.is_integer() and each < 1e16 else FAILS] for each in numbers
    ]


def test_a_real_keeps_its_digits_and_gains_none(either_way):
    texts = ["1.0", "1.1", "123456.78", "1500000.0", "12345678.0", "1.5e-07", "1e+16", "nan"]
    types = dict.fromkeys(("duckdb", "postgres", "trino", "spark", "databricks"), "REAL")
    source = stored_as(either_way, types, [text.replace("nan", "NaN") for text in texts])
    fields = {"text": chain("string"), "amount": chain("decimal(12,2)"), "flag": chain("bool")}
    amounts = [*(round(Decimal(text), 2) for text in texts[:-2]), FAILS, FAILS]
    expected = [[text, amount, FAILS] for text, amount in zip(texts, amounts, strict=True)]
    assert read(either_way, fields, source) == expected


EVERYWHERE = ("duckdb", "postgres", "trino")
AS_WRITTEN = {
    "padded": (dict.fromkeys(EVERYWHERE, "CHAR(5)"), ["ab", " a"]),
    "fraction": (dict.fromkeys(EVERYWHERE, "DECIMAL(2,2)"), ["0.50", "-0.05"]),
    "time": (
        {"duckdb": "TIME", "postgres": "TIME", "trino": "TIME(6)"},
        ["10:00:00", "10:00:00.5"],
    ),
    "endless": (dict.fromkeys(("duckdb", "postgres"), "TIMESTAMPTZ"), ["infinity", "-infinity"]),
}


@pytest.mark.parametrize("kind", AS_WRITTEN)
def test_a_typed_value_has_one_text(either_way, kind):
    types, texts = AS_WRITTEN[kind]
    rows = read(either_way, {"x": chain("string")}, stored_as(either_way, types, texts))
    assert rows == [[text] for text in texts]


@pytest.mark.parametrize(
    ("types", "zone"),
    [
        ({"duckdb": "TIMESTAMP_NS", "trino": "TIMESTAMP(9)"}, ""),
        ({"trino": "TIMESTAMP(9) WITH TIME ZONE"}, "+00:00"),
    ],
)
def test_a_time_finer_than_microseconds_stays_in_its_day(either_way, types, zone):
    source = stored_as(either_way, types, [f"2024-12-31 23:59:59.9999999{zone}"])
    rows = read(either_way, {"day": chain("date"), "moment": chain("timestamp")}, source)
    assert rows == [[date(2024, 12, 31), datetime(2024, 12, 31, 23, 59, 59, 999999)]]


def test_a_typed_value_is_a_variant_only_if_its_text_is_json(either_way):
    for of, text, expected in (("date", "2024-01-31", FAILS), ("float", "1.5", "1.5")):
        source = either_way.table({"v": parse_type(of)}, [[text]])
        assert read(either_way, {"x": chain("variant")}, source) == [[expected]]
