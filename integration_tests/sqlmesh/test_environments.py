"""Rows that the source no longer holds survive every edit, preview, promotion and rollback."""

import shutil

import pytest

from integration_tests.harness import Project

SPECS = """
spec_version: 1
entities:
  ticket:
    grain: one row per ticket
    key: [id]
    source: tickets
    materialization: incremental_by_key
    unmapped: [$._ingested_at]
    quarantine: {retention: 90d}
    fields:
      id: int
      state: {type: string, quality: [{rule: in_set, values: [open], on_fail: quarantine}]}
      cost: decimal(6,2)
"""
TICKETS = """
create table bronze.tickets as
select *, 'n' || id as note, timestamp '2024-01-01' as _ingested_at
from (values (1, 'open', 1.25), (2, 'held', 2.25), (3, 'open', 3.25)) t(id, state, cost)
"""
PLAN = ("--auto-apply", "--no-prompts")


@pytest.fixture(scope="module")
def first_build(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("tickets"), "sqlmesh")
    project.write_specs(SPECS)
    project.sql(TICKETS)
    project.build().ok()
    project.sql("delete from bronze.tickets where id < 3")
    return project.root


@pytest.fixture
def tickets(first_build, tmp_path):
    """Built once. Since then, the source has lost all but ticket 3."""
    return Project(shutil.copytree(first_build, tmp_path / "tickets"), "sqlmesh")


def deliver(project, ticket_id, state="open"):
    project.sql(
        f"insert into bronze.tickets values ({ticket_id}, '{state}', 9, 'new', '2024-01-02')"
    )


def ids(project, relation):
    column = "(key_values ->> 'id')::int" if relation.endswith("reject") else "id"
    return [row[0] for row in project.sql(f"select {column} from {relation} order by 1")]


def test_an_edit_applies_at_once_and_only_a_restatement_forgets(tickets):
    tickets.edit("cost: decimal(6,2)", "cost: decimal(10,4)\n      note: string")
    edited = tickets.build().ok()
    rows = tickets.sql("select id, cost::text, note from silver.ticket order by id")
    assert rows == [(1, "1.2500", None), (3, "3.2500", "n3")]
    assert ids(tickets, "silver.ticket__reject") == [2]
    assert "holds 2 row(s) as an earlier version of its specs read" in edited.output

    tickets.env["BLOOMERY_ALLOW_LOSS"] = "ticket"
    tickets.run("sqlmesh", "plan", "--restate-model", "silver.ticket__ledger", *PLAN).ok()
    assert ids(tickets, "silver.ticket") == [3]
    assert ids(tickets, "silver.ticket__reject") == [2]


def test_a_type_that_would_alter_stored_values_takes_a_rebuild(tickets):
    tickets.edit("decimal(6,2)", "decimal(6,1)")
    refused = tickets.build()
    assert refused.returncode
    assert "would alter 3 value(s)" in refused.output
    assert tickets.sql("select cost::text from silver.ticket where id = 1") == [("1.25",)]

    assert "BLOOMERY_REBUILD=silver.ticket__ledger sqlmesh plan" in refused.output
    tickets.env["BLOOMERY_REBUILD"] = "silver.ticket__ledger"
    assert "BLOOMERY_ALLOW_LOSS=ticket" in tickets.build().output
    tickets.env["BLOOMERY_ALLOW_LOSS"] = "ticket"
    tickets.build().ok()
    assert tickets.sql("select id, cost::text from silver.ticket") == [(3, "3.3")]
    assert ids(tickets, "silver.ticket__reject") == [2]


def test_a_preview_leaves_prod_alone_and_its_promotion_loses_nothing(tickets):
    tickets.edit("cost: decimal(6,2)", "cost: decimal(6,2)\n      note: string")
    deliver(tickets, 4)
    tickets.run("sqlmesh", "plan", "dev", *PLAN).ok()
    assert ids(tickets, "silver__dev.ticket") == [1, 3, 4]
    assert ids(tickets, "silver.ticket") == [1, 3]

    # On the same day prod takes another edit, and sees two rows that then leave the source.
    tickets.edit("note: string", "other: {type: string, from: $.note}")
    deliver(tickets, 5)
    deliver(tickets, 6, "lost")
    tickets.build().ok()
    tickets.sql("delete from bronze.tickets where id > 4")

    tickets.edit("other: {type: string, from: $.note}", "note: string")
    tickets.build().ok()
    rows = tickets.sql("select id, note from silver.ticket order by id")
    assert rows == [(1, None), (3, "n3"), (4, "new"), (5, None)]
    assert ids(tickets, "silver.ticket__reject") == [2, 6]


def test_a_current_preview_is_promoted_as_it_is(tickets):
    tickets.edit("cost: decimal(6,2)", "cost: decimal(6,2)\n      note: string")
    tickets.run("sqlmesh", "plan", "dev", *PLAN).ok()
    deliver(tickets, 4)
    tickets.build().ok()
    assert tickets.sql("select id, note from silver.ticket order by id") == [(1, None), (3, "n3")]


@pytest.mark.parametrize("flag", ["--skip-backfill", "--forward-only"])
def test_a_plan_that_builds_nothing_loses_nothing(tickets, flag):
    tickets.edit("cost: decimal(6,2)", "cost: decimal(10,4)\n      note: string")
    tickets.run("sqlmesh", "plan", flag, *PLAN).ok()
    tickets.build(day=1).ok()
    assert tickets.sql("select id, note from silver.ticket order by id") == [(1, None), (3, "n3")]
    assert ids(tickets, "silver.ticket__reject") == [2]


def test_replay_writes_the_tables_behind_the_views(tickets):
    tickets.edit("[open]", "[open, held]")
    tickets.build().ok()
    assert "1 reject resolved" in tickets.bloomery("replay").ok().stdout
    assert ids(tickets, "silver.ticket") == [1, 2, 3]


HISTORY = """
spec_version: 1
entities:
  customer:
    grain: one row per customer
    key: [id]
    scd: type2
    source: customers
    fields: {id: int, points: int}
"""
RESTATE = """
from sqlmesh import Context
from sqlmesh.core.console import configure_console

configure_console()
Context(paths=".").plan(
    restate_models=["bronze.customers"], execution_time="in 2 days", auto_apply=True
)
"""
VERSIONS = "select points::text, valid_to is null from silver.customer order by valid_from"


def test_history_outlives_edits_previews_restatements_and_a_lost_state(project):
    project.write_specs(HISTORY)
    project.sql("create table bronze.customers as select 1 as id, 10 as points, 'a' as name")
    project.build().ok()
    project.edit("points: int", "points: 'decimal(20,1)', name: string")
    project.run("sqlmesh", "plan", "dev", *PLAN).ok()
    previewed = project.sql("select name from silver__dev.customer order by valid_from")
    assert previewed == [(None,), ("a",)]  # prod's version, and the one that the edit would open

    project.write("draft.txt", (project.root / "specs/case.yaml").read_text())
    project.write_specs(HISTORY)
    project.sql("update bronze.customers set points = 20")
    project.build(day=1).ok()

    project.write_specs((project.root / "draft.txt").read_text())
    project.sql("update bronze.customers set points = 30")
    project.build(day=2).ok()
    expected = [("10.0", False), ("20.0", False), ("30.0", True)]
    assert project.sql(VERSIONS) == expected

    project.write("restate.py", RESTATE)
    assert "customer__staged" in project.run(project.root / "restate.py").ok().output
    assert project.sql("select count(*) from silver.customer__history") == [(3,)]

    project.sql("drop schema sqlmesh cascade")
    refused = project.build()
    assert "holds history that SQLMesh's state does not know of" in refused.output
    assert project.sql("select count(*) from silver.customer__history") == [(3,)]


def test_restating_a_dated_history_reads_the_whole_source_and_forgets_nothing(project):
    project.write_specs("""
        spec_version: 1
        entities:
          price:
            grain: one row per product
            key: [id]
            scd: type2
            history: {changed_at: since}
            source: prices
            ingestion: {ingested_at: $.since}
            fields: {id: int, since: timestamp}
    """)
    project.sql("create table bronze.prices as select 1 as id, timestamp '2024-06-01' as since")
    project.build().ok()
    project.sql("update bronze.prices set since = '2020-01-01'")
    project.run("sqlmesh", "plan", "--restate-model", "silver.price__ledger", *PLAN).ok()
    assert project.sql("select year(valid_from) from silver.price order by 1") == [(2020,), (2024,)]
