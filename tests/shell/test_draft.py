from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from bloomery.onboarding.drafting import vocabulary
from bloomery.onboarding.drafting.profiles import Profiler
from bloomery.onboarding.names import plural
from bloomery_core.project.folder import read_folder


def table(header, rows):
    return "\n".join([header, *(",".join(f'"{cell}"' for cell in row) for row in rows)]) + "\n"


@pytest.fixture
def draft(bloomery, write, warehouse):
    """Loads and drafts files, and gives the compiled specs and the warnings."""

    def run(**files):
        for name, content in files.items():
            write(f"{name}.csv", content)
        bloomery(f"load {' '.join(f'{name}.csv' for name in files)}")
        warnings = bloomery("draft").stderr
        bloomery("check")
        return read_folder(Path()).build_ir(), warnings

    return run


def values_of(ir, warehouse, field):
    """The field as the drafted mapping reads it."""
    [entity] = ir.entities
    [mapped] = [each for each in entity.mappings[0].fields if each.field == field]
    value = Profiler(warehouse, None).sql_of(mapped.value)
    return [v for (v,) in warehouse.fetch(f"SELECT {value} FROM bronze.things ORDER BY id")]


def references(ir):
    return {(each.from_entity, *each.via, each.to_entity) for each in ir.relationships}


AMOUNTS = [Decimal("1234.50"), Decimal("-15.25")]
DAYS = [date(2024, 1, 31), date(2024, 2, 1)]
TIMES = [datetime(2024, 1, 31, 15, 30), datetime(2024, 2, 1, 8, 5)]


@pytest.mark.parametrize(
    ("column", "written", "expected"),
    [
        ("amount", ["1234.50", "-15.25"], AMOUNTS),
        ("amount", ["1,234.50", "-15.25"], AMOUNTS),
        ("amount", ["1234,50", "-15,25"], AMOUNTS),
        ("amount", ["1.234,5", "-15,25"], AMOUNTS),
        ("amount", ["1\u00a0234,50 €", "\u221215,25 €"], AMOUNTS),
        ("amount", ["$1,234.50", "($15.25)"], AMOUNTS),
        ("amount", ["1'234.50", " -15.25 "], AMOUNTS),
        ("amount", ["1,234,567", "1,000"], [1234567, 1000]),
        ("amount", ["0.125", "1.250"], [Decimal("0.125"), Decimal("1.25")]),
        ("amount", ["1.5e3", "2"], [1500.0, 2.0]),
        ("amount", ["12", "n/a", ""], [12, None, None]),
        ("shop_id", ["12.0", "7.0"], [12, 7]),
        ("agent", ["007", "123"], ["007", "123"]),
        ("zip", ["10115", "80331"], ["10115", "80331"]),
        ("serial", ["1" * 22, "2"], ["1" * 22, "2"]),
        ("country", ["NO", "NO"], ["NO", "NO"]),
        ("paid", ["Yes", "no"], [True, False]),
        ("city", [" Oslo", "Rome "], ["Oslo", "Rome"]),
        ("sold_on", ["2024-01-31", "2024-02-01"], DAYS),
        ("sold_on", ["31/01/2024", "01/02/2024"], DAYS),
        ("sold_on", ["1/31/2024", "2/1/2024"], DAYS),
        ("sold_on", ["31.01.2024", "01.02.2024"], DAYS),
        ("sold_on", ["31 Jan 2024", "1 Feb 2024"], DAYS),
        ("sold_on", ["20240131", "20240201"], DAYS),
        ("sold_at", ["2024-01-31T16:30:00+01:00", "2024-02-01 08:05:00"], TIMES),
        ("sold_at", ["1/31/2024 3:30 PM", "2/1/2024 8:05 AM"], TIMES),
        ("sold_at", ["1706715000", "1706774700"], TIMES),
        ("amount", ["1,234.50", "15.25-"], AMOUNTS),
        ("amount", ["R$ 1.234,50", "-R$ 15,25"], AMOUNTS),
        ("amount", ["1 234,50 zł", "-15,25 zł"], AMOUNTS),
        ("amount", ["kr. 1.234,50", "kr. -15,25"], AMOUNTS),
        ("amount", ["CHF 1\u2019234.50", "CHF -15.25"], AMOUNTS),
        ("amount", ["₹12,34,567", "₹1,00,000"], [1234567, 100000]),
        ("amount", [" $(15.25)", " $-   "], [AMOUNTS[1], Decimal(0)]),
        ("section_no", ["1.1", "1.10"], ["1.1", "1.10"]),
        ("caller", ["+4915112345678", "+4915112345679"], ["+4915112345678", "+4915112345679"]),
        ("sold_on", ["31.01.24", "01.02.24"], DAYS),
        ("sold_on", ["31. 1. 2024", "1. 2. 2024"], DAYS),
        ("sold_on", ["31/01/24", "01/02/24"], DAYS),
        ("sold_on", ["31-JAN-24", "01-FEB-24"], DAYS),
        ("sold_on", ["31JAN2024", "01FEB2024"], DAYS),
        ("sold_on", ["Wednesday, January 31, 2024", "Thursday, February 1, 2024"], DAYS),
        ("sold_on", ["2024年1月31日", "2024年2月1日"], DAYS),
        ("sold_on", ["2024. 01. 31.", "2024. 02. 01."], DAYS),
        ("sold_on", ["45322", "45323"], DAYS),
        ("sold_on", ["2024-01-31", "0000-00-00"], [DAYS[0], None]),
        ("sold_on", ["20240131", "0"], [DAYS[0], None]),
        ("period", ["2024-01", "2024-02"], [date(2024, 1, 1), DAYS[1]]),
        ("period", ["May 2024", "February 2024"], [date(2024, 5, 1), DAYS[1]]),
        ("birth_date", ["3/15/55", "11/2/01"], [date(1955, 3, 15), date(2001, 11, 2)]),
        ("sold_at", ["2024-01-31 15:30:00 UTC", "2024-02-01 08:05:00.000 UTC"], TIMES),
        ("sold_at", ["2024-01-31 10:30:00 -0500", "2024-02-01 03:05:00 -0500"], TIMES),
        ("sold_at", ["2024-01-31 15:30:00", "2024-02-01 8:05:00"], TIMES),
        ("sold_at", ["1/31/2024, 3:30\u202fPM", "2/1/2024, 8:05\u202fAM"], TIMES),
        ("sold_at", ["Jan 31, 2024 at 3:30pm", "Feb 1, 2024 at 8:05am"], TIMES),
        ("sold_at", ["Wed, 31 Jan 2024 16:30:00 +0100", "Thu, 01 Feb 2024 08:05:00 +0000"], TIMES),
        ("sold_at", ["Wed Jan 31 15:30:00 UTC 2024", "Thu Feb  1 08:05:00 UTC 2024"], TIMES),
        ("sold_at", ["31/Jan/2024:15:30:00 +0000", "01/Feb/2024:08:05:00 +0000"], TIMES),
        ("sold_at", ["20240131153000", "20240201080500"], TIMES),
        ("sold_at", ["1706715000000", "1706774700000"], TIMES),
        ("seen", ["1706715000000000", "1706774700000000"], TIMES),
        ("seen", ["1706715000000000000", "1706774700000000000"], TIMES),
    ],
)
def test_each_spelling_is_read_as_it_was_meant(draft, warehouse, column, written, expected):
    rows = [(n, "2024-01-01", value) for n, value in enumerate(written)]
    ir, warnings = draft(things=table(f"id,day,{column}", rows))
    found = values_of(ir, warehouse, column)
    assert (found, list(map(type, found))) == (expected, list(map(type, expected)))
    assert warnings == ""


@pytest.mark.parametrize(
    ("written", "words"),
    [
        (["01/02/2024", "03/04/2024"], ["day first", "month first"]),
        (["1,234", "12"], ["'1,234'", "decimal comma", "commas between thousands"]),
        (["1.234", "5.678"], ["decimal point", "points between thousands"]),
        (["12", "15", "about 9"], ["'about 9'", "row 3"]),
        (["2024-02-28", "2024-02-30"], ["'2024-02-30'", "row 2"]),
        (["$5", "$6", "€7"], ["'€7'"]),
        (["31/01/2024", "01/31/2024"], ["'01/31/2024'"]),
        (["3/15/55", "1/20/25"], ["month first", "hundred years"]),
        (["15 janv. 2025", "3 févr. 2025"], ["looks like a date"]),
        (["15 de enero de 2025", "3 de marzo de 2025"], ["looks like a date"]),
        (["January 1st, 2025", "March 2nd, 2025"], ["looks like a date"]),
        (["Jan 5, 2025 3:04:05 PM PST", "Jul 5, 2025 3:04:05 PM PDT"], ["looks like a date"]),
        (["2025-Q1", "2025-Q2"], ["looks like a date"]),
        (["2010-11", "2011-12"], ["looks like a date"]),
        (["Jan-25", "Feb-25"], ["looks like a date"]),
        (["10:30", "11:45"], ["looks like a date or a time"]),
        (["12.50 CR", "3.00 DR"], ["looks like an amount"]),
        (["$1.2k", "$3M"], ["looks like an amount"]),
    ],
)
def test_what_is_unclear_stays_text_and_is_asked(draft, warehouse, written, words):
    ir, warnings = draft(things=table("id,value", enumerate(written)))
    assert values_of(ir, warehouse, "value") == written
    assert [w for w in ["things.csv", "column value", *words] if w not in warnings] == [], warnings


def test_each_offered_choice_works_when_put_in_place(draft, warehouse):
    draft(things=table("id,sold_on", [(1, "01/02/2024")]))
    spec = Path("specs/thing.yaml")
    text, readings = spec.read_text(), []
    for choice in (line for line in text.splitlines() if line.startswith("      # sold_on:")):
        spec.write_text(text.replace("      sold_on: string", choice.replace("# ", "", 1)))
        readings += values_of(read_folder(Path()).build_ir(), warehouse, "sold_on")
    assert readings == [date(2024, 2, 1), date(2024, 1, 2)]


SHOP = {
    "raw_customers": table(
        "id,name,Contact", [(n, f"N{n}", f"n{n}@example.com") for n in range(1, 9)]
    ),
    "raw_orders": table(
        "id,user_id,store_id,order_date,status",
        [(n, n % 5 + 1, n % 2 + 1, f"2024-01-{n:02}", "new") for n in range(1, 13)],
    ),
    "raw_payments": table("id,order_id,amount", [(n, n % 12 + 1, n % 3 + 1) for n in range(1, 20)]),
}


def test_a_small_shop(draft):
    ir, warnings = draft(**SHOP)
    assert {each.name: each.key for each in ir.entities} == {
        "customer": ("customer_id",),
        "order": ("order_id",),
        "payment": ("payment_id",),
    }
    # Every store_id and every amount is also some customer's id, by chance.
    assert references(ir) == {
        ("order", ("user_id", "customer_id"), "customer"),
        ("payment", ("order_id", "order_id"), "order"),
    }
    assert {mart.name: set(mart.measures) for mart in ir.marts if mart.name != "data_quality"} == {
        "orders": {"order_count"},
        "payments": {"payment_count", "total_amount"},
    }
    assert "{date: order_order_date, role: order}" in Path("specs/payment.yaml").read_text()
    personal = [field.name for field in ir.entity_named["customer"].fields if field.is_sensitive]
    assert (personal, warnings) == (["name", "contact"], "")


def test_a_later_table_refers_to_the_entities_that_exist(draft):
    draft(**SHOP)
    edited = Path("specs/order.yaml").read_text() + "# mine\n"
    Path("specs/order.yaml").write_text(edited)
    ir, _ = draft(refunds=table("id,order_id,amount", [(1, 3, 5), (2, 3, 6)]))
    assert ("refund", ("order_id", "order_id"), "order") in references(ir)
    assert set(ir.mart_named["refunds"].measures) == {"refund_count", "total_refund_amount"}
    assert Path("specs/order.yaml").read_text() == edited


def test_a_drafted_mart_does_not_take_the_name_of_a_rollup(draft, write):
    draft(**SHOP)
    rollup = "{of: orders, keep: [status], measures: [order_count]}"
    write("specs/more.yaml", f"marts_version: 1\nmarts: {{}}\nrollups: {{visits: {rollup}}}\n")
    ir, _ = draft(visits="id,day\n1,2024-01-01\n")
    assert ir.mart_named["visits_2"].base == "visit"


def test_a_file_in_the_way_is_never_overwritten(draft, write):
    mine = write("specs/thing.yaml", "metrics_version: 1\nmetrics: {}\n")
    _, messages = draft(things="id\n1\n")
    assert "thing.yaml exists" in messages
    assert mine.read_text() == "metrics_version: 1\nmetrics: {}\n"


def test_abbreviated_columns_and_composite_keys(draft):
    pairs = [(part, supplier) for part in (1, 2, 3) for supplier in (1, 2)]
    lines = [(n // 2, *pairs[n * n % 6], n % 2 + 1, f"note {n}") for n in range(12)]
    ir, _ = draft(
        part=table("p_partkey,p_name", [(n, f"P{n}") for n in (1, 2, 3)]),
        partsupp=table("ps_partkey,ps_suppkey,ps_comment", [(*p, f"note {p}") for p in pairs]),
        lineitem=table("l_orderkey,l_partkey,l_suppkey,l_linenumber,l_comment", lines),
    )
    assert ir.entity_named["partsupp"].key == ("ps_partkey", "ps_suppkey")
    assert ir.entity_named["lineitem"].key == ("l_orderkey", "l_linenumber")
    assert references(ir) == {
        ("partsupp", ("ps_partkey", "p_partkey"), "part"),
        ("lineitem", ("l_partkey", "p_partkey"), "part"),
        ("lineitem", ("l_partkey", "ps_partkey"), ("l_suppkey", "ps_suppkey"), "partsupp"),
    }


def test_an_id_that_repeats_is_reported_and_no_row_is_lost(draft):
    ir, warnings = draft(things="id,amount\n1,5\n1,5\n2,7\n")
    assert ir.entities[0].key == ("source_row",)
    assert "thing_id cannot be the key" in warnings


def test_a_key_that_repeats_only_across_loads_is_deduplicated(draft, bloomery, write):
    write("old.csv", "id,amount\n1,5\n2,7\n")
    bloomery("load old.csv --table things")
    ir, _ = draft(things="id,amount\n1,6\n")
    assert (ir.entities[0].key, ir.entities[0].dedupe.order[0]) == (("thing_id",), "_ingested_at")


def test_a_balance_is_not_summed_over_its_dates(draft):
    rows = [(n, f"2024-01-0{day}", 5, 6) for n in (1, 2) for day in (1, 2)]
    draft(positions=table("account_id,day,balance,fees", rows))
    lines = Path("specs/position.yaml").read_text().splitlines()
    assert "rule: last" in next(line for line in lines if "total_balance:" in line)
    assert "flow: true" in next(line for line in lines if "total_fees:" in line)


@pytest.mark.parametrize(
    "files",
    [
        {"sources": "id,select,null,metric_time,2024,名前,order\n1,2,3,4,5,x,6\n"},
        {"select": "on,case,end,date,date_month\n1,2,3,2024-01-01,x\n"},
        {"doors": "id,day,in,from,as,current_date,localtime\n1,2024-01-01,2,3,4,5,6\n"},
        {"totals": "id,day,x_count\n1,2024-01-01,2\n", "total_x": "id,day\n1,2024-01-01\n"},
        {"заказы": "номер,сумма\n1,2\n"},
        {"things": f"id,{'long_' * 12}a,{'long_' * 12}b\n1,2,3\n"},
        {"things": 'id,tags,empty\n1,"{""a"": 1}",\n', "thing": "id,thing_id\n"},
        {"shops": "id,name\n1,A\n", "sales": "id,shop_id,shop_name,day\n1,1,A,2024-01-01\n"},
    ],
)
def test_awkward_names_still_compile(draft, files):
    ir, _ = draft(**files)
    assert len(ir.entities) == len(files)


def test_typed_tables_of_any_schema(bloomery, warehouse):
    warehouse.fetch("""
        CREATE SCHEMA erp;
        CREATE TABLE erp."Invoices" AS SELECT n AS "Invoice No", now() AS "Sent At",
          1.5::DECIMAL(9, 2) AS net, [n] AS lines, uuid() AS token FROM range(3) AS t(n)
    """)
    assert "did you mean" in bloomery("draft erp.invoice", exits=1).stderr
    bloomery("draft erp.invoices")
    [entity] = read_folder(Path()).build_ir().entities
    assert {field.name: str(field.type) for field in entity.fields} == {
        "invoice_no": "int",
        "sent_at": "timestamp",
        "net": "decimal(9,2)",
        "lines": "variant",
        "token": "string",
    }


@pytest.mark.parametrize(
    ("table_name", "entity", "mart"),
    [
        ("raw_order_items", "order_item", "order_items"),
        ("stg_categories", "category", "categories"),
        ("addresses", "address", "addresses"),
        ("status", "status", "statuses"),
        ("warehouses", "warehouse", "warehouses"),
        ("sales_2024", "sale_2024", "sale_2024"),
    ],
)
def test_names(table_name, entity, mart):
    assert (vocabulary.entity_name(table_name), plural(entity)) == (entity, mart)
