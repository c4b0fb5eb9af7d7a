"""Workbooks, JSON documents, and the flags that `load` and `init --from` share."""

import json
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlwt

DATA = "* EXCLUDE (_load_id, _ingested_at, _source_row_id)"
SHEET = [
    ["Payments in March"],
    [],
    ["Code", "Paid on", "Seen at", "Amount"],
    ["007", date(2025, 3, 3), datetime(2025, 3, 3, 9, 30), 0.1 + 0.2],
    ["012", date(2025, 3, 4), datetime(2025, 3, 4), 1200],
    [None, None, None, 1200.3],
]
PAYMENTS = [
    ("007", date(2025, 3, 3), datetime(2025, 3, 3, 9, 30), "0.3"),
    ("012", date(2025, 3, 4), datetime(2025, 3, 4), "1200"),
]


def write_xlsx(path, sheets, edit=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(path)


def write_xls(path, sheets):
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="dd/mm/yyyy hh:mm")
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for number, row in enumerate(rows):
            for position, value in enumerate(row):
                sheet.write(number, position, value, *[dated] * isinstance(value, date))
    book.save(path)


def write_ods(path, sheets):
    def cell(value):
        if value is None:
            return "<table:table-cell/>"
        if isinstance(value, date):
            held = f'office:value-type="date" office:date-value="{value.isoformat()}"'
        elif isinstance(value, str):
            held = f'office:value-type="string" office:string-value="{value}"'
        else:
            held = f'office:value-type="float" office:value="{value}"'
        return f"<table:table-cell {held}/>"

    def table(name, rows):
        lines = (
            f"<table:table-row>{''.join(map(cell, r or [None]))}</table:table-row>" for r in rows
        )
        return f'<table:table table:name="{name}">{"".join(lines)}</table:table>'

    body = "".join(table(*each) for each in sheets.items())
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:spreadsheet>{body}</office:spreadsheet>")


def rows(warehouse, table):
    order = "_ingested_at, _source_row_id"
    return warehouse.fetch(f"SELECT {DATA} FROM bronze.{table} ORDER BY {order}")


def columns(warehouse, table):
    return [name for name, *_ in warehouse.fetch(f"DESCRIBE SELECT {DATA} FROM bronze.{table}")]


def tables(warehouse):
    return [name for (name,) in warehouse.fetch("SELECT name FROM (SHOW ALL TABLES) ORDER BY 1")]


@pytest.mark.parametrize(
    ("name", "save"), [("pay.xlsx", write_xlsx), ("pay.xls", write_xls), ("pay.ods", write_ods)]
)
def test_a_sheet_lands_with_its_dates_and_without_its_total(bloomery, warehouse, name, save):
    save(name, {"Sheet1": SHEET, "Sheet2": []})
    assert "left out line 6" in bloomery(f"load {name}").stderr
    assert columns(warehouse, "pay") == ["code", "paid_on", "seen_at", "amount"]
    assert rows(warehouse, "pay") == PAYMENTS
    write_xlsx("saved_again.xlsx", {"Other name": SHEET})
    assert "already loaded" in bloomery("load saved_again.xlsx --table pay").stdout


def test_each_sheet_is_a_table_unless_some_are_chosen(bloomery, warehouse):
    sheets = {"Payments": SHEET, "Shop list": [["shop"], ["Oslo"]], "Lookup": [["a"], ["b"]]}
    sheets["Cover"] = [["Made by the finance team"], ["Ask Ann"]]
    write_xlsx("q1.xlsx", sheets, lambda book: setattr(book["Lookup"], "sheet_state", "hidden"))
    assert "Payments" in bloomery("load q1.xlsx --sheet Paymets", exits=1).stderr
    bloomery("load q1.xlsx --sheet payments")
    assert tables(warehouse) == ["q1_payments"]
    assert "which --sheet reads: Lookup, Cover" in bloomery("load q1.xlsx").stderr
    assert tables(warehouse) == ["q1_payments", "q1_shop_list"]
    assert rows(warehouse, "q1_payments") == PAYMENTS


def test_sheets_never_share_a_table_by_accident(bloomery, warehouse):
    write_xlsx(f"{'x' * 70}.xlsx", {name: [["n"], [1]] for name in ("Q1 $", "Q1 %", "Q2")})
    bloomery(f"load {'x' * 70}.xlsx")
    assert [name.lstrip("x") for name in tables(warehouse)] == ["_q1", "_q1_2", "_q2"]


def test_cells_land_as_a_person_reads_them(bloomery, warehouse):
    sheet = [
        [],
        [None, "Region", None, date(2025, 1, 1), "Open", "From", "Took", "Due"],
        [None, "North", None, 1e-7, True, time(9, 5), timedelta(hours=26), date(2025, 3, 3)],
        [None, None, None, 1234567890123456, False, None, None, "soon"],
    ]
    write_xlsx("a.xlsx", {"S": sheet}, lambda book: book["S"].merge_cells("B3:B4"))
    bloomery("load a.xlsx")
    assert columns(warehouse, "a") == ["region", "column_2025_01_01", "open", "from", "took", "due"]
    assert rows(warehouse, "a") == [
        ("North", "0.0000001", "true", "09:05:00", "26:00:00", "2025-03-03"),
        ("North", "1234567890123456", "false", None, None, "soon"),
    ]


def test_a_column_of_dates_takes_text_only_if_that_is_dates(bloomery, write, warehouse):
    write_xlsx("pay.xlsx", {"S": [["day", "n"], [date(2025, 3, 3), 1]]})
    bloomery("load pay.xlsx")
    write("pay.csv", "day,n\n03/04/2025,2\n")
    assert "the column day is string" in bloomery("load pay.csv", exits=1).stderr
    write("pay.csv", "day,n\n2025-04-03,2\n,5\n")
    bloomery("load pay.csv")
    assert [day for day, _ in rows(warehouse, "pay")] == [date(2025, 3, 3), date(2025, 4, 3), None]


def test_a_close_call_names_its_sheet(bloomery, warehouse):
    costs = [["campaign", "cost"], ["a", 120.5], ["b", 99.5], ["Whole year", 220]]
    write_xlsx("q1.xlsx", {"Ad costs": costs, "Payments": SHEET})
    assert "--drop 'q1.xlsx/Ad costs:4'" in bloomery("load q1.xlsx", exits=1).stderr
    bloomery("load q1.xlsx --drop 4", exits=1)
    bloomery("load q1.xlsx --drop 'q1.xlsx/Ad costs:4'")
    assert rows(warehouse, "q1_ad_costs") == [("a", "120.5"), ("b", "99.5")]
    assert rows(warehouse, "q1_payments") == PAYMENTS


RECORDS = [{"id": 1, "weight": 1.125, "tags": [{"a": 1}]}, {"id": 2, "weight": None, "tags": []}]
DOCUMENTS = {
    "an array": json.dumps(RECORDS),
    "pretty": json.dumps(RECORDS, indent=2).replace("\n", "\r\n").encode("utf-16"),
    "held by an object": json.dumps({"count": 2, "errors": [], "results": RECORDS}, indent=1),
    "held deeper": json.dumps({"data": {"items": RECORDS, "fields": ["id"]}}),
    "one after another": "\n".join(json.dumps(each, indent=2) for each in RECORDS),
    "longer than a chunk": json.dumps(RECORDS, indent=200_000),
    "arrays under a header": json.dumps([[*RECORDS[0]], *([*r.values()] for r in RECORDS)]),
}


@pytest.mark.parametrize("content", DOCUMENTS.values(), ids=DOCUMENTS)
def test_json_lands_the_same_in_any_arrangement(bloomery, write, warehouse, content):
    write("a.json", content)
    bloomery("load a.json")
    assert rows(warehouse, "a") == [("1", "1.125", '[{"a":1}]'), ("2", None, "[]")]


def test_one_json_line_is_one_row_whatever_it_holds(bloomery, write, warehouse):
    write("a.jsonl", json.dumps(RECORDS[0]))
    bloomery("load a.jsonl")
    assert rows(warehouse, "a") == [("1", "1.125", '[{"a":1}]')]


def test_keys_that_look_alike_side_by_side_are_two_columns(bloomery, write, warehouse):
    write("a.jsonl", '{"Id": "7", "id": "a", "_id": "x"}\n{"id": "b"}\n')
    bloomery("load a.jsonl")
    found = warehouse.fetch("SELECT id, id_2, _id FROM bronze.a")
    assert found == [("a", "7", "x"), ("b", None, None)]


@pytest.mark.parametrize(("encoding", "town"), [("cp1250", "Třebíč"), ("cp932", "東京")])
def test_a_code_page_is_named_and_never_guessed(bloomery, write, warehouse, encoding, town):
    write("a.csv", f"id;town\n1;{town}\n".encode(encoding))
    assert "--encoding" in bloomery("load a.csv", exits=1).stderr
    bloomery(f"load a.csv --encoding {encoding}")
    assert rows(warehouse, "a") == [("1", town)]


def test_init_reads_files_with_the_same_flags(bloomery, write, warehouse):
    write("pay.dat", "Report\n1~Zoë~5\n2~Bo~7\n3~Al~9\n".encode("cp1252"))
    flags = "--encoding cp1252 --delimiter '~' --skip 1 --columns id,name,amount --drop 4"
    bloomery(f"init shop --from pay.dat {flags}")
    assert rows(warehouse, "pay") == [("1", "Zoë", "5"), ("2", "Bo", "7")]


@pytest.mark.parametrize(
    "flags",
    ["--encoding rot13", "--delimiter ab", "--drop x", "--keep 5-3", "--replace --append"],
)
def test_a_flag_that_makes_no_sense_is_a_usage_error(bloomery, write, warehouse, flags):
    write("a.csv", "a\n1\n")
    assert flags.split()[0] in bloomery(f"load a.csv {flags}", exits=2).stderr


def test_a_formula_with_no_result_never_leaves_a_sum_short(bloomery, warehouse):
    rows = [["id", "amount", "tax"], [1, "=2*5", "=B2/5"], [2, 15, "#REF!"], ["Total", "=B2+B3"]]
    write_xlsx("bills.xlsx", {"Bills": rows})
    refusal = bloomery("load bills.xlsx", exits=1).output
    assert "line 2: the formula under 'amount' was saved without its result" in refusal
    assert "--keep 2" in refusal

    said = bloomery("load bills.xlsx --keep 2").output
    assert "'tax' is NULL on line 2: a formula with no saved result" in said
    assert "'tax' is NULL on line 3: an error" in said
    assert warehouse.fetch(f"select {DATA} from bronze.bills") == [
        ("1", None, None),
        ("2", "15", None),
    ]


def test_currencies_that_only_formats_tell_apart_are_written_out(bloomery, warehouse):
    def formatted(book):
        pounds, euros = '"£"#,##0.00', "#,##0.00 [$€-407]"
        for cell, written in {"B2": pounds, "B3": euros, "C2": pounds, "C3": pounds}.items():
            book["Trips"][cell].number_format = written

    write_xlsx("trips.xlsx", {"Trips": [["id", "paid", "due"], [1, 5, 5], [2, 7.5, 6]]}, formatted)
    bloomery("load trips.xlsx")
    found = warehouse.fetch("select paid, due from bronze.trips")
    assert found == [("£ 5", "5"), ("€ 7.5", "6")]


def test_long_ids_that_a_spreadsheet_rounded_get_a_note(bloomery, warehouse):
    ids = [1234567890123456789, 1234567890123456790]
    write_xlsx("a.xlsx", {"a": [["Typed", "Text"], *([each, str(each)] for each in ids)]})
    notes = bloomery("load a.xlsx").stderr
    assert "'Typed' seems rounded" in notes
    assert "'Text'" not in notes


def test_a_number_beside_text_with_a_decimal_comma_is_not_read_as_thousands(bloomery, warehouse):
    write_xlsx("a.xlsx", {"a": [["id", "amount", "rate"], [1, 1.234, 1.234], [2, "1.200,50", 2]]})
    bloomery("load a.xlsx")
    stored = warehouse.fetch("SELECT amount, rate FROM bronze.a ORDER BY id")
    assert stored == [("1.2340", "1.234"), ("1.200,50", "2")]
    assert "column amount" in bloomery("draft").stderr
