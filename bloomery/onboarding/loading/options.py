"""What the user says about the files, where the files do not say it themselves."""

from dataclasses import dataclass
from typing import Literal

Mode = Literal["replace", "append"] | None
"""With neither, a file joins its table unless that would double rows."""


@dataclass(frozen=True)
class Lines:
    """A stretch of lines, named by `--keep` or `--drop`."""

    first: int
    last: int
    source: str | None = None
    """The file, or `file/sheet`. It may be left out where there is only one."""

    def __contains__(self, line: int) -> bool:
        return self.first <= line <= self.last

    def __str__(self) -> str:
        span = f"{self.first}-{self.last}" if self.last > self.first else str(self.first)
        return f"{self.source}:{span}" if self.source else span


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    delimiter: str | None = None
    skip: int | None = None
    """The number of lines above the header or, with `columns`, above the rows."""
    columns: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    keep: tuple[Lines, ...] = ()
    drop: tuple[Lines, ...] = ()

    @property
    def shapes_rows(self) -> bool:
        """Whether the same text might give other rows without these options."""
        return (
            bool(self.delimiter or self.columns or self.keep or self.drop) or self.skip is not None
        )


def stretches(lines: list[int]) -> list[Lines]:
    """Sorted lines, with neighbours joined."""
    found: list[Lines] = []
    for line in lines:
        first = found.pop().first if found and found[-1].last == line - 1 else line
        found.append(Lines(first, line))
    return found
