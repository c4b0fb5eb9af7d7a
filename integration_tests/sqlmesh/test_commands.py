"""SQLMesh's own commands, in a project whose models come from specs."""

import re

import pytest

SPECS = """
spec_version: 1
entities:
  city:
    grain: one row per city
    key: [id]
    source: {ref: stg_cities}
    fields:
      id: int
      name: {type: string, transform: [trim]}
  order:
    grain: one row per order
    description: What was bought.
    owner: sales
    key: [id]
    source: orders
    unmapped: [$._ingested_at]
    freshness: {warn_after: 1d, error_after: 9000w}
    fields:
      id: int
      amount: {type: int, required: true, assert: {max: 100}}
"""
PLAN = ("--auto-apply", "--no-prompts")
RUN_NEXT_WEEK = """
from sqlmesh import Context
from sqlmesh.core.console import configure_console

configure_console()
Context(paths=".").run(execution_time="in 7 days", end="in 7 days")
"""


@pytest.fixture
def shop(project):
    project.write_specs(SPECS)
    project.write(
        "models/stg_cities.sql",
        "MODEL (name staging.stg_cities, kind FULL); SELECT 1 AS id, ' Oslo ' AS name",
    )
    project.write(
        "models/report.sql", "MODEL (name main.report, kind FULL); SELECT * FROM silver.city"
    )
    project.sql(
        "create table bronze.orders as "
        "select 1 as id, 10 as amount, timestamp '2024-01-01' as _ingested_at"
    )
    return project


def built(outcome):
    """The models that a command evaluated, once for each batch."""
    return sorted(re.findall(r"^\[\d+/\d+\] +(\w+\.\w+)", outcome.ok().output, re.MULTILINE))


def test_an_edit_builds_only_what_it_changes(shop):
    first = shop.build().ok()
    assert "bronze__orders__freshness_warn" in first.output.split("WARNING")[1]
    assert "'bronze__orders__freshness_error' audit error" not in first.output

    shop.edit("[trim]", "[trim, upper]")
    assert built(shop.build()) == [
        "gold.mart_data_quality",
        "gold.mart_data_quality_history",
        "main.report",
        "silver.city",
        "silver.city__staged",
    ]
    assert shop.sql("select name from main.report") == [("OSLO",)]

    shop.edit("What was bought.", "What was sold.")
    assert built(shop.build()) == []
    comment = "select comment from duckdb_views() where view_name = 'order'"
    assert shop.sql(comment) == [("What was sold.",)]

    shop.write("run_next_week.py", RUN_NEXT_WEEK)
    after_a_week = built(shop.run(shop.root / "run_next_week.py"))
    assert "silver.order" in after_a_week
    assert len(after_a_week) == len(set(after_a_week))


def test_a_blocked_build_keeps_the_last_good_rows_and_can_be_retried(shop):
    for day, published in ((0, None), (1, 20)):
        shop.sql("update bronze.orders set amount = 500")
        blocked = shop.build(day)
        assert blocked.returncode
        assert re.search(r"entity 'order' is not published: amount_\w+ fails on 1", blocked.output)
        if published:
            assert shop.sql('select amount from silver."order"') == [(published,)]
        shop.sql(f"update bronze.orders set amount = {20 + day}")
        shop.build(day).ok()
        assert shop.sql('select amount from silver."order"') == [(20 + day,)]


def test_audit_render_test_and_dag(shop):
    shop.write(
        "tests/test_city.yaml",
        """
        test_names_are_trimmed:
          model: silver.city__staged
          inputs:
            staging.stg_cities: [{id: 7, name: "  Rome "}]
          outputs:
            partial: true
            query: [{id: 7, name: Rome}]
        """,
    )
    assert re.search(r"Successfully Ran\W+1\b", shop.run("sqlmesh", "test").ok().output)
    assert '"bronze"."orders"' in shop.run("sqlmesh", "render", "silver.order__staged").ok().stdout
    shop.run("sqlmesh", "dag", "dag.html").ok()
    assert "stg_cities" in (shop.root / "dag.html").read_text()
    shop.build().ok()
    audited = shop.run("sqlmesh", "audit", "--model", "silver.order").ok()
    assert re.search(r"order__key_unique .*PASS", audited.output)


def test_mistakes_are_reported_in_place(shop):
    def refusal():
        outcome = shop.run("sqlmesh", "render", "silver.city")
        assert outcome.returncode
        assert "Traceback" not in outcome.output
        return outcome.output

    shop.edit("stg_cities", "stg_citys")
    assert re.search(r"case.yaml:7:\d+.*did you mean 'stg_cities'", refusal(), re.DOTALL)
    shop.edit("stg_citys", "stg_cities")

    shop.write("models/other.sql", "MODEL (name other.stg_cities); SELECT 1 AS id")
    assert "`source: other.stg_cities` or `source: staging.stg_cities`" in refusal()

    shop.write("models/other.sql", "MODEL (name silver.city); SELECT 1 AS id")
    theirs = shop.root / "models/other.sql"
    assert f"the specs build silver.city, and {theirs} defines it too" in refusal()

    shop.edit("[trim]", "[trimm]")
    assert "error[UnknownTransformError]" in refusal()


AWKWARD = 'it\'s {{ x }} {% if {# @start_ds @{y} @@ */ -- \\\\ ; "é"\n  model(dialect mysql)'


def test_users_text_stays_text(project):
    quoted = '"' + AWKWARD.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
    project.write_specs(f"""
        spec_version: 1
        entities:
          select:
            grain: one row
            description: {quoted}
            key: [user]
            source: things
            materialization: incremental_by_key
            fields:
              user: {{type: int, from: "$['@timestamp']"}}
              said: {{type: string, value: {quoted}, description: {quoted}}}
    """)
    project.sql('create table bronze.things as select 1 as "@timestamp"')
    project.build().ok()
    assert project.sql('select "user", said from silver."select"') == [(1, AWKWARD)]
    comments = project.sql(
        "select comment from duckdb_views() where view_name = 'select' union all "
        "select comment from duckdb_columns() where table_name = 'select' and column_name = 'said'"
    )
    assert comments == [(AWKWARD,), (AWKWARD,)]


def test_compiled_files_are_the_same_models(project):
    project.write_specs("""
        spec_version: 1
        entities:
          visit:
            grain: one row per visit
            key: [id]
            scd: type2
            source: visits
            quarantine: {retention: 1d}
            unmapped: [$._ingested_at]
            freshness: {warn_after: 1d, error_after: 2d}
            fields: {id: int, pages: int}
    """)
    project.sql("create table bronze.visits as select 1 id, 2 pages, now() _ingested_at")
    project.bloomery("compile", "--out", "out").ok()
    (project.root / "warehouse.duckdb").rename(project.root / "out/warehouse.duckdb")
    project.run("sqlmesh", "plan", *PLAN, cwd="out").ok()
    (project.root / "out/warehouse.duckdb").rename(project.root / "warehouse.duckdb")
    assert project.sql("select id, pages from silver.visit") == [(1, 2)]
    assert "No changes to plan" in project.build().ok().output
