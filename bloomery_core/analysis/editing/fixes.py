"""What an error marks in a file, and the edit that a "did you mean" stands for."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from bloomery_core.analysis.editing.words import span_of
from bloomery_core.base.errors import BloomeryError, SpecWarning
from bloomery_core.base.location import Location

_MEANT = re.compile(r"""did you mean (['"])(.+?)\1\?""")
_QUOTED = re.compile(r"(?<!\w)'([^']+)'")
_BLOCK = re.compile(r"[>|][-+\d]* *(?:#.*)?\n+( +).*(?:\n(?:\1.*)?)*")
"""A YAML scalar whose text starts on the next line."""
_NEARBY = 2000
"""How far a folded value is searched, since its place is only its start."""


class Fix(NamedTuple):
    start: int
    end: int
    text: str


def marked_by(message: str, at: Location, text: str) -> tuple[int, int]:
    """The compiler places a block of text at its `>`, so the word that it blames is looked for."""
    start, end = span_of(at, text)
    block = _BLOCK.match(text, start) if at.file.lower().endswith((".yaml", ".yml")) else None
    if block is None:
        return start, end
    found = (_whole_word(word).search(text, end, block.end()) for word in _QUOTED.findall(message))
    return next((each.span() for each in found if each), (start, end))


def fix_for(found: BloomeryError | SpecWarning, text: str) -> Fix | None:
    """`text` is that of the file which the error is in."""
    hint = _MEANT.search(found.hint or "")
    if not (hint and found.at and found.at.line):
        return None
    meant, (start, end) = hint[2], span_of(found.at, text)
    wrong = _quoted(found.message, meant, text, start, end) or _marked(meant, text, start, end)
    if wrong is None:
        return None
    if meant == "decimal(p,s)":  # it stands for a type, and is none
        digits = re.search(r"\(.*", text[wrong[0] : wrong[1]])
        return Fix(*wrong, f"decimal{digits[0]}") if digits else None
    if "[" in meant and text[wrong[0] - 1] != '"':
        is_quoted = text[wrong[0] - 1] == "'"
        meant = meant.replace("'", "''") if is_quoted else f'"{meant}"'
    return Fix(*wrong, meant)


def _quoted(message: str, meant: str, text: str, start: int, end: int) -> tuple[int, int] | None:
    """Of the words that the message quotes, the one under the caret, or else a like one nearby."""
    quoted = _QUOTED.findall(message)
    if not re.search(r"[$./(]", meant):  # it replaces one part of `silver.order` or `clean@1`
        quoted = [part for each in quoted for part in (each, *re.split("[.@]", each)) if part]
    line, choices = text.rfind("\n", 0, start) + 1, []
    for word in quoted:
        for found in _whole_word(word).finditer(text, line, end + _NEARBY):
            is_marked, likeness = (
                start < found.end() and found.start() < end,
                _likeness(word, meant),
            )
            if found[0] != meant and (is_marked or likeness >= 0.5):
                choices.append((not is_marked, -likeness, abs(found.start() - start), found.span()))
    return min(choices)[-1] if choices else None


def _marked(meant: str, text: str, start: int, end: int) -> tuple[int, int] | None:
    """Of the words under the caret, the one that is most like `meant`."""
    words = [each for each in re.compile(r"\w+").finditer(text, start, end) if each[0] != meant]
    best = max(words, key=lambda each: _likeness(each[0], meant), default=None)
    return best.span() if best and _likeness(best[0], meant) >= 0.5 else None


def _whole_word(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(word)}(?!\w)", re.IGNORECASE)


def _likeness(word: str, meant: str) -> float:
    return SequenceMatcher(None, word.lower()[:100], meant.lower()).ratio()
