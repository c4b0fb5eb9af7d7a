"""A spreadsheet's last row of totals, which would double every sum if it were left in."""

import re

from bloomery.loading.saved_file import SavedFile
from bloomery.loading.scratch import Scratch

_LABEL = re.compile(r"(grand )?totals?|totale|totaal|sum|summe|gesamt(summe)?|ergebnis", re.I)
_LONGEST_UNIT = 3  # letters, as in EUR


def drop_total(file: SavedFile, scratch: Scratch, table: str) -> None:
    """A firm may be called Total, so the row goes only if it holds figures that add up."""
    last = scratch.fetch(f"SELECT rowid, * FROM {table} ORDER BY rowid DESC LIMIT 1")
    if not last:
        return
    [(row_id, *cells)] = last
    (_, label), *others = [(f"c{n}", cell.strip()) for n, cell in enumerate(cells) if cell]
    if not _LABEL.fullmatch(label.rstrip(":")):
        return
    figures = [column for column, cell in others if _has_digit(cell)]
    counts = [_addends(scratch, table, column, row_id) for column in figures]
    # One value that repeats, such as a year, shows nothing unless every figure adds up.
    fewest = 2 if None in counts else 1
    is_sum = any(count >= fewest for count in counts if count)
    if is_sum and not any(_is_word(cell) for _, cell in others):
        scratch.fetch(f"DELETE FROM {table} WHERE rowid = {row_id}")
        file.notes.append(f"left out the last row, '{label}', which adds up those above it")
    else:
        file.notes.append(
            f"kept the last row, '{label}'; if it is a total, delete it and --replace"
        )


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _is_word(cell: str) -> bool:
    return sum(map(str.isalpha, cell)) > (_LONGEST_UNIT if _has_digit(cell) else 0)


def _addends(scratch: Scratch, table: str, column: str, row_id: int) -> int | None:
    """How many values other than zero add up to the one in that row; None if they do not."""
    signed = f"translate({column}, '(\N{MINUS SIGN}', '--')"
    for decimal_mark in ".,":
        digits = f"regexp_replace({signed}, '[^-0-9{decimal_mark}]', '', 'g')"
        number = f"TRY_CAST(replace({digits}, ',', '.') AS DOUBLE)"
        [(gap, count)] = scratch.fetch(f"""
            SELECT sum(n) FILTER (is_above) - sum(n) FILTER (NOT is_above),
              count(*) FILTER (is_above AND n <> 0)
            FROM (SELECT rowid < {row_id} AS is_above, {number} AS n FROM {table})
        """)
        if gap is not None and abs(gap) < 0.01:
            return int(count)
    return None
