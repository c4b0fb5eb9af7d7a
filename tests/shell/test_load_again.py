"""Further files for a table that has rows already."""

import hashlib
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

CARD = "day,payee,spent\n2025-03-03,Rent,500.00\n2025-03-04,Tea,3.00\n2025-03-04,Tea,3.00\n"
ORDERS = "order_id,status,amount\n1,open,10\n2,open,25\n"
SPEC = """
spec_version: 1
entities:
  order:
    grain: one row per order
    key: [number]
    source: orders
    unmapped: ["$._ingested_at", "$._load_id", "$._source_row_id"]
    fields:
      number: {type: int, from: "$.order_id"}
      status: string
      amount: int
"""
DEDUPE = "    dedupe: {keep: latest_by, field: _ingested_at, tie_break: [_load_id]}\n"


@pytest.fixture
def load(bloomery, write, warehouse):
    def run(content, flags="", exits=0, name="orders.csv"):
        write(name, content)
        return bloomery(f"load {name} --table orders {flags}", exits=exits).output

    return run


def stored(warehouse, columns="*"):
    return warehouse.fetch(
        f"SELECT {columns} FROM bronze.orders ORDER BY _ingested_at, _source_row_id"
    )


def statuses(warehouse):
    """Of each order's newest row."""
    newest = "SELECT order_id, arg_max(status, _ingested_at) FROM bronze.orders GROUP BY 1"
    return dict(warehouse.fetch(newest))


NEWER_COPIES = {
    "with more rows": CARD + "2025-03-05,Bus,2.00\n",
    "with a day in common": "day,payee,spent\n2025-03-04,Tea,3.00\n2025-03-09,Bus,2.00\n",
    "saved by a spreadsheet": "Spent;Day;Payee\n500;2025-03-03;Rent\n2;2025-03-09;Bus\n",
    "with its dates respelled": "day,payee,spent\n3/3/2025,Rent,$500.00\n3/9/2025,Bus,$2.00\n",
    "with another column": "day,payee,spent,note\n2025-03-03,Rent,500.00,x\n",
    "with every amount revised": "day,payee,spent\n2025-03-03,Rent,510.00\n2025-03-04,Tea,6.00\n",
}


@pytest.mark.parametrize("newer", NEWER_COPIES.values(), ids=NEWER_COPIES)
def test_an_overlap_with_no_key_is_refused_until_a_flag_settles_it(load, warehouse, newer):
    load(CARD)
    before, size = stored(warehouse), newer.count("\n") - 1
    message = load(newer, exits=1)
    assert "--replace" in message
    assert "--append" in message
    assert stored(warehouse) == before
    load(newer, "--append")
    assert len(stored(warehouse)) == 3 + size
    load(newer, "--replace")
    assert len(stored(warehouse)) == size


def test_the_time_of_export_and_the_row_number_hide_no_overlap(load):
    load("#,payee,spent,exported_at\n1,Rent,500,2025-03-03\n", name="a.csv")
    newer = "#,payee,spent,exported_at\n1,Bus,2,2025-04-03\n2,Rent,500,2025-04-03\n"
    assert "--append" in load(newer, exits=1, name="b.csv")


def test_the_next_month_is_no_overlap(load, warehouse):
    load(CARD)
    load(CARD.replace("-03-", "-04-"))
    assert len(stored(warehouse)) == 6


def test_files_of_one_command_do_not_double_each_other(bloomery, write, warehouse):
    write("a.csv", CARD)
    write("b.csv", NEWER_COPIES["with more rows"])
    message = bloomery("load a.csv b.csv --table orders", exits=1).stderr
    assert "a.csv has 3 rows of this file already" in message
    assert warehouse.fetch("SHOW ALL TABLES") == []


@pytest.mark.parametrize("spec", ["", SPEC], ids=["its own id", "the entity's key"])
def test_a_key_lets_a_newer_copy_add_only_what_is_new(load, write, warehouse, spec):
    if spec:
        write("specs/order.yaml", spec)
    load(ORDERS)
    assert "1 row into bronze.orders, which has the other 2" in load(ORDERS + "3,open,7\n")
    assert stored(warehouse, "order_id") == [("1",), ("2",), ("3",)]


def test_another_tables_id_is_no_key(load):
    load("customer_id,amount\n1,10\n2,25\n")
    assert "--append" in load("customer_id,amount\n1,10\n3,7\n", exits=1)


def test_a_changed_row_needs_an_entity_that_chooses(load, write, warehouse):
    write("specs/order.yaml", SPEC)
    load(ORDERS)
    changed = ORDERS.replace("2,open", "2,paid")
    message = load(changed, exits=1)
    assert [word for word in ("--replace", "--append", "dedupe") if word not in message] == []
    write("specs/order.yaml", SPEC + DEDUPE)
    load(changed)
    assert statuses(warehouse) == {"1": "open", "2": "paid"}


@pytest.mark.parametrize("spec", ["", SPEC + DEDUPE], ids=["no spec", "dedupe"])
def test_a_file_that_is_loaded_again_is_the_newest(load, write, warehouse, spec):
    """The second file lands in part where there is no spec, and must still come back whole."""
    if spec:
        write("specs/order.yaml", spec)
    files = [ORDERS, ORDERS.replace("2,open", "2,paid"), ORDERS.replace("open", "void")]
    for position in (0, 1, 0, 2, 1, 1, 2, 0):
        load(files[position])
        assert statuses(warehouse) == dict(
            line.split(",")[:2] for line in files[position].split()[1:]
        )
    ids = stored(warehouse, "_source_row_id")
    assert len(ids) == len(set(ids)) == 6


def test_a_folder_that_is_loaded_again_stays_as_it_is(bloomery, write, warehouse):
    write("in/a.csv", CARD)
    write("in/b.csv", CARD.replace("-03-", "-04-"))
    bloomery("load in --table orders")
    before = stored(warehouse)
    bloomery("load in --table orders")
    assert stored(warehouse) == before


@pytest.mark.parametrize("empty", ["day,payee,spent\n", "day,payee,spent\n,,\n\n"])
def test_replace_with_no_rows_is_refused(load, warehouse, empty):
    load(CARD)
    assert "no rows" in load(empty, "--replace", exits=1)
    assert len(stored(warehouse)) == 3


def test_replace_reads_the_same_text_afresh_under_other_flags(load, warehouse):
    load(CARD, "--drop 2")
    load(CARD, "--drop 3 --replace")
    assert stored(warehouse, "payee") == [("Rent",), ("Tea",)]


def test_a_table_of_the_first_release_takes_further_loads(load, warehouse):
    """It stored totals as rows, and named columns without a leading underscore or `_pct`."""
    old = "_sku,day,Tax %,paid\na,2025-03-03,5,10.50\nb,2025-03-04,7,20.25\n,,,30.75\n"
    digest = hashlib.sha256(old.encode()).hexdigest()[:16]
    warehouse.fetch(f"""
        CREATE SCHEMA bronze;
        CREATE TABLE bronze.orders AS
        SELECT * EXCLUDE n, 'orders.csv@{digest}' AS _load_id,
          TIMESTAMP '2025-03-05' AS _ingested_at, '{digest}:000000000' || n AS _source_row_id
        FROM (VALUES (1, 'a', '2025-03-03', '5', '10.50'), (2, 'b', '2025-03-04', '7', '20.25'),
          (3, NULL, NULL, NULL, '30.75')) AS t (n, sku, day, tax, paid)
    """)
    assert "has 3 rows from this file, which now gives 2" in load(old.encode("utf-16"))
    assert stored(warehouse, "_ingested_at") == [(datetime(2025, 3, 5),)] * 3
    assert "--append" in load(old.replace(",,,30.75", "c,2025-03-05,9,1.00"), exits=1)
    load("_sku,day,Tax %,paid\nc,2025-03-05,9,1.00\n")
    assert stored(warehouse, "sku, tax")[-1] == ("c", "9")
    load(old, "--replace")
    assert stored(warehouse, "sku, tax, _source_row_id") == [
        ("a", "5", f"{digest}:0000000001"),
        ("b", "7", f"{digest}:0000000002"),
    ]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("-20.00", "(20.00)"),
        ("20,00-", "-20"),
        ("1.234,50 €", "1234.5"),
        ("$1,200", "1200.00"),
        ("1,500", "1,5"),
        ("1'200.50", "1200.5"),
    ],
)
def test_the_spelling_of_an_amount_hides_no_overlap(load, warehouse, first, second):
    load(f"day;payee;spent\n2025-03-03;Tea;{first}\n", name="a.csv")
    newer = f"day;payee;spent\n2025-03-03;Tea;{second}\n2025-03-04;Bus;2\n"
    assert "has 1 row of this file already" in load(newer, exits=1, name="b.csv")
    assert stored(warehouse, "spent") == [(first,)]


@pytest.mark.parametrize("other", ["-2.50", "(2.50)", "25", "250", "0.25"])
def test_another_amount_is_another_row_with_a_note(load, warehouse, other):
    load("day,payee,spent\n2025-03-03,Tea,2.50\n", name="a.csv")
    message = load(f"day,payee,spent\n2025-03-03,Tea,{other}\n", name="b.csv")
    assert "most rows have the day, payee of earlier rows" in message
    assert stored(warehouse, "spent") == [("2.50",), (other,)]


@pytest.mark.parametrize("spelled", ["099", "99.0"])
def test_a_key_that_is_spelled_anew_doubles_no_row(load, warehouse, spelled):
    load(f"order_id,amount\n{spelled},10\n100,25\n")
    assert "order_id spelled another way" in load("order_id,amount\n99,10\n100,25\n", exits=1)
    load(f"order_id,amount\n{spelled},10\n100,25\n0101,10\n")
    assert stored(warehouse, "order_id") == [(spelled,), ("100",), ("0101",)]


def test_a_record_id_is_a_key(load, warehouse):
    load("Record ID,Stage\n18234567890,open\n18234567891,open\n")
    assert "`dedupe`" in load("Record ID,Stage\n18234567890,won\n18234567891,open\n")
    assert stored(warehouse, "stage") == [("open",), ("open",), ("won",)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            "Amount,Currency,Fee,Currency\n10,USD,1,EUR",
            "Fee,Currency,Amount,Currency\n2,EUR,20,USD",
        ),
        (
            "Currency,Amount,Currency,Fee\nUSD,10,EUR,1",
            "Currency,Fee,Currency,Amount\nEUR,2,USD,20",
        ),
        (
            "Amount,Currency,Fee,Currency\n10,USD,1,EUR",
            "Amount,Currency,Fee,Currency\n20,USD,2,EUR",
        ),
    ],
)
def test_a_repeated_header_moves_with_its_neighbour(load, warehouse, first, second):
    load(first, name="a.csv")
    load(second, name="b.csv")
    assert stored(warehouse, "amount, currency, fee, currency_2") == [
        ("10", "USD", "1", "EUR"),
        ("20", "USD", "2", "EUR"),
    ]


def test_a_header_with_a_sign_keeps_its_column_when_it_comes_alone(load, warehouse):
    load("day,Tax,Tax %\n2025-03-03,38,19\n")
    load("day,Tax %\n2025-03-04,7\n")
    assert stored(warehouse, "tax, tax_pct") == [("38", "19"), (None, "7")]


def test_a_share_that_joins_a_plain_column_gets_a_note(load):
    load("day,Tax\n2025-03-03,38\n")
    assert "'Tax %' joins tax" in load("day,Tax %\n2025-03-04,7\n")


def test_a_renamed_column_gets_the_way_to_read_both(load):
    load(ORDERS)
    assert 'from: ["$.total", "$.amount"]' in load("order_id,status,total\n3,open,7\n")


def test_a_new_name_for_the_same_export_gets_a_note(load, bloomery, write):
    load(ORDERS)
    write("orders_2.csv", ORDERS)
    write("cards.csv", CARD)
    assert bloomery("load orders_2.csv cards.csv").stderr.count("pass --table orders") == 1


def test_an_empty_reports_remark_is_no_row(load, warehouse):
    load(ORDERS)
    empty = "order_id,status,amount\nNo data available for this period\n"
    assert "0 rows" in load(empty)
    assert "no rows" in load(empty, "--replace", exits=1)
    assert stored(warehouse, "order_id") == [("1",), ("2",)]


def write_parts(*values):
    for n, value in enumerate(values):
        pq.write_table(pa.table({"id": [n], "v": [value]}), f"{n}.parquet")


@pytest.mark.parametrize(
    "values",
    [(Decimal("10.50"), Decimal("9.5")), (1.5, 2), (2, 3.0), (date(2025, 3, 3), None), (None, "x")],
    ids=str,
)
def test_parquet_of_another_type_joins_if_no_value_changes(bloomery, warehouse, values):
    write_parts(*values)
    bloomery("load 0.parquet --table orders")
    bloomery("load 1.parquet --table orders")
    assert stored(warehouse, "v") == [(value,) for value in values]


@pytest.mark.parametrize(
    "values", [(2, 1.5), (Decimal("1.5"), Decimal("1.25")), (1.5, 2**53 + 1)], ids=str
)
def test_parquet_that_would_be_rounded_is_refused(bloomery, warehouse, values):
    write_parts(*values)
    bloomery("load 0.parquet --table orders")
    assert "the column v is" in bloomery("load 1.parquet --table orders", exits=1).stderr


def test_parquet_of_one_command_takes_the_type_that_holds_all(bloomery, warehouse):
    write_parts(2, 1.5)
    bloomery("load 0.parquet 1.parquet --table orders")
    assert stored(warehouse, "v") == [(2.0,), (1.5,)]


def test_headers_in_two_currencies_share_no_column(bloomery, write, warehouse):
    for name, header in {"us": "Amount ($)", "eu": "Amount (€)", "ca": "Amount"}.items():
        write(f"{name}.csv", f"shop,{header}\n{name},5\n")
    message = bloomery("load us.csv eu.csv --table orders", exits=1).stderr
    assert "'Amount (€)' would share the column amount with 'Amount ($)'" in message
    bloomery("load us.csv ca.csv --table orders")
    assert stored(warehouse, "shop") == [("us",), ("ca",)]
