"""What an ordinary row of a file looks like, so that the others stand out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from bloomery.onboarding.loading.cells import VALUES, Kind, Row, column_kinds
from bloomery.onboarding.loading.labels import Label, label_of, names_a_statistic
from bloomery.onboarding.names import snake_case

_ID_NAME = re.compile(r"(.*_)?(id|no|nr|num|number|ref|reference|uuid|key)|id_.*")
_LABEL_NAME = re.compile(r"(.*_)?(year|month|week|day|code|zip|postcode|phone|account|sku)")


@dataclass(frozen=True)
class Shape:
    """Columns, by position."""

    kinds: list[Kind]
    dates: list[int]
    ids: list[int]
    amounts: list[int]
    """Numbers that a report might add up."""
    usual: list[int]
    """Those that describe a row, and that many rows fill."""

    @classmethod
    def of(cls, names: Sequence[str], sample: Sequence[Row]) -> Self:
        rows = _ordinary(sample)
        kinds = column_kinds(rows, share=0.65) or [Kind.EMPTY] * len(names)
        dates, ids, amounts, usual = [], [], [], []
        for position, (name, kind) in enumerate(zip(map(snake_case, names), kinds, strict=True)):
            cells = [r.cells[position].strip() for r in rows if r.kinds[position] is not Kind.EMPTY]
            if kind is Kind.DATE or (cells and all(map(_is_compact_date, cells))):
                dates.append(position)
            elif kind is Kind.CODE or _is_id(name, cells, position):
                ids.append(position)
            elif kind is Kind.NUMBER and not _LABEL_NAME.fullmatch(name):
                amounts.append(position)
            if position not in amounts and cells and 3 * len(cells) >= len(rows):
                usual.append(position)
        return cls(kinds, dates, ids, amounts, usual)

    @property
    def typed(self) -> list[int]:
        return [position for position, kind in enumerate(self.kinds) if kind in VALUES]

    def misfits(self, row: Row) -> list[int]:
        """Where it has words in place of a number or a date."""
        return [position for position in self.typed if row.kinds[position] is Kind.WORDS]

    def lacks(self, row: Row) -> list[int]:
        """Which of the usual values it does not have."""
        misfits = self.misfits(row)
        undated = [n for n in self.dates if row.kinds[n] is not self.kinds[n]]
        return [n for n in self.usual if row.kinds[n] is Kind.EMPTY or n in (*misfits, *undated)]

    def is_anchored(self, row: Row) -> bool:
        """Whether it has a date or an id, as a record does and a total seldom."""
        misplaced = [row.cells[n] for n in self.misfits(row) if n not in self.amounts]
        if any(label_of(cell) or names_a_statistic(cell) for cell in misplaced):
            return False
        has_id = any(
            row.kinds[n] in VALUES
            or (self.kinds[n] is Kind.WORDS and any(map(str.isdigit, row.cells[n])))
            for n in self.ids
        )
        return has_id or any(row.kinds[n] is self.kinds[n] for n in self.dates)


def is_named_as_a_label(name: str) -> bool:
    """Its numbers, if it has any, say which row this is and not how much."""
    return bool(_ID_NAME.fullmatch(name) or _LABEL_NAME.fullmatch(name))


def _ordinary(sample: Sequence[Row]) -> Sequence[Row]:
    """In a small file, the totals and the footer would outvote the rows."""
    unlabelled = [row for row in sample if max(map(label_of, row.texts)) < Label.LIKELY] or sample
    fullest = max((len(row.filled) for row in unlabelled), default=0)
    with_values = [row for row in unlabelled if any(kind in VALUES for kind in row.kinds)]
    rows = with_values if 2 * len(with_values) >= len(unlabelled) else unlabelled
    return [row for row in rows if len(row.filled) > 1 or fullest == 1] or rows


def _is_compact_date(cell: str) -> bool:
    return bool(re.fullmatch(r"(19|20)\d\d(0[1-9]|1[012])[0-3]\d", cell))


def _is_id(name: str, cells: Sequence[str], position: int) -> bool:
    if _ID_NAME.fullmatch(name):
        return bool(cells)
    if position or len(cells) < 3 or not all(c.isdecimal() and len(c) < 19 for c in cells):
        return False
    return all(int(after) - int(before) == 1 for before, after in pairwise(cells))
