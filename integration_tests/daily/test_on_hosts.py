"""The quality history outlives all that a host can do to a table, and the commands connect."""

import json

SPECS = """
spec_version: 1
entities:
  sale:
    grain: one row per sale
    key: [id]
    source: sales
    quarantine: {retention: 90d}
    fields: {id: int, amount: {type: int, quality: [{rule: range, min: 0, on_fail: quarantine}]}}
"""
REJECTS = (
    "select rows_quarantined from {}.mart_data_quality_history "
    "where rule = '(entity)' order by built_at"
)


def test_each_build_of_production_is_kept_and_nothing_else(project):
    def rejects(schema="gold"):
        return [count for (count,) in project.sql(REJECTS.format(schema))]

    project.write_specs(SPECS)
    project.sql(
        "create table bronze.sales as from (values (1, 3), (2, -4), (3, -40)) t(id, amount)"
    )
    project.build(dbt="run").ok()
    project.edit("min: 0", "min: -10")
    if project.host == "dbt":
        project.build(dbt="run --empty").ok()
        project.build(dbt="run --select mart_data_quality_history").ok()
        assert rejects() == [2]
        project.build(dbt="run --full-refresh").ok()
    else:
        project.run("sqlmesh", "plan", "dev", "--auto-apply", "--no-prompts").ok()
        assert (rejects(), rejects("gold__dev")) == ([2], [2, 1])
        project.build().ok()
    assert rejects() == [2, 1]

    project.sql("delete from bronze.sales where id = 3")
    if project.host == "sqlmesh":
        project.run("sqlmesh", "plan", "--auto-apply", "--restate-model", "silver.*").ok()
        assert rejects() == [2, 1, 0]
        project.write("bloomery.yaml", "quality_history: 2d")
        project.build(day=5).ok()
        assert set(rejects()) == {0}
    else:
        project.sql(
            "update gold.mart_data_quality_history set built_at = built_at - interval 3 day "
            "where run_id <> (select max(run_id) from gold.mart_data_quality)"
        )
        project.write("bloomery.yaml", "quality_history: 2d")
        project.build(dbt="run").ok()
        assert rejects() == [1, 0]

    _try_the_commands(project)


def _try_the_commands(project):
    """On the same project, since a build is what costs time here."""
    [sale] = json.loads(project.bloomery("status", "--format", "json").ok().stdout)["entities"]
    assert (sale["builds"][-1]["rows"], sale["builds"][-1]["rejects"]) == (2, 0)

    project.write("old/specs.yaml", SPECS)
    project.edit("min: -10", "min: -5")
    tables = "select table_schema, table_name from information_schema.tables order by all"
    before = project.sql(tables)
    planned = project.bloomery("plan", "old", ".", "--data", "--format", "markdown").ok()
    assert "| `silver.sale` | 1 → 2 | 1 | 0 | 0 | 1 → 0 |" in planned.stdout
    assert project.sql(tables) == before

    project.sql("alter table bronze.sales rename amount to amounts")
    checked = project.bloomery("check", "--warehouse")
    assert (checked.returncode, "did you mean 'amounts'?" in checked.output) == (1, True)
