"""Where the table is in a CSV file: its separator, and the line that names its columns."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from bloomery.loading.saved_file import LONGEST_ROW, SavedFile

# On a tie the comma loses, since it also serves as a decimal mark and in sentences.
_SEPARATORS = ("\t", ";", "|", ",")
_SAMPLED_LINES = 500
_LONGEST_PREAMBLE = 20
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?\n')
_NUMBER_OR_DATE = re.compile(r"[-+(]?[$€£]?\d[\d\s.,:/TZeE+)-]*")
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True)
class Row:
    first_line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def reach(self) -> int:
        """The number of cells up to the last one that is filled."""
        return max((n for n, cell in enumerate(self.cells, 1) if cell.strip()), default=0)

    @property
    def values(self) -> list[str]:
        """The cells that are data and could hardly be names. Years often head a column."""
        return [c for c in map(str.strip, self.cells) if _is_value(c) and not _YEAR.fullmatch(c)]


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Row
    names: list[str]
    is_spaced: bool
    """A space follows each separator, and is not part of the value."""


def _is_value(cell: str) -> bool:
    return bool(_NUMBER_OR_DATE.fullmatch(cell.strip()))


def find_layout(file: SavedFile) -> Layout:
    with file.open_text() as stream:
        lines = list(islice(stream, _SAMPLED_LINES))
    told = _EXCEL_HINT.fullmatch(lines[0]) if lines else None
    if told:
        lines[0] = "\n"
    usual = "\t" if file.suffix in (".tsv", ".tab") else ","
    readings = {each: _sample(file, lines, each) for each in ([told[1]] if told else _SEPARATORS)}
    separator = max(readings, key=lambda each: _regularity(readings[each]))
    if not (rows := readings[separator]):
        raise file.refusal("the file is empty", "export it again, or leave it out")
    if max(len(row.cells) for row in rows) == 1:
        separator = usual
    elif usual == "\t" and not told and len(rows[0].cells) == 1 and "\t" not in "".join(lines):
        separator, rows = usual, readings[usual]  # one column, whose values hold commas

    header = _header(file, rows)
    if header.values:
        raise file.refusal(
            f"the first row should name the columns, but it holds the value '{header.values[0]}'",
            "add a header row; or, if this is one, start that name with a letter",
            header.first_line,
        )
    first, *others = rows[rows.index(header) + 1 :] or [header]
    if not first.cells[0] and len(others) > 1 and all(_tops_of_values(first, others)):
        raise file.refusal(
            "this row has only words above columns of numbers, like a row of units",
            "delete it, or make the units part of the names",
            first.first_line,
        )
    if header is not rows[0]:
        file.notes.append(f"took line {header.first_line} as the header, and left out those above")
    width = min(len(header.cells), max(row.reach for row in rows[rows.index(header) :]))
    written = lines[header.first_line - 1]
    is_spaced = 0 < written.count(separator) == written.count(f"{separator} ")
    return Layout(separator, header, header.cells[:width], is_spaced)


def read_rows(
    lines: Iterable[str], separator: str, *, is_spaced: bool, strict: bool
) -> Iterator[Row]:
    """The rows that hold anything. A `csv.Error` has the line where its row began."""
    csv.field_size_limit(LONGEST_ROW)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_spaced, strict=strict)
    first_line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(first_line, reader.line_num, cells)
            first_line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(first_line) from error


def _sample(file: SavedFile, lines: Sequence[str], separator: str) -> list[Row]:
    try:
        return list(read_rows(lines, separator, is_spaced=True, strict=False))
    except csv.Error as error:
        raise file.row_too_long(error.args[0]) from error


def _regularity(rows: Sequence[Row]) -> tuple[int, int]:
    """How many rows split into the usual number of cells, and how early the first one comes."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    if not widths:
        return 0, 0
    [(usual, count)] = widths.most_common(1)
    if count == 1 and len(rows[0].cells) == 1:
        return -1, 0  # one stray separator, in a single column
    return count, -next(row.first_line for row in rows if len(row.cells) == usual)


def _header(file: SavedFile, rows: list[Row]) -> Row:
    """The first row, unless it is a title or one of a few narrow lines above a gap."""
    reaches = sorted(row.reach for row in rows)
    width = reaches[len(reaches) // 2]
    start = 0
    while start < len(rows) - 1 and _is_title(rows[start], rows[start + 1 :], width):
        start += 1

    for position in range(start + 1, min(len(rows), _LONGEST_PREAMBLE)):
        row, above = rows[position], rows[start:position]
        if row.first_line == above[-1].last_line + 1 or row.values or row.filled < width:
            continue
        if all(each.reach < row.reach for each in above):
            return row
        if any(_tops_of_values(row, rows[position + 1 :])):
            raise file.refusal(
                f"either this row or line {rows[start].first_line} could be the header",
                "delete the lines above the header; or, if this row is data, the gap above it",
                row.first_line,
            )
    return rows[start]


def _is_title(row: Row, below: Sequence[Row], width: int) -> bool:
    # A data frame is saved with no name above its index.
    is_index_header = not row.cells[0] and row.filled == width - 1
    if is_index_header or row.filled > width // 2 or width == 1:
        return False
    return any(each.filled > width // 2 and not each.values for each in below[:_LONGEST_PREAMBLE])


def _tops_of_values(row: Row, below: Sequence[Row]) -> Iterator[bool]:
    """For each filled cell, whether it is a word that stands above nothing but numbers or dates."""
    columns = zip(row.cells, *(each.cells for each in below), strict=False)
    for top, *rest in columns:
        if top.strip():
            yield bool(rest) and not _is_value(top) and all(map(_is_value, rest))
