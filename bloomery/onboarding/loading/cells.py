"""Rows of text cells, and what a cell looks like."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, lru_cache
from itertools import zip_longest


class Kind(Enum):
    EMPTY = auto()
    """Or a stand-in for no value, such as a dash."""
    WORDS = auto()
    NUMBER = auto()
    DATE = auto()
    CODE = auto()
    """Plainly a value, though neither number nor date: an email address, a URL, a UUID."""


VALUES = (Kind.NUMBER, Kind.DATE, Kind.CODE)
PLACEHOLDER = r"[-–—_=.*?\s]*|#?n/?a|n\.a\.|null|none|nan|nil|\\n|unknown|tb[acd]|missing"  # noqa: RUF001

_MONTH = (
    r"(jan|feb|fev|fév|mar|mär|mrz|apr|avr|abr|ma[iy]|jun|jui|jul|aug|ao[uû]|ago|sep|o[ck]t|nov"
    r"|d[eéi][cz]|ene)[a-zéû]{0,6}\.?"
)
_DAY = (
    r"\d{1,4}(?P<mark>[-/.]) ?\d{1,2}(?P=mark) ?\d{1,4}\.?|(19|20)\d\d([-/]\d\d|[- ]?[qwm]\d\d?)"
    rf"|\d\d?/(19|20)\d\d|q[1-4][- ]\d{{2,4}}|\d{{4}}[年년] ?\d\d?[月월]( ?\d\d?[日일])?"
    rf"|(\d\d?(st|nd|rd|th|\.)?[-/ ]?)?{_MONTH}[-/ ]?(\d\d?(st|nd|rd|th)?,? )?\d{{2,4}}"
)
_TIME = r"\d\d?:\d\d[\d:.,]*( ?[ap]m)?( ?(z|[a-z]{3,4}|[-+][\d:]{2,5}))?"
_UNIT = r"[a-z]{0,2}[$€£¥₹₽₩₺₪₫฿¢]"
_PATTERNS = {
    Kind.EMPTY: rf"{PLACEHOLDER}|{_UNIT}\s*-",
    Kind.DATE: rf"([a-z]{{3,9}}, )?({_DAY})(,?[ t]{_TIME})?|{_TIME}",
    Kind.NUMBER: (
        rf"[-+−(\s]*({_UNIT}|(?-i:[A-Z]{{3}}) |rs\.? ?|kr\.? )?[-+−(\s]*[.,]?\d[\d\s.,'’]*"  # noqa: RUF001
        rf"(e[-+]?\d+)?\s*(%|{_UNIT}|(?<=\s)[^\W\d]{{1,3}}\.?|[cd]r|[円元])?[-)\s]*"
    ),
    Kind.CODE: r"[^@\s]+@[^@\s]+\.\w+|https?://\S+|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}",
}
_COMPILED = {kind: re.compile(pattern, re.IGNORECASE) for kind, pattern in _PATTERNS.items()}
_LONGEST_VALUE = 80


@lru_cache(maxsize=1 << 14)
def _kind_of_short(cell: str) -> Kind:
    return next((kind for kind, form in _COMPILED.items() if form.fullmatch(cell)), Kind.WORDS)


def kind_of(cell: str) -> Kind:
    cell = cell.strip()
    return Kind.WORDS if len(cell) > _LONGEST_VALUE else _kind_of_short(cell)


def date_form(cell: str) -> str | None:
    """`3/14/2025` gives `n/n/y`; None if the cell is no date."""
    if kind_of(cell) is not Kind.DATE:
        return None
    worded = re.sub(r"[^\W\d]+", "w", cell.strip())
    return re.sub(r"\d+", lambda digits: "y" if len(digits[0]) == 4 else "n", worded)


@dataclass(frozen=True)
class Row:
    """A row that holds something."""

    line: int
    cells: Sequence[str]
    follows_gap: bool = False

    @cached_property
    def filled(self) -> list[int]:
        return [position for position, cell in enumerate(self.cells) if cell.strip()]

    @property
    def reach(self) -> int:
        """The number of cells up to the last one that is filled."""
        return self.filled[-1] + 1 if self.filled else 0

    @cached_property
    def kinds(self) -> list[Kind]:
        return [*map(kind_of, self.cells)]

    @property
    def texts(self) -> list[str]:
        return [self.cells[position].strip() for position in self.filled]

    def __str__(self) -> str:
        """Its start, for a message."""
        shown = " ".join(", ".join(self.texts[:4]).split())
        return repr(shown if len(shown) <= 48 else f"{shown[:45]}...")


def column_kinds(rows: Iterable[Row], share: float = 0.7) -> list[Kind]:
    """For each column, the kind that this share of its values have; failing that, words."""
    found: list[Kind] = []
    for kinds in zip_longest(*(row.kinds for row in rows), fillvalue=Kind.EMPTY):
        counts = Counter[Kind](kind for kind in kinds if kind is not Kind.EMPTY)
        [(usual, count)] = counts.most_common(1) or [(Kind.EMPTY, 0)]
        found.append(usual if count >= share * counts.total() else Kind.WORDS)
    return found
