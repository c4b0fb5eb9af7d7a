"""Aggregates, buckets, lists of names, keywords and the rest of what the lowering asks for."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import product

import pytest
import sqlglot
from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.errors import UnsupportedByTarget
from bloomery_core.base.types import DATE, INT, STRING, TIMESTAMP, parse_type
from bloomery_core.engines import get_dialect
from bloomery_core.lower import sql
from bloomery_core.lower.entity.name_lists import names_of
from bloomery_core.lower.terms import aggregate, bucket, json_object
from tests.support.engines import as_json

D = Decimal
AGGREGATES = ("count", "count_distinct", "min", "max", "sum", "avg", "median")


def one_row(engine, values, source=None):
    named = {f"x{n}": value for n, value in enumerate(values)}
    [row] = engine.rows(sql.select(named, source and engine.source("things")), things=source)
    return list(row)


@pytest.mark.parametrize(
    ("declared", "values", "expected"),
    [
        ("int", [1, 1, 2, None], [3, 2, 1, 2, 4, D("1.333333333"), 1]),
        ("int", [None], [0, 0, None, None, None, None, None]),
        (
            "decimal(4,2)",
            ["99.99", "99.98", "0.01", "99.99", None],
            [4, 3, D("0.01"), D("99.99"), D("299.97"), D("74.9925"), D("99.985")],
        ),
        ("float", [0.5, 2], [2, 2, 0.5, 2, 2.5, 1.25, 1.25]),
        ("string", ["a", "B", "é", "z"], [4, 4, "B", "é"]),
        ("bool", ["true", "false"], [2, 2, False, True]),
    ],
)
def test_aggregates_are_exact(engine, declared, values, expected):
    of = parse_type(declared)
    found = [aggregate(agg, sql.column("v"), of) for agg in AGGREGATES[: len(expected)]]
    assert one_row(engine, found, engine.table({"v": of}, [[v] for v in values])) == expected


def test_text_is_ordered_by_code_point_whatever_its_collation(engine):
    source = engine.table({"v": STRING}, [["a"], ["B"], [None]])
    if engine.name == "postgres":
        source = f'SELECT v COLLATE "und-x-icu" AS v FROM ({source}) AS plain'
    ranks = {
        way: sql.over(exp.RowNumber(), [], [sql.op(way, sql.column("v"), operands=[STRING])])
        for way in ("ascending", "descending")
    }
    query = sql.select({"v": sql.column("v"), **ranks}, engine.source("things"))
    assert set(engine.rows(query, things=source)) == {(None, 1, 3), ("B", 2, 2), ("a", 3, 1)}
    assert one_row(engine, [sql.op("joined", sql.column("v"))], source) == ["B; a"]


def test_buckets_ignore_the_session_zone(engine):
    source = engine.table({"v": TIMESTAMP}, [["2024-01-01 03:30:00"], [None]])
    source = f"SELECT * FROM ({source}) AS one WHERE n = 0"
    grains = ("hour", "day", "week", "month", "quarter", "year")
    zones = (None, "America/New_York")
    found = [bucket(sql.column("v"), TIMESTAMP, grain, zone) for zone in zones for grain in grains]
    assert one_row(engine, found, source) == [
        *(datetime(2024, 1, 1, 3), *[date(2024, 1, 1)] * 5),
        *(datetime(2023, 12, 31, 22), date(2023, 12, 31), date(2023, 12, 25), date(2023, 12, 1)),
        *(date(2023, 10, 1), date(2023, 1, 1)),
    ]


def test_a_date_falls_into_its_week_month_and_year(engine):
    edges = (date(1969, 12, 28), date(2024, 2, 25), date(2024, 12, 28))
    days = [edge + timedelta(n) for edge in edges for n in range(8)]
    source = engine.table({"v": DATE}, [[str(day)] for day in days] + [[None]])
    grains = ("day", "week", "month", "year")
    query = sql.select(
        {f"its_{grain}": bucket(sql.column("v"), DATE, grain) for grain in grains},
        engine.source("things"),
    )
    assert set(engine.rows(query, things=source)) == {(None,) * 4} | {
        (day, day - timedelta(day.weekday()), day.replace(day=1), date(day.year, 1, 1))
        for day in days
    }


def test_lists_of_names(engine):
    def names(*members):
        return sql.op("name_list", *(sql.literal(member, STRING) for member in members))

    expected = [
        (names("b", None, "a"), ["b", "a"]),
        (names(), []),
        (names(None), []),
        (names(*map(str, range(300))), [*map(str, range(300))]),
        (sql.op("concat_names", "b", sql.null(STRING), "a"), "b,a"),
        (sql.op("concat_names", sql.null(STRING)), None),
        (sql.op("split_names", "b,a"), ["b", "a"]),
        (sql.op("split_names", sql.null(STRING)), None),
        (sql.op("sorted_names", names("ab", "a_b", "B")), ["B", "a_b", "ab"]),
        (sql.op("sorted_names", sql.null(types.NAME_LIST)), None),
    ]
    assert one_row(engine, [tree for tree, _ in expected]) == [value for _, value in expected]


def test_a_json_object_of_any_width(engine):
    members = {f"key {n}": (sql.literal(n, INT), INT) for n in range(260)}
    members |= {
        "price": (sql.literal(D("1.50"), parse_type("decimal(4,2)")), parse_type("decimal(4,2)")),
        "none": (sql.null(STRING), STRING),
    }
    [found] = one_row(engine, [json_object(members)])
    assert as_json(found) == {f"key {n}": n for n in range(260)} | {"price": "1.50", "none": None}


def test_the_calendar_has_each_day_once(engine):
    def days(first, last):
        bounds = (sql.scalar(sql.select({"day": sql.literal(day, DATE)})) for day in (first, last))
        table = exp.Alias(this=sql.op("calendar", *bounds), alias=sql.identifier("days"))
        day = sql.column("date_day")
        found = {"n": sql.count(), "first": sql.lowest(day), "last": sql.highest(day.copy())}
        return engine.rows(sql.select(found, table))

    assert days(date(1970, 1, 1), date(2069, 12, 31)) == [
        (36525, date(1970, 1, 1), date(2069, 12, 31))
    ]
    assert days(None, None) == [(0, None, None)]


def test_the_clock_is_in_utc(engine):
    query = sql.select({"earlier": sql.op("minus_minutes", sql.op("utc_now"), 48 * 60)})
    [(earlier,)] = engine.fetch(engine.dialect.render(query))
    assert abs(datetime.now(UTC) - earlier.replace(tzinfo=UTC) - timedelta(days=2)) < timedelta(
        hours=1
    )


def test_raise_stops_only_a_row_that_reaches_it(engine):
    check = sql.when(sql.eq(sql.column("v"), "bad"), sql.op("raise", sql.column("v")))
    query = sql.select({"x": check}, engine.source("things"))
    assert engine.rows(query, things=engine.table({"v": STRING}, [["a"], ["b"]])) == [(None,)] * 2
    with pytest.raises(Exception, match="bad"):
        engine.rows(query, things=engine.table({"v": STRING}, [["a"], ["bad"]]))


KEYWORDS = {
    "duckdb": "SELECT keyword_name FROM duckdb_keywords()",
    "postgres": "SELECT word FROM pg_get_keywords()",
}


def test_only_the_marks_that_are_true_are_named(engine):
    marks = {"yes": True, "no": False, "unknown": None}
    row = sql.select({name: sql.literal(mark, types.BOOL) for name, mark in marks.items()})
    pairs = list(product(marks, repeat=2))
    lists = {f"{b}_{a}": names_of([("b", sql.column(b)), ("a", sql.column(a))]) for b, a in pairs}
    query = sql.with_ctes({"marks": row}, sql.select(lists, "marks"))
    assert engine.rows(query) == [("a,b", "b", "b", "a", None, None, "a", None, None)]


def test_every_keyword_can_be_a_name(engine):
    words = {word.lower() for word in sqlglot.Tokenizer.KEYWORDS if word.isidentifier()}
    words |= engine.dialect.reserved_words
    if engine.name in KEYWORDS:
        words |= {word for (word,) in engine.fetch(KEYWORDS[engine.name])}
    numbers = {word: sql.literal(n, INT) for n, word in enumerate(sorted(words))}
    values = {word: sql.binary(exp.Add, sql.column(word), 1) for word in numbers}
    query = sql.with_ctes({"words": sql.select(numbers)}, sql.select(values, "words"))
    assert engine.rows(query) == [tuple(range(1, len(words) + 1))]


def test_every_operation_has_a_spelling(engine):
    assert get_dialect("duckdb").operations.keys() - engine.dialect.operations.keys() == set()


def test_no_spelling_looks_like_jinja(engine):
    templates = [each for each in engine.dialect.operations.values() if isinstance(each, str)]
    assert [template for template in templates if re.search(r"\{[{%#]", template)] == []


def test_the_version_is_checked(engine):
    [(reported,)] = engine.fetch(engine.dialect.version_query)
    engine.dialect.check_version(reported)
    with pytest.raises(UnsupportedByTarget, match=rf"needs {engine.name} 9999 or later"):
        replace(engine.dialect, oldest_version=(9999,)).check_version(reported)
