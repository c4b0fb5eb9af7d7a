"""What `bloomery query` prints for people, and for programs."""

import json
from decimal import Decimal
from html.parser import HTMLParser

import pytest

from bloomery import ColumnDescriptor
from bloomery.questions.answer import Column
from bloomery.typing import FloatType
from tests.questions.sales import MARKUP


def test_people_get_labels_and_formats_and_programs_get_exact_values(bloomery):
    question = "query --metrics revenue,refund_rate --by region"

    assert bloomery(question).stdout.splitlines() == [
        "region  Net <b>revenue</b>  refund_rate",
        "------  ------------------  -----------",
        "NULL                  NULL         0.0%",
        "EU               €1,700.50        33.3%",
        "US                 €800.00         0.0%",
    ]
    assert bloomery(f"{question} --format csv").stdout.splitlines()[::2] == [
        "region,revenue,refund_rate",
        "EU,1700.50,0.333333333",
    ]
    rows = json.loads(bloomery(f"{question} --format json").stdout)
    assert rows[1] == {"region": "EU", "revenue": "1700.50", "refund_rate": "0.333333333"}
    assert "revenue         Net <b>revenue</b>: What we took." in bloomery("query").stdout


@pytest.mark.parametrize(
    ("style", "values", "cells"),
    [
        ("number", [1234567, 0, None], ["1,234,567", "0", "NULL"]),
        ("number", [Decimal("2.005"), 3, 0.1], ["2.01", "3.00", "0.10"]),
        ("number", [Decimal("-0.0004"), Decimal("0.005")], ["-0.0004", "0.01"]),
        ("number", [Decimal("9" * 36 + ".25")], [",".join(["999"] * 12) + ".25"]),
        ("percent", [Decimal("0.1235"), 12, 0.00002], ["12.4%", "1,200.0%", "0.002%"]),
        ("USD", [Decimal("-1234.5"), Decimal("-0")], ["-$1,234.50", "$0.00"]),
        ("JPY", [Decimal("1234.5")], ["¥1,235"]),
        ("KWD", [Decimal("1.2345")], ["1.235 KWD"]),
    ],
)
def test_a_format_rounds_half_up_and_never_to_nothing(style, values, cells):
    about = ColumnDescriptor(
        name="m", sql_alias="m", type=FloatType(), role="measure", format=style
    )

    assert Column(about, values).cells == cells


def test_periods_line_up_across_marts_and_gaps_are_filled(bloomery):
    def rows(flags):
        return bloomery(f"query --metrics sales,cost --format csv {flags}").stdout.split()[1:]

    assert rows("--by month --fill")[1:4] == [
        "2025-02-01,1,0",
        "2025-03-01,0,0",
        "2025-04-01,1,300",
    ]
    by_fiscal_year = ["2024-02-01,2,12000", "2025-02-01,3,300"]
    assert rows("--by fiscal_year") == rows("--by day --grain fiscal_year") == by_fiscal_year
    listed = {each["metric"]: each for each in json.loads(bloomery("query --format json").stdout)}
    assert {"market", "month"} <= {*listed["cost_each"]["dimensions"]}


def test_bars_run_both_ways_from_zero(bloomery):
    printed = bloomery("query --metrics revenue --by month --chart").stdout

    assert printed.splitlines()[2:] == [
        "2025-01-01           €2,000.50       │███████████████████▎",
        "2025-02-01            -€500.00  █████│",
        "2025-04-01           €1,000.00       │█████████▋",
        "2025-05-01                NULL       │",
    ]


def test_each_metric_has_its_own_scale_and_a_small_value_shows(bloomery):
    printed = bloomery("query --metrics cost,sales --by market --chart").stdout

    assert printed.splitlines()[2:] == [
        "NULL      NULL                        1  █████▍",
        "APAC       300  ▍                  NULL",
        "EU      12,000  ████████████████      3  ████████████████",
        "US        NULL                        1  █████▍",
    ]


@pytest.mark.parametrize("shape", ["--chart", "--format html"])
@pytest.mark.parametrize(
    "flags",
    [
        "--metrics revenue",
        "--metrics first_email --by month",
        "--metrics revenue,refunds --by month --policy 'id eq 99'",
        "--metrics revenue --by month --policy 'id eq 5'",
        "--metrics refund_rate --by month --policy 'id gt 3'",
        "--metrics revenue --rows",
    ],
)
def test_an_answer_with_little_to_draw_is_still_shown(bloomery, flags, shape):
    assert flags.split()[1].split(",")[-1] in bloomery(f"query {flags} {shape}").stdout


@pytest.mark.parametrize(
    "flags", ["--chart", "--format html", "--metrics sales --chart --format csv"]
)
def test_a_chart_needs_a_question_and_a_place(bloomery, flags):
    assert bloomery(f"query {flags}", exits=2).stdout == ""


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text.strip())

    def each(self, wanted):
        return [attributes for tag, attributes in self.elements if tag == wanted]


def test_the_page_draws_a_trend_to_scale(bloomery):
    page = Page(bloomery("query --metrics revenue --by month --format html").stdout)

    # January 1 to May 1 is 120 days, and the axis runs from 2,500 down to -500.
    assert [(each["cx"], each["cy"]) for each in page.each("circle")] == [
        ("0.00%", "16.65%"),
        ("25.83%", "100.00%"),
        ("75.00%", "50.00%"),
    ]
    links = [each.get("class") for each in page.each("line") if "x1" in each]
    assert links == [None, "gap"]
    assert {"€2.5k", "-€500", "2025-02-01: -€500.00"} <= {*page.texts}


@pytest.mark.parametrize("by", ["note", "month,note", "note --rows"])
def test_the_page_keeps_text_as_text_and_loads_nothing(bloomery, by):
    where = json.dumps({"note": {"$neq": "<i>"}})
    page = Page(
        bloomery(f"query --metrics revenue --by {by} --where '{where}' --format html").stdout
    )

    assert {MARKUP, "note != '<i>'"} <= {*page.texts}
    assert not page.each("script")
    assert not any({"src", "href"} & attributes.keys() for _, attributes in page.elements)
    assert "--rows" in by or "Net <b>revenue</b>" in page.texts


def test_the_docs_page_has_labels_and_formats(bloomery, tmp_path):
    bloomery(f"docs --out {tmp_path / 'docs.html'}")

    text = (tmp_path / "docs.html").read_text(encoding="utf-8")
    assert '["label","So far"],["format","EUR"]' in text


def test_rows_have_the_marts_columns_and_what_each_gives_to_a_measure(bloomery):
    flags = "--metrics refund_rate,revenue --rows --policy 'region eq EU' --order-by -revenue"

    rows = json.loads(bloomery(f"query {flags} --format json").stdout)

    names = ("id", "extra", "refunds", "sales", "revenue")
    assert [tuple(row[name] for name in names) for row in rows] == [
        (1, "[1]", None, 1, "1200.50"),
        (4, None, None, 1, "1000.00"),
        (3, None, 1, 1, "-500.00"),
    ]
    printed = bloomery("query --metrics cost --by market --rows --limit 1 --format csv").stdout
    assert [line.split(",")[:5] for line in printed.split()] == [
        ["area", "id", "day", "note", "cost"],
        ["APAC", "2", "2025-04-01", "fall", "300"],
    ]
    assert "'cost'" in bloomery("query --metrics cost --rows --order-by cots", exits=1).stderr
    assert "no rows to list" in bloomery("query --metrics cost --rows --fill", exits=1).stderr
