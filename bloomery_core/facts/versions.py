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


def moments(conditions: Sequence[Term], read: _Reader) -> Iterator[tuple[Term, Symbol, Symbol]]:
    """Each value that must lie between a version's start and end, with those two.

    One version ends where the next starts, so a range that holds both bounds matches both.
    """
    starts = [bound for each in conditions for bound in _bounds(each, read, VERSION_START)]
    ends = [bound for each in conditions for bound in _bounds(each, read, VERSION_END)]
    for start, end in product(starts, ends):
        is_half_open = not (start.is_inclusive and end.is_inclusive)
        if is_half_open and (start.moment, start.through) == (end.moment, end.through):
            yield start.moment, start.symbol, end.symbol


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
        case Call("or", (first, second)):
            for test, other in ((first, second), (second, first)):
                if is_current(test, read):
                    found = _orderings(other, read)
                    yield from (each for each in found if _reads_an_end(each[1], read))


def _reads_an_end(term: Term, read: _Reader) -> bool:
    return any(isinstance(e, Ref) and read(e).symbol.name == VERSION_END for e in walk(term))


def is_current(condition: Term, read: _Reader) -> bool:
    match condition:
        case Call("is_null", (Ref() as end,)):
            return read(end).symbol.name == VERSION_END
    return False
