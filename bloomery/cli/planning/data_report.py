"""What `plan --data` found, for a terminal and for a pull request."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from bloomery.cli.columns import aligned
from bloomery.cli.planning.report import MOST_ROWS, inert
from bloomery.preview.data_plan import DataPlan
from bloomery.preview.figures import MetricChange
from bloomery.preview.rows import TableChange
from bloomery.questions.answer import formatted, plain
from bloomery_core.project.report import printable

_TABLES = ("Table", "Rows", "Added", "Removed", "Changed", "Rejects", "Columns")
_METRICS = ("Metric", "Before", "After", "Change")
_MOST_COLUMNS, _MOST_PLACES, _LONGEST_NOTE = 12, 9, 600
_NOTHING = "No row and no metric changes."

Row = Sequence[str]


def data_table(data: DataPlan) -> Iterator[str]:
    for headings, rows in _sections(data):
        yield ""
        yield from aligned([headings, *rows], indent="")
    yield from (f"\n{printable(each)}" for each in (*_summary(data), *data.notes, *data.blocked))


def data_markdown(data: DataPlan) -> Iterator[str]:
    yield "\n#### What it does to the data"
    yield from (f"\n**Blocked:** {inert(each[:_LONGEST_NOTE])}" for each in data.blocked[:10])
    for headings, rows in _sections(data):
        yield f"\n| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 2)}---|"
        for name, *cells in rows[:MOST_ROWS]:
            yield f"| {' | '.join([inert(name), *map(_cell, cells)])} |"
        if len(rows) > MOST_ROWS:
            yield f"\nAnd {len(rows) - MOST_ROWS:,} more."
    yield from (f"\n{each}" for each in _summary(data))
    yield from (f"\n{inert(each[:_LONGEST_NOTE])}" for each in data.notes[:10])


def _cell(text: str) -> str:
    is_figure = not text.strip("0123456789,.+-%() >")
    return text.replace("->", "→") if is_figure else inert(text)


def _sections(data: DataPlan) -> Iterator[tuple[Row, list[Row]]]:
    if tables := [_table_row(each) for each in data.tables if not each.is_unchanged]:
        yield _TABLES, tables
    moved_first = sorted(data.metrics, key=lambda each: each.before == each.after)
    if metrics := [*map(_metric_row, moved_first)]:
        yield _METRICS, metrics


def _summary(data: DataPlan) -> Iterator[str]:
    same = sum(each.is_unchanged for each in data.tables)
    has_moved = any(each.before != each.after or each.note for each in data.metrics)
    if same == len(data.tables) and not (has_moved or data.blocked):
        yield _NOTHING
    elif same:
        yield f"The rows stay as they are in {same:,} of the {len(data.tables):,} tables reached."


def _table_row(change: TableChange) -> Row:
    by_count = sorted(change.changed_by_column.items(), key=lambda each: -each[1])
    columns = [
        *(f"{name} ({count:,})" for name, count in by_count),
        *(f"+{name}" for name in change.added_columns),
        *(f"-{name}" for name in change.removed_columns),
    ]
    if len(columns) > _MOST_COLUMNS:
        columns[_MOST_COLUMNS:] = [f"and {len(columns) - _MOST_COLUMNS:,} more"]
    has_rejects = (change.rejects_before, change.rejects_after) != (None, None)
    return (
        change.table,
        _from_to(change.rows_before, change.rows_after),
        *(f"{each:,}" for each in (change.added, change.removed, change.changed)),
        _from_to(change.rejects_before or 0, change.rejects_after or 0) if has_rejects else "",
        ", ".join(columns),
    )


def _from_to(before: int, after: int) -> str:
    return f"{before:,}" if before == after else f"{before:,} -> {after:,}"


def _metric_row(change: MetricChange) -> Row:
    group = ", ".join(f"{name} {plain(value)}" for name, value in change.group.items())
    name = f"{change.metric} ({group})" if group else change.metric
    before, after = _number(change.before), _number(change.after)
    if before is None or after is None:
        difference = "none" if change.before == change.after else ""
    else:
        share = f" ({(after - before) / abs(before):+.1%})" if before else ""
        difference = f"{'+' * (after > before)}{_shown(after - before, change)}{share}"
        difference = "none" if before == after else difference
    values = (_shown(each, change) for each in (change.before, change.after))
    return name, *values, (change.note or difference)[:_LONGEST_NOTE]


def _number(value: Any) -> Decimal | None:
    is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
    return number if is_number and (number := Decimal(str(value))).is_finite() else None


def _shown(value: Any, change: MetricChange) -> str:
    """With enough places that a small change still shows."""
    if (number := _number(value)) is None:
        return "-" if value is None else plain(value)[:_LONGEST_NOTE]
    style = change.format or "number"
    scale = 100 if style == "percent" else 1
    both = [scale * (_number(each) or Decimal(0)) for each in (change.before, change.after)]
    step = abs(both[1] - both[0])
    places = min(max(-step.adjusted(), 2), _MOST_PLACES) if step else 2
    are_whole = style == "number" and all(each == each.to_integral() for each in both)
    return formatted(number, style, 0 if are_whole else places)
