"""After the commands that `plan` prints, the warehouse equals a fresh build."""

import re
import shlex
import shutil
from dataclasses import replace

from tests.support.bare_host import BareHost

# Each entity is there for one kind of edit. <<old|new>> marks what differs between the versions.
SPECS = """\
spec_version: 1
entities:
  order:
    grain: a new chain, a new field and a looser rule
    key: [id]
    source: orders
    materialization: incremental_by_key
    unmapped: [$._ingested_at, $._source_row_id]
    quarantine: {retention: 30d}
    fields:
      id: int
      placed: date
      status: {type: string, transform: [<<trim|trim, lower>>]}
      amount:
        type: decimal(9,2)
        quality: [{rule: range, max: <<100|1000>>, on_fail: quarantine}]
      <<|note: string>>
  echo:
    grain: no edit, but it reads an edited entity
    key: [id]
    source: silver.order
    materialization: incremental_by_key
    unmapped: [$._ingested_at]
    fields: {id: int, status: string}
  payment:
    grain: a wider type that lets a reject in, and a new dedupe order
    key: [status]
    source: payments
    materialization: incremental_by_key
    unmapped: [$._ingested_at, $._source_row_id]
    dedupe: {keep: latest_by, field: <<placed|id>>, tie_break: [_ingested_at]}
    quarantine: {retention: 30d}
    fields: {id: int, status: string, placed: date, amount: "decimal(<<4|9>>,2)"}
  rekeyed:
    grain: a new key, and a type that does not hold the old values
    key: [<<id|note>>]
    source: orders
    materialization: incremental_by_key
    unmapped: [$._ingested_at]
    fields: {id: int, note: string, amount: <<"decimal(9,2)"|"decimal(9,0)">>}
  dated:
    grain: a new chain, in versions that the data dates
    key: [status]
    source: orders
    scd: type2
    history: {changed_at: placed}
    unmapped: [$._ingested_at, $._source_row_id]
    fields: {status: string, placed: date, note: {type: string, transform: [<<trim|upper>>]}}
  visit:
    grain: a renamed field, in rows that have left the source
    key: [id]
    source: visits
    materialization: incremental_by_key
    fields:
      id: int
      <<city: string|town: {type: string, from: $.city, renamed_from: city}>>
  customer:
    grain: a renamed field with history
    key: [id]
    source: visits
    scd: type2
    fields:
      id: int
      <<city: string|town: {type: string, from: $.city, renamed_from: city}>>
---
marts_version: 1
marts:
  orders: {grain: order, base: order}
  payments: {grain: payment, base: payment}
"""
ORDERS = """
create schema if not exists bronze;
create table bronze.orders as from (values
  (1, '2024-01-09', ' Paid', '20.25', 'a', timestamp '2024-01-01', 'r1'),
  (2, '2024-01-08', 'OPEN', '500.75', 'b', timestamp '2024-01-02', 'r2'),
  (3, '2024-01-07', ' Paid', '5000', 'c', timestamp '2024-01-03', 'r3'),
  (4, '2024-03-01', 'void', '1', 'd', timestamp '2024-03-01', 'r4')
) t(id, placed, status, amount, note, _ingested_at, _source_row_id);
create table bronze.payments as from bronze.orders;
create table bronze.visits as from (values (1, 'Oslo'), (2, 'Rome')) t(id, city);
"""
MOVES = (
    "update bronze.visits set city = 'Bern' where id = 1; delete from bronze.visits where id = 2"
)
UNTESTED = "build --exclude-resource-type test"
COMPARED = [
    *(f"silver.{name}" for name in ('"order"', "echo", "payment", "rekeyed", "dated")),
    *("gold.mart_orders", "gold.mart_payments"),
]


def version(side):
    return re.sub(r"<<(.*?)\|(.*?)>>", lambda found: found[side], SPECS)


def contents(fetch):
    return {
        table: (
            fetch(f"select column_name, column_type from (describe {table})"),
            fetch(f"from {table} order by all"),
        )
        for table in COMPARED
    }


def test_the_printed_commands_give_a_fresh_build_and_keep_history(project, tmp_path):
    if project.host == "sqlmesh":  # its models start yesterday, and the first builds are earlier
        project.edit(
            "ModelDefaultsConfig(", "ModelDefaultsConfig(start='2024-01-01', ", "config.py"
        )
    project.write_specs(version(1))
    project.sql(ORDERS)
    project.build(-2, UNTESTED).ok()
    project.sql(MOVES)
    project.build(-1, UNTESTED).ok()
    shutil.copytree(project.root / "specs", tmp_path / "old")
    before = contents(project.sql)

    project.write_specs(version(2))
    printed = project.bloomery("plan", tmp_path / "old", ".").ok().stdout
    for line in printed.partition("To apply it with")[2].splitlines()[1:]:
        if words := shlex.split(line, comments=True):
            env = dict(word.split("=") for word in words if "=" in word)
            replace(project, env=env).run(*words[len(env) :]).ok()

    fresh = BareHost()
    fresh.fetch(ORDERS)
    fresh.load(version(2))
    fresh.build()
    after = contents(project.sql)
    assert after == contents(fresh.fetch), printed
    assert all(after[table] != before[table] for table in COMPARED)
    assert project.sql("select id, town from silver.visit order by id") == [
        (1, "Bern"),
        (2, "Rome"),
    ]
    assert project.sql(
        "select id, town, valid_to is null from silver.customer order by id, valid_from"
    ) == [(1, "Oslo", False), (1, "Bern", True), (2, "Rome", True)]
