"""`dbt build` of many small entities, where the time is dbt's own and not the engine's."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.measuring import Cost, Result, at_once, new_project, run
from benchmarks.workload import SMALL, fields, is_cleansed, write_entities
from benchmarks.written_by_hand import write_checked_project

ENTITIES = int(os.environ.get("BLOOMERY_SMALL_ENTITIES", "100"))
_ROWS = """
SELECT
  CAST(n % {keys} AS TEXT) AS id, ' name ' || n AS f0, CAST(n % 50 - 1 AS TEXT) AS f1,
  CASE WHEN n % 30 > 0 THEN n || '.25' END AS f2, CAST(DATE '2025-01-01' + n AS TEXT) AS f3,
  'note' AS f4, TIMESTAMP '2025-06-01' + TO_MINUTES(n) AS _ingested_at, 'first' AS _load_id,
  CAST(n AS TEXT) AS _source_row_id
FROM (SELECT CAST(range AS INT) AS n FROM RANGE(100))
"""


def measure(scratch: Path, peer: Path) -> Iterator[Result]:
    projects = write_projects(scratch)
    builds = [partial(_build, root) for root in projects]
    at_once(*builds)  # fills the caches, and creates the tables
    ours, theirs = at_once(*builds)
    if _rows(projects[0], "silver") != _rows(projects[1], "main"):
        raise SystemExit("the two projects built different rows")
    name = f"`dbt build` of {ENTITIES} small entities, against by hand with the same checks"
    yield Result(name, ours.seconds, theirs.seconds, 1.2)
    yield Result("the same, in statements", *map(_statements, projects), 1.2, "statements")


def write_projects(scratch: Path) -> tuple[Path, Path]:
    ours = new_project(scratch / "ours")
    write_entities(ENTITIES, ours / "specs", SMALL)
    by_hand = write_checked_project(ENTITIES, scratch / "by_hand")
    for root in (ours, by_hand):
        with duckdb.connect(root / "warehouse.duckdb") as connection:
            connection.execute("CREATE SCHEMA bronze")
            for n in range(ENTITIES):
                rows = _ROWS.format(keys=90 if is_cleansed(n) else 100)
                connection.execute(f"CREATE TABLE bronze.raw_e{n} AS {rows}")
    return ours, by_hand


def _build(root: Path) -> Cost:
    (root / "logs/dbt.log").unlink(missing_ok=True)
    return run("dbt", "build", "--threads", "1", "--log-file-max-bytes", "0", cwd=root)


def _statements(root: Path) -> int:
    """The round trips of the last build, with BEGIN and COMMIT."""
    return (root / "logs/dbt.log").read_text().count("SQL status:")


def _rows(root: Path, schema: str) -> list[object]:
    columns = ", ".join(["id", *(f"f{n}" for n, _ in fields(SMALL))])
    queries = [f"SELECT {columns} FROM {schema}.e{n}" for n in range(ENTITIES)]
    for n in filter(is_cleansed, range(ENTITIES)):
        queries.append(f"SELECT id, _quality_ok FROM {schema}.e{n}")
        queries.append(f"SELECT _source_row_id FROM {schema}.e{n}__reject")
    with duckdb.connect(root / "warehouse.duckdb", read_only=True) as connection:
        return [connection.execute(f"{query} ORDER BY ALL").fetchall() for query in queries]
