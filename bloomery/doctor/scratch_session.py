"""A session on the user's warehouse, which reads and writes only a scratch schema."""

from collections.abc import Mapping

from bloomery.doctor.session import Rows, Session
from bloomery_core.lower.blueprint import Own
from bloomery_core.runtime.runner import Runner
from bloomery_core.runtime.scratch import ScratchNaming
from bloomery_core.warehouse import Warehouse


class ScratchSession(Session):
    def __init__(self, warehouse: Warehouse, naming: ScratchNaming, *, reprints: bool) -> None:
        """`reprints` is for a host that sends SQL as SQLGlot prints it again."""
        self.warehouse, self.naming, self.dialect = warehouse, naming, warehouse.dialect
        self._reprints, self._runner = reprints, Runner(warehouse)
        self._tables: dict[str, Own] = {}

    def answer(self, text: str) -> Rows:
        return self.warehouse.fetch(self.reprinted(text) if self._reprints else text)

    def stored(self, query: str) -> tuple[str, Mapping[str, str]]:
        if query not in self._tables:
            table = Own(self.naming.schema, f"given_{len(self._tables)}")
            self._runner.replace(table, query)
            self._tables[query] = table
        table = self._tables[query]
        return self._runner.relation(table), self._runner.column_types(table)
