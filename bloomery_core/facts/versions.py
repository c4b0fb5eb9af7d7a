"""Which conditions leave one version of each key of a type2 entity."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from bloomery_core.facts.columns import Facts, Symbol
from bloomery_core.ir.terms import Call, Const, Read, Ref, Term, walk

VERSION_START, VERSION_END = "the start of a version", "the end of a version"
"""The names of the symbols of a type2 entity's `valid_from` and `valid_to`."""

_Reader = Callable[[Ref | Read], Facts]
_KEEPS_ORDER = ("cast", "date_trunc", "datetrunc", "timestamptrunc", "date")


class _Bound(NamedTuple):
    symbol: Symbol
    through: tuple[object, ...]
    """What is done to it before it is compared."""
    moment: Term
    is_inclusive: bool


def ranges(
    conditions: Sequence[Term], read: _Reader
) -> Iterator[tuple[Symbol, Symbol, Term | None]]:
    """Each start and end of a version that are tested, and the one moment between them, if any.

    One version ends where the next starts, so a range that holds both bounds matches both.
    """
    starts = [bound for each in conditions for bound in _bounds(each, read, VERSION_START)]
    ends = [bound for each in conditions for bound in _bounds(each, read, VERSION_END)]
    for start, end in product(starts, ends):
        is_half_open = not (start.is_inclusive and end.is_inclusive)
        is_moment = is_half_open and (start.moment, start.through) == (end.moment, end.through)
        yield start.symbol, end.symbol, start.moment if is_moment else None


def _bounds(condition: Term, read: _Reader, name: str) -> Iterator[_Bound]:
    for lower, upper, is_inclusive in _orderings(condition, read):
        value, moment = (lower, upper) if name == VERSION_START else (upper, lower)
        through: list[object] = []
        while isinstance(value, Call):
            varying = [each for each in value.args if not isinstance(each, Const)]
            if value.op == "coalesce" and name == VERSION_END:
                value = value.args[0]
            elif value.op in _KEEPS_ORDER and len(varying) == 1:
                fixed = [each for each in value.args if isinstance(each, Const)]
                through.append((value.op, value.type, fixed))
                value = varying[0]
            else:
                break
        if isinstance(value, Ref) and (symbol := read(value).symbol).name == name:
            yield _Bound(symbol, tuple(through), moment, is_inclusive)


def _orderings(condition: Term, read: _Reader) -> Iterator[tuple[Term, Term, bool]]:
    """A value, one that comes after it, and whether the two may be equal."""
    match condition:
        case Call("lt" | "lte" as op, (lower, upper)) | Call("gt" | "gte" as op, (upper, lower)):
            yield lower, upper, op in ("lte", "gte")
        case Call("between", (value, lower, upper)):
            yield from ((lower, value, True), (value, upper, True))
        case Call("not", (Call("lt" | "lte" | "gt" | "gte") as opposite,)):
            yield from ((b, a, not is_equal) for a, b, is_equal in _orderings(opposite, read))
        case Call("coalesce", (unless_null, Const(True))):
            yield from (each for each in _orderings(unless_null, read) if _is_end(each[1], read))
        case Call("or", (first, second)):
            for test, other in ((first, second), (second, first)):
                if is_current(test, read):
                    yield from (each for each in _orderings(other, read) if _is_end(each[1], read))


def _is_end(term: Term, read: _Reader) -> bool:
    return any(isinstance(e, Ref) and read(e).symbol.name == VERSION_END for e in walk(term))


def is_current(condition: Term, read: _Reader) -> bool:
    match condition:
        case Call("is_null", (Ref() as end,)):
            return read(end).symbol.name == VERSION_END
    return False
