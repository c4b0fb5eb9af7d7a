"""CSV and TSV. DuckDB reads the rows strictly; if it balks, a slower pass finds out why."""

import csv
import re
import shutil
from collections import deque
from itertools import islice
from pathlib import Path

import duckdb

from bloomery.loading.layout import LONGEST_ROW, Layout, find_layout, is_value, read_rows
from bloomery.loading.saved_file import SavedFile
from bloomery.loading.scratch import Rows, Scratch
from bloomery.tables import text
from bloomery_core.types import STRING

_TOTAL = re.compile(r"(grand )?totals?|totale|totaal|sum|summe|gesamt(summe)?|ergebnis", re.I)


def read_delimited(file: SavedFile, scratch: Scratch) -> Rows:
    digest = file.digest_of_text()
    layout = find_layout(file)
    with scratch.file() as body:
        try:
            _copy_body(file, layout, body)
            table = scratch.keep(_select(layout, body), len(layout.names))
        except duckdb.InvalidInputException:
            _copy_body_row_by_row(file, layout, body)
            table = scratch.keep(_select(layout, body), len(layout.names))
    rows = Rows(table, [(name, STRING) for name in layout.names], digest, layout.header.first_line)
    _drop_total(file, scratch, rows)
    return rows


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


def _drop_total(file: SavedFile, scratch: Scratch, rows: Rows) -> None:
    """Left in, a spreadsheet's line of totals would double every sum."""
    last = scratch.fetch(f"SELECT rowid, * FROM {rows.table} ORDER BY rowid DESC LIMIT 1")
    if not last:
        return
    [(row_id, *cells)] = last
    (_, label), *others = [(n, cell.strip()) for n, cell in enumerate(cells) if cell]
    if not _TOTAL.fullmatch(label.rstrip(":")) or not all(is_value(cell) for _, cell in others):
        return
    if any(_is_sum(scratch, rows.table, f"c{position}", row_id) for position, _ in others):
        scratch.fetch(f"DELETE FROM {rows.table} WHERE rowid = {row_id}")
        file.notes.append(f"left out the last row, '{label}', which adds up those above it")
    else:
        file.notes.append(
            f"kept the last row, '{label}'; if it is a total, delete it and --replace"
        )


def _is_sum(scratch: Scratch, table: str, column: str, row_id: int) -> bool:
    """With either a point or a comma as the decimal mark."""
    numbers = [
        f"TRY_CAST(replace(regexp_replace({column}, '[^-0-9{mark}]', '', 'g'), ',', '.') AS DOUBLE)"
        for mark in ".,"
    ]
    gaps = [f"abs(sum(if(rowid = {row_id}, -{number}, {number}))) < 0.01" for number in numbers]
    return bool(scratch.fetch(f"SELECT {' OR '.join(gaps)} FROM {table}")[0][0])
