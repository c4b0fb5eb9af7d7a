"""Runs trees on an engine, in a session that is not in UTC."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import sqlglot
from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.engines import Dialect, Embedding, get_dialect
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import HostModel, Input
from bloomery_core.storage.tables import Table, Tables
from tests.support import servers

ZONE = "America/Chicago"


class _Tables(Embedding):
    def __init__(self, engine: "Engine", queries: Mapping[str, str]) -> None:
        super().__init__(engine.dialect)
        self.engine, self.queries, self.types = engine, queries, {}

    def column_types(self, table: Input) -> Mapping[str, str]:
        if self.engine.knows_types and table not in self.types:
            self.types[table] = self.engine.column_types(self.queries[table.name])
        return self.types.get(table, {})

    def relation(self, source: Input) -> str:
        return f"({self.queries[source.name]})"


@dataclass
class Engine:
    dialect: Dialect
    cursor: Callable[[], Any]
    knows_types: bool = True
    """As a host does, unless the source is no table."""

    @property
    def name(self) -> str:
        return self.dialect.name

    def fetch(self, text: str) -> list[tuple]:
        cursor = self.cursor()
        cursor.execute(text)
        return [tuple(row) for row in cursor.fetchall()]

    def column_types(self, query: str) -> dict[str, str]:
        """What the hosts would find in a table of the query's rows."""
        cursor = self.cursor()
        if self.name == "postgres":
            cursor.execute(f"SELECT * FROM ({query}) AS q LIMIT 0")
            types = ", ".join(f"FORMAT_TYPE({each.type_code}, NULL)" for each in cursor.description)
            names = [each.name for each in cursor.description]
            listed = zip(names, *self.fetch(f"SELECT {types}"), strict=True)
        else:
            cursor.execute(f"SELECT * FROM ({query}) AS q LIMIT 0").fetchall()
            listed = ((each[0], str(each[1])) for each in cursor.description)
        listing = [(name, of_type, "YES") for name, of_type in listed]
        return Tables(self.dialect, print, lambda _: listing).column_types(Table("", "", "", ""))

    def rows(self, query: exp.Expr, **tables: str) -> list[tuple]:
        """As dbt would run it; and the same again as SQLMesh would, once SQLGlot has reread it."""
        text = self.dialect.render(query, _Tables(self, tables))
        rows = self.fetch(text)
        reread = text
        for _ in range(2):
            reread = sqlglot.parse_one(reread, self.name).sql(self.name, identify=True, copy=False)
        assert sorted(map(repr, self.fetch(reread))) == sorted(map(repr, rows))
        return rows

    def source(self, name: str) -> Input:
        """Stands for the query that `rows` is given under `name`."""
        return HostModel(name)

    def table(self, columns: Mapping[str, types.LogicalType], rows: Sequence[Sequence]) -> str:
        """A query that gives `rows`, numbered from 0 in the column `n`."""
        texts = [[n, *map(_text, row)] for n, row in enumerate(rows)]
        typed = {name: sql.cast(sql.column(name), of) for name, of in columns.items()}
        listed = sql.rows_of(texts, "listed", ["n", *columns])
        # Without DISTINCT, Trino would plan each expression once for every row.
        fenced = sql.derived(sql.select({}, listed, star=True).distinct(copy=False), "fenced")
        return self.dialect.render(sql.select({"n": sql.column("n"), **typed}, fenced))


def _text(value: object) -> exp.Expr:
    return exp.Null() if value is None else exp.Literal.string(str(value))


def as_json(variant: str | None) -> Any:
    """Numbers stay as they were written."""
    return variant and json.loads(variant, parse_float=str)


@contextmanager
def _duckdb() -> Iterator[Callable[[], Any]]:
    import duckdb

    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute(f"SET TimeZone = '{ZONE}'")
        yield lambda: connection


@contextmanager
def _postgres() -> Iterator[Callable[[], Any]]:
    import psycopg2.extras

    with servers.postgres() as env:
        settings = {key: env[f"PG{key.upper()}"] for key in ("host", "port", "user", "database")}
        with closing(psycopg2.connect(**settings, options=f"-c timezone={ZONE}")) as connection:
            connection.autocommit = True
            psycopg2.extras.register_default_jsonb(connection, loads=str)
            yield connection.cursor


@contextmanager
def _trino() -> Iterator[Callable[[], Any]]:
    import trino

    with servers.trino() as env:
        settings = {key: env[f"TRINO_{key.upper()}"] for key in ("host", "port", "user", "catalog")}
        with trino.dbapi.connect(**settings, timezone=ZONE) as connection:
            yield connection.cursor


CONNECTIONS = {"duckdb": _duckdb, "postgres": _postgres, "trino": _trino}


@contextmanager
def connect(name: str) -> Iterator[Engine]:
    with CONNECTIONS[name]() as cursor:
        yield Engine(get_dialect(name), cursor)
