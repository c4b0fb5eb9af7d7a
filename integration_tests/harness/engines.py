"""SQL on a project's warehouse, past the hosts and past bloomery."""

from collections.abc import Mapping
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlglot

from tests.support import stand_ins

Rows = list[tuple[Any, ...]]


def on_duckdb(text: str, root: Path, env: Mapping[str, str]) -> Rows:
    import duckdb

    offline = {"autoinstall_known_extensions": False}
    with duckdb.connect(root / "warehouse.duckdb", config=offline) as connection:
        return connection.execute(text).fetchall()


def on_postgres(text: str, root: Path, env: Mapping[str, str]) -> Rows:
    import psycopg2

    settings = {name: env.get(f"PG{name.upper()}") for name in ("host", "port", "user", "password")}
    with closing(psycopg2.connect(dbname=env["PGDATABASE"], **settings)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(text)
        return cursor.fetchall() if cursor.description else []


def on_trino(text: str, root: Path, env: Mapping[str, str]) -> Rows:
    import trino

    settings = {name: env[f"TRINO_{name.upper()}"] for name in ("host", "port", "user", "catalog")}
    with trino.dbapi.connect(**settings) as connection:
        rows = [connection.cursor().execute(each).fetchall() for each in _statements(text)][-1]
        return [tuple(row) for row in rows]


def _statements(text: str) -> list[str]:
    ends = [
        token.start
        for token in sqlglot.tokenize(text, "trino")
        if token.token_type == sqlglot.TokenType.SEMICOLON
    ]
    spans = zip([-1, *ends], [*ends, len(text)], strict=True)
    return [statement for start, end in spans if (statement := text[start + 1 : end].strip())]


def run_sql(engine: str, text: str, root: Path, env: Mapping[str, str]) -> Rows:
    known = {"duckdb": on_duckdb, "postgres": on_postgres, "trino": on_trino}
    run = known.get(engine) or import_module(f"{stand_ins.__name__}.{engine}.harness").run_sql
    return run(text, root, env)


NOCASE = (
    "create collation nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
)
"""Gives PostgreSQL the collation that DuckDB has under this name."""
