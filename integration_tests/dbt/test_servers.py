"""What dbt does on PostgreSQL and Trino alone: grants, constraints, partitions and long names."""

from dataclasses import replace
from uuid import uuid4

import psycopg2
import pytest

pytestmark = pytest.mark.engines

SPECS = """
spec_version: 1
entities:
  order:
    grain: one row per order
    description: "It's what was bought; C:\\\\"
    key: [id]
    source: SOURCES.orders
    ingestion: {ingested_at: $.loaded_at}
    partition_by: [months(placed_on), user]
    quarantine: {retention: 30d}
    grants: {select: [READERS]}
    fields:
      id: int
      user: {type: string, transform: [{concat: '\\'}, {concat: ;}], description: Who bought it.}
      placed_on: date
      total: decimal(10,2)
      weight: float
      is_paid: bool
      extras: variant
  NAME:
    grain: one row per buyer
    key: [user]
    scd: type2
    source: SOURCES.buyers
    quarantine: {retention: 30d}
    grants: {select: [READERS]}
    fields: {user: string, since: {type: date, required: true}}
"""
SOURCES = """
create schema SOURCES;
create table SOURCES.orders as select *, '2024-03-01' as loaded_at from (values
  ('1', 'ann', '2024-01-05', '1.5', '2', 'yes', '{"a": 1}'),
  ('2', 'bob', '2024-02-05', 'n/a', '2', 'no', '[]')
) t(id, "user", placed_on, total, weight, is_paid, extras);
create table SOURCES.buyers as select * from (values ('ann', '2020-01-01')) t("user", since)
"""
LONGEST = "buyer_" + "x" * 44


def prepare(project, readers):
    """Returns the schema of the entities."""
    prefix = f"dbt_{uuid4().hex[:8]}"
    project.write("bloomery.yaml", f"schema_prefix: {prefix}")
    specs = SPECS.replace("NAME", LONGEST).replace("READERS", readers)
    project.write_specs(specs.replace("SOURCES", prefix))
    project.sql(SOURCES.replace("SOURCES", prefix))
    return f"{prefix}_silver"


def test_postgres(on_postgres):
    project, role = on_postgres, f"Data-{uuid4().hex[:8]}"
    project.sql(f'create role "{role}" login')
    silver = prepare(project, role)
    project.build().ok()
    order = f"'{silver}.order'::regclass"
    [first_table] = project.sql(f"select {order}::oid")
    project.build().ok()
    assert project.sql(f"select {order}::oid") == [first_table]

    assert project.sql(f"select obj_description({order}), col_description({order}, 2)") == [
        ("It's what was bought; C:\\", "Who bought it.")
    ]
    assert project.sql(
        "select attname, format_type(atttypid, atttypmod), attnotnull from pg_attribute "
        f"where attrelid = {order} and attnum between 1 and 4 order by attnum"
    ) == [
        ("id", "bigint", True),
        ("user", "text", False),
        ("placed_on", "date", False),
        ("total", "numeric(10,2)", False),
    ]

    reader = replace(project, env=project.env | {"PGUSER": role})
    tables = project.sql(
        "select tablename from pg_tables "
        f"where schemaname = '{silver}' and tablename !~ '^bloomery_'"
    )
    assert {name: reader.sql(f"select count(*) from {silver}.{name}") for (name,) in tables} == {
        "order": [(1,)],
        "order__ledger": [(2,)],
        "order__reject": [(1,)],
        LONGEST: [(1,)],
        f"{LONGEST}__staged": [(1,)],
        f"{LONGEST}__history": [(1,)],
        f"{LONGEST}__reject": [(0,)],
    }

    project.edit(f"[{role}]", "[]")
    project.build().ok()
    for (name,) in tables:
        with pytest.raises(psycopg2.errors.InsufficientPrivilege):
            reader.sql(f"select * from {silver}.{name}")
    project.bloomery("replay", "order").ok()


def test_trino(on_trino):
    project = on_trino
    silver = prepare(project, "analyst")
    project.build(dbt="run --select order").ok()
    assert project.sql(f'select id, "user" from {silver}."order"') == [(1, "ann\\;")]

    [(created,)] = project.sql(f'show create table {silver}."order"')
    for part in (
        "id bigint NOT NULL",
        "total decimal(10, 2)",
        "COMMENT 'Who bought it.'",
        "COMMENT 'It''s what was bought; C:\\'",
        "partitioning = ARRAY['month(placed_on)','user']",
    ):
        assert part in created

    project.edit("months(placed_on), user", "years(placed_on)")
    second = project.build(dbt="run --select order").ok()
    assert "MERGE" in second.output
    [(created,)] = project.sql(f'show create table {silver}."order"')
    assert "partitioning = ARRAY['year(placed_on)']" in created
    project.bloomery("replay", "order").ok()


CAPITALS = """
spec_version: 1
entities:
  sale:
    {grain: a sale, key: [Id], source: sales, fields: {Id: int, Amount: int, Landed: timestamp}}
  copy:
    grain: a sale
    key: [Id]
    source: silver.sale
    materialization: incremental_by_key
    ingestion: {ingested_at: $.landed}
    fields: {Id: int, Amount: int}
"""


def test_postgres_finds_the_capitals_of_an_own_table(on_postgres):
    on_postgres.write_specs(CAPITALS)
    on_postgres.sql("create table bronze.sales as select 1 as id, 5 as amount, now() as landed")
    on_postgres.build().ok()
    assert on_postgres.sql('select "Id", "Amount" from silver.copy') == [(1, 5)]
