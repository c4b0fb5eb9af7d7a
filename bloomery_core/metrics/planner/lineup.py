"""Lines up the groups of several CTEs. Stacking them matches NULL groups too, and needs no join."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.types import LogicalType
from bloomery_core.lower import sql
from bloomery_core.metrics.planner.aggregation import Pending
from bloomery_core.metrics.planner.draft import Draft


class Table(NamedTuple):
    """A CTE."""

    name: str
    columns: tuple[str, ...]
    mark: str | None = None
    """A column to add, which is 1 in the rows that come from here."""


class Lineup:
    def __init__(self, draft: Draft, groups: list[str], typed: Mapping[str, LogicalType]) -> None:
        self._draft, self._groups, self._typed = draft, groups, typed

    def merged(self, tables: list[Table], word: str) -> Table:
        """One row for each group that any of `tables` has."""
        if len(tables) == 1:
            return tables[0]
        stacked = self.stacked(tables)
        values = (name for name in stacked.columns if name not in self._groups)
        merged = {name: self.only_value(name).applied() for name in values}
        group_by = sql.columns(self._groups).values()
        query = sql.select(sql.columns(self._groups) | merged, stacked.name, group_by=group_by)
        return Table(self._draft.add(word, query), (*self._groups, *merged))

    def stacked(self, tables: list[Table]) -> Table:
        """The rows of all `tables`, with NULL in the columns that one lacks."""
        names = (name for each in tables for name in (*each.columns, each.mark) if name)
        columns = tuple(dict.fromkeys(names))
        branches: list[exp.Query] = []
        for table in tables:
            values = {name: sql.null(self._type_of(name)) for name in columns}
            values |= sql.columns(table.columns)
            values |= {table.mark: sql.literal(1, types.INT)} if table.mark else {}
            branches.append(sql.select(values, table.name))
        return Table(self._draft.add("stacked", sql.union_all(branches)), columns)

    def changed(self, table: Table, word: str, values: Mapping[str, exp.Expr]) -> Table:
        """`table` with some columns replaced or added."""
        if not values:
            return table
        outputs = sql.columns(table.columns) | dict(values)
        return Table(self._draft.add(word, sql.select(outputs, table.name)), tuple(outputs))

    def only_value(self, column: str) -> Pending:
        """Of a column that just one of the stacked rows fills."""
        return Pending(column, "max", self._type_of(column))

    def _type_of(self, column: str) -> LogicalType:
        return self._typed.get(column, types.INT)
