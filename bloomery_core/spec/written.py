"""YAML values as they were written: text that nothing has interpreted, each with its place."""

from typing import Any, Self, TypeVar

from bloomery_core.base.location import Location


class Anchor:
    """How many lines a passage has moved since it was read."""

    shift = 0


_Place = tuple[str, int, int, int, str, int | None]
Span = _Place | tuple[*_Place, Anchor]
"""The arguments of a `Location`. Few places are ever asked for, and a tuple is cheaper."""

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))


class Text(str):
    """A scalar. The key that holds it decides whether it is a number, a flag or a name."""

    __slots__ = ("key", "quoted", "span")
    span: Span
    key: Span | None
    quoted: bool

    @property
    def is_null(self) -> bool:
        return self in _NULLS and not self.quoted


class Items(list["Written"]):
    __slots__ = ("key", "span")
    span: Span
    key: Span | None


class Keys(dict[str, "Written"]):
    __slots__ = ("key", "model", "span")
    span: Span
    key: Span | None
    model: Any
    """Set only on a map that a later compile may meet again: what it was validated as, or None."""

    @classmethod
    def standing_for(cls, shorthand: "Written", **entries: "Written") -> Self:
        """The long form of a shorthand, in the shorthand's place."""
        return placed_like(shorthand, cls(entries))


Written = Text | Items | Keys
_Value = TypeVar("_Value", bound=Written)


class _Anchored(Location):
    """A place that moves with its passage."""

    __slots__ = ("_span",)
    _span: tuple[*_Place, Anchor]

    def __init__(self, span: tuple[*_Place, Anchor]) -> None:
        object.__setattr__(self, "_span", span)

    file = property(lambda self: self._span[0])
    line = property(lambda self: self._span[1] + self._span[6].shift)
    column = property(lambda self: self._span[2])
    length = property(lambda self: self._span[3])
    path = property(lambda self: self._span[4])
    text_column = property(lambda self: self._span[5])

    def within(self, offset: int, length: int) -> Location:
        file, line, _, _, path, start, anchor = self._span
        return (
            self
            if start is None
            else _Anchored((file, line, start + offset, length, path, None, anchor))
        )

    def _now(self) -> _Place:
        return self.file, self.line, *self._span[2:6]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, _Anchored):
            return self._now() == other._now()
        return Location(*self._now()) == other

    def __hash__(self) -> int:
        return hash(self._now())

    def __reduce__(self) -> tuple[type[Location], _Place]:
        return Location, self._now()


def located(span: Span) -> Location:
    return Location(*span) if len(span) == 6 else _Anchored(span)


def placed_like(original: Written, value: _Value) -> _Value:
    value.span, value.key = original.span, original.key
    if isinstance(value, Text):
        value.quoted = isinstance(original, Text) and original.quoted
    return value


def place_of(value: Written) -> Location:
    """A scalar's own place. A list or a map may fill many lines, so its key stands for it."""
    return located(value.span if isinstance(value, Text) else value.key or value.span)


def key_place_of(value: Written) -> Location:
    return located(value.key or value.span)


def descend(value: Written, steps: tuple[str | int, ...]) -> Written:
    """The value at `steps`, or the nearest one around it that was written."""
    for step in steps:
        match value, step:
            case Keys() as keys, str(key) if key in keys:
                value = keys[key]
            case Items() as items, int(position) if position < len(items):
                value = items[position]
            case _:
                break
    return value
