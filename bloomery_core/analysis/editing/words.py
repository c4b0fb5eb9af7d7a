"""The names in a piece of SQL or in a spec's value, which may be half typed."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from bloomery_core.base.location import Location
from bloomery_core.spec.passages import LINE_BREAK

CURSOR = "zq_cursor_"
"""Put into a text at the cursor, so that there is a word even where nothing is typed yet."""

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|'(?:[^']|'')*'?|"""
    r'"(?P<quoted>[^"\n]*)"?|(?P<bare>[\w$]+(?:@\w*)?)|\S',  # a step is `ref@version`
    re.DOTALL,
)


class Token(NamedTuple):
    text: str
    start: int
    end: int
    name: str = ""
    """For a word: it, after the words that qualify it, as in `order.status`."""
    is_quoted: bool = False
    is_call: bool = False

    @property
    def keyword(self) -> str:
        return "" if self.is_quoted or "." in self.name else self.text.lower()


def tokens_of(text: str) -> Iterator[Token]:
    """All but comments. A word takes the place of its qualifying dot."""
    qualifier = ""
    for found in _TOKEN.finditer(text):
        if group := found.lastgroup:
            name, after = qualifier + found[group], text[found.end() : found.end() + 1]
            yield Token(found[group], *found.span(group), name, group == "quoted", after == "(")
            qualifier = f"{name}." if after == "." else ""
        elif found[0] == "*" and qualifier:
            yield Token(f"{qualifier}*", *found.span())
            qualifier = ""
        elif not (found[0].startswith(("--", "/*")) or (found[0] == "." and qualifier)):
            yield Token(found[0], *found.span())
            qualifier = ""
        elif not re.match(r'[\w"*]', text[found.end() : found.end() + 1]):
            qualifier = ""


def span_of(at: Location, text: str) -> tuple[int, int]:
    """The offsets in a file's text of a place that the compiler names."""
    starts = _line_starts(text, at.file.lower().endswith((".yaml", ".yml")))
    line = min(max(at.line, 1), len(starts) - 1)
    last = starts[line] - 1
    start = min(starts[line - 1] + max(at.column - 1, 0), last)
    return start, min(start + at.length, last) if at.line else last


def line_and_column(offset: int, yaml: str) -> tuple[int, int]:
    """As the compiler counts them."""
    starts = _line_starts(yaml, True)
    line = bisect_right(starts, offset)
    return line, offset - starts[line - 1] + 1


@lru_cache(maxsize=16)
def _line_starts(text: str, is_yaml: bool) -> list[int]:
    breaks = LINE_BREAK.finditer(text) if is_yaml else re.finditer("\n", text)
    return [0, *(each.end() for each in breaks), len(text) + 1]
