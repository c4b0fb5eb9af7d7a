"""CSV and TSV. DuckDB reads the rows strictly; if it balks, a slower pass finds out why."""

import csv
import shutil
from collections import deque
from itertools import islice
from pathlib import Path

import duckdb

from bloomery.loading.layout import Layout, find_layout, read_rows
from bloomery.loading.saved_file import LONGEST_ROW, SavedFile
from bloomery.loading.scratch import Rows, Scratch
from bloomery.loading.totals import drop_total
from bloomery.tables import text
from bloomery_core.types import STRING


def read_delimited(file: SavedFile, scratch: Scratch) -> Rows:
    digest = file.digest_of_text()
    layout = find_layout(file)
    with scratch.file() as body:
        try:
            _copy_body(file, layout, body)
            table = scratch.keep(_select(layout, body), len(layout.names))
        except duckdb.InvalidInputException:
            _copy_body_row_by_row(file, layout, body)
            try:
                table = scratch.keep(_select(layout, body), len(layout.names))
            except duckdb.InvalidInputException as error:
                raise file.row_too_long() from error
    drop_total(file, scratch, table)
    return Rows(table, [(name, STRING) for name in layout.names], digest, layout.header.first_line)


def _select(layout: Layout, body: Path) -> str:
    names = [f"c{position}" for position in range(len(layout.names))]
    values = [f"nullif(ltrim({name}), '')" if layout.is_spaced else name for name in names]
    return f"""
        SELECT {", ".join(f"{value} AS {name}" for value, name in zip(values, names, strict=True))}
        FROM read_csv(
          {text(str(body))}, columns = {dict.fromkeys(names, "VARCHAR")}, auto_detect = false,
          delim = {text(layout.separator)}, quote = '"', escape = '"', header = false,
          max_line_size = {LONGEST_ROW}, buffer_size = {LONGEST_ROW}
        )
        WHERE {" OR ".join(f"trim({name}, ' ' || chr(9)) <> ''" for name in names)}
    """


def _copy_body(file: SavedFile, layout: Layout, body: Path) -> None:
    with file.open_text() as source, body.open("w", encoding="utf-8", newline="") as copy:
        deque(islice(source, layout.header.last_line), maxlen=0)
        shutil.copyfileobj(source, copy)


def _copy_body_row_by_row(file: SavedFile, layout: Layout, body: Path) -> None:
    """Leave out lines of spaces, and refuse the first row that does not fit the header."""
    width, skipped = len(layout.names), layout.header.last_line
    with file.open_text() as source, body.open("w", encoding="utf-8", newline="") as copy:
        writer = csv.writer(copy, delimiter=layout.separator, quoting=csv.QUOTE_ALL)
        lines = islice(source, skipped, None)
        try:
            for row in read_rows(lines, layout.separator, is_spaced=layout.is_spaced, strict=True):
                if len(row.cells) < width or row.reach > width:
                    raise file.refusal(
                        f"the header names {width} columns, and this row has {len(row.cells)}",
                        "add the missing cells, or delete the row"
                        if len(row.cells) < width
                        else f"put quotes around the value that holds {layout.separator!r}",
                        skipped + row.first_line,
                    )
                writer.writerow(row.cells[:width])
        except csv.Error as error:
            raise file.refusal(
                "a quoted value in this row does not end where its cell does",
                'close the quote; inside quotes, write a quote as ""',
                skipped + error.args[0],
            ) from error
