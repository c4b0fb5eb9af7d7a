"""The semantic layer inside the dbt package, built by dbt and queried by dbt-metricflow."""

import csv
import subprocess
import sys
from datetime import date
from decimal import Decimal

import duckdb
import pytest

from bloomery import PrefixNaming
from integration_tests.harness import Project
from tests.metrics import brute_force, consumers, world

pytestmark = pytest.mark.engines

# dbt-metricflow pins an older MetricFlow, so both go into a folder in front of the environment.
PACKAGES = (
    *("dbt-metricflow==0.15.0", "metricflow==0.213.0"),
    *("halo", "log-symbols", "spinners", "termcolor", "update-checker"),
)
# The `mf` command itself would look for updates online.
QUERIES = """
import sys
from dbt_metricflow.cli.cli_configuration import CLIConfiguration
from dbt_metricflow.cli.main import query

configuration = CLIConfiguration()
for line in sys.argv[1:]:
    query.main(line.split(), obj=configuration, standalone_mode=False)
"""


def test_dbt_metricflow_gives_our_numbers(request, tmp_path):
    packages = request.config.cache.mkdir("dbt-metricflow")
    install = ["pip", "install", "--no-deps", "--target", packages, *PACKAGES]
    subprocess.run([sys.executable, "-m", *install], check=True, capture_output=True)
    project = Project.create(tmp_path, "dbt")
    project.write_specs(world.SPECS)
    with duckdb.connect(tmp_path / "warehouse.duckdb") as warehouse:
        world.load(warehouse.execute, naming=PrefixNaming("given"))
        for name in world.marts():
            warehouse.execute(f"create table bronze.{name} as from given_gold.mart_{name}")
    project.build(dbt="run").ok()

    questions = consumers.METRICFLOW_QUESTIONS
    arguments = [
        f"--metrics {','.join(each.metrics)} --csv {n}.csv --quiet"
        + (f" --group-by {','.join(consumers.metricflow_groups(each))}" if each.dimensions else "")
        for n, each in enumerate(questions)
    ]
    project.env["PYTHONPATH"] = str(packages)
    asking = project.start(sys.executable, "-c", QUERIES, *arguments)
    output, _ = asking.communicate()

    assert asking.returncode == 0, output
    for n, question in enumerate(questions):
        names = (*consumers.metricflow_groups(question), *question.metrics)
        with (tmp_path / f"{n}.csv").open(encoding="utf-8", newline="") as file:
            rows = [[_value(name, row[name]) for name in names] for row in csv.DictReader(file)]
        assert consumers.by_group(question, rows) == consumers.expected(question), question
    assert "stock_avg" in (tmp_path / ".bloomery/dbt/models/semantic/stocks.yml").read_text()


def _value(name: str, cell: str):
    if name == "first_sku":
        return cell
    if cell in ("", "None"):
        return None
    if name in brute_force.METRICS:
        return Decimal(cell)
    return date.fromisoformat(cell[:10]) if name.endswith(world.GRAINS) else cell
