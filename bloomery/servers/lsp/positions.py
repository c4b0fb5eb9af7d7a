"""The core counts characters from the start of a file, and an editor counts units on a line."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

from lsprotocol import types
from pygls.workspace import PositionCodec


class Positions:
    def __init__(self, text: str, codec: PositionCodec) -> None:
        self._lines, self._units = text.split("\n"), codec.client_num_units

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self._lines[:-1])]

    def offset(self, position: types.Position) -> int:
        number = min(position.line, len(self._lines) - 1)
        line = self._lines[number]
        if position.line > number:
            return self._starts[number] + len(line)
        ends = [*accumulate(map(self._units, line[: position.character]))]
        return self._starts[number] + bisect_right(ends, position.character)

    def end_of(self, line: int) -> int:
        return self.offset(types.Position(max(line, 0), 2**31 - 1))

    def range(self, start: int, end: int) -> types.Range:
        return types.Range(self._position(start), self._position(end))

    def _position(self, offset: int) -> types.Position:
        number = bisect_right(self._starts, offset) - 1
        return types.Position(
            number, self._units(self._lines[number][: offset - self._starts[number]])
        )
