"""Leave out of a grid what is not data, say so, and refuse the close calls."""

import shlex
from collections import defaultdict
from collections.abc import Sequence

from bloomery.onboarding.loading import LoadError
from bloomery.onboarding.loading.grid import Grid, is_among
from bloomery.onboarding.loading.header import SAMPLED_ROWS
from bloomery.onboarding.loading.options import Lines, stretches
from bloomery.onboarding.loading.remarks import remarks, repeated_headers, section_headings
from bloomery.onboarding.loading.saved_file import SavedFile
from bloomery.onboarding.loading.scratch import Column, Rows
from bloomery.onboarding.loading.shape import Shape
from bloomery.onboarding.loading.totals import find_totals
from bloomery.onboarding.loading.verdicts import Verdict
from bloomery_core.base.types import STRING

_LINES_SHOWN = 8


def sift(grid: Grid, digest: str) -> Rows:
    file = grid.file
    kept = {row.n for row in grid.rows(_on(file, file.options.keep))}
    verdicts: dict[int, Verdict] = {}

    def add(*found: Verdict) -> None:
        for verdict in found:
            if verdict.row.n not in kept or verdict.hint:
                verdicts.setdefault(verdict.row.n, verdict)

    add(*(Verdict(row, "--drop asks") for row in grid.rows(_on(file, file.options.drop))))
    add(*repeated_headers(grid))
    step = grid.size // SAMPLED_ROWS + 1
    sample = grid.rows(f"n < {SAMPLED_ROWS} OR hash(n) % {step} = 0")
    sample = [row for row in sample if row.n not in verdicts and row.filled]
    shape = Shape.of(grid.header.names[: grid.width], sample)
    add(*remarks(grid, shape, sample))
    add(*find_totals(grid, shape, sample, set(verdicts), kept))
    add(*section_headings(grid, shape, [*verdicts.values()]))

    found = [verdicts[n] for n in sorted(verdicts)]
    if close_calls := [verdict for verdict in found if verdict.is_close_call]:
        raise _refusal(file, close_calls)
    _report(file, found)
    if found:
        left_out = f"SELECT n FROM {grid.relation} WHERE {is_among(verdicts)}"
        grid.scratch.fetch(f"DELETE FROM {grid.table} WHERE rowid IN ({left_out})")
    _report_short_rows(grid)
    return Rows(file, grid.table, _columns(grid), digest)


def _on(file: SavedFile, named: Sequence[Lines]) -> str:
    tests = [f"line BETWEEN {e.first} AND {e.last}" for e in named if file.is_meant_by(e)]
    return " OR ".join(tests) or "false"


def _refusal(file: SavedFile, close_calls: Sequence[Verdict]) -> LoadError:
    first = close_calls[0]
    alike = [each.row.line for each in close_calls if bool(each.hint) == bool(first.hint)]
    spans = stretches(alike)
    lines = ",".join(map(str, spans[:100]))
    lines = shlex.quote(lines if file.is_alone else f"{file}:{lines}")
    message = f"{first.row} {first.reason}"
    if len(alike) > 1:
        message += f". Also in doubt: {_listed(alike[1:])}"
    hint = f"pass --drop {lines} to leave {'them' if len(alike) > 1 else 'it'} out"
    hint = f"{first.hint}; or {hint}" if first.hint else f"{hint}, or --keep {lines} if it is data"
    return file.refusal(message, hint, first.row.line)


def _report(file: SavedFile, verdicts: Sequence[Verdict]) -> None:
    by_reason = defaultdict(list)
    for verdict in verdicts:
        by_reason[verdict.reason].append(verdict.row)
    for reason, rows in by_reason.items():
        lines = _listed([row.line for row in rows])
        shown = f"{rows[0]}{' and so on' * (len(rows) > 1)}"
        file.notes.append(f"left out {lines}, as {reason}: {shown}")


def _report_short_rows(grid: Grid) -> None:
    named = max((n for n, name in enumerate(grid.header.names, 1) if name.strip()), default=0)
    short = f"SELECT count(*), min(line) FROM {grid.relation} WHERE cell_count < {named}"
    [(count, line)] = grid.scratch.fetch(short)
    if count:
        which = f"line {line} lacks" if count == 1 else f"{count:,} rows, from line {line}, lack"
        grid.file.notes.append(f"{which} the last cells, which are NULL")


def _listed(lines: list[int]) -> str:
    spans = stretches(lines)
    more = sum(span.last - span.first + 1 for span in spans[_LINES_SHOWN:])
    shown = ", ".join(map(str, spans[:_LINES_SHOWN])) + (f" and {more:,} more" if more else "")
    return f"line{'s' * (len(lines) > 1)} {shown}"


def _columns(grid: Grid) -> list[Column]:
    """Without those at the end that have neither a name nor a value."""
    columns = [Column(n, c, STRING) for n, c in zip(grid.header.names, grid.columns, strict=False)]
    while len(columns) > 1 and not (last := columns[-1]).header.strip():
        if grid.scratch.count(f"{grid.table} WHERE trim({last.value}) <> ''"):
            break
        columns.pop()
    return columns
