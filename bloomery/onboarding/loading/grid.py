"""The rows under a header, in the scratch space, each with the line that it came from."""

import csv
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from bloomery.onboarding.loading.cells import Row
from bloomery.onboarding.loading.header import Header
from bloomery.onboarding.loading.saved_file import LONGEST_ROW, SavedFile
from bloomery.onboarding.loading.scratch import InvalidInput, Scratch, text

_SPARE_COLUMNS = 16


@dataclass(frozen=True)
class Grid:
    file: SavedFile
    header: Header
    scratch: Scratch
    table: str
    relation: str
    """For a FROM clause: `n`, which counts from 0, `line`, `follows_gap`, `cell_count`, `c0`..."""
    width: int

    @classmethod
    def of_lines(cls, file: SavedFile, header: Header, table: str, scratch: Scratch) -> Self:
        """From a table that has a whole row for each line."""
        width = len(header.names)
        place = f"rowid + {header.first_data_line} AS line, false AS follows_gap"
        relation = f"(SELECT rowid AS n, {place}, {width} AS cell_count, * FROM {table})"
        return cls(file, header, scratch, table, relation, width)

    @property
    def columns(self) -> list[str]:
        return [f"c{position}" for position in range(self.width)]

    @cached_property
    def size(self) -> int:
        return self.scratch.count(self.table)

    @property
    def has_long_rows(self) -> bool:
        return bool(self.scratch.count(f"{self.relation} WHERE cell_count > {self.width}"))

    def rows(self, condition: str, limit: int | None = None) -> list["GridRow"]:
        found = self.scratch.fetch(f"""
            SELECT n, line, follows_gap, cell_count, {", ".join(self.columns)}
            FROM {self.relation} WHERE {condition} ORDER BY n LIMIT {limit or "ALL"}
        """)
        return [GridRow.of(*each) for each in found]


@dataclass(frozen=True, kw_only=True)
class GridRow(Row):
    n: int
    cell_count: int
    """As the file has it: `cells` are padded or cut to the header's width."""

    @classmethod
    def of(cls, n: int, line: int, follows_gap: bool, cell_count: int, *cells: Any) -> Self:
        return cls(line, [cell or "" for cell in cells], follows_gap, n=n, cell_count=cell_count)


def is_among(numbers: Collection[int]) -> str:
    """SQL that is true of the rows with these values of `n`."""
    listed = text(",".join(map(str, [-1, *numbers])))
    return f"(n IN (SELECT CAST(unnest(string_split({listed}, ',')) AS BIGINT)))"


def width_of(header: Header, sample: Sequence[Row]) -> int:
    """A spreadsheet may save thousands of empty cells after its last column."""
    used = max(row.reach for row in (*sample, Row(0, header.names)))
    return min(len(header.names), used + _SPARE_COLUMNS)


def store_rows(
    file: SavedFile, header: Header, width: int, rows: Iterable[Row], scratch: Scratch
) -> Grid:
    columns = {"line": "BIGINT", "follows_gap": "BOOLEAN", "cell_count": "INTEGER"}
    columns |= {f"c{position}": "VARCHAR" for position in range(width)}
    with scratch.file() as regular:
        with regular.open("w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy, quoting=csv.QUOTE_ALL)
            for row in rows:
                cells, count = row.cells, len(row.cells)
                if count != width:
                    cells = [*cells[:width], *[""] * (width - count)]
                    count = max(min(count, width), row.reach)
                writer.writerow((row.line, row.follows_gap, count, *cells))
        select = f"""
            FROM read_csv(
              {text(str(regular))}, columns = {columns}, auto_detect = false, header = false,
              delim = ',', quote = '"', escape = '"', new_line = '\\r\\n',
              max_line_size = {LONGEST_ROW}, buffer_size = {LONGEST_ROW}
            )
        """
        try:
            table = scratch.keep(select, width)
        except InvalidInput as error:
            raise file.row_too_long() from error
    return Grid(file, header, scratch, table, f"(SELECT rowid AS n, * FROM {table})", width)
