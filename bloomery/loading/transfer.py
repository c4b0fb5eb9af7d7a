"""Bring a batch's rows to where the warehouse can select them. No reader sees them there."""

import math
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from bloomery.loading.scratch import Scratch, limits
from bloomery.loading.staging import Batch
from bloomery.progress import Progress
from bloomery.tables import execute, qualified, text
from bloomery_core.lower.blueprint import External
from bloomery_core.types import INT
from bloomery_core.warehouse import Warehouse, WarehouseError

ROW_NUMBER = "position_in_file"

_ROWS_IN_A_GROUP = 8192  # Parquet is written a group at a time, from memory
_LONGEST_STATEMENT = 800_000  # characters; Trino takes a million


@dataclass
class Transfer:
    warehouse: Warehouse
    schema: str
    scratch: Scratch
    progress: Progress
    helpers: list[str] = field(default_factory=list)

    def write(self, statements: Iterable[str], width: int = 0) -> None:
        """Run statements that fill tables of up to `width` columns, in one transaction."""
        create = f"CREATE SCHEMA IF NOT EXISTS {self.warehouse.dialect.quote(self.schema)}"
        # A DuckDB warehouse runs in this process, and would keep all that it writes in memory.
        settings = limits(width) if self._is_local else {}
        limit = [f"SET {name} = {text(value)}" for name, value in settings.items()]
        execute(self.warehouse, [*limit, create, *statements])
        if settings:
            execute(self.warehouse, [f"RESET {name}" for name in settings])

    def send(self, batch: Batch) -> str:
        """The rows as an item of a FROM clause, with `ROW_NUMBER` and the scratch columns."""
        rows = f"SELECT rowid + 1 AS {ROW_NUMBER}, * FROM {batch.scratch_table}"
        if not self._is_local:
            return self._insert(batch, rows)
        path = text(str(self.scratch.path()))
        self.scratch.fetch(
            f"COPY ({rows}) TO {path} (FORMAT parquet, ROW_GROUP_SIZE {_ROWS_IN_A_GROUP})"
        )
        return f"read_parquet({path})"

    @property
    def _is_local(self) -> bool:
        return self.warehouse.dialect.name == "duckdb"

    def _insert(self, batch: Batch, rows: str) -> str:
        name = External(None, self.schema, f"load_{secrets.token_hex(8)}__incoming")
        self.helpers.append(helper := qualified(self.warehouse, name))
        columns = {ROW_NUMBER: INT} | {f"c{n}": t for n, t in enumerate(batch.columns.values())}
        typed = {name: self.warehouse.dialect.physical_type(t) for name, t in columns.items()}
        definitions = ", ".join(f"{name} {physical}" for name, physical in typed.items())
        self.write([f"CREATE TABLE {helper} ({definitions})"])

        casts = ", ".join(f"CAST({name} AS {physical})" for name, physical in typed.items())
        sent = 0
        for tuples in _statement_sized(self.scratch.stream(rows)):
            self.progress.begin(f"sending {batch.file.path}: {sent:,} of {batch.size:,} rows")
            values = f"(VALUES {','.join(tuples)}) AS incoming ({', '.join(typed)})"
            execute(self.warehouse, [f"INSERT INTO {helper} SELECT {casts} FROM {values}"])
            sent += len(tuples)
        return helper


@contextmanager
def open_transfer(
    warehouse: Warehouse, schema: str, scratch: Scratch, progress: Progress
) -> Iterator[Transfer]:
    transfer = Transfer(warehouse, schema, scratch, progress)
    try:
        yield transfer
    finally:
        for helper in transfer.helpers:
            # If the connection is lost, the first error is the one to show.
            with suppress(WarehouseError):
                execute(warehouse, [f"DROP TABLE IF EXISTS {helper}"])


def _statement_sized(rows: Iterable[tuple[object, ...]]) -> Iterator[list[str]]:
    tuples: list[str] = []
    length = 0
    for row in rows:
        written = f"({','.join(map(_literal, row))})"
        if tuples and length + len(written) > _LONGEST_STATEMENT:
            yield tuples
            tuples, length = [], 0
        tuples.append(written)
        length += len(written) + 1
    if tuples:
        yield tuples


def _literal(value: object) -> str:
    """Everything travels as text, which each engine casts back exactly."""
    if value is None:
        return "NULL"
    if isinstance(value, float) and not math.isfinite(value):
        return text(str(value).replace("inf", "Infinity").replace("nan", "NaN"))
    return text(str(value))
