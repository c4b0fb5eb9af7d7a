"""The project in `bakery/` is imported, checked, switched over, and given bad rows."""

import json
import shutil
from pathlib import Path

from integration_tests.harness import Project

LEFT = {"order_ages", "recent_orders"}


def bakery(root):
    shutil.copytree(Path(__file__).with_name("bakery"), root)
    project = Project(root, "dbt")
    for command in ("deps", "seed", "build --resource-type model snapshot"):
        project.run("dbt", *command.split()).ok()
    return project


def imported(project, *options, exit_code=0):
    outcome = project.bloomery("import", "dbt", "--format", "json", *options)
    assert outcome.returncode == exit_code, outcome.output
    return json.loads(outcome.stdout)


def require_equal_rows(report):
    assert {each["name"] for each in report["left"] if each["kind"] == "model"} == LEFT
    unequal = [c for c in report["comparisons"] if c["missing"] or c["extra"] or c["error"]]
    assert (len(report["comparisons"]), unequal) == (21, [])


def test_a_project_is_imported_and_switched_over(tmp_path):
    project = bakery(tmp_path / "café bakery")
    theirs = {path: path.read_bytes() for path in (project.root / "models").rglob("*.*")}
    report = imported(project, "--verify")
    require_equal_rows(report)
    assert theirs == {path: path.read_bytes() for path in (project.root / "models").rglob("*.*")}
    assert [each["code"] for each in report["findings"]] == ["FanoutRisk"]
    assert project.sql("select sum(mrr), sum(change) from main_silver.mrr") == [(200, 70)]

    project.edit("fee as mrr", "fee + customer_id - 1 as mrr", "steps/revenue/mrr.sql")
    outcome = project.bloomery("import", "dbt", "--select", "mrr", "--verify")
    assert outcome.returncode == 1
    assert "mrr: 2 of 6 rows differ, in mrr, change" in outcome.stdout

    for each in report["models"]:
        (project.root / each["original_file"].replace("helpdesk: ", "helpdesk/")).unlink()
    project.sql("update raw.raw_customers set tier = 'gold' where id = 2")
    project.run(
        "dbt", "build", "--exclude", "resource_type:seed", "package:bloomery,resource_type:test"
    ).ok()
    versions = "select tier from main.customer_tiers_versions where id = 2 order by valid_from"
    assert project.sql(versions) == [("plain",), ("gold",)]
    asked = project.bloomery("query", "--metrics", "shipped_share", "--format", "csv").ok()
    assert float(asked.stdout.split()[1]) == 0.5

    project.sql("update raw.raw_orders set customer = 9 where id = 10")
    assert "fail_above" in project.run("dbt", "run", "--select", "stg_orders").output
    assert project.sql("select max(customer_id), count(*) from main.stg_orders") == [(2, 4)]
