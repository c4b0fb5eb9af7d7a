"""Lines among the rows that are no rows: repeated headers, units, headings and footers."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from bloomery.onboarding.loading.cells import VALUES, Kind, Row
from bloomery.onboarding.loading.grid import Grid, GridRow, is_among
from bloomery.onboarding.loading.labels import REMARK, balance_label, label_of, names_a_statistic
from bloomery.onboarding.loading.scratch import text
from bloomery.onboarding.loading.shape import Shape
from bloomery.onboarding.loading.verdicts import Verdict

_LONGEST_FOOTER = 60
_MOST_GAPS = 2000
_SENTENCE = 5  # words
_NAME = re.compile(r"(?! *(inf|pending) *$) *[^\W\d]\D*", re.IGNORECASE)
_RULE = re.compile(r"[-=_*]{3,}")
_NOTHING_FOUND = re.compile(
    r"\W*((there (are|is|were) )?no (\w+ )?(data|records?|rows|results|transactions|entries)"
    r"|keine (daten|umsätze|buchungen)|aucune donnée|(no hay|sin) datos)\b.*",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"[(\[].*[)\]]")


def repeated_headers(grid: Grid) -> Iterator[Verdict]:
    """Pages and joined files repeat the header, and the titles above it."""
    header = grid.header
    names = _folded(header.row or Row(0, header.names))
    titles = [_folded(row) for row in header.above]
    firsts = {
        (row.filled[0], _folded(row)[0]) for row in header.above if row.filled[0] < grid.width
    }
    tests = [f"lower(trim(c{n})) = {text(cell)}" for n, cell in firsts]
    if names:
        first = (header.row or Row(0, header.names)).filled[0]
        cell = f"lower(trim(c{first}, ' \"' || chr(65279)))"
        tests.append(f"{cell} IN ({', '.join(map(text, names))})")
    for row in grid.rows(" OR ".join(tests) or "false"):
        cells = _folded(row)
        if cells == names and len(names) == 1:
            yield Verdict(row, "may be the header again", is_close_call=True)
        elif cells == names or (cells in titles and len(cells) < len(names)):
            yield Verdict(row, "repeated headers")
            if cells == names and titles:
                yield from _title_above(grid, row)
        elif sorted(cells) == sorted(names):
            problem = "names the columns again, in another order"
            yield Verdict(row, problem, is_close_call=True, hint="load each part as a file")


def _title_above(grid: Grid, header: GridRow) -> Iterator[Verdict]:
    """Where the first part of a file has a title, each part may have its own."""
    for row in grid.rows(f"n = {header.n - 1} AND follows_gap"):
        if len(row.filled) == 1 < grid.width and row.kinds[row.filled[0]] is not Kind.NUMBER:
            yield Verdict(row, "headings")


def _folded(row: Row) -> list[str]:
    return [cell.strip(' "\ufeff').lower() for cell in row.texts]


def remarks(grid: Grid, shape: Shape, sample: Sequence[GridRow]) -> Iterator[Verdict]:
    """A row may get several verdicts, of which the first counts."""
    if grid.size == 1 < grid.width and _NOTHING_FOUND.fullmatch("\n".join(sample[0].texts)):
        yield Verdict(sample[0], "remarks")
    yield from _second_table(grid, shape)
    yield from _footer(grid, shape, sample)
    yield from _units(shape, sample)
    is_alone = f"list_count([{', '.join(grid.columns)}]) = 1"
    worded = [f"regexp_matches(c{n}, '^\\D*$')" for n in shape.typed] or ["false"]
    odd = f"cell_count > {grid.width} OR (cell_count < {grid.width} AND ({' OR '.join(worded)}))"
    if grid.width > 1:
        odd += f" OR ({is_alone} AND regexp_matches(concat({', '.join(grid.columns)}), '\\pL|--'))"
    for row in grid.rows(odd):
        yield from _in_the_midst(grid, shape, row)


def section_headings(grid: Grid, shape: Shape, verdicts: Sequence[Verdict]) -> Iterator[Verdict]:
    """In a report with subtotals, the lone name with which each group starts."""
    totals = [each.row.n for each in verdicts if each.reason.startswith("totals")]
    if len(totals) > 1:
        starts = grid.rows(is_among([0, *(n + 1 for n in totals)]))
        lone = [r for r in starts if len(r.filled) == 1 and r.kinds[r.filled[0]] is Kind.WORDS]
        if len(lone) > 1 and shape.amounts:
            yield from (Verdict(row, "headings") for row in lone)


def _second_table(grid: Grid, shape: Shape) -> Iterator[Verdict]:
    """Names above numbers, after a gap and perhaps a title."""
    names = _folded(grid.header.row or Row(0, grid.header.names))
    for start in grid.rows("follows_gap AND n > 0", _MOST_GAPS):
        if not start.filled or any(kind in VALUES for kind in start.kinds):
            continue
        rows = grid.rows(f"n BETWEEN {start.n} AND {start.n + 2}")
        header, *below = rows[len(start.filled) == 1 :] or [start]
        has_names = len(header.filled) > 1 and not any(kind in VALUES for kind in header.kinds)
        if not (has_names and shape.misfits(header) and below) or _folded(header) == names:
            continue
        is_remark = any(REMARK.fullmatch(row.texts[0]) for row in (start, header))
        if Kind.NUMBER in below[0].kinds and not is_remark:
            for row in grid.rows(f"n >= {start.n}"):
                yield Verdict(row, "may start another table", is_close_call=True)
            return


def _footer(grid: Grid, shape: Shape, sample: Sequence[GridRow]) -> Iterator[Verdict]:
    tail = grid.rows(f"n >= {grid.size - _LONGEST_FOOTER}")
    unlike = [*takewhile(lambda row: not _is_record(grid, shape, row), reversed(tail))][::-1]
    has_sentences = any(len(row.cells[0].split()) >= _SENTENCE for row in sample[: -len(unlike)])
    has_remarks = any(REMARK.fullmatch(row.texts[0]) for row in unlike)
    is_apart = has_begun = False
    for row in unlike:
        is_apart = is_apart or (row.follows_gap and row.n > 0)
        has_figures = any(row.kinds[n] is Kind.NUMBER for n in shape.amounts)
        is_summary = any(label_of(cell) or names_a_statistic(cell) for cell in row.texts)
        is_worded = bool(REMARK.fullmatch(" ".join(row.texts)) or REMARK.fullmatch(row.texts[0]))
        is_sentence = len(row.texts[0].split()) >= _SENTENCE and not has_sentences
        is_odd = bool(shape.misfits(row)) or row.texts[0].endswith(":") or is_sentence
        is_odd = is_odd or (is_apart and has_remarks) or _is_beside_the_table(grid, shape, row)
        if all(map(_RULE.fullmatch, row.texts)):
            yield Verdict(row, "rules between rows")
        elif is_worded and not (is_apart or has_begun or _cannot_be_a_row(grid, shape, row)):
            yield Verdict(row, "may be a footer", is_close_call=True)
        elif has_figures and (is_summary or not is_worded):
            # Totals are judged by their sums. What else has figures here may be money.
            if not is_summary and (has_begun or (is_apart and is_odd)) and len(row.filled) > 1:
                yield Verdict(row, "may be part of a footer", is_close_call=True)
        elif is_worded or has_begun or (is_odd and (is_apart or len(row.filled) == 1)):
            if is_sentence and not (is_worded or has_begun or is_apart or shape.misfits(row)):
                yield Verdict(row, "may be a footer", is_close_call=True)
            else:
                has_begun = True
                yield Verdict(row, "a footer")
        elif is_apart and grid.width > 1 and len(row.filled) == 1 and not is_summary:
            yield Verdict(row, "may be a footer", is_close_call=True)


def _is_beside_the_table(grid: Grid, shape: Shape, row: GridRow) -> bool:
    """Whether it fills only columns that have neither a name nor other values."""
    return all(shape.kinds[n] is Kind.EMPTY and not grid.header.names[n] for n in row.filled)


def _cannot_be_a_row(grid: Grid, shape: Shape, row: GridRow) -> bool:
    """Whatever its words say, `Notes,5` may be a row of stationery."""
    is_sparse = len(row.filled) == 1 and (grid.width != 2 or len(row.texts[0].split()) > 1)
    return is_sparse or bool(shape.misfits(row)) or row.cell_count != grid.width


def _is_record(grid: Grid, shape: Shape, row: GridRow) -> bool:
    first = row.texts[0] if row.filled else ""
    if not first or row.n == 0:
        return True
    if grid.width == 1:
        is_set_off = row.follows_gap or bool(shape.misfits(row)) or first.startswith("(")
        return not (is_set_off and REMARK.fullmatch(first))
    is_announced = first.endswith(":") or REMARK.fullmatch(first)
    if shape.is_anchored(row) and not (is_announced and len(row.filled) <= 2 < grid.width):
        return not (is_announced and shape.misfits(row))
    if shape.misfits(row) or row.cell_count > grid.width:
        return False
    if is_announced and row.follows_gap:
        return len(row.filled) > 2
    return not shape.lacks(row) and len(row.filled) > 1


def _units(shape: Shape, sample: Sequence[GridRow]) -> Iterator[Verdict]:
    """A second row of the header: units, descriptions or a rule of dashes."""
    if len(sample) < 2 or (row := sample[0]).n or any(kind in VALUES for kind in row.kinds):
        return
    if all(re.fullmatch(r"[-=:*]{2,}", cell) for cell in row.texts):
        yield Verdict(row, "a rule under the header")
    elif (misfits := shape.misfits(row)) and not any(map(label_of, row.texts)):
        others = [row.cells[n].strip() for n in row.filled if n not in misfits]
        if all(map(_BRACKETED.fullmatch, row.texts if row.cells[0] else others)):
            yield Verdict(row, "a row of units")
        elif misfits == shape.typed and all(_NAME.fullmatch(row.cells[n]) for n in misfits):
            doubt = f"has only words above numbers; if it is the header, pass --skip {row.line - 1}"
            yield Verdict(row, doubt, is_close_call=True)


def _in_the_midst(grid: Grid, shape: Shape, row: GridRow) -> Iterator[Verdict]:
    misfits = shape.misfits(row)
    has_values = any(kind in VALUES for kind in row.kinds)
    if row.cell_count > grid.width:
        problem = f"has {row.cell_count} cells, and the header names {grid.width} columns"
        hint = (
            "put quotes around the value that holds the delimiter, or name every column with "
            f"--skip {grid.header.first_data_line - 1} --names A,B,..."
        )
        yield Verdict(row, problem, is_close_call=True, hint=hint)
    elif row.filled and all(map(_RULE.fullmatch, row.texts)):
        yield Verdict(row, "rules between rows")
    elif len(row.filled) == 1 and REMARK.fullmatch(row.texts[0]) and row.filled == [0]:
        if _cannot_be_a_row(grid, shape, row):
            yield Verdict(row, "remarks")
    elif any(map(label_of, row.texts)) and has_values:
        return
    elif any(balance_label(row.cells[n]) for n in shape.dates):
        yield Verdict(row, "balances")
    elif len(row.filled) == 1 and misfits and not _continues_a_row(grid, row):
        yield Verdict(row, "headings")
    elif misfits and row.cell_count < grid.width:
        problem = f"has {row.cell_count} cells of {grid.width}, and they do not fit their columns"
        yield Verdict(row, problem, is_close_call=True)


def _continues_a_row(grid: Grid, row: GridRow) -> bool:
    """As the rest of a value does, after a line break that was not quoted."""
    before = grid.rows(f"n = {row.n - 1}")
    return bool(before) and not row.follows_gap and 1 < before[0].cell_count < grid.width
