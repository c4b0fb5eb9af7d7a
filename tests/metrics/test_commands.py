"""`bloomery query` and `bloomery explain`, on a DuckDB that no host stands in front of."""

import csv
import json
import shlex
from contextlib import nullcontext
from types import SimpleNamespace

import duckdb
import pytest
from click.testing import CliRunner

from bloomery import DefaultNaming
from bloomery.cli import main
from bloomery_core.engines import get_dialect
from bloomery_core.warehouse import WarehouseError

SPECS = """
spec_version: 1
entities:
  sale:
    grain: one row per sale
    key: [id]
    source: sales
    fields: {id: int, day: date, note: string, amount: "decimal(30,10)"}
---
metrics_version: 1
metrics:
  revenue: {description: What we took., grain: sale, additivity: additive, agg: sum, expr: amount}
  sales: {grain: sale, additivity: additive, agg: count}
  stray: {grain: sale, additivity: additive, agg: count}
---
marts_version: 1
marts:
  sales: {grain: sale, base: sale, flatten: [{date: day, role: sold}], measures: [revenue, sales]}
"""
ROWS = [
    (1, "=1+1", "12345678901234567890.0000000001"),
    (2, "007", "-2.5"),
    (3, '\x1b[31m東京, "a"\nb', "0.0000000001"),
    (4, " @SUM(A1)", "1"),
    (5, None, None),
]


@pytest.fixture
def bloomery(tmp_path, monkeypatch):
    (tmp_path / "specs.yaml").write_text(SPECS)
    with duckdb.connect() as connection:
        connection.execute("""
            create schema gold;
            create table gold.mart_sales (id bigint, note text, amount decimal(30, 10))""")
        connection.executemany("insert into gold.mart_sales values (?, ?, ?)", ROWS)

        def fetch(sql: str):
            try:
                return connection.sql(sql).fetchall()
            except duckdb.Error as error:
                raise WarehouseError(str(error)) from error

        warehouse = SimpleNamespace(
            dialect=get_dialect("duckdb"),
            naming=DefaultNaming(),
            fetch=fetch,
        )
        opener = "bloomery.cli.commands.query.open_warehouse"
        monkeypatch.setattr(opener, lambda *_: nullcontext(warehouse))

        def run(line: str, exits: int = 0):
            arguments = [*shlex.split(line), str(tmp_path)]
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert result.exit_code == exits, result.output
            return result

        yield run


def test_csv_keeps_each_digit_and_runs_no_formula(bloomery):
    printed = bloomery("query --metrics revenue --by id,note --format csv").stdout

    assert list(csv.reader(printed.splitlines(keepends=True))) == [
        ["id", "note", "revenue"],
        ["1", "'=1+1", "12345678901234567890.0000000001"],
        ["2", "007", "-2.5000000000"],
        ["3", ROWS[2][1], "0.0000000001"],
        ["4", "' @SUM(A1)", "1.0000000000"],
        ["5", "", ""],
    ]


def test_json_keeps_each_digit_and_the_order_asked(bloomery):
    printed = bloomery("query --metrics sales,revenue --by note --policy 'id eq 1' --format json")

    (row,) = json.loads(printed.stdout)
    assert list(row.items()) == [("note", "=1+1"), ("sales", 1), ("revenue", ROWS[0][2])]


def test_a_table_lines_up_and_shows_control_characters(bloomery):
    printed = bloomery("""query --metrics revenue --by note --where '{"id": [2, 5]}'""").stdout
    escaped = bloomery("query --metrics sales --by note --policy 'id eq 3'").stdout

    assert printed.splitlines() == [
        "note  revenue",
        "----  -------",
        "NULL     NULL",
        "007     -2.50",
    ]
    assert escaped.splitlines()[2] == '\\x1b[31m東京, "a"\\nb      1'


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        ("--order-by 'revenue desc' --limit 2", "1 4"),
        ("--order-by -revenue --limit 2", "1 4"),
        ("""--order-by '{"revenue": "asc"}' --limit 2""", "5 2"),
        ("--policy 'note eq 007'", "2"),
        ("--policy 'id not_in 1, 2,3'", "4 5"),
        ("--policy 'note is_null true'", "5"),
        ("""--where '{"amount": {"$gt": 12345678901234567890.00000000005}}'""", "1"),
        ("""--where '{"id": {"$gt": 1}}' --where '{"id": {"$lt": 3}}'""", "2"),
    ],
)
def test_flags_pick_and_order_the_rows(bloomery, flags, ids):
    printed = bloomery(f"query --metrics revenue --by id --format json {flags}").stdout

    assert [str(row["id"]) for row in json.loads(printed)] == ids.split()


@pytest.mark.parametrize(
    ("flags", "exits", "words"),
    [
        ("--metrics revenu", 1, "did you mean 'revenue'?"),
        ("--metrics sales --policy 'id eq one'", 1, "FilterTypeMismatch"),
        ("--metrics quality_rows_failed", 1, "build first"),
        ("--by id", 2, "--metrics"),
        ("--metrics sales --where {", 2, "cannot read this JSON"),
        ("""--metrics sales --where '{"id": 1, "id": 2}'""", 2, "'id' comes twice"),
        ("--metrics sales --policy 'id = 1'", 2, "OP is one of"),
        ("--metrics sales --policy 'id eq 1' --policy 'id eq 2'", 2, "one --policy"),
        ("--metrics sales --dialect trino", 2, "warehouse is duckdb"),
    ],
)
def test_a_mistake_prints_no_answer(bloomery, flags, exits, words):
    result = bloomery(f"query {flags}", exits)

    assert (result.stdout, words in result.stderr) == ("", True)


def test_without_a_question_it_lists_what_can_be_asked(bloomery):
    listed = {each["metric"]: each for each in json.loads(bloomery("query --format json").stdout)}

    assert {"note", "sold_month"} <= set(listed["revenue"]["dimensions"])
    assert "rule" in listed["quality_quarantine_rate"]["dimensions"]
    assert listed["stray"]["refusal"] == "no mart carries the metric 'stray'"
    assert bloomery("query").stdout.startswith("revenue  What we took.\nsales\n  by id, day, note")


def test_an_amount_needs_its_currency_in_questions_and_leaves_the_exports(bloomery, tmp_path):
    money = 'amount: {type: "decimal(30,10)", currency_in: {column: note}}'
    (tmp_path / "specs.yaml").write_text(SPECS.replace('amount: "decimal(30,10)"', money))

    assert "CurrencyMismatch" in bloomery("query --metrics revenue", 1).stderr
    assert "--metrics revenue --by sold_month,note" in bloomery("query").stderr
    for target in ("cube", "metricflow"):
        assert "'revenue' is left out" in bloomery(f"compile --target {target}").stderr


def test_a_description_cannot_drive_the_terminal(bloomery, tmp_path):
    (tmp_path / "specs.yaml").write_text(SPECS.replace("What we took.", '"a\\e]0;b\\a"'))

    assert bloomery("query").stdout.startswith("revenue  a\\x1b]0;b\\x07\n")


def test_explain_keeps_a_value_that_looks_like_a_colour(bloomery):
    printed = bloomery(r"""explain --metrics sales --where '{"note": "\u001b[31ma"}'""").stdout

    assert "note = '\x1b[31ma'" in printed


def test_explain_prints_the_plan_of_the_python_api(bloomery):
    question = "explain --metrics revenue --by sold_day --grain month --dialect postgres"

    plan = json.loads(bloomery(f"{question} --format json").stdout)

    assert [column["name"] for column in plan["columns"]] == ["sold_month", "revenue"]
    assert plan["explanation"]["measures"][0]["expr"] == "SUM(amount)"
    assert bloomery(question).stdout.startswith(f"{plan['sql']}\n\nrevenue\n")
