"""`bloomery load`: its cost on PostgreSQL, and its memory as files grow."""

import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import psutil
import psycopg2

from benchmarks.measuring import Cost, Result, best, new_project, run
from tests.support import servers

_ROWS = 1_000_000
_COLUMNS = "id, paid_on, supplier, area, amount, note"


def measure(scratch: Path, peer: Path | None) -> Iterator[Result]:
    local, file = new_project(scratch / "duckdb"), _export(scratch, _ROWS)

    def into_duckdb(path: Path) -> Cost:
        for database in local.glob("*.duckdb"):
            database.unlink()
        return run("bloomery", "load", path, cwd=local)

    with servers.postgres() as variables:
        os.environ.update(variables)
        remote = scratch / "postgres"
        run("bloomery", "init", remote, "--engine", "postgres", "--template", "empty")
        psql = partial(run, shutil.which("psql") or "psql", "-v", "ON_ERROR_STOP=1", "-c")
        create = f"CREATE TABLE copied ({_COLUMNS.replace(',', ' text,')} text)"
        copy = partial(psql, create, "-c", f"\\copy copied FROM '{file}' CSV HEADER")
        load = partial(run, "bloomery", "load", file, cwd=remote)
        attempts = (partial(_in_new_database, each) for each in (load, copy))
        ours, copied, loaded = best(*attempts, partial(into_duckdb, file))
    title = "A million rows into PostgreSQL, against `psql \\copy` plus our load into DuckDB"
    yield Result(title, ours.seconds, copied.seconds + loaded.seconds, 2)

    small, large = (into_duckdb(_export(scratch, rows)) for rows in (300_000, 3_000_000))
    title = "Memory of a load of 200 MB, against one of 20 MB"
    yield Result(title, large.megabytes, small.megabytes, 1.5, "MB")


def _export(folder: Path, rows: int) -> Path:
    """About 67 bytes a row."""
    path = folder / f"payments_{rows}.csv"
    # In a process of its own, or the memory that it takes would count as the next command's.
    query = f"""
        COPY (
          SELECT n, DATE '2025-01-01' + CAST(n % 365 AS INTEGER), 'Supplier ' || hash(n) % 5000,
            'Area ' || n % 40, CAST(hash(n + 1) % 1000000 / 100 AS DECIMAL(9, 2)), md5(n::TEXT)[:19]
          FROM range({rows}) AS numbers (n)
        ) TO '{path}' (HEADER false, PREFIX '{_COLUMNS.replace(" ", "")}\n', SUFFIX '\n')
    """
    run("python", "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])", query)
    return path


def _in_new_database(command: Callable[[], Cost]) -> Cost:
    """With the CPU time of its sessions on the server, which is on this machine."""
    name, seconds = f"benchmark_{os.getpid()}", {}
    with closing(psycopg2.connect(dbname="postgres")) as admin, ThreadPoolExecutor() as pool:
        admin.autocommit, os.environ["PGDATABASE"] = True, name
        cursor = admin.cursor()
        cursor.execute(f"CREATE DATABASE {name}")
        running = pool.submit(command)
        while not wait([running], timeout=0.02).done:
            cursor.execute("SELECT pid FROM pg_stat_activity WHERE datname = %s", [name])
            for (pid,) in cursor.fetchall():
                with suppress(psutil.NoSuchProcess):
                    seconds[pid] = sum(psutil.Process(pid).cpu_times()[:2])
        cursor.execute(f"DROP DATABASE {name} WITH (FORCE)")
    cost = running.result()
    return Cost(cost.seconds + sum(seconds.values()), cost.megabytes)
