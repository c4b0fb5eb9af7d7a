"""Typed scalar values. Expressions, transform chains, recipes and rules all become terms."""

from collections.abc import Iterator
from dataclasses import dataclass

from bloomery_core.ir.node import Node
from bloomery_core.types import LogicalType
from bloomery_core.values import Value


@dataclass(frozen=True)
class SourcePath:
    """A place in a source row: a column or the `each` element, then keys and positions."""

    column: str | None
    """None is the element. A name that was not written in brackets is in lower case."""
    steps: tuple[str | int, ...] = ()
    is_index: bool = False
    """`@index`, the element's position."""

    def __str__(self) -> str:
        if self.is_index:
            return "@index"
        if self.column is None:
            start = "@"
        elif self.column == self.column.lower():
            start = "$" + _step(self.column)
        else:
            start = "$" + _bracketed(self.column)
        return start + "".join(map(_step, self.steps))


def _step(step: str | int) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    return f".{step}" if step.isidentifier() else _bracketed(step)


def _bracketed(key: str) -> str:
    return "['" + key.replace("\\", "\\\\").replace("'", "\\'") + "']"


@dataclass(frozen=True)
class Read(Node):
    """A source value, converted to `type` by the conversion table."""

    path: SourcePath
    type: LogicalType


@dataclass(frozen=True)
class Ref(Node):
    """A field or column in scope."""

    name: str
    type: LogicalType


@dataclass(frozen=True)
class Const(Node):
    value: Value
    type: LogicalType


@dataclass(frozen=True)
class Call(Node):
    """An operation, by the name that the dialects' tables know: `add`, `subtract`, `lt`, ..."""

    op: str
    args: tuple["Term", ...]
    type: LogicalType
    fallible: bool = False
    """NULL from a first argument that is present and not blank is a failed conversion."""


Term = Read | Ref | Const | Call


def walk(term: Term) -> Iterator[Term]:
    """`term` and every term inside it, outermost first. A shared part is entered once."""
    pending, entered = [term], set()
    while pending:
        yield (current := pending.pop())
        if isinstance(current, Call) and id(current) not in entered:
            entered.add(id(current))
            pending.extend(reversed(current.args))


def names_in(term: Term) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.name for part in walk(term) if isinstance(part, Ref)))


def paths_in(term: Term) -> tuple[SourcePath, ...]:
    return tuple(dict.fromkeys(part.path for part in walk(term) if isinstance(part, Read)))
