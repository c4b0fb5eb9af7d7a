"""CSV and TSV. DuckDB reads a file with one whole row on each line; `csv` reads the others."""

import re
import shutil
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from bloomery.onboarding.loading.cells import Row
from bloomery.onboarding.loading.grid import Grid, store_rows, width_of
from bloomery.onboarding.loading.header import SAMPLED_ROWS, Header, find_header
from bloomery.onboarding.loading.quoting import BadQuote, Style, TooLong, read_rows
from bloomery.onboarding.loading.saved_file import LONGEST_ROW, PlainText, SavedFile
from bloomery.onboarding.loading.scratch import InvalidInput, Rows, Scratch, text
from bloomery.onboarding.loading.sifting import sift

# On a tie the comma loses, since it also serves as a decimal mark and in sentences.
_DELIMITERS = ("\t", ";", "|", ",")
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?[,;\t]*\n')


def read_delimited(file: SavedFile, scratch: Scratch) -> Iterator[Rows]:
    with scratch.file() as copy:
        plain = file.decode_to(copy)
        try:
            grid = _read(file, plain, scratch)
        except TooLong as error:
            raise file.row_too_long(error.line) from error
        except BadQuote as error:
            raise file.refusal(
                "a quoted value in this row does not end where its cell does",
                'close the quote; inside quotes, write a quote as "" or \\"',
                error.line,
            ) from error
    yield sift(grid, plain.digest)


def _read(file: SavedFile, plain: PlainText, scratch: Scratch) -> Grid:
    skip = file.options.skip or 0
    with plain.open() as stream:
        told = _EXCEL_HINT.fullmatch(stream.readline())
        skip = max(skip, bool(told))
        stream.seek(0)
        lines = list(islice(stream, skip, skip + SAMPLED_ROWS))
    delimiter = file.options.delimiter or (told[1] if told else _delimiter(file, lines, skip))
    rows = _sample(lines, delimiter, skip)
    # Some programs on Windows end each line twice. Then a gap sets nothing apart.
    if is_double_spaced := len(rows) > 2 and all(row.follows_gap for row in rows[1:]):
        rows = [replace(row, follows_gap=False) for row in rows]
    header = find_header(file, rows)
    written = lines[header.first_data_line - skip - 1 - bool(header.row)]
    style = Style(delimiter, 0 < written.count(delimiter) == written.count(f"{delimiter} "))
    if header.row:
        breaks = sum(cell.count("\n") for cell in header.row.cells)
        header = replace(header, first_data_line=header.first_data_line + breaks)

    width = width_of(header, rows)
    if width == len(header.names) and (grid := _read_regular(file, plain, header, style, scratch)):
        return grid

    def read_as(style: Style) -> Grid:
        with plain.open() as stream:
            body = islice(stream, header.first_data_line - 1, None)
            found = read_rows(body, style, header.first_data_line)
            if is_double_spaced:
                found = (Row(row.line, row.cells) for row in found)
            return store_rows(file, header, width, found, scratch)

    # The standard's reading comes first: a value may end in a backslash, as a Windows path does.
    has_backslashes = _has_escaped_quote(plain)
    with suppress(BadQuote):
        grid = read_as(style)
        if not (has_backslashes and grid.has_long_rows):
            return grid
    if has_backslashes:
        with suppress(BadQuote):
            return read_as(replace(style, has_backslashes=True))
    return read_as(replace(style, mends_quotes=True))


def _read_regular(
    file: SavedFile, plain: PlainText, header: Header, style: Style, scratch: Scratch
) -> Grid | None:
    names = [f"c{position}" for position in range(len(header.names))]
    values = [f"nullif(ltrim({name}), '') AS {name}" if style.is_spaced else name for name in names]
    is_filled = " OR ".join(f"regexp_matches({name}, '[^ \t]')" for name in names)
    with scratch.file() as body:
        # DuckDB's own `skip` would count the quotes in a title.
        with plain.path.open("rb") as source, body.open("wb") as copy:
            deque(islice(source, header.first_data_line - 1), maxlen=0)
            shutil.copyfileobj(source, copy)
        select = f"""
            SELECT {", ".join(values)}
            FROM read_csv(
              {text(str(body))}, columns = {dict.fromkeys(names, "VARCHAR")}, auto_detect = false,
              delim = {text(style.delimiter)}, quote = '"', escape = '"', header = false,
              max_line_size = {LONGEST_ROW}, buffer_size = {LONGEST_ROW}
            )
            WHERE {is_filled}
        """
        try:
            table = scratch.keep(select, len(names))
        except InvalidInput:
            return None
    if scratch.count(table) == plain.last_line - header.first_data_line + 1:
        return Grid.of_lines(file, header, table, scratch)
    scratch.fetch(f"DROP TABLE {table}")
    return None


def _has_escaped_quote(plain: PlainText) -> bool:
    with plain.open() as stream:
        return any('\\"' in line for line in stream)


def _sample(lines: Sequence[str], delimiter: str, skip: int) -> list[Row]:
    """Its last line may be cut from the middle of a value, so this never refuses a quote."""
    style = Style(delimiter, is_spaced=delimiter != " ", mends_quotes=True)
    escaped = replace(style, has_backslashes=True, mends_quotes=False)
    for each in (replace(style, mends_quotes=False), escaped, style):
        with suppress(BadQuote):
            return list(read_rows(lines, each, skip + 1))
    return list(read_rows(lines, replace(style, is_strict=False), skip + 1))


def _delimiter(file: SavedFile, lines: Sequence[str], skip: int) -> str:
    """DuckDB's sniffer is misled by titles, footers and short rows, so this counts for itself."""
    usual = "\t" if file.suffix in (".tsv", ".tab") else ","
    readings = {each: _sample(lines, each, skip) for each in _DELIMITERS}
    best = max(readings, key=lambda each: _regularity(readings[each]))
    rows = readings[best]
    if all(len(row.cells) == 1 for row in rows):
        return usual
    if usual == "\t" and len(rows[0].cells) == 1 and "\t" not in "".join(lines):
        return usual  # one column, whose values hold commas
    return best


def _regularity(rows: Sequence[Row]) -> tuple[int, int]:
    """How many rows in a stretch fit under its first, and how early that one comes."""
    stretches: list[list[Row]] = [[]]
    for row in rows:
        if len(row.cells) > 1:
            stretches[-1].append(row)
        elif any(mark in row.cells[0] for mark in _DELIMITERS):
            stretches.append([])  # perhaps a header, written with another delimiter
    if not (split := max(stretches, key=len)):
        return 0, 0
    if len(split) == 1 and len(rows[0].cells) == 1:
        return -1, 0  # one stray delimiter, in a single column
    [(usual, _)] = Counter(len(row.cells) for row in split).most_common(1)
    first = next(row for row in split if len(row.cells) >= usual)
    return sum(len(row.cells) <= len(first.cells) for row in split), -first.line
