"""A DuckDB of our own on disk, which holds the files' rows until all have been read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from bloomery.loading import LoadError
from bloomery.tables import text
from bloomery_core.types import LogicalType

_LAST_RESORT = "4GB"


@dataclass(frozen=True)
class Rows:
    """A file's rows, in order, in a scratch table whose columns are `c0`, `c1`, ..."""

    table: str
    columns: list[tuple[str, LogicalType]]
    """Named as the file names them."""
    digest: str
    header_line: int = 0


class Scratch:
    def __init__(self, folder: Path, connection: duckdb.DuckDBPyConnection) -> None:
        self._folder, self._connection, self._numbers = folder, connection, count()
        self._width = 0

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        try:
            return self._connection.execute(sql).fetchall()
        except (duckdb.IOException, duckdb.OutOfMemoryException, duckdb.FatalException) as error:
            raise LoadError(
                str(error).partition("\n")[0],
                hint=f"free some space in {self._folder.parent}, or split the file",
            ) from error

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
        except (duckdb.IOException, duckdb.OutOfMemoryException):
            # Very long values, or the large pages of some Parquet files, must be held whole.
            self.fetch(f"SET memory_limit = {text(_LAST_RESORT)}")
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
    """Each thread holds a group of rows in memory, and a usual group takes megabytes a column."""
    return {"memory_limit": f"{192 + 8 * width}MB", "threads": "2"}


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
