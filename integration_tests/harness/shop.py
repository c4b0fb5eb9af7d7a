"""One small project with each kind of storage, for the tests of the hosts' own commands."""

SPECS = """
spec_version: 1
entities:
  order:
    grain: one row per order
    key: [id]
    source: orders
    materialization: incremental_by_key
    unmapped: [$._ingested_at]
    quarantine: {retention: 90d}
    fields:
      id: int
      amount: {type: int, quality: [{rule: range, min: 0, on_fail: quarantine}]}
  customer:
    grain: one row per customer
    key: [id]
    source: customers
    scd: type2
    history: {deletes: close}
    fields: {id: int, tier: string}
  city:
    grain: one row per city
    key: [id]
    source: cities
    fields:
      id: int
      name: {type: string, transform: [trim], quality: [{rule: not_null, on_fail: flag}]}
---
marts_version: 1
marts:
  orders: {grain: order, base: order}
"""
SOURCES = """
create table bronze.orders as
select *, 'n' || id as note, timestamp '2024-01-01' as _ingested_at
from (values (1, 10), (2, -5), (3, 30)) t(id, amount);
create table bronze.customers as
select *, 'c' || id as name from (values (1, 'tin'), (2, 'tin')) t(id, tier);
create table bronze.cities as select * from (values (1, 'Oslo'), (2, null)) t(id, name)
"""
SECOND_DAY = """
delete from bronze.orders where id = 1;
update bronze.customers set tier = 'gold' where id = 1
"""
"""After it, only the warehouse holds order 1, and customer 1's first version."""

ORDERS = [(1, 10), (3, 30)]
VERSIONS = [(1, "tin", False), (1, "gold", True), (2, "tin", True)]


def orders(project, relation='silver."order"'):
    return project.sql(f"select id, amount from {relation} order by id")


def versions(project, schema="silver"):
    return project.sql(
        f"select id, tier, valid_to is null from {schema}.customer order by id, valid_from"
    )


def stored(project, schema="silver"):
    """Every row of the ledger, the rejects and the history."""
    tables = ("order__ledger", "order__reject", "customer__history")
    return [sorted(project.sql(f"select cast(t as text) from {schema}.{n} t")) for n in tables]
