"""dbt's tables and queries as the warehouse sees them. Nothing here writes."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlglot import exp

from bloomery.onboarding.importing import Untranslatable
from bloomery.onboarding.importing.manifest import Manifest, Node
from bloomery.onboarding.importing.written_sql import WrittenSql, with_relations
from bloomery_core.base import types
from bloomery_core.base.errors import BloomeryError
from bloomery_core.base.types import DecimalType, LogicalType
from bloomery_core.storage.tables import Table, Tables
from bloomery_core.typecheck.arithmetic import QUOTIENT_SCALE
from bloomery_core.warehouse import Warehouse, WarehouseError

_ALSO = {r'u?hugeint|ubigint|"null"': types.INT, r"uuid|enum.*|name|unknown": types.STRING}
_UNBOUNDED = "numeric"
_LONG_SCALE = 18


@dataclass(frozen=True)
class Column:
    name: str
    type: LogicalType
    """`UNKNOWN` where specs have no type for it."""
    reported: str
    """The engine's name for its type."""

    @property
    def has_zone(self) -> bool:
        return "with time zone" in self.reported

    @property
    def is_unbounded(self) -> bool:
        return self.reported == _UNBOUNDED

    @property
    def is_short_float(self) -> bool:
        return self.reported in ("real", "float")


class Originals:
    """A query here names a node by its `handle`, and `fetch` defines those that it reads."""

    def __init__(self, manifest: Manifest, warehouse: Warehouse) -> None:
        self.manifest, self.warehouse, self.dialect = manifest, warehouse, warehouse.dialect
        self.handle = {node: f"_dbt_{n}" for n, node in enumerate(manifest.nodes.values())}
        self.handled = {handle: node for node, handle in self.handle.items()}
        self.fetch_plain = cache(warehouse.fetch)
        self.is_built, self.sql = cache(self._is_built), cache(self._sql)
        self.columns, self.uncollated = cache(self._columns), cache(self._uncollated)
        self._tables = Tables(self.dialect, self._execute, warehouse.fetch)

    def fetch(self, query: str, reads: Iterable[Node], ctes: Mapping[str, str] = {}) -> Any:
        return self.fetch_plain(self._whole(query, reads, ctes))

    def follows_zone(self, query: str, reads: Iterable[Node], ctes: Mapping[str, str]) -> bool:
        """Whether it gives other rows in UTC than in the session's time zone."""
        with self._tables.in_utc() as is_changed:
            if not is_changed:
                return False
            in_utc = self.warehouse.fetch(self._whole(query, reads, ctes))
        return bool(in_utc != self.fetch(query, reads, ctes))

    def holds(self, condition: str) -> bool:
        """Whether the engine takes a condition on constants to be true."""
        with suppress(WarehouseError):
            return bool(self.fetch_plain(f"SELECT {condition}")[0][0])
        return False

    def reads(self, node: Node) -> list[Node]:
        tables = self.sql(node).tree.find_all(exp.Table)
        return list(dict.fromkeys(self.handled[t.name] for t in tables if t.name in self.handled))

    def column_of(self, query: str, name: str, reads: Iterable[Node] = ()) -> Column:
        return self._probe(query, [name], reads)[0]

    def _execute(self, statement: str) -> None:
        with self.warehouse.cursor() as cursor:
            cursor.execute(statement)

    def _is_built(self, node: Node) -> bool:
        if node.config.get("materialized") == "ephemeral":
            return False
        with suppress(WarehouseError):
            return self.fetch_plain(f"SELECT 1 FROM {node.relation} LIMIT 0") == []
        return False

    def _uncollated(self, node: Node) -> str:
        """For a FROM clause: its rows as a build reads them."""
        if not self.is_built(node):
            return self.handle[node]
        table = Table(node.data["database"], node.data["schema"], node.identifier, node.relation)
        return self._tables.uncollated_rows(table, self.handle[node])

    def _sql(self, node: Node) -> WrittenSql:
        """The model's compiled query."""
        if node.kind != "model" or node.data["language"] != "sql":
            raise Untranslatable(f"the {node.kind} {node.name} is not in the warehouse")
        grammar, compiled = self.dialect.name, node.data.get("compiled_code") or ""
        # A macro may look a table up, and name it without ref() or source().
        named = (
            each
            for each in self.handle
            if each.kind in ("seed", "source") and each.relation in compiled
        )
        handles = {each.relation: self.handle[each] for each in (*named, *node.parents)}
        sql = WrittenSql(with_relations(compiled, grammar, handles), grammar)
        # A column may be qualified by the name that its table has in the warehouse.
        used = {each.table.lower() for each in sql.tree.find_all(exp.Column)}
        text = sql.text
        tables = (t for t in sql.tree.find_all(exp.Table) if t.name in self.handled and not t.alias)
        for table in sorted(tables, key=sql.span, reverse=True):
            if (name := self.handled[table.name].identifier).lower() in used:
                end = sql.span(table)[1]
                text = f"{text[:end]} AS {self.dialect.quote(name)}{text[end:]}"
        return sql if text == sql.text else WrittenSql(text, grammar)

    def _whole(self, query: str, reads: Iterable[Node], ctes: Mapping[str, str]) -> str:
        defined: dict[str, str] = {}

        def define(node: Node) -> None:
            if self.handle[node] in defined:
                return
            if self.is_built(node):
                defined[self.handle[node]] = f"SELECT * FROM {node.relation}"
                return
            for parent in self.reads(node):
                define(parent)
            defined[self.handle[node]] = self.sql(node).text

        for node in reads:
            define(node)
        listed = ",\n".join(f"{name} AS (\n{rows}\n)" for name, rows in {**defined, **ctes}.items())
        return f"WITH {listed}\nSELECT * FROM (\n{query}\n) AS whole" if listed else query

    def _columns(self, node: Node) -> list[Column]:
        rows = f"SELECT * FROM {self.handle[node]}"
        described = []
        if self.is_built(node):
            with suppress(WarehouseError):  # a source may be a file
                described = self.fetch_plain(self.dialect.client.describe(node.relation))
        columns = [self._column(name, reported) for name, reported, *_ in described]
        columns = columns or self._probe(rows, self.names_in(rows, [node]), [node])
        return [self._measured(each, node) if each.is_unbounded else each for each in columns]

    def names_in(self, query: str, reads: Iterable[Node]) -> list[str]:
        whole = self._whole(f"SELECT * FROM (\n{query}\n) AS listed LIMIT 0", reads, {})
        with self.warehouse.cursor() as cursor:
            cursor.execute(whole)
            cursor.fetchall()
            return [each[0] for each in cursor.description]

    def _probe(self, query: str, names: list[str], reads: Iterable[Node]) -> list[Column]:
        asked = (self.dialect.call("type_name", f"typed.{self.dialect.quote(n)}") for n in names)
        [reported] = self.fetch(
            f"SELECT {', '.join(f'{each} AS t{n}' for n, each in enumerate(asked))} "
            "FROM (SELECT 1 AS one) AS one "
            f"LEFT JOIN (SELECT * FROM (\n{query}\n) AS listed LIMIT 0) AS typed ON TRUE",
            reads,
        )
        return [*map(self._column, names, reported)]

    def _column(self, name: str, reported: str) -> Column:
        reported = reported.lower()
        of = self.dialect.client.logical_type(reported)
        if reported == _UNBOUNDED:
            of = DecimalType(types.MAX_PRECISION, QUOTIENT_SCALE)
        elif of == types.VARIANT and not re.fullmatch("jsonb?", reported):
            of = types.UNKNOWN  # as JSON, an array would be another thing to its readers
        of = next((t for pattern, t in _ALSO.items() if re.fullmatch(pattern, reported)), of)
        return Column(name, of, reported)

    def _measured(self, column: Column, node: Node) -> Column:
        """A decimal without limits gets more places if its values have them."""
        value = self.dialect.quote(column.name)
        finer = f"{value} <> ROUND({value}, {QUOTIENT_SCALE})"
        if self.fetch(f"SELECT 1 FROM {self.handle[node]} WHERE {finer} LIMIT 1", [node]):
            return Column(column.name, DecimalType(types.MAX_PRECISION, _LONG_SCALE), _UNBOUNDED)
        return column

    def as_ours(self, column: Column, of: LogicalType) -> str:
        """SQL for the column's value in one of our types."""
        value = self.dialect.quote(column.name)
        value = f"({value} AT TIME ZONE 'UTC')" if column.has_zone else value
        return f"CAST({value} AS {self.dialect.physical_type(of)})"


def first_line(error: Exception) -> str:
    text = error.failures[0].message if isinstance(error, BloomeryError) else str(error)
    return next((line.strip() for line in text.splitlines() if line.strip()), "")[:200]
