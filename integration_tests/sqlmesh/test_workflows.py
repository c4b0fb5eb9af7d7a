"""The ways in which teams run SQLMesh, other than a plain plan: none may cost a stored row."""

import re
import shutil

import pytest
import yaml

from integration_tests.harness import Project, shop
from integration_tests.harness.shop import ORDERS, VERSIONS, orders, stored, versions

PLAN = ("--auto-apply", "--no-prompts")
YESTERDAY = -1


@pytest.fixture(scope="module")
def two_builds(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("shop"), "sqlmesh")
    project.write_specs(shop.SPECS)
    project.sql(shop.SOURCES)
    assert re.search(
        r"WARNING.*order__amount_range_min", project.build(YESTERDAY).ok().output, re.S
    )
    project.sql(shop.SECOND_DAY)
    project.run("sqlmesh", "run").ok()
    return project.root


@pytest.fixture
def built(two_builds, tmp_path):
    return Project(shutil.copytree(two_builds, tmp_path / "shop"), "sqlmesh")


def plan(project, *arguments):
    return project.run("sqlmesh", "plan", *arguments, *PLAN)


def add_fields(project):
    project.edit("tier: string", "tier: string, name: string")
    project.edit("      amount:", "      note: string\n      amount:")


def test_audits_pass_on_rows_set_aside_as_asked_and_sources_are_listed(built):
    assert "0 audit errors" in built.run("sqlmesh", "audit").ok().output

    built.run("sqlmesh", "create_external_models").ok()
    listed = yaml.safe_load((built.root / "external_models.yaml").read_text())
    columns = {each["name"].split(".")[-1].strip('"'): [*each["columns"]] for each in listed}
    assert columns.keys() == {"cities", "customers", "orders"}
    assert columns["cities"] == ["id", "name"]
    plan(built).ok()
    assert (orders(built), versions(built)) == (ORDERS, VERSIONS)


@pytest.mark.parametrize("flags", [(), ("--forward-only",)], ids=["plain", "forward-only"])
def test_a_preview_shows_the_stored_rows_and_leaves_prod_alone(built, flags):
    before = stored(built)
    add_fields(built)
    built.sql("""
        insert into bronze.orders values (4, 40, 'n4', '2024-01-02'), (5, -1, 'n5', '2024-01-02');
        delete from bronze.customers where id = 2
    """)
    plan(built, "dev", *flags).ok()
    assert orders(built, 'silver__dev."order"') == [*ORDERS, (4, 40)]
    rejects = "select count(*) from silver__dev.order__reject where resolved_at is null"
    assert built.sql(rejects) == [(2,)]
    assert versions(built, "silver__dev")[0] == VERSIONS[0]
    current = "select id, tier, name from silver__dev.customer where valid_to is null"
    assert built.sql(current) == [(1, "gold", "c1")]
    assert stored(built) == before

    built.env["BLOOMERY_ALLOW_LOSS"] = "order"
    plan(built, "dev", "--restate-model", "bronze.*").ok()
    assert stored(built) == before
    assert (orders(built), versions(built)) == (ORDERS, VERSIONS)


def test_history_gains_a_field_in_a_plan_that_builds_nothing(built):
    add_fields(built)
    plan(built, "--skip-backfill").ok()
    built.build(day=1).ok()
    assert orders(built) == ORDERS
    assert versions(built)[0] == VERSIONS[0]
    current = "select tier, name from silver.customer where valid_to is null order by id"
    assert built.sql(current) == [("gold", "c1"), ("tin", "c2")]


def test_a_restatement_or_a_full_table_drops_departed_rows_only_when_allowed(built):
    blocked = plan(built, "--restate-model", "bronze.orders")
    assert blocked.returncode
    assert "BLOOMERY_ALLOW_LOSS=order" in blocked.output
    built.sql("insert into bronze.orders values (4, 40, 'n4', '2024-01-02')")
    built.build(day=1).ok()
    assert orders(built) == [*ORDERS, (4, 40)]

    built.edit("materialization: incremental_by_key", "materialization: full")
    assert "BLOOMERY_ALLOW_LOSS=order" in built.build(day=1).output
    built.env["BLOOMERY_ALLOW_LOSS"] = "order"
    built.build(day=1).ok()
    del built.env["BLOOMERY_ALLOW_LOSS"]

    # SQLMesh goes back to the tables that it had, and takes them to be built for the day.
    built.edit("materialization: full", "materialization: incremental_by_key")
    built.build(day=1).ok()
    assert orders(built) == orders(built, "gold.mart_orders") == [(3, 30), (4, 40)]


def test_going_back_to_a_table_that_sqlmesh_still_has_is_checked_as_a_build_is(tmp_path):
    project = Project.create(tmp_path, "sqlmesh")
    keeping_nothing = (
        shop.SPECS.replace("incremental_by_key", "full")
        .replace("    scd: type2\n", "")
        .replace("    history: {deletes: close}\n", "")
    )
    project.write_specs(keeping_nothing)
    project.sql(shop.SOURCES)
    plan(project).ok()
    project.write_specs(shop.SPECS)
    plan(project).ok()
    project.sql(shop.SECOND_DAY)
    project.sql("insert into bronze.orders values (4, 40, 'n4', '2024-01-02')")
    # An edit reads the sources again within the day for which the first tables count as built.
    add_fields(project)
    plan(project).ok()
    published = orders(project), versions(project)
    assert published[0] == [*ORDERS, (4, 40)]

    project.write_specs(keeping_nothing)
    assert "let it backfill" in plan(project, "--skip-backfill").output
    project.env["BLOOMERY_ALLOW_LOSS"] = "order,customer"
    plan(project, "dev").ok()
    del project.env["BLOOMERY_ALLOW_LOSS"]
    blocked = plan(project)
    assert blocked.returncode
    assert "BLOOMERY_ALLOW_LOSS=order" in blocked.output
    assert (orders(project), versions(project)) == published

    project.env["BLOOMERY_ALLOW_LOSS"] = "order,customer"
    plan(project).ok()
    assert orders(project) == orders(project, "gold.mart_orders") == [(3, 30), (4, 40)]
    assert project.sql("select id, tier from silver.customer order by id") == [
        (1, "gold"),
        (2, "tin"),
    ]
