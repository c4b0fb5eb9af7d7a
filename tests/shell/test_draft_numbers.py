"""A drafted number is right, or it is not offered. Rows are written with `/` between them."""

from datetime import date
from decimal import Decimal

import duckdb
import pytest

from bloomery_core.base.errors import CurrencyMismatch
from tests.shell.drafts import Drafted, with_every_offer


@pytest.fixture
def load(bloomery, write, warehouse):
    def run(name, rows, flags=""):
        write(name, rows.replace(" / ", "\n") + "\n")
        bloomery(f"load {name} {flags}")

    return run


@pytest.fixture
def draft(bloomery, load, warehouse):
    def run(**files):
        for name, rows in files.items():
            load(f"{name}.csv", rows)
        return Drafted(warehouse, bloomery("draft").stderr)

    return run


SUMMED = """
    amount net_amount amount_gbp total order_total total_price line_total shipping_cost fee revenue
    spend tax_amount quantity qty_ordered units_sold clicks hours_worked item_count number_of_guests
    Betrag Rechnungsbetrag Menge Gesamtpreis montant_ttc quantité importe cantidad valor_total
    importo bedrag belopp kwota částka tutar сумма количество 金額 数量 금액 phone_charges
"""
NOT_SUMMED = """
    price unit_price unit_cost unit_amount list_price hourly_rate tax_rate exchange_rate
    average_amount amount_per_unit max_quantity credit_limit balance running_total ytd_sales
    closing_balance quantity_on_hand store account cost_centre charge_code amount_type sales_rep
    sales_year year hour age latitude score phone order_number invoice_no temperature weight
    unique_visitors follower_count population Einzelpreis Kontostand Kundennummer Steuersatz
    Kostenstelle prix_unitaire solde taux precio saldo preço prezzo cena цена остаток номер
    単価 残高
"""


def test_names_that_add_up_and_names_that_do_not(draft):
    names = [*SUMMED.split(), *NOT_SUMMED.split()]
    rows = (
        ",".join(str(101 + 7 * n + row * (n * n + 900)) for n in range(len(names)))
        for row in (0, 1)
    )
    found = draft(
        things=f"id,day,{','.join(names)} / 1,2025-01-20,{next(rows)} / 2,2025-01-21,{next(rows)}"
    )
    fields = [field.name for field in found.ir.entities[0].fields][2:]
    assert found.sums == set(fields[: len(SUMMED.split())])
    found.build(with_every_offer(found.text))


@pytest.mark.parametrize(
    ("rows", "sums", "reason"),
    [
        pytest.param(
            "order_no,day,sku,qty,shipping,total / 7,2025-01-20,a,1,4.90,30.00"
            " / 7,2025-01-20,b,2,4.90,30.00 / 8,2025-01-21,a,1,0.00,12.00",
            {"qty"},
            "same on all rows of one order_no",
            id="an order's totals on its lines",
        ),
        pytest.param(
            "Beleg;Datum;Artikel;Betrag / A1;20.01.2025;x;30,00 / A1;20.01.2025;y;30,00"
            " / A2;21.01.2025;x;12,00",
            set(),
            "same on all rows of one beleg",
            id="a receipt's total, and no other number",
        ),
        pytest.param(
            "name,day,item,total / #1,2025-01-20,a,30.00 / #1,2025-01-20,b, / #2,2025-01-21,a,9.00",
            {"total"},
            "",
            id="an order's total on its first line only",
        ),
        pytest.param(
            "invoice_no,day,supplier,amount / 7,2025-01-20,A,5.00 / 7,2025-01-20,A,5.00"
            " / 8,2025-01-21,B,12.00 / 8,2025-01-21,B,3.50",
            {"amount"},
            "",
            id="lines that have amounts of their own",
        ),
        pytest.param(
            "tenant_id,day,rent / 1,2025-01-01,500 / 2,2025-01-02,640 / 1,2025-02-01,500"
            " / 2,2025-02-03,640",
            {"rent"},
            "",
            id="the same rent each month",
        ),
        pytest.param(
            "day,text,amount,total / 2025-01-22,Pay,900.00,1847.00 / 2025-01-21,Tea,-3.00,947.00"
            " / 2025-01-20,Gas,-50.00,950.00 / 2025-01-19,Rent,-500.00,1000.00",
            {"amount"},
            "running total of amount",
            id="a balance by another name, newest first",
        ),
        pytest.param(
            "day,details,out,in,balance / 2025-01-20,Rent,500,,100 / 2025-01-21,Pay,,900,1000",
            {"out", "in"},
            "",
            id="a statement with two sides",
        ),
        pytest.param(
            "Datum;Soll;Haben;Betrag / 20.01.2025;4010;1200;5,00 / 21.01.2025;4020;1000;7,50",
            {"betrag"},
            "",
            id="a journal whose sides are accounts",
        ),
        pytest.param(
            "Datum;Naam;Af Bij;Bedrag (EUR) / 20250120;Huur;Af;500,00 / 20250121;Loon;Bij;900,00",
            set(),
            "has no sign",
            id="amounts whose sign is a column",
        ),
        pytest.param(
            "day,amount,quantity,total / 2025-01-20,2.50,4,10.00 / 2025-01-21,3.00,7,21.00",
            {"quantity", "total"},
            "is a price",
            id="an amount that is a price",
        ),
        pytest.param(
            "day,net,vat,gross / 2025-01-20,10.00,1.90,11.90 / 2025-01-21,30.00,2.10,32.10",
            {"net", "vat", "gross"},
            "",
            id="a tax that is an amount",
        ),
        pytest.param(
            "day,net,vat,gross,paid / 2025-01-20,10.00,19,11.90,1 / 2025-01-21,30.00,7,32.10,0",
            {"net", "gross"},
            "",
            id="a tax that is a percentage, and a flag",
        ),
        pytest.param(
            "day,quantity,unit,amount / 2025-01-20,500,g,4.00 / 2025-01-21,2,kg,9.00",
            {"amount"},
            "mix units",
            id="grams and kilograms",
        ),
        pytest.param(
            "hired,salary,basis / 2025-01-20,52000,Annual / 2025-01-21,18.50,Hourly",
            set(),
            "mix periods",
            id="pay by the hour and by the year",
        ),
        pytest.param(
            "staff_no,day,net_pay,annual_salary / 1,2025-01-31,800,12000 / 1,2025-02-28,800,12000",
            {"net_pay"},
            "annual_salary is not summed",
            id="a year's salary on each payslip",
        ),
        pytest.param(
            "day,amount,type / 2025-01-20,900.00,Money In / 2025-01-21,5.00,Money Out",
            set(),
            "has no sign",
            id="directions in phrases",
        ),
        pytest.param(
            "day,amount,by / 2025-01-20,900.00,Debit card / 2025-01-21,5.00,Credit card",
            {"amount"},
            "",
            id="two kinds of card",
        ),
        pytest.param(
            "day,amount,mark / 2025-01-20,900.00,CR / 2025-01-21,5.00,",
            set(),
            "has no sign",
            id="a mark on the credits alone",
        ),
        pytest.param(
            "day,amount,currency,converted_amount,converted_currency,fee"
            " / 2025-01-20,5000,jpy,33.00,usd,1.26",
            {"amount", "converted_amount"},
            "fee is not summed",
            id="a fee after a conversion",
        ),
        pytest.param(
            "day,amount,local_amount / 2025-01-20,33.00,5000 / 2025-01-21,8.00,9.50",
            {"amount"},
            "no column names",
            id="a foreign amount with no currency",
        ),
        pytest.param(
            "day,award_id_piid,obligation,award_amount / 2025-01-20,A,100,900"
            " / 2025-02-21,A,200,900",
            {"obligation"},
            "all rows of one award_id_piid",
            id="an award's total on its changes",
        ),
        pytest.param(
            "invoice_no,day,line_amount,invoice_amount_due / 7,2025-01-20,5,0 / 7,2025-01-20,8,0"
            " / 8,2025-01-21,9,9",
            {"line_amount"},
            "invoice_amount_due is not summed",
            id="a parent's total that is zero where it repeats",
        ),
        pytest.param(
            "staff_no,day,net_pay,base_salary / 1,2025-01-31,800,12000 / 1,2025-02-28,800,12000",
            {"net_pay"},
            "base_salary is not summed",
            id="a salary beside what was paid",
        ),
        pytest.param(
            "snapshot_date,sku,quantity / 2025-01-31,a,5 / 2025-02-28,a,7",
            set(),
            "stated anew",
            id="snapshots",
        ),
        pytest.param(
            "day,supplier,value / 2025-01-20,A,512.40 / 2025-01-21,B,730.00",
            {"value"},
            "",
            id="the value of a payment",
        ),
        pytest.param(
            "day,sensor,value / 2025-01-20,A,12.40 / 2025-01-21,B,13.00",
            set(),
            "",
            id="the value of a reading",
        ),
        pytest.param(
            "account_id,day,balance / 1,2025-01-20,5.00 / 2,2025-01-20,7.00 / 1,2025-01-21,6.00",
            set(),
            "",
            id="balances on different days",
        ),
    ],
)
def test_what_the_rows_say_about_a_sum(draft, rows, sums, reason):
    found = draft(export=rows)
    assert found.sums == sums
    assert reason in found.warnings if reason else found.warnings == ""
    assert "semi_additive" not in found.text


def test_the_lines_of_an_order_are_not_counted_as_orders(draft):
    found = draft(
        orders="order_id,day,sku / 1,2025-01-20,a / 1,2025-01-20,b / 2,2025-01-21,a"
    ).build()
    assert (found.query("order_count"), found.query("order_row_count")) == ([(2,)], [(3,)])


def test_orders_whose_id_is_on_their_first_line_have_only_a_count_of_rows(draft):
    found = draft(orders="name,id,day / #1,71,2025-01-20 / #1,,2025-01-20 / #2,72,2025-01-21")
    assert found.ir.mart_named["orders"].measures == ("order_row_count",)


def test_amounts_are_totalled_only_by_currency(draft):
    found = draft(
        sales="id,day,ccy,amount,qty / 1,2025-01-20,USD,10.50,1 / 2,2025-01-21,JPY,900,2"
        " / 3,2025-01-22,USD,4.00,4"
    ).build()
    assert found.query("total_amount", "ccy") == [("JPY", 900), ("USD", Decimal("14.5"))]
    assert found.query("total_qty") == [(7,)]
    with pytest.raises(CurrencyMismatch):
        found.query("total_amount")


@pytest.mark.parametrize(
    ("header", "row", "currencies"),
    [
        ("Betrag,Währung", "1.50,EUR", {"betrag": "wahrung"}),
        ("amount,in", "1.50,usd", {"amount": "in"}),
        ("amount,amount_usd,currency", "1.50,2.50,EUR", {"amount": "currency"}),
        (
            "amount,currency,fee,fee_currency",
            "1.50,EUR,0.20,USD",
            {"amount": "currency", "fee": "fee_currency"},
        ),
        (
            "amount,currency_1,fee,currency_2",
            "1.50,EUR,0.20,USD",
            {"amount": "currency_1", "fee": "currency_2"},
        ),
        (
            "amount,amount_foreign,type_foreign_currency",
            "1.50,2.50,USD",
            {"amount_foreign": "type_foreign_currency"},
        ),
    ],
)
def test_each_amount_is_paired_with_its_currency(draft, header, row, currencies):
    lines = draft(sales=f"day,{header} / 2025-01-20,{row}").text.splitlines()
    paired = (line.split() for line in lines if "currency_in" in line)
    assert {words[0].strip(":"): words[-1].strip("}") for words in paired} == currencies


def test_lines_whose_orders_differ_in_currency_are_not_summed(draft):
    found = draft(
        orders="id,day,currency / 1,2025-01-20,USD / 2,2025-01-21,JPY",
        lines="id,order_id,amount,qty / 1,1,5.00,1 / 2,2,900,3",
    )
    assert found.sums == {"qty"}
    assert "order.currency" in found.warnings


@pytest.mark.parametrize(
    ("column", "first", "later", "read_as"),
    [
        ("rent", ("1.200,50", "80,00"), "12.50", None),
        ("rent", ("1,200.50", "80.00"), "12,50", None),
        ("rent", ("$5.00", "$6.00"), "€7.00", None),
        ("rent", ("5", "6"), "7.5", None),
        ("sent_at", ("1737367200000", "1737453600000"), "1737540000", None),
        ("sent_at", ("1737367200", "1737453600"), "1737540000000", None),
        ("sent_on", ("20/01/2025", "21/01/2025"), "01/22/2025", None),
        ("rent", ("10.5", "20.0"), "0.04", Decimal("0.04")),
        ("rent", ("1,5", "20,0"), "123456789,00625", Decimal("123456789.00625")),
        ("rent", ("10.5", "20.0"), "0.0000004", None),
        ("rent", ("10.5", "20.0"), "0.30000000000000004", Decimal("0.3")),
        ("rent", ("1,200.50", "20.00"), "€30.00", None),
    ],
)
def test_a_later_value_is_read_as_meant_or_blocks(draft, load, column, first, later, read_as):
    found = draft(things=f'id,{column} / 1,"{first[0]}" / 2,"{first[1]}"').build()
    load("later.csv", f'id,{column} / 3,"{later}"', "--table things")
    if read_as is None:
        with pytest.raises(duckdb.Error, match=f"{column}_(coercible|assert)"):
            found.build()
    else:
        values = found.build().warehouse.fetch(
            f"from silver.thing select {column} where thing_id = 3"
        )
        assert values == [(read_as,)]


def test_one_column_shows_how_another_is_meant(draft):
    found = draft(things="id;sent;due;amount;qty / 1;20/01/2025;01/02/2025;1.200,50;1.500").build()
    assert found.warehouse.fetch("select due, qty from silver.thing") == [(date(2025, 2, 1), 1500)]
    assert found.warnings == ""


def test_the_point_in_a_json_number_is_decimal(draft, load):
    load(
        "things.jsonl", '{"day": "2025-01-20", "qty": 1.125} / {"day": "2025-01-21", "qty": 2.375}'
    )
    assert draft().build().query("total_qty") == [(Decimal("3.5"),)]


def test_stored_types_that_hold_more_than_a_spec_can(draft, warehouse):
    warehouse.fetch("""
        CREATE SCHEMA bronze;
        CREATE TABLE bronze.things AS FROM (VALUES
          (1, 'nan'::DOUBLE, 'inf'::DOUBLE, 'infinity'::DATE, 1737367200000, 0),
          (2, 2.5, 1, DATE '2025-01-20', 1737453600000, 1200000000),
          (3, 0, 0, NULL, 0, 5)
        ) AS t(id, reading, peak, until, seen_at, cpu_time)
    """)
    found = draft().build()
    rows = warehouse.fetch(
        "select reading, peak, until, seen_at::date from silver.thing order by 4"
    )
    assert rows == [
        (None, "inf", "infinity", date(2025, 1, 20)),
        (2.5, "1.0", "2025-01-20", date(2025, 1, 21)),
        (0, "0.0", None, None),
    ]
    assert "column peak" in found.warnings
    assert "column until" in found.warnings


def test_a_mart_that_is_dated_by_its_load_says_so(draft):
    found = draft(things="id,amount,_fivetran_synced / 1,5,2025-01-20")
    assert "# REVIEW: no column is surely a date" in found.text
    assert "when its rows were loaded" in found.warnings


@pytest.mark.parametrize(
    ("name", "rows", "key"),
    [
        ("card", "day,payee,amount / 2025-01-20,A,5 / 2025-01-21,B,6", "source_row"),
        (
            "card",
            "day,payee,amount / 2025-01-20,A,5 / 2025-01-20,B,6 / 2025-01-21,A,7",
            "source_row",
        ),
        ("payments", "customer_id,day,amount / 1,2025-01-20,5 / 2,2025-01-21,6", "source_row"),
        ("spending", "day,invoice_no,amount / 2025-01-20,71,5 / 2025-01-21,75,6", "source_row"),
        ("spending", "No,day,fee / 1,2025-01-20,5 / 2,2025-01-21,6", "source_row"),
        ("sales", "order_id,sku,qty / 1,a,5 / 2,b,6", "source_row"),
        ("sales", "order_id,line_no,qty / 1,1,5 / 2,1,6", "order_id line_no"),
        ("staff_list", "employee_id,hired / 7,2025-01-20 / 9,2025-01-21", "employee_id"),
        ("kunden", "Kunden-Nr,Ort / 7,Ulm / 9,Hof", "kunden_nr"),
        ("products", "sku,title / a,Mug / b,Cap", "sku"),
    ],
)
def test_what_is_unique_by_chance_is_no_key(draft, name, rows, key):
    assert draft(**{name: rows}).ir.entities[0].key == tuple(key.split())


def test_files_that_each_count_from_one_lose_no_row(draft, load):
    load("january.csv", "id,day,amount / 1,2025-01-20,5 / 2,2025-01-21,6", "--table sales")
    load("february.csv", "id,day,amount / 1,2025-02-20,7", "--table sales")
    found = draft().build()
    assert (found.query("sale_count"), found.query("total_amount")) == ([(3,)], [(18,)])


def test_what_matches_by_chance_is_no_relationship(draft):
    twelve = range(1, 13)
    found = draft(
        sizes="code,label / S,small / M,medium / F,full",
        countries="name,region / Chile,America / Japan,Asia",
        products=" / ".join(["id,name", *(f"{n},P{n}" for n in twelve)]),
        payments="customer_id,day,amount / 1,2025-01-20,5 / 2,2025-01-21,6",
        visits=" / ".join(
            [
                "id,room_no,customer_id,sex,country",
                *(f"{n},{13 - n},{n % 2 + 1},{'MF'[n % 2]},Chile" for n in twelve),
            ]
        ),
    ).build()
    assert [(each.from_entity, each.to_entity) for each in found.ir.relationships] == [
        ("visit", "country")
    ]
    assert found.ir.entity_named["country"].key == ("name",)


def test_credentials_are_secret_and_reach_no_mart(draft):
    found = draft(
        users="id,joined,Passwort,apiKey,digest,hook,password_changed_at,token_count"
        " / 1,2025-01-20,01/02/2003,k1,$2b$12$made.up,https://example.com/?token=k2,2025-01-20,4",
        visits="id,user_id,day,session_token / 1,1,2025-01-21,k3",
    ).build()
    secrets = [f.name for e in found.ir.entities for f in e.fields if f.classification == "secret"]
    assert secrets == ["passwort", "api_key", "digest", "hook", "session_token"]
    marts = str([found.warehouse.fetch(f"from gold.mart_{name}") for name in ("users", "visits")])
    shown = marts + found.text + found.warnings
    assert [each for each in ("2003", "k1", "made.up", "k2", "k3") if each in shown] == []
    assert found.warehouse.fetch("select user_token_count from gold.mart_visits") == [(4,)]


def test_a_fraction_among_percentages_is_asked_about(draft):
    found = draft(sales="id,margin,vat / 1,12.5%,19% / 2,0.2,0 / 3,30%,7%")
    assert "'0.2'" in found.warnings
    assert "margin: string" in found.text
    assert "vat: {type: int" in found.text


def test_personal_data_in_the_columns_of_shops_and_crms(draft):
    found = draft(
        deals="id,Deal Name,Billing Name,Card Name,Shipping Method Name,Associated,payload,extra"
        ' / 1,Mugs,Ann Lee,Ann Lee,Post,Ann Lee (ann@x.com),"{""phone"": ""555""}","{""a"": ""b""}"'
    )
    personal = {f.name for f in found.ir.entities[0].fields if f.classification == "pii"}
    assert personal == {"billing_name", "card_name", "associated", "payload"}
