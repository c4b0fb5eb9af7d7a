"""Excel and OpenDocument workbooks. Each sheet is a table, found and sifted as in a CSV file."""

import hashlib
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, islice
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from bloomery.onboarding.loading.cells import Row
from bloomery.onboarding.loading.grid import store_rows, width_of
from bloomery.onboarding.loading.header import SAMPLED_ROWS, find_header
from bloomery.onboarding.loading.options import stretches
from bloomery.onboarding.loading.saved_file import SavedFile
from bloomery.onboarding.loading.scratch import Column, Rows, Scratch
from bloomery.onboarding.loading.sheet_xml import Place, SheetXml
from bloomery.onboarding.loading.sifting import sift
from bloomery_core.base.errors import Failures, suggest
from bloomery_core.base.types import DATE, TIMESTAMP

_EXACT_DIGITS = 15  # a spreadsheet shows no more, and the rest are the noise of binary fractions
_DECIMAL_COMMA = re.compile(r"\W*\d[\d. ]*,\d\d?\W*")
_LIKE_THOUSANDS = re.compile(r"-?\d{1,3}\.\d{3}")
_DAY = r"\d{4}-\d\d-\d\d"


def read_workbook(file: SavedFile, scratch: Scratch) -> Iterator[Rows]:
    try:
        with file.open_bytes() as stream:
            book = CalamineWorkbook.from_filelike(stream)
        yield from _read_sheets(file, book, scratch)
    except PasswordError as error:
        raise file.refusal("the workbook has a password", "save a copy without one") from error
    except (CalamineError, BadZipFile, ParseError) as error:
        raise file.refusal(
            f"this cannot be read as a workbook: {error}",
            "export it again; if it is text under a workbook's name, pass --delimiter",
        ) from error


def _read_sheets(file: SavedFile, book: CalamineWorkbook, scratch: Scratch) -> Iterator[Rows]:
    listed = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    sheets = {each.name: book.get_sheet_by_name(each.name) for each in listed}
    first_rows = {name: row for name in sheets if (row := next(_rows(sheets[name], {}), None))}
    visible = [e.name for e in listed if e.visible == SheetVisibleEnum.Visible]
    shown = [name for name in visible if name in first_rows]
    # A cover or a page of notes: one column, which starts with a phrase and not with a name.
    prose = [n for n in shown if sheets[n].width == 1 and len(first_rows[n].texts[0].split()) > 2]
    shown = [name for name in shown if name not in prose] or shown
    passed = ", ".join(name for name in first_rows if name not in shown)
    chosen = [_sheet_named(file, name, list(sheets)) for name in file.options.sheets] or shown
    if not chosen:
        raise file.empty()

    failures = Failures()
    for name in dict.fromkeys(chosen):
        part = file if [name] == shown == chosen else file.one_of(name, len(chosen))
        if passed and name == chosen[0] and not file.options.sheets:
            part.notes.append(f"left out notes and hidden sheets, which --sheet reads: {passed}")
        with failures.gathering():
            with file.open_bytes() as stream:
                xml = SheetXml.read(stream, name)
            rows = read_cells(part, _rows(sheets[name], xml.signs), scratch)
            _report_formulas(rows, xml, (sheets[name].start or (0, 0))[1], scratch)
            _report_lost_digits(rows, scratch)
            yield replace(rows, columns=[*_dated(rows, scratch)])
    failures.raise_any()


def _sheet_named(file: SavedFile, wanted: str, names: Sequence[str]) -> str:
    for name in sorted(names, key=lambda name: name != wanted):
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    raise file.refusal(f"the workbook has no sheet '{wanted}'", suggest(wanted, names))


def read_cells(file: SavedFile, rows: Iterable[Row], scratch: Scratch) -> Rows:
    """The digest is of the cells, since a workbook's bytes change whenever it is saved."""
    digest = hashlib.sha256((file.sheet or "").encode())

    def digested() -> Iterator[Row]:
        for row in rows:
            digest.update(written := "\x1f".join([*row.cells[: row.reach], "\n"]).encode())
            if b"\0" in written:
                raise file.refusal("a cell has a NUL character", "remove it", row.line)
            if row.line > (file.options.skip or 0):
                yield row

    rest = digested()
    sample = list(islice(rest, SAMPLED_ROWS))
    header = find_header(file, sample)
    body = (row for row in chain(sample, rest) if row.line >= header.first_data_line)
    grid = store_rows(file, header, width_of(header, sample), body, scratch)
    return sift(grid, digest.hexdigest())


def _report_formulas(rows: Rows, xml: SheetXml, left: int, scratch: Scratch) -> None:
    """A formula with no result among other values would leave their sum short."""
    if not xml.uncalculated and not xml.errors:
        return
    file, lines = rows.file, {line for (line,) in scratch.fetch(f"SELECT line FROM {rows.table}")}
    kept = [each for each in file.options.keep if file.is_meant_by(each)]
    for position, column in enumerate(rows.columns, left):
        uncalculated, errors = (
            [row + 1 for row, at in places if at == position and row + 1 in lines]
            for places in (xml.uncalculated, xml.errors)
        )
        open_lines = [n for n in uncalculated if not any(e.first <= n <= e.last for e in kept)]
        if open_lines and scratch.count(f"{rows.table} WHERE {column.value} <> ''"):
            spans = ",".join(map(str, stretches(open_lines)[:100]))
            raise file.refusal(
                f"the formula under '{column.header}' was saved without its result",
                "open the workbook in a spreadsheet and save it; or, to load NULL, pass --keep "
                + shlex.quote(spans if file.is_alone else f"{file}:{spans}"),
                open_lines[0],
            )
        for found, what in ((uncalculated, "a formula with no saved result"), (errors, "an error")):
            if found:
                more = f" and {len(found) - 1:,} more" * (len(found) > 1)
                file.notes.append(f"'{column.header}' is NULL on line {found[0]}{more}: {what}")


def _report_lost_digits(rows: Rows, scratch: Scratch) -> None:
    """Long ids that were rounded may have become equal, and match those of no other file."""
    for column in rows.columns:
        is_round = f"regexp_full_match({column.value}, '\\d{{{_EXACT_DIGITS}}}0+')"
        [(long, rounded)] = scratch.fetch(f"""
            SELECT count(*), count(*) FILTER ({is_round}) FROM {rows.table}
            WHERE regexp_full_match({column.value}, '\\d{{{_EXACT_DIGITS}}}\\d+')
        """)
        if 2 * rounded > long:
            rows.file.notes.append(
                f"'{column.header}' seems rounded to the {_EXACT_DIGITS} digits that a spreadsheet "
                "keeps; if these are ids, export them as text or as CSV"
            )


def _rows(sheet: CalamineSheet, signs: Mapping[Place, str]) -> Iterator[Row]:
    if sheet.start is None:
        return
    top, left = sheet.start
    merged = {start: end for start, end in sheet.merged_cell_ranges or () if end[0] > start[0]}
    spanning: dict[int, tuple[int, str]] = {}
    follows_gap = False
    table = sheet.to_python()
    texts = ((n, v) for row in table for n, v in enumerate(row) if isinstance(v, str) and "," in v)
    with_commas = {position for position, text in texts if _DECIMAL_COMMA.fullmatch(text)}
    for number, values in enumerate(table, top):
        cells = [*map(_as_text, values)]
        if not "".join(cells).strip():
            follows_gap = True
            continue
        # Beside the text `1.200,50`, the number 1.234 would be read as a thousand times itself.
        for position in with_commas:
            if isinstance(values[position], float) and _LIKE_THOUSANDS.fullmatch(cells[position]):
                cells[position] += "0"
        for column, value in enumerate(values if signs else (), left):
            if isinstance(value, int | float) and (sign := signs.get((number, column))):
                cells[column - left] = f"{sign} {cells[column - left]}"
        # A label merged down several rows belongs to each. An amount must count only once.
        for column, value in enumerate(values if merged else (), left):
            if (end := merged.get((number, column))) and not isinstance(value, int | float):
                spanning[column - left] = end[0], cells[column - left]
        for position, (last, label) in spanning.items():
            cells[position] = label if number <= last else cells[position]
        yield Row(number + 1, cells, follows_gap)
        follows_gap = False


def _as_text(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case float() if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        case float():
            return format(Decimal(f"{value:.{_EXACT_DIGITS}g}"), "f")
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        case date() | time() | int() | str():
            return str(value)
    return ""


def _dated(rows: Rows, scratch: Scratch) -> Iterator[Column]:
    """Without the empty columns that space a sheet out, and with dates as dates."""
    for column in rows.columns:
        cell = f"nullif(trim({column.value}), '')"
        is_time = f"regexp_full_match({cell}, '{_DAY}( \\d\\d:\\d\\d:[\\d.]+)?')"
        [(filled, times, longest)] = scratch.fetch(f"""
            SELECT count({cell}), count(TRY_CAST({cell} AS TIMESTAMP)) FILTER ({is_time}),
              max(length({cell}))
            FROM {rows.table}
        """)
        if filled and filled == times:
            kind, physical = (DATE, "DATE") if longest == 10 else (TIMESTAMP, "TIMESTAMP")
            yield Column(column.header, f"CAST({cell} AS {physical})", kind)
        elif filled or column.header.strip():
            yield column
