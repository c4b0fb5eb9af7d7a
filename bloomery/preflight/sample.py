"""Runs a mapping's SQL on some of a source's rows."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlglot import exp

from bloomery.targets.live_tables import LiveTables
from bloomery_core.base import types
from bloomery_core.engines import Embedding
from bloomery_core.lower.blueprint import Input

SAMPLE_ROWS = 10_000


class Sample(Embedding):
    """The newest rows where `newest_by` names a column, since a change shows there first.

    The columns in `missing` read as NULL, so that one fault does not hide the next.
    """

    def __init__(self, tables: LiveTables, missing: Collection[str], newest_by: str | None) -> None:
        super().__init__(tables.dialect)
        self.tables, self.missing, self._newest_by = tables, missing, newest_by

    def rows(self, query: exp.Query) -> list[tuple[Any, ...]]:
        return self.tables.warehouse.fetch(self.tables.engine.render(query, self))

    def column_types(self, table: Input) -> Mapping[str, str]:
        return self.tables.column_types(table)

    def relation(self, source: Input) -> str:
        text = self.dialect.physical_type(types.STRING)
        nulls = "".join(f", CAST(NULL AS {text}) AS {self.identifier(n)}" for n in self.missing)
        by = self._newest_by
        order = f" ORDER BY {self.identifier(by)} DESC NULLS LAST" if by else ""
        return f"(SELECT *{nulls} FROM {super().relation(source)}{order} LIMIT {SAMPLE_ROWS})"
