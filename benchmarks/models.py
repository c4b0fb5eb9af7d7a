"""What TPC-H's 22 queries cost as bare SQL files, under dbt on DuckDB."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Result, best, new_project, run
from tests.support import tpch

SCALE = os.environ.get("BLOOMERY_TPCH_SCALE", "1")


def measure(scratch: Path, peer: Path) -> Iterator[Result]:
    import duckdb

    files = tpch.generate(SCALE, scratch / "data")
    ours, plain = new_project(scratch / "ours"), new_project(scratch / "plain")
    for generated in ("bloomery.yaml", "packages.yml", "package-lock.yml"):
        (plain / generated).unlink(missing_ok=True)
    (ours / "specs/tpch.yaml").write_text(tpch.specs(files))
    for folder in (ours / "steps", plain / "models"):
        folder.mkdir(exist_ok=True)
    for name in tpch.NAMES:
        text = tpch.query(name).strip().rstrip(";")
        (ours / f"steps/{name}.sql").write_text(text)
        text = re.sub(r"sum\(l_quantity\)(?=\s+FROM)", r"\g<0> AS quantity", text)
        (plain / f"models/{name}.sql").write_text(f"{{{{ config(materialized='table') }}}}\n{text}")
    for project, schema in ((ours, "bronze"), (plain, "main")):
        with duckdb.connect(project / "warehouse.duckdb") as connection:
            connection.execute(f"create schema if not exists {schema}")
            for table, file in files.items():
                connection.execute(f"create table {schema}.{table} as from '{file}'")
        run("dbt", "run", cwd=project)  # builds the entities, and fills the caches
    select = ("run", "--select", *tpch.NAMES)
    costs = best(lambda: run("dbt", *select, cwd=ours), lambda: run("dbt", *select, cwd=plain))
    name = f"build TPC-H's 22 queries as models at scale {SCALE}, against plain dbt"
    yield Result(name, costs[0].seconds, costs[1].seconds, 1.1)
