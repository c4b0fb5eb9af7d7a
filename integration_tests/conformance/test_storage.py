"""The storage macros, which both hosts run, do the same on each engine."""

from contextlib import suppress
from datetime import date
from decimal import Decimal
from uuid import uuid4

import pytest

from bloomery_core.base import types
from bloomery_core.storage.tables import LossyChange, Table, Tables

PRICE = types.DecimalType(6, 2)


class Stock:
    """A table of two rows, whose second column has a name that needs quotes."""

    def __init__(self, engine, schema):
        self.engine, self.tables = engine, Tables(engine.dialect, self.execute, engine.fetch)
        self.quote = engine.dialect.quote
        [(catalog,)] = engine.fetch(f"select {engine.dialect.client.current_catalog}")
        self.table = Table(catalog, schema, "stock", f"{schema}.stock")
        declared = self.types(id=types.INT, order=types.STRING, price=PRICE)
        columns = ", ".join(f"{self.quote(name)} {of_type}" for name, of_type in declared.items())
        self.execute(f"create table {self.table} ({columns})")
        self.execute(f"insert into {self.table} values (1, '7', 1), (2, 'secret', 2)")

    def execute(self, text):
        cursor = self.engine.cursor()
        # The hosts have a transaction open, and this connection has none.
        cursor.execute(f"BEGIN; {text}; COMMIT" if text.startswith("LOCK") else text)
        if cursor.description:
            cursor.fetchall()

    def types(self, **logical):
        return {name: self.engine.dialect.physical_type(each) for name, each in logical.items()}

    def rows(self, values=("id", "order", "price")):
        values = [self.quote(each) if each.isidentifier() else each for each in values]
        return self.engine.fetch(f"select {', '.join(values)} from {self.table} order by 1")


@pytest.fixture
def stock(engine):
    schema = f"storage_{uuid4().hex[:8]}"
    engine.cursor().execute(f"create schema {schema}")
    yield Stock(engine, schema)
    for statement in engine.dialect.client.drop_schema(engine.fetch, schema):
        engine.cursor().execute(statement)


def test_an_upsert_replaces_adds_and_deletes_by_key(stock):
    columns = ["id", "order", "price"]
    given = {"id": types.INT, "order": types.STRING, "price": PRICE, "gone": types.BOOL}
    rows = [(1, "new", 1.5, False), (2, None, None, True), (3, "c", 3, False), (4, "d", 4, True)]
    query = stock.engine.table(given, rows)
    kept = [(1, "new", Decimal("1.50")), (3, "c", 3)]

    stock.tables.upsert(stock.table, query, ["id"], columns, "gone")
    assert stock.rows() == kept
    assert sorted(stock.engine.fetch(stock.tables.first_rows(query, columns, "gone"))) == kept

    query = stock.engine.table({"id": types.INT, "price": PRICE}, [(3, 0.25)])
    stock.tables.upsert(stock.table, query, ["id"], ["id", "price"])
    assert stock.rows() == [kept[0], (3, "c", Decimal("0.25"))]


def test_columns_are_added_and_retyped_and_none_is_lost(stock):
    wanted = stock.types(id=types.STRING, price=types.INT, day=types.DATE)
    stock.tables.align_columns(stock.table, wanted)
    stock.execute(f"update {stock.table} set day = date '2024-01-05' where id = '1'")
    assert stock.rows(["id", "order", "price", "day"]) == [
        ("1", "7", 1, date(2024, 1, 5)),
        ("2", "secret", 2, None),
    ]
    values = stock.tables.values_as(wanted, stock.table)
    assert [each.strip('"`').lower() for each in values] == ["id", "price", "day"]


def test_a_type_that_would_alter_a_value_is_refused_without_showing_it(stock):
    wanted = stock.types(id=types.INT, order=types.INT, day=types.DATE)
    assert stock.rows(stock.tables.values_as(wanted, stock.table)) == [
        (1, 7, None),
        (2, None, None),
    ]
    with pytest.raises(LossyChange, match="order from varchar to bigint would alter 1 ") as refusal:
        stock.tables.align_columns(stock.table, wanted)
    assert "secret" not in str(refusal.value)
    assert stock.rows() == [(1, "7", 1), (2, "secret", 2)]


def test_an_erasure_reaches_the_columns_that_the_specs_no_longer_name(stock):
    for statement in stock.tables.erasures(stock.table, ["id", "price"], "id = 2"):
        stock.execute(statement)
    assert stock.rows() == [(1, "7", 1), (2, None, 2)]


def test_a_session_is_in_utc_for_a_while_even_if_a_statement_fails(stock):
    midnight = {
        "trino": "from_unixtime(0)",
        "spark": "timestamp_seconds(0)",
        "bigquery": "cast('1970-01-01 00:00:00+00:00' as timestamp)",
    }.get(stock.engine.name, "cast('1970-01-01 00:00:00+00:00' as timestamptz)")

    def hour():
        return stock.engine.fetch(f"select extract(hour from {midnight})")

    before = hour()
    if stock.engine.name in ("spark", "bigquery"):
        with pytest.raises(Exception, match="UTC for a step"), stock.tables.in_utc():
            pass
        return
    with suppress(ZeroDivisionError), stock.tables.in_utc():
        assert hour() == [(0,)]
        raise ZeroDivisionError
    assert hour() == before
