"""What only a real host can show."""

from datetime import UTC, datetime, timedelta

SPECS = """
    spec_version: 1
    entities:
      sale:
        grain: one row per sale
        key: [id]
        source: sales
        unmapped: [$._ingested_at]
        freshness: {warn_after: 1h, error_after: 1w}
        fields: {id: int}
    ---
    marts_version: 1
    marts:
      sales: {grain: sale, base: sale, description: All sales.}
"""


def test_a_prefixed_build_names_its_run_and_a_stale_source_is_an_error(project):
    project.write_specs(SPECS)
    project.write("bloomery.yaml", "schema_prefix: dev")
    project.sql("create table bronze.sales as select 1 as id, now() - interval 1 day _ingested_at")
    before = datetime.now(UTC).date()
    project.build(dbt="run").ok()

    assert project.sql("select id from dev_silver.sale") == [(1,)]
    assert project.sql("select id from dev_gold.mart_sales") == [(1,)]
    [(run_id, day)] = project.sql(
        "select distinct run_id, run_date from dev_gold.mart_data_quality"
    )
    assert run_id
    assert day in (before, before + timedelta(days=1))
    assert project.sql(
        "select comment from (select table_name, comment from duckdb_tables() "
        "union all select view_name, comment from duckdb_views()) where table_name = 'mart_sales'"
    ) == [("All sales.",)]

    project.sql("update bronze.sales set _ingested_at = now() - interval 8 day")
    if project.host == "dbt":
        assert "ERROR STALE" in project.run("dbt", "source", "freshness").output
    else:
        assert "freshness_error' audit error" in project.build(1).ok().output
        assert "freshness_error ❌ FAIL" in project.run("sqlmesh", "audit").output
