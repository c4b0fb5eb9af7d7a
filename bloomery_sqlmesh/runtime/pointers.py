"""Which of a model's tables holds its rows of record.

SQLMesh gives each version of a model a table, and does not tell a build which environment it is
for. So two one-row views beside the tables say which one is prod's, and which one was copied from
it and has missed nothing since.
"""

import hashlib
from dataclasses import dataclass

from sqlglot import exp
from sqlmesh.core.engine_adapter.base import EngineAdapter
from sqlmesh.core.snapshot import Snapshot, SnapshotTableInfo

_LIVE, _COPY = "live", "copy"


@dataclass(frozen=True)
class TablePointers:
    adapter: EngineAdapter
    snapshot: Snapshot | SnapshotTableInfo

    def live_table(self) -> str | None:
        """The one that prod shows, or last showed."""
        return self._read(_LIVE)

    def current_copy(self) -> str | None:
        return self._read(_COPY)

    def note_copy(self, table: str) -> None:
        self._write(_COPY, table)

    def outdate_copy(self) -> None:
        self.adapter.drop_view(self._view(_COPY))

    def make_live(self, table: str) -> None:
        self._write(_LIVE, table)
        self.outdate_copy()

    def _read(self, role: str) -> str | None:
        if not self.adapter.table_exists(self._view(role)):
            return None
        [(table,)] = self.adapter.fetchall(exp.select("*").from_(self._view(role)))
        return str(table)

    def _write(self, role: str, table: str) -> None:
        self.adapter.create_view(
            self._view(role), exp.select(exp.Literal.string(table).as_("name"))
        )

    def _view(self, role: str) -> exp.Table:
        view = exp.to_table(self.snapshot.table_name())
        digest = hashlib.sha256(self.snapshot.name.encode()).hexdigest()[:16]
        return exp.table_(f"bloomery_{role}__{digest}", view.db, view.catalog or None, quoted=True)
