"""An answer for programs: names and exact values. No number passes through a float."""

import csv
import io
import json
import re
from collections.abc import Sequence
from decimal import Decimal

from bloomery.questions.answer import Rows
from bloomery_core.base.json_form import as_json

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_PLAIN_NUMBER = re.compile(r"-[0-9]+([.][0-9]+)?")


def records(names: Sequence[str], rows: Rows) -> list[object]:
    return [as_json(dict(zip(names, row, strict=True))) for row in rows]


def json_text(names: Sequence[str], rows: Rows) -> str:
    return json.dumps(records(names, rows), indent=2)


def csv_text(names: Sequence[str], rows: Rows) -> str:
    return "\n".join(map(_csv_line, [names, *rows]))


def _csv_line(row: Sequence[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_csv_cell, row))
    return line.getvalue().removesuffix("\r\n")


def _csv_cell(value: object) -> object:
    """A spreadsheet takes a cell that starts with an apostrophe as text, and runs nothing."""
    if isinstance(value, str) and _FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value):
        return "'" + value
    return f"{value:f}" if isinstance(value, Decimal) else value
