"""Terms that read many rows. Each keeps all of its parts in `args`, so `walk` finds them."""

from dataclasses import dataclass
from typing import Literal

from bloomery_core.ir.terms import Call, Term


@dataclass(frozen=True, kw_only=True)
class SortKey(Call):
    is_descending: bool = False
    nulls_first: bool = False
    breaks_ties: bool = False
    """Nobody wrote it: it is there so that ties fall alike on every engine."""

    @property
    def value(self) -> Term:
        return self.args[0]


@dataclass(frozen=True, kw_only=True)
class Ordered(Call):
    """Its last arguments are the order in which it reads rows."""

    @property
    def order(self) -> tuple[SortKey, ...]:
        return tuple(each for each in self.args if isinstance(each, SortKey))


@dataclass(frozen=True, kw_only=True)
class Aggregate(Ordered):
    """One value for a group. `first` takes a value and a condition; the others skip NULLs."""

    is_distinct: bool = False

    @property
    def values(self) -> tuple[Term, ...]:
        return self.args[: len(self.args) - len(self.order)]


@dataclass(frozen=True)
class Frame:
    """Bounds count from the current row, and are negative before it. None is unbounded."""

    kind: Literal["rows", "range"]
    start: int | None
    end: int | None
    unit: str | None = None
    """Of a range over dates or timestamps."""

    @property
    def is_whole(self) -> bool:
        return self.start is None and self.end is None


@dataclass(frozen=True, kw_only=True)
class Window(Ordered):
    """A value for each row, from the rows of its partition."""

    value_count: int
    frame: Frame | None = None
    """None for a function that takes no frame, and for a total of the whole partition."""

    @property
    def values(self) -> tuple[Term, ...]:
        return self.args[: self.value_count]

    @property
    def partition(self) -> tuple[Term, ...]:
        return self.args[self.value_count : len(self.args) - len(self.order)]
