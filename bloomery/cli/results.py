"""Prints the rows of an answer. No number passes through a float."""

import csv
import io
import json
import re
from collections.abc import Sequence
from decimal import Decimal

import click
from rich.cells import cell_len

from bloomery.cli.common import as_json

Rows = Sequence[Sequence[object]]

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_PLAIN_NUMBER = re.compile(r"-[0-9]+([.][0-9]+)?")


def print_rows(header: Sequence[str], rows: Rows, output_format: str) -> None:
    printer = {"table": _table, "csv": _csv, "json": _json}[output_format]
    # Without `color`, click would strip what looks like a colour code from the data.
    click.echo(printer(header, rows), color=True)


def _json(header: Sequence[str], rows: Rows) -> str:
    return json.dumps(as_json([dict(zip(header, row, strict=True)) for row in rows]), indent=2)


def _csv(header: Sequence[str], rows: Rows) -> str:
    return "\n".join(map(_csv_line, [header, *rows]))


def _csv_line(row: Sequence[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_csv_cell, row))
    return line.getvalue().removesuffix("\r\n")


def _csv_cell(value: object) -> object:
    """A spreadsheet takes a cell that starts with an apostrophe as text, and runs nothing."""
    if isinstance(value, str) and _FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value):
        return "'" + value
    return f"{value:f}" if isinstance(value, Decimal) else value


def _table(header: Sequence[str], rows: Rows) -> str:
    columns = [_column(name, [row[n] for row in rows]) for n, name in enumerate(header)]
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def _column(name: str, values: Sequence[object]) -> list[str]:
    places = max((_places(value) for value in values if isinstance(value, Decimal)), default=0)
    cells = [_shown(value, places) for value in values]
    width = max(map(cell_len, [name, *cells]))
    is_numeric = any(type(value) in (int, float, Decimal) for value in values)

    def padded(cell: str) -> str:
        space = " " * (width - cell_len(cell))
        return space + cell if is_numeric else cell + space

    return [padded(name), "-" * width, *map(padded, cells)]


def _places(number: Decimal) -> int:
    """Zeros past the second decimal place say nothing."""
    fraction = f"{number:f}".partition(".")[2]
    return max(len(fraction.rstrip("0")), min(len(fraction), 2))


def _shown(value: object, places: int) -> str:
    if isinstance(value, Decimal):
        return f"{value:.{places}f}"
    text = "NULL" if value is None else str(value)
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
