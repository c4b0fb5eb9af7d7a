"""A DuckDB of our own on disk, which holds the files' rows until all have been read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from bloomery.onboarding.loading import LoadError
from bloomery.onboarding.loading.saved_file import SavedFile
from bloomery_core.base.types import LogicalType
from bloomery_core.engines import get_dialect

LOCAL = get_dialect("duckdb")
"""Here it is a library for reading files, whichever engine the warehouse has."""
ScratchError, InvalidInput = duckdb.Error, duckdb.InvalidInputException
LAST_RESORT = "4GB"

text = LOCAL.string


@dataclass(frozen=True)
class Column:
    header: str
    """As the file names it."""
    value: str
    """SQL over the scratch table."""
    type: LogicalType


@dataclass(frozen=True)
class Rows:
    """The rows of a file or a sheet, in order, in a scratch table."""

    file: SavedFile
    table: str
    columns: list[Column]
    digest: str


class Scratch:
    def __init__(self, folder: Path, connection: duckdb.DuckDBPyConnection) -> None:
        self._folder, self._connection, self._numbers = folder, connection, count()
        self._width = 0

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        try:
            try:
                return self._connection.execute(sql).fetchall()
            except duckdb.OutOfMemoryException:
                # Very long values, or the large pages of some Parquet files, must be held whole.
                self._connection.execute(f"SET memory_limit = {text(LAST_RESORT)}")
                return self._connection.execute(sql).fetchall()
        except (duckdb.IOException, duckdb.OutOfMemoryException, duckdb.FatalException) as error:
            raise LoadError(
                str(error).partition("\n")[0],
                hint=f"free some space in {self._folder.parent}, or split the file",
            ) from error

    def count(self, rows: str) -> int:
        """`rows` is what follows FROM."""
        return int(self.fetch(f"SELECT count(*) FROM {rows}")[0][0])

    def stream(self, sql: str) -> Iterator[tuple[Any, ...]]:
        cursor = self._connection.execute(sql)
        while rows := cursor.fetchmany(2048):
            yield from rows

    def keep(self, select: str, width: int) -> str:
        """Store a query's rows in a new table, and return its name."""
        self._width = max(self._width, width)
        self.fetch(f"SET memory_limit = {text(limits(self._width)['memory_limit'])}")
        table = f"rows_{next(self._numbers)}"
        try:
            self._connection.execute(f"CREATE TABLE {table} AS {select}")
        except (duckdb.IOException, duckdb.OutOfMemoryException, duckdb.TransactionException):
            self.fetch(f"SET memory_limit = {text(LAST_RESORT)}")
            self.fetch(f"CREATE TABLE {table} AS {select}")
        return table

    def path(self) -> Path:
        """For a file that goes when the scratch space does."""
        return self._folder / f"file_{next(self._numbers)}"

    @contextmanager
    def file(self) -> Iterator[Path]:
        """For a file that goes at the end of the block."""
        yield (path := self.path())
        path.unlink(missing_ok=True)


def limits(width: int = 0) -> dict[str, str]:
    """DuckDB fills what it is given. Each thread holds a group of rows, of megabytes a column."""
    return {"memory_limit": f"{48 + 6 * width}MB", "threads": "1"}


@contextmanager
def open_scratch() -> Iterator[Scratch]:
    with TemporaryDirectory(prefix="bloomery-load-") as folder:
        settings = {"temp_directory": f"{folder}/spill", "autoinstall_known_extensions": "0"}
        with duckdb.connect(config={**limits(), **settings}) as connection:
            # Small groups suit files of any width, and rows that are read once need no compression.
            connection.execute(f"""
                ATTACH {text(f"{folder}/scratch.duckdb")} AS scratch (ROW_GROUP_SIZE 8192);
                USE scratch;
                SET force_compression = 'uncompressed';
                SET TimeZone = 'UTC';
                SET enable_progress_bar = false
            """)
            yield Scratch(Path(folder), connection)
