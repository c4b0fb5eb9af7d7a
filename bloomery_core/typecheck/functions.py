"""The functions of expressions. Each means the same on every engine."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bloomery_core.base import types
from bloomery_core.base.errors import TypeCheckError, suggest
from bloomery_core.base.location import Location
from bloomery_core.base.types import BOOL, DATE, FLOAT, INT, STRING, TIMESTAMP, LogicalType
from bloomery_core.ir.terms import Call, Const, Term
from bloomery_core.typecheck import regex
from bloomery_core.typecheck.arithmetic import arithmetic, number, rounded, whole
from bloomery_core.typecheck.conversions import common_type, convert, unified

DATE_UNITS = ("year", "quarter", "month", "week", "day")
CLOCK_UNITS = ("hour", "minute", "second")
DATE_PARTS = (*DATE_UNITS, *CLOCK_UNITS, "dow", "isodow", "doy")

_MOST_CHOICES = 1000
Typing = Callable[[str, Sequence[Term], Location], Term]


@dataclass(frozen=True)
class Function:
    least: int
    most: int
    typing: Typing

    def check(self, name: str, args: Sequence[Term], at: Location) -> Term:
        require_arguments(name.upper(), len(args), self.least, self.most, at)
        return self.typing(name, args, at)


def require_arguments(name: str, given: int, least: int, most: int, at: Location) -> None:
    if not least <= given <= most:
        count = str(least) if least == most else f"{least} to {most}"
        message = f"{name} is given {given} argument{'s' * (given != 1)}"
        raise TypeCheckError(message, at=at, hint=f"give it {count}")


def expect(term: Term, wanted: LogicalType, what: str, at: Location) -> Term:
    if not types.assignable(term.type, wanted):
        hint = "compare it with something" if wanted == BOOL else f"use CAST(... AS {wanted})"
        raise TypeCheckError(f"{what} needs {wanted}, and is given {term.type}", at=at, hint=hint)
    return convert(term, wanted, at)


def literal_text(term: Term, what: str) -> str:
    if isinstance(term, Const) and isinstance(term.value, str):
        return term.value
    raise TypeCheckError(f"{what} must be a literal", at=term.at, hint="write text in quotes")


def literal_int(term: Term, what: str, least: int | None = None) -> int:
    if not (isinstance(term, Const) and term.type == INT and isinstance(term.value, int)):
        raise TypeCheckError(f"{what} must be a literal", at=term.at, hint="write a whole number")
    if least is not None and not least <= term.value < 2**31:
        raise TypeCheckError(
            f"{what} cannot be {term.value}", at=term.at, hint=f"count from {least}"
        )
    return term.value


def _plain(result: LogicalType, *parameters: LogicalType, optional: int = 0) -> Function:
    def typing(name: str, args: Sequence[Term], at: Location) -> Term:
        pairs = zip(args, parameters, strict=False)
        checked = tuple(expect(arg, wanted, name.upper(), at) for arg, wanted in pairs)
        return Call(name, checked, result, at=at)

    return Function(len(parameters) - optional, len(parameters), typing)


def _choice(name: str, args: Sequence[Term], at: Location) -> Term:
    choices = unified(args, name.upper(), at)
    if name != "coalesce" and choices[0].type == types.VARIANT:
        raise TypeCheckError("variants cannot be compared", at=at, hint="CAST them first")
    return Call(name, choices, choices[0].type, at=at) if len(choices) > 1 else choices[0]


def _nullif(name: str, args: Sequence[Term], at: Location) -> Term:
    if isinstance(common_type(args, "NULLIF", at), types.EXACT) and args[0].type != types.UNKNOWN:
        return Call(name, tuple(args), args[0].type, at=at)
    return _choice(name, args, at)


def _numeric(name: str, args: Sequence[Term], at: Location) -> Term:
    value = number(args[0], name.upper(), at)
    if name == "round":
        return rounded(value, literal_int(args[1], "the digits") if args[1:] else 0, at)
    if name in ("floor", "ceil"):
        return whole(name, value, at)
    return Call(name, (value,), INT if name == "sign" else value.type, at=at)


def _concat(name: str, args: Sequence[Term], at: Location) -> Term:
    """Unlike `||`, these skip NULLs."""
    texts = [convert(arg, STRING, at) for arg in args]
    if name == "concat":
        texts.insert(0, Const("", STRING))
    return Call("concat_ws", tuple(texts), STRING, at=at)


def _split_part(name: str, args: Sequence[Term], at: Location) -> Term:
    if not literal_text(args[1], "the delimiter"):
        raise TypeCheckError("the delimiter is empty", at=at, hint="to cut by place, use SUBSTRING")
    literal_int(args[2], "the part", least=1)
    return Call(name, (expect(args[0], STRING, name.upper(), at), *args[1:]), STRING, at=at)


def _cut(name: str, args: Sequence[Term], at: Location) -> Term:
    bounds = {"the start": 1, "the length": 0} if name == "substring" else {"the length": 0}
    for count, (what, least) in zip(args[1:], bounds.items(), strict=False):
        if isinstance(count, Const):
            literal_int(count, what, least)
    return _plain(STRING, STRING, INT, INT).typing(name, args, at)


def _pad(name: str, args: Sequence[Term], at: Location) -> Term:
    literal_int(args[1], "the length", least=0)
    padding = args[2] if args[2:] else Const(" ", STRING)
    if not literal_text(padding, "the padding"):
        raise TypeCheckError("the padding is empty", at=at, hint="give at least one character")
    return Call(name, (expect(args[0], STRING, name.upper(), at), args[1], padding), STRING, at=at)


def _regex(name: str, args: Sequence[Term], at: Location) -> Term:
    text = expect(args[0], STRING, name.upper(), at)
    pattern = regex.portable(literal_text(args[1], "the pattern"), args[1].at, is_rule=False)
    operands = (text, Const(pattern.text, STRING))
    if name == "regexp_like":
        return Call("matches", operands, BOOL, at=at)
    if name == "regexp_replace":
        if args[3:] and literal_text(args[3], "the flags") != "g":
            hint = "leave it out; every match is replaced"
            raise TypeCheckError("the only flag is 'g'", at=args[3].at, hint=hint)
        return Call("regex_replace", (*operands, _replacement(args[2], pattern)), STRING, at=at)
    group = literal_int(args[2], "the group", least=0) if args[2:] else 0
    pattern.require_group(group, at)
    return Call("regex_extract", (*operands, Const(group, INT)), STRING, at=at)


def _replacement(term: Term, pattern: regex.Pattern) -> Term:
    for escaped in re.findall(r"\\(.?)", literal_text(term, "the replacement"), re.DOTALL):
        if escaped not in tuple("123456789\\"):
            raise TypeCheckError(
                f"cannot read '\\{escaped}' in the replacement",
                at=term.at,
                hint="write \\1 for a group, and \\\\ for a backslash",
            )
        if escaped != "\\":
            pattern.require_group(int(escaped), term.at)
    return term


def _unit(term: Term, choices: Sequence[str]) -> Const:
    written = literal_text(term, "the unit").lower().removesuffix("s")
    if written not in choices:
        raise TypeCheckError(
            f"unknown date part '{written}'", at=term.at, hint=suggest(written, choices)
        )
    return Const(written, STRING)


def _moments(name: str, unit: Const, args: Sequence[Term], at: Location) -> tuple[Term, ...]:
    """Dates stay dates, unless the unit is finer than a day."""
    if any(not isinstance(arg, Const) and not isinstance(arg.type, types.TEMPORAL) for arg in args):
        raise TypeCheckError(
            f"{name.upper()} needs a date or a timestamp, "
            f"and is given {' and '.join(str(arg.type) for arg in args)}",
            at=at,
            hint="use CAST(... AS date)",
        )
    finest = Const(None, TIMESTAMP if unit.value in CLOCK_UNITS else DATE)
    return unified((*args, finest), name.upper(), at)[:-1]


def _calendar(name: str, args: Sequence[Term], at: Location) -> Term:
    unit = _unit(args[0], DATE_PARTS if name == "date_part" else DATE_UNITS + CLOCK_UNITS)
    counts = [expect(args[1], INT, "an interval", at)] if name == "date_add" else []
    moments = _moments(name, unit, args[1 + len(counts) :], at)
    result = INT if name in ("date_part", "date_diff") else moments[0].type
    return Call(name, (unit, *counts, *moments), result, at=at)


def _part(name: str, args: Sequence[Term], at: Location) -> Term:
    return _calendar("date_part", (Const(name, STRING), *args), at)


FUNCTIONS: dict[str, Function] = {
    **dict.fromkeys(("coalesce", "greatest", "least"), Function(1, _MOST_CHOICES, _choice)),
    "nullif": Function(2, 2, _nullif),
    **dict.fromkeys(("abs", "sign", "floor", "ceil"), Function(1, 1, _numeric)),
    "round": Function(1, 2, _numeric),
    "mod": Function(2, 2, lambda _, args, at: arithmetic("modulo", args[0], args[1], at)),
    **dict.fromkeys(("sqrt", "ln", "log10", "exp"), _plain(FLOAT, FLOAT)),
    "power": _plain(FLOAT, FLOAT, FLOAT),
    **dict.fromkeys(("upper", "lower", "md5", "sha256"), _plain(STRING, STRING)),
    **dict.fromkeys(("trim", "ltrim", "rtrim"), _plain(STRING, STRING, STRING, optional=1)),
    "length": _plain(INT, STRING),
    "substring": Function(2, 3, _cut),
    **dict.fromkeys(("left", "right"), Function(2, 2, _cut)),
    **dict.fromkeys(("lpad", "rpad"), Function(2, 3, _pad)),
    "replace": _plain(STRING, STRING, STRING, STRING),
    "strpos": _plain(INT, STRING, STRING),
    **dict.fromkeys(("starts_with", "ends_with", "contains"), _plain(BOOL, STRING, STRING)),
    "concat": Function(1, 100, _concat),
    "concat_ws": Function(2, 100, _concat),
    "split_part": Function(3, 3, _split_part),
    "regexp_like": Function(2, 2, _regex),
    "regexp_extract": Function(2, 3, _regex),
    "regexp_replace": Function(3, 4, _regex),
    **dict.fromkeys(("date_trunc", "date_part"), Function(2, 2, _calendar)),
    **dict.fromkeys(("date_add", "date_diff"), Function(3, 3, _calendar)),
    **dict.fromkeys(DATE_UNITS + CLOCK_UNITS, Function(1, 1, _part)),
}

SYNONYMS = {
    "ceiling": "ceil",
    "char_length": "length",
    "date_from_parts": "make_date",
    "dateadd": "date_add",
    "datediff": "date_diff",
    "dayofmonth": "day",
    "ifnull": "coalesce",
    "instr": "strpos",
    "json_extract_scalar": "json_extract_string",
    "len": "length",
    "nvl": "coalesce",
    "pow": "power",
    "regexp_matches": "regexp_like",
    "substr": "substring",
    "weekofyear": "week",
}
