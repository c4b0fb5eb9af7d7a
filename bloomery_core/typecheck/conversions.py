"""How a term of one type becomes a term of another."""

from collections.abc import Sequence
from decimal import Decimal

from bloomery_core.base import types
from bloomery_core.base.errors import TypeCheckError
from bloomery_core.base.location import Location
from bloomery_core.base.types import DecimalType, LogicalType
from bloomery_core.base.values import Scalar, parse_value
from bloomery_core.ir.terms import Call, Const, Term

_INT_DIGITS = 19
_EXAMPLES = {
    "int": "42",
    "decimal": "19.99, within the type's precision",
    "float": "1.5e3",
    "bool": "true or false",
    "date": "2024-01-31",
    "timestamp": "2024-01-31T23:30:00Z",
    "variant": "'{\"key\": 1}'",
}


def constant(written: Scalar, of: LogicalType, at: Location) -> Const:
    value = parse_value(written.text, of)
    if value is None:
        raise TypeCheckError(
            f"'{written.text}' is not a value of type {of}",
            at=at,
            hint=f"write a value such as {_EXAMPLES.get(of.kind, 'text')}",
        )
    return Const(value, of, at=at)


def as_decimal(term: Term) -> DecimalType:
    """The narrowest decimal type that holds every value of an int or decimal term."""
    if isinstance(term.type, DecimalType):
        return term.type
    if isinstance(term, Const) and isinstance(term.value, int):
        return DecimalType(len(str(abs(term.value))), 0)
    return DecimalType(_INT_DIGITS, 0)


def capped(whole_digits: int, scale: int) -> DecimalType:
    return DecimalType(max(min(whole_digits + scale, types.MAX_PRECISION), 1), scale)


def convert(term: Term, to: LogicalType, at: Location) -> Term:
    """`term` as a value of type `to`, by the conversion table."""
    source = term.type
    if source == to:
        return term
    if isinstance(term, Const) and term.value is None:
        return Const(None, to, at=term.at)
    if isinstance(term, Const) and isinstance(term.value, str) and source == types.STRING:
        return constant(Scalar(term.value), to, at)
    if to == types.STRING:
        return Call("to_text", (term,), to, at=at)
    if source == types.STRING:
        return Call("parse", (term,), to, fallible=True, at=at)
    if isinstance(to, DecimalType) and isinstance(source, types.EXACT):
        return _rescaled(term, to, at)
    if to == types.FLOAT and isinstance(source, types.EXACT):
        return Call("to_float", (term,), to, at=at)
    if source == types.UNKNOWN or {source, to} == {types.DATE, types.TIMESTAMP}:
        return Call("cast", (term,), to, at=at)
    if (source, to) == (types.BOOL, types.INT):
        return Call("bool_as_int", (term,), to, at=at)
    is_number = isinstance(source, types.NUMERIC) and isinstance(to, types.NUMERIC)
    if not (is_number or source == types.VARIANT or (source, to) == (types.INT, types.BOOL)):
        raise TypeCheckError(
            f"{source} does not convert to {to}", at=at, hint="convert it to a string first"
        )
    return convert(convert(term, types.STRING, at), to, at)


def _rescaled(term: Term, to: DecimalType, at: Location) -> Term:
    if isinstance(term, Const) and isinstance(term.value, int | Decimal):
        return constant(Scalar(str(term.value)), to, at)
    source = as_decimal(term)
    may_carry = source.scale > to.scale
    may_overflow = source.whole_digits + may_carry > to.whole_digits
    return Call("fit" if may_overflow else "rescale", (term,), to, fallible=may_overflow, at=at)


def assign(term: Term, declared: LogicalType, at: Location) -> Term:
    """`term` as the value of a column of type `declared`."""
    if not types.assignable(term.type, declared):
        raise TypeCheckError(
            f"this gives {term.type}, and {declared} is declared",
            at=at,
            hint=f"declare {term.type}, or convert with CAST(... AS {declared})",
        )
    return convert(term, declared, at)


def common_type(terms: Sequence[Term], what: str, at: Location) -> LogicalType:
    """The type that holds all of `terms`. Quoted text may stand for a date or a timestamp."""
    known = [term for term in terms if term.type != types.UNKNOWN]
    if any(isinstance(term.type, types.TEMPORAL) for term in known):
        known = [_dated(term) for term in known]
    found = list(dict.fromkeys(term.type for term in known))
    if len(found) <= 1:
        return found[0] if found else types.UNKNOWN
    if all(isinstance(each, types.EXACT) for each in found):
        decimals = [as_decimal(term) for term in known]
        return capped(max(d.whole_digits for d in decimals), max(d.scale for d in decimals))
    if all(isinstance(each, types.NUMERIC) for each in found):
        return types.FLOAT
    if all(isinstance(each, types.TEMPORAL) for each in found):
        return types.TIMESTAMP
    raise TypeCheckError(
        f"{what} cannot mix {' and '.join(map(str, found))}",
        at=at,
        hint="give them one type, with CAST if need be",
    )


def _dated(term: Term) -> Term:
    if not (isinstance(term, Const) and isinstance(term.value, str)):
        return term
    written = Scalar(term.value)
    is_instant = written.natural_type == types.TIMESTAMP
    return constant(written, types.TIMESTAMP if is_instant else types.DATE, term.at)


def unified(terms: Sequence[Term], what: str, at: Location) -> tuple[Term, ...]:
    """`terms`, each widened to their common type."""
    shared = common_type(terms, what, at)
    return tuple(_widened(term, shared) for term in terms)


def _widened(term: Term, to: LogicalType) -> Term:
    wider = convert(term, to, term.at)
    # Past 38 digits an expression overflows with an error, which is no failed conversion.
    is_capped = wider is not term and isinstance(wider, Call) and wider.op == "fit"
    return Call("cast", (term,), to, at=term.at) if is_capped else wider
