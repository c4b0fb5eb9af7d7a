"""Plain aligned text, which never wraps and so can be searched and piped."""

from collections.abc import Iterable, Iterator, Sequence

from bloomery_core.project.report import printable


def aligned(rows: Iterable[Sequence[str]], indent: str = "  ") -> Iterator[str]:
    table = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        yield (indent + "  ".join(cells)).rstrip()
