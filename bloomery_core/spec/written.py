"""YAML values as they were written: text that nothing has interpreted, each with its place."""

from typing import Self, TypeVar

from bloomery_core.base.location import Location

Span = tuple[str, int, int, int, str, int | None]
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
    __slots__ = ("key", "span")
    span: Span
    key: Span | None

    @classmethod
    def standing_for(cls, shorthand: "Written", **entries: "Written") -> Self:
        """The long form of a shorthand, in the shorthand's place."""
        return placed_like(shorthand, cls(entries))


Written = Text | Items | Keys
_Value = TypeVar("_Value", bound=Written)


def placed_like(original: Written, value: _Value) -> _Value:
    value.span, value.key = original.span, original.key
    if isinstance(value, Text):
        value.quoted = isinstance(original, Text) and original.quoted
    return value


def place_of(value: Written) -> Location:
    """A scalar's own place. A list or a map may fill many lines, so its key stands for it."""
    return Location(*(value.span if isinstance(value, Text) else value.key or value.span))


def key_place_of(value: Written) -> Location:
    return Location(*(value.key or value.span))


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
