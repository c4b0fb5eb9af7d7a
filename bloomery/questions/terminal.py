"""An answer as aligned text, with bars if they are wanted."""

from collections.abc import Sequence

from rich.cells import cell_len

from bloomery.questions.answer import Column

_GAP = "  "
_EIGHTHS = " ▏▎▍▌▋▊▉"
_NARROWEST, _WIDEST = 8, 50


def table(columns: Sequence[Column]) -> str:
    return _side_by_side([_padded(each) for each in columns])


def chart(columns: Sequence[Column], width: int) -> str:
    """The table, with bars after each metric. Each metric has a scale of its own."""
    texts = [_padded(each) for each in columns]
    spare = width - sum(cell_len(each[0] + _GAP) for each in texts)
    room = spare // sum(each.can_be_drawn for each in columns) - len(_GAP)
    room = max(_NARROWEST, min(room, _WIDEST))
    parts = []
    for column, text in zip(columns, texts, strict=True):
        parts.append(text)
        if column.can_be_drawn:
            bars = _bars([float(each or 0) for each in column.values], room)
            parts.append([each.ljust(room) for each in ("", "", *bars)])
    return _side_by_side(parts)


def _bars(values: Sequence[float], room: int) -> list[str]:
    """They start at zero, and those of negative values run left from an axis."""
    low, high = min([0, *values]), max([0, *values])
    axis = "│" * (low < 0)
    # With both signs, each side may round up to a whole cell.
    scale = (room - len(axis) - (low < 0 < high)) / (high - low or 1)

    def leftward(value: float) -> str:
        halves = max(round(-value * scale * 2), 1) if value < 0 else 0
        return "▐" * (halves % 2) + "█" * (halves // 2)

    def rightward(value: float) -> str:
        eighths = max(round(value * scale * 8), 1) if value > 0 else 0
        return ("█" * (eighths // 8) + _EIGHTHS[eighths % 8]).rstrip()

    return [leftward(each).rjust(len(leftward(low))) + axis + rightward(each) for each in values]


def _padded(column: Column) -> list[str]:
    width = max(map(cell_len, [column.heading, *column.cells]))

    def padded(cell: str) -> str:
        space = " " * (width - cell_len(cell))
        return space + cell if column.is_numeric else cell + space

    return [padded(column.heading), "-" * width, *map(padded, column.cells)]


def _side_by_side(parts: Sequence[Sequence[str]]) -> str:
    return "\n".join(_GAP.join(line).rstrip() for line in zip(*parts, strict=True))
