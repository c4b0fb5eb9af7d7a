"""Typed scalar values. Expressions, transform chains, recipes and rules all become terms."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from bloomery_core.base.types import DATE, LogicalType
from bloomery_core.base.values import Value
from bloomery_core.ir.node import Node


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

RUN_DATE = Call("run_date", (), DATE)
"""The date of the build, in UTC."""


def with_run_date(scope: Mapping[str, Term]) -> dict[str, Term]:
    """A column of that name, in any letter case, comes first."""
    is_taken = "run_date" in map(str.lower, scope)
    return {**scope} if is_taken else {**scope, "run_date": RUN_DATE}


def walk(term: Term) -> Iterator[Term]:
    """`term` and every term inside it, outermost first. A shared part is entered once."""
    pending, entered = [term], set()
    while pending:
        yield (current := pending.pop())
        if isinstance(current, Call) and id(current) not in entered:
            entered.add(id(current))
            pending.extend(reversed(current.args))


def rewritten(term: Term, replacement: Callable[[Term], Term | None]) -> Term:
    """`term`, with each outermost part for which there is a `replacement` replaced."""
    done: dict[int, Term] = {}

    def visit(part: Term) -> Term:
        if id(part) not in done:
            found = replacement(part)
            if found is None and isinstance(part, Call):
                found = replace(part, args=tuple(map(visit, part.args)))
            done[id(part)] = found or part
        return done[id(part)]

    return visit(term)


def conjuncts(condition: Term) -> Iterator[Term]:
    """The conditions that must all hold."""
    if isinstance(condition, Call) and condition.op == "and":
        for part in condition.args:
            yield from conjuncts(part)
    else:
        yield condition


def names_in(term: Term) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.name for part in walk(term) if isinstance(part, Ref)))


def paths_in(term: Term) -> tuple[SourcePath, ...]:
    return tuple(dict.fromkeys(part.path for part in walk(term) if isinstance(part, Read)))
