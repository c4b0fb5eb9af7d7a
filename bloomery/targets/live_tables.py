"""Blueprint SQL on a warehouse's tables as they are now, with no host to look things up."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from sqlglot import exp

from bloomery.onboarding.tables import execute, tables_in
from bloomery_core.engines import Dialect, Embedding
from bloomery_core.lower.blueprint import Column, External, HostModel, Input, Own, Published, Stored
from bloomery_core.storage.tables import Table, Tables
from bloomery_core.warehouse import Warehouse, WarehouseError

_GATE_MESSAGE = re.compile(r"is not published: (\S+ fails on \d+ row.*\))")


class LiveTables(Embedding):
    dialect: Dialect

    def __init__(self, warehouse: Warehouse) -> None:
        super().__init__(warehouse.dialect)
        self.warehouse = warehouse
        self.storage = Tables(self.dialect, self.execute, warehouse.fetch)
        self._types: dict[Input, dict[str, str]] = {}

    def rows(self, query: exp.Expr) -> list[tuple[Any, ...]]:
        return self.warehouse.fetch(self.dialect.render(query, self))

    def breaches(self, gate: exp.Query) -> str | None:
        """What a gate says against a build, if anything."""
        try:
            self.rows(gate)
        except WarehouseError as error:
            if reasons := breaches_in(error):
                return reasons
            raise
        return None

    def execute(self, statement: str) -> None:
        execute(self.warehouse, [statement])

    def relation(self, source: Input) -> str:
        match source:
            case Stored(relation, columns) | Published(name=relation, columns=columns):
                return self.rows_as(relation, columns)
        return super().relation(source)

    def rows_as(self, table: Own, columns: tuple[Column, ...]) -> str:
        """An item of a FROM clause, whether or not the table and its columns are there."""
        types = {each.name: self.dialect.physical_type(each.type) for each in columns}
        found = self.located(table) if self.column_types(table) else None
        values = ", ".join(self.storage.values_as(types, found))
        return f"(SELECT {values} {f'FROM {found}' if found else 'WHERE FALSE'})"

    def column_types(self, table: Input) -> Mapping[str, str]:
        """Empty where there is no such table."""
        if isinstance(table, Stored | Published | HostModel):
            return {}
        if table not in self._types:
            try:
                self._types[table] = self.storage.column_types(self.located(table))
            except WarehouseError:
                if table.name in self.neighbours(table):
                    raise
                self._types[table] = {}
        return self._types[table]

    def forget(self, table: Own) -> None:
        """After it has been created or altered."""
        self._types.pop(table, None)

    def has_column(self, table: Input, name: str) -> bool:
        """As the engine would find it."""
        return self.storage.folded(name) in self.column_types(table)

    def neighbours(self, table: Own | External) -> list[str]:
        """The tables in its schema."""
        catalog = table.catalog if isinstance(table, External) else None
        return [*tables_in(self.warehouse, table.schema.lower(), catalog)]

    def located(self, table: Own | External) -> Table:
        catalog = table.catalog if isinstance(table, External) else None
        return Table(catalog or self._catalog, table.schema, table.name, super().relation(table))

    @cached_property
    def _catalog(self) -> str:
        return str(self.warehouse.fetch("SELECT current_catalog")[0][0])


def breaches_in(error: WarehouseError) -> str | None:
    """A gate's own words, if it was a gate that failed. They hold no private value."""
    found = _GATE_MESSAGE.search(error.message)
    return found[1].partition('", query_id=')[0] if found else None
