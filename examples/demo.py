"""Builds the sample shop on dbt and on SQLMesh, compares the two, and asks it a question."""

import shutil
import subprocess
import sys
from pathlib import Path

import duckdb

BIN = Path(sys.executable).parent
DEMO = Path(__file__).resolve().parent.parent / "build" / "demo"
BUILDS = {"dbt": "dbt build", "sqlmesh": "sqlmesh plan --auto-apply --no-prompts"}
MART = """
    SELECT order_id, ordered_day, status, customer_name, customer_segment, total
    FROM gold.mart_orders ORDER BY order_id
"""


def run(line: str, folder: Path, *, quietly: bool = False) -> None:
    print(f"\n$ {line}", flush=True)
    program, *args = line.split()
    done = subprocess.run([BIN / program, *args], cwd=folder, capture_output=quietly, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr if quietly else done.returncode)


def marts(host: str) -> list[list[tuple]]:
    with duckdb.connect(DEMO / host / "warehouse.duckdb") as warehouse:
        if host == "dbt":
            warehouse.sql(MART).show(max_width=120)
        tables = ("gold.mart_orders", "gold.mart_order_lines")
        return [warehouse.sql(f"FROM {table} ORDER BY ALL").fetchall() for table in tables]


shutil.rmtree(DEMO, ignore_errors=True)
DEMO.mkdir(parents=True)
for host, build in BUILDS.items():
    run(f"bloomery init {host} --host {host}", DEMO, quietly=True)
    run(build, DEMO / host, quietly=True)

print("\ngold.mart_orders, as dbt built it:")
if marts("dbt") != marts("sqlmesh"):
    sys.exit("The two hosts built different rows.")
print(f"SQLMesh built the same rows in both marts. The projects are in {DEMO}.")
run("bloomery query --metrics revenue,average_order_value --by ordered_month", DEMO / "dbt")
