"""A fresh draft passes its first build, whatever the files hold.

For a longer run, set BLOOMERY_DRAFTS to a number of examples.
"""

import csv
import io
import json
import os
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from click.testing import CliRunner
from hypothesis import HealthCheck, Phase, assume, given, settings, strategies as st
from metricflow_semantic_interfaces.implementations.semantic_manifest import (
    PydanticSemanticManifest,
)
from metricflow_semantic_interfaces.validations.semantic_manifest_validator import (
    SemanticManifestValidator,
)

from bloomery import compile_project, load_project
from bloomery.cli import main
from tests.shell.drafts import Drafted, with_every_offer

TABLES = [
    "orders",
    "order_lines",
    "customers",
    "users",
    "select",
    "sources",
    "заказы",
    "2025",
    "day",
]
HEADERS = [
    *("id", "ID ", "order_id", "customer_id", "user_id", "line_no", "sku", "No", "name", "order"),
    *("amount", "total", "Total Amount", "total_amount", "qty", "price", "balance", "tax", "value"),
    *("date", "day", "order_date", "order_month", "created_at", "birth_date", "loaded_at", "time"),
    *("currency", "fee_currency", "unit", "type", "password", "token", "email", "phone", "null"),
    *("source_row", "order_count", "_source", "_quality_ok", "metric_time", "from", "yes", "2025"),
    *("Сумма", "Дата", "金額", "通貨", "राशि", "ΠΟΣΌ", "ªµ", "a" * 70, "сумма " * 9, "{{ x }}"),
]
ODD = [
    *("", " ", "\u00a0", "\t1", "n/a", "NULL", "-", "0", "007", "1e3", "1e999", "NaN", "inf"),
    *("9" * 19, "1." + "1" * 40, "0000-00-00", "2025-02-30", "9999-12-31", "0001-01-01T00:00+02"),
    *("{", '{"a": 1}', "[1]", "null", "it's", "a\\", "{% x", "#: x"),
    *("٣", "\uff11\uff12", "$", "1,5", "yes"),
]
MOMENTS = st.datetimes().map(
    lambda each: each.replace(year=1940 + each.year % 120, day=each.day % 28 + 1)
)
TIMES = [
    *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%Y%m%d", "%Y-%m", "%d %b %Y", "%H:%M"),
    *("%Y-%m-%dT%H:%M:%S.%fZ", "%m/%d/%Y %I:%M %p", "%a, %d %b %Y %H:%M:%S +0100", "%F %T UTC"),
]
NUMBERS = ["{:.2f}", "{:,.2f}", "{:.3f}", "{:,.0f}", "${:,.2f}", "{:.1f}%", "{:.2f} kr", "{:e}"]
AMOUNTS = st.decimals(-(10**7), 10**7, places=3)
TEXTS = [
    st.integers(0, 4).map(str),
    st.integers(40_000, 46_000).map(str),
    st.integers(1_600_000_000, 1_800_000_000).map(str),
    st.sampled_from(["USD", "EUR", "debit", "credit", "kg", "g", "a@example.com"]),
    st.sampled_from(ODD),
    st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]), max_size=8),
    *(MOMENTS.map(lambda moment, written=written: moment.strftime(written)) for written in TIMES),
    *(AMOUNTS.map(written.format) for written in NUMBERS),
    AMOUNTS.map(lambda amount: f"{amount:,.2f} €".translate(str.maketrans(",.", ".,"))),
]
STORED = [
    st.floats(),
    st.integers(-(2**63), 2**63 - 1),
    AMOUNTS,
    st.dates(),
    st.datetimes(),
    st.booleans(),
]


@st.composite
def files(draw):
    """A file's extension and its columns."""
    kind = draw(st.sampled_from(["csv", "csv", "jsonl", "parquet"]))
    size, columns = draw(st.integers(1, 6)), {}
    for header in draw(st.lists(st.sampled_from(HEADERS), min_size=2, max_size=8, unique=True)):
        if kind == "parquet" and draw(st.booleans()):
            values = draw(st.sampled_from(STORED)) | st.none()
        elif header.lower().strip().endswith(("id", "no")) and draw(st.integers(0, 3)):
            columns[header] = [str(n // draw(st.integers(1, 2)) + 1) for n in range(size)]
            continue
        else:
            values = draw(st.sampled_from(TEXTS))
            values = values if draw(st.integers(0, 3)) else values | st.sampled_from(ODD)
        columns[header] = draw(st.lists(values, min_size=size, max_size=size))
    return kind, columns


def save(path, columns):
    rows = list(zip(*columns.values(), strict=True))
    if path.suffix == ".parquet":
        pq.write_table(pa.table(columns), path)
    elif path.suffix == ".jsonl":
        path.write_text(
            "".join(json.dumps(dict(zip(columns, r, strict=True))) + "\n" for r in rows)
        )
    else:
        csv.writer(text := io.StringIO()).writerows([list(columns), *rows])
        path.write_bytes(text.getvalue().encode())


@settings(
    max_examples=int(os.environ.get("BLOOMERY_DRAFTS", 12)),
    derandomize=True,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(tables=st.dictionaries(st.sampled_from(TABLES), files(), min_size=1, max_size=3))
def test_a_fresh_draft_builds_and_keeps_every_row(bloomery, warehouse, tables):
    for folder in map(Path, ("specs", "files")):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    for schema in ("bronze", "silver", "gold"):
        warehouse.fetch(f"drop schema if exists {schema} cascade")
    exits = []
    for name, (kind, columns) in tables.items():
        save(path := Path("files", f"{name}.{kind}"), columns)
        exits.append(
            CliRunner().invoke(main, ["load", str(path)], catch_exceptions=False).exit_code
        )
    assume(0 in exits)

    bloomery("draft")
    found = Drafted(warehouse).build()
    assert len(found.ir.entities) == exits.count(0)
    for entity in found.ir.entities:
        source = entity.mappings[0].source.name
        [(kept,)] = warehouse.fetch(f'select count(*) from silver."{entity.name}"')
        assert warehouse.fetch(f'select count(*) from bronze."{source}"') == [(kept,)]
    if any(mart.measures for mart in found.ir.marts):  # dbt checks them before it builds
        [manifest] = compile_project(
            load_project({"specs.yaml": found.text}), target="metricflow", dialect="duckdb"
        )
        parsed = PydanticSemanticManifest.parse_raw(manifest.content)
        assert SemanticManifestValidator().validate_semantic_manifest(parsed).errors == ()
    if (offered := with_every_offer(found.text)) != found.text:
        found.build(offered)
