"""The facts of one column."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from bloomery_core.base.location import NOWHERE, Location
from bloomery_core.ir.node import SENSITIVE, Classification, highest_class


class Symbol:
    """Stands for a row, or for one of its values. A copy of a column keeps the column's symbol."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"<{self.name}>"


Symbols = frozenset[Symbol]

Currency = frozenset[str | Symbol]
"""A code, or the value that holds one. There are several where unlike amounts were added."""


def in_words(currency: str | Symbol) -> str:
    return currency if isinstance(currency, str) else f"the currency in {currency.name}"


class Addend(NamedTuple):
    """One term of a sum. A constant has none, since it is meant for each row."""

    varies_by: Symbols
    owner: str
    """What has one such value, in words: `order`."""
    is_aggregate: bool = False
    non_additive: str | None = None
    """What it is, if it does not add up: `an average`."""
    role: Literal["shared", "running", "flow", "counted", "summed"] | None = None
    """`shared` is inside a group's sum, and inside those of other groups too. `running` stands
    beside a running total for its partition, whose rows' totals overlap. `flow` is a group's
    total of events that no other group has. The others stand beside a partition's total for the
    row that it was computed on, which may take its share."""
    name: str = ""
    at: Location = NOWHERE
    """Where an expression last read it, by `name`."""


def without_running(addends: Iterable[Addend]) -> tuple[Addend, ...]:
    return tuple(each for each in addends if each.role != "running")


class Holder(NamedTuple):
    entity: str
    field: str

    def __str__(self) -> str:
        return f"{self.entity}.{self.field}"


class Subject(NamedTuple):
    """The person whom a value is about, in an entity that has `erasures`.

    For each field that tells who it is, there are the values known to equal that field.
    """

    entity: str
    by: tuple[Symbols, ...]
    key: tuple[Symbols, ...] = ()
    """Where `by` is personal. An erased row shows only its key to those who read it."""


class Privacy(NamedTuple):
    level: Classification | None = None
    copied: Classification | None = None
    """The highest class that the value holds unchanged. Nothing may state a lower one."""
    holders: tuple[Holder, ...] = ()
    """The pii and secret fields that it has passed through, from upstream down."""
    subjects: tuple[Subject, ...] = ()

    @classmethod
    def highest(cls, several: Iterable["Privacy"]) -> "Privacy":
        found = [each for each in several if each.level]
        if len(found) < 2:
            return found[0] if found else UNCLASSIFIED
        level = highest_class(each.level for each in found)
        found.sort(key=lambda each: each.level != level)
        holders = dict.fromkeys(holder for each in found for holder in each.holders)
        subjects = dict.fromkeys(subject for each in found for subject in each.subjects)
        copied = highest_class(each.copied for each in found)
        return cls(level, copied, tuple(holders), tuple(subjects))

    def renamed(self, new: Callable[[Symbols], Iterable[Symbol]]) -> "Privacy":
        """With other values to stand for those that name its subjects."""
        if not self.subjects:
            return self

        def each(names: tuple[Symbols, ...]) -> tuple[Symbols, ...]:
            return tuple(frozenset(new(equals)) for equals in names)

        subjects = tuple(Subject(s.entity, each(s.by), each(s.key)) for s in self.subjects)
        return self._replace(subjects=subjects)

    def computed(self) -> "Privacy":
        return self._replace(copied=None) if self.copied else self

    def stored(self, holder: Holder, stated: Classification | None) -> "Privacy":
        """That of the field that holds the value, and may state a class of its own."""
        level = stated or self.level
        if level is None:
            return self
        if level not in SENSITIVE:
            return Privacy(level, level)
        return Privacy(level, level, (*self.holders, holder), self.subjects)


UNCLASSIFIED = Privacy()


class Facts(NamedTuple):
    symbol: Symbol
    addends: tuple[Addend, ...] = ()
    currency: Currency = frozenset()
    privacy: Privacy = UNCLASSIFIED

    @property
    def own_addends(self) -> tuple[Addend, ...]:
        return without_running(self.addends)

    @property
    def varies_by(self) -> Symbols:
        return frozenset(symbol for each in self.addends for symbol in each.varies_by)
