"""The parts of a file that an edit left as they were keep their values, and so all made from them.

A passage is an entity, a relationship or a mart, or else a document that holds none. Its places
count from an anchor, so lines that are added above it move them all at once.
"""

import copy
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from bloomery_core.spec.written import Anchor, Keys, Written

LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
"""As the YAML parser counts lines."""
_INDENTED_ENTRY = re.compile(r"( +)\w+:(?: .*)?(?>\n\1 .*|\n *#.*|\n *)*")


@dataclass(frozen=True)
class Passage:
    value: Keys
    anchor: Anchor
    line: int
    """Its first, when it was read."""
    lines: list[str]
    """Up to that of the token which shows that it has ended."""
    end_column: int
    values: int
    can_be_skipped: bool
    """Whether nothing after `lines` can prolong it, and nothing later can refer to it."""

    @property
    def text(self) -> str:
        return "\n".join(_own_text(self.lines, self.end_column))

    @property
    def stands_alone(self) -> bool:
        """Whether it starts its line, and indentation alone shows what belongs to it."""
        if self.value.key:
            return bool(_INDENTED_ENTRY.fullmatch(self.text))
        return not self.lines[0][: self.value.span[2] - 1].strip(" ")


class Reading:
    """One file, as it was last read. Each `start` and `end` is a mark of the YAML parser."""

    def __init__(self, text: str, last: "Reading | None") -> None:
        self.text, self._lines = text, LINE_BREAK.split(text)
        self.documents: list[Written] | None = None
        """None unless the whole file was read with no failure."""
        self._passages: dict[object, Passage] = {}
        # A file that is being typed is often not YAML, and the passages after the fault must last.
        self._earlier: dict[object, Passage] = last._earlier | last._passages if last else {}

    def finish(self, documents: list[Written]) -> None:
        self.documents, self._earlier = documents, {}

    @property
    def passages(self) -> Iterable[Passage]:
        return self._passages.values()

    def keeping(self, is_wanted: Callable[[Passage], bool]) -> "Reading":
        """With only the wanted passages, and of those only such as can be read by themselves."""
        has_plain_breaks = self.text.count("\n") + 1 == len(self._lines) and "\r" not in self.text
        kept = copy.copy(self)
        kept._earlier, kept._passages = {}, {}
        for name, passage in self._passages.items():
            if has_plain_breaks and passage.stands_alone and is_wanted(passage):
                kept._passages[name] = passage
        values = {id(each.value) for each in kept.passages}
        if not values.issuperset(map(id, self.documents or ())):
            kept.documents = None
        return kept

    def close(self) -> None:
        """A value and its model hold each other. Parted, they are freed with this reading."""
        for value in (*(self.documents or ()), *(each.value for each in self.passages)):
            if isinstance(value, Keys):
                value.model = None

    def unedited(self, path: str, start: Any, most_values: int) -> Passage | None:
        """The passage that starts here, if that is certain without reading it."""
        name = self._name(path, start)
        passage = self._earlier.get(name)
        if not (passage and passage.can_be_skipped and passage.values <= most_values):
            return None
        is_same = passage.lines == self._lines[start.line : start.line + len(passage.lines)]
        return self._placed(name, passage, start) if is_same else None

    def settled(self, value: Keys, anchor: Anchor, start: Any, end: Any, values: int) -> Keys:
        """`value`, which was just read, or the one that the same text gave before."""
        lines = self._lines[start.line : end.line + 1]
        # Where the last line has no break, the parser puts the end on a line after it.
        column = end.column if end.line < len(self._lines) else len(lines[-1])
        name = self._name(value.span[4], start) if value.span[4] else _own_text(lines, column)
        first_line, old = start.line, self._earlier.get(name)
        if old and _own_text(old.lines, old.end_column) == _own_text(lines, column):
            value, anchor, first_line = old.value, old.anchor, old.line
        has_end = bool(value) and end.line + 1 < len(self._lines)
        can_be_skipped = has_end and not any("&" in each for each in lines)
        passage = Passage(value, anchor, first_line, lines, column, values, can_be_skipped)
        return self._placed(name, passage, start).value

    def _name(self, path: str, start: Any) -> object:
        """Two documents of one file may have one path, as in `relationships[0]`."""
        name = path, start.column, 0
        while name in self._passages:
            name = path, start.column, name[2] + 1
        return name

    def _placed(self, name: object, passage: Passage, start: Any) -> Passage:
        self._earlier.pop(name, None)
        self._passages[name] = passage
        passage.anchor.shift = start.line - passage.line
        return passage


def _own_text(lines: list[str], end_column: int) -> tuple[str, ...]:
    return *lines[:-1], lines[-1][:end_column]
