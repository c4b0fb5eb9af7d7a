"""The edit that a "did you mean" stands for."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from bloomery_core.analysis.editing.words import span_of
from bloomery_core.base.errors import BloomeryError, SpecWarning

_MEANT = re.compile(r"""did you mean (['"])(.+?)\1\?""")
_NEARBY = 2000
"""How far a folded value is searched, since its place is only its start."""


class Fix(NamedTuple):
    start: int
    end: int
    text: str


def fix_for(found: BloomeryError | SpecWarning, text: str) -> Fix | None:
    """`text` is that of the file which the error is in."""
    hint = _MEANT.search(found.hint or "")
    if not (hint and found.at and found.at.line):
        return None
    meant, (start, end) = hint[2], span_of(found.at, text)
    wrong = _quoted(found.message, meant, text, start, end) or _marked(meant, text, start, end)
    if wrong is None:
        return None
    if "[" in meant and text[wrong[0] - 1] != '"':
        is_quoted = text[wrong[0] - 1] == "'"
        meant = meant.replace("'", "''") if is_quoted else f'"{meant}"'
    return Fix(*wrong, meant)


def _quoted(message: str, meant: str, text: str, start: int, end: int) -> tuple[int, int] | None:
    """Of the words that the message quotes, the one under the caret, or else a like one nearby."""
    quoted = re.findall(r"(?<!\w)'([^']+)'", message)
    if not re.search(r"[$./(]", meant):  # it replaces one part of `silver.order` or `clean@1`
        quoted = [part for each in quoted for part in (each, *re.split("[.@]", each)) if part]
    line, choices = text.rfind("\n", 0, start) + 1, []
    for word in quoted:
        pattern = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)", re.IGNORECASE)
        for found in pattern.finditer(text, line, end + _NEARBY):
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


def _likeness(word: str, meant: str) -> float:
    return SequenceMatcher(None, word.lower()[:100], meant.lower()).ratio()
