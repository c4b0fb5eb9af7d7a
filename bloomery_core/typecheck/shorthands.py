"""Functions that are defined by others, so that no engine needs a spelling of them."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial

from bloomery_core.base.errors import TypeCheckError
from bloomery_core.base.location import Location
from bloomery_core.base.types import DATE, INT, STRING, UNKNOWN, VARIANT
from bloomery_core.ir.terms import Call, Const, Term
from bloomery_core.typecheck.conversions import convert
from bloomery_core.typecheck.functions import DATE_UNITS, Function, expect, literal_text
from bloomery_core.typecheck.operations import call
from bloomery_core.typecheck.paths import parse_json_path

_EPOCH = Const(date(1970, 1, 1), DATE)
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_PARTS = {
    "Y": ("year", 4),
    "m": ("month", 2),
    "d": ("day", 2),
    "j": ("doy", 3),
    "V": ("week", 2),
    "H": ("hour", 2),
    "M": ("minute", 2),
    "S": ("second", 2),
}
"""By the directive of a format: the date part, and its width."""


class _Terms:
    """Builds calls at one place. A Python value stands for that literal."""

    def __init__(self, at: Location) -> None:
        self.at = at

    def __call__(self, op: str, *args: Term | str | int | None) -> Term:
        return call(op, *map(_literal, args), at=self.at)

    def text(self, value: Term, width: int) -> Term:
        return self("lpad", convert(value, STRING, self.at), width, "0")


def _literal(value: Term | str | int | None) -> Term:
    if isinstance(value, Term):
        return value
    return Const(value, UNKNOWN if value is None else STRING if isinstance(value, str) else INT)


def _last_day(of: _Terms, moment: Term, unit: Term | str = "month") -> Term:
    if literal_text(_literal(unit), "the unit").lower() not in DATE_UNITS:
        hint = f"use one of {', '.join(DATE_UNITS)}"
        raise TypeCheckError("LAST_DAY does not take this unit", at=of.at, hint=hint)
    start = convert(of("date_trunc", unit, moment), DATE, of.at)
    return of("date_add", "day", -1, of("date_add", unit, 1, start))


def _make_date(of: _Terms, *parts: Term) -> Term:
    """NULL where there is no such day."""
    year, month, day = (expect(each, INT, "MAKE_DATE", of.at) for each in parts)
    fits = of("and", of("between", year, 1, 9999), of("between", month, 1, 12), of("lt", day, 32))
    text = of("||", of.text(year, 4), "-", of.text(month, 2), "-", of.text(day, 2))
    return Call("parse", (of("case", fits, text, None),), DATE, at=of.at)


def _named(part: str, names: Sequence[str], of: _Terms, moment: Term) -> Term:
    pairs = (each for pair in enumerate(names, start=1) for each in pair)
    return of("switch", of("date_part", part, moment), *pairs, None)


def _formatted(of: _Terms, moment: Term, layout: Term) -> Term:
    names = {"b": ("month", _MONTHS), "a": ("isodow", _DAYS)}

    def piece(written: str) -> Term | str:
        if not written.startswith("%") or written == "%%":
            return written.replace("%%", "%")
        if (letter := written[1:]) in _PARTS:
            return of.text(of("date_part", _PARTS[letter][0], moment), _PARTS[letter][1])
        if letter.lower() in names:
            part, words = names[letter.lower()]
            return _named(
                part, [w if letter.isupper() else w[:3] for w in words.split()], of, moment
            )
        known = " ".join(f"%{each}" for each in (*_PARTS, "B", "b", "A", "a"))
        raise TypeCheckError(f"STRFTIME has no '{written}'", at=layout.at, hint=f"use {known}")

    pieces = re.findall(r"%.?|[^%]+", literal_text(layout, "the format"), re.DOTALL)
    is_present = of("not", of("is_null", of("year", moment)))
    return of("case", is_present, of("||", *map(piece, pieces), ""), None)


def _truncated(of: _Terms, number: Term) -> Term:
    return of("case", of("lt", number, 0), of("ceil", number), of("floor", number))


def _whole_quotient(of: _Terms, *operands: Term) -> Term:
    dividend, divisor = (expect(each, INT, "DIV", of.at) for each in operands)
    multiple = of("subtract", dividend, of("modulo", dividend, divisor))
    return Call("cast", (of("divide", multiple, divisor),), INT, at=of.at)


def _json_part(of: _Terms, document: Term, path: Term) -> Term:
    written = literal_text(path, "the path")
    steps = parse_json_path(written, path.at) if written.startswith("$") else (written,)
    value = convert(document, VARIANT, of.at)
    return Call("json_path", (value, *map(_literal, steps)), VARIANT, at=of.at)


def _defined(least: int, most: int, body: Callable[..., Term]) -> Function:
    return Function(least, most, lambda _, args, at: body(_Terms(at), *args))


def _part(name: str) -> Function:
    return _defined(1, 1, lambda of, moment: of("date_part", name, moment))


SHORTHANDS: dict[str, Function] = {
    "nvl2": _defined(3, 3, lambda of, x, some, none: of("case", of("is_null", x), none, some)),
    "zeroifnull": _defined(1, 1, lambda of, x: of("coalesce", x, 0)),
    "nullifzero": _defined(1, 1, lambda of, x: of("nullif", x, 0)),
    "safe_divide": _defined(2, 2, lambda of, x, y: of("divide", x, y)),
    "div0": _defined(2, 2, lambda of, x, y: of("case", of("eq", y, 0), 0, of("divide", x, y))),
    "div": _defined(2, 2, _whole_quotient),
    "trunc": _defined(1, 1, _truncated),
    "last_day": _defined(1, 2, _last_day),
    "add_months": _defined(2, 2, lambda of, moment, count: of("date_add", "month", count, moment)),
    "make_date": _defined(3, 3, _make_date),
    "epoch": _defined(1, 1, lambda of, moment: of("date_diff", "second", _EPOCH, moment)),
    "dayofweek": _part("dow"),
    "dayofyear": _part("doy"),
    "isodow": _part("isodow"),
    "monthname": _defined(1, 1, partial(_named, "month", _MONTHS.split())),
    "dayname": _defined(1, 1, partial(_named, "isodow", _DAYS.split())),
    "strftime": _defined(2, 2, _formatted),
    "json_extract": _defined(2, 2, _json_part),
    "json_extract_string": _defined(
        2, 2, lambda of, *args: convert(_json_part(of, *args), STRING, of.at)
    ),
}
