"""The violations of field rules: terms that are true on a value that breaks the rule."""

import operator
import re
import sys
from collections.abc import Callable, Sequence
from decimal import Decimal

from bloomery_core.base.errors import SpecParseError, TypeCheckError
from bloomery_core.base.location import Location
from bloomery_core.base.types import BOOL, NUMERIC, STRING, TEMPORAL, LogicalType
from bloomery_core.base.values import WHITESPACE, Scalar, parse_value
from bloomery_core.ir.terms import Call, Const, Term
from bloomery_core.typecheck import regex
from bloomery_core.typecheck.operations import call, comparable, compare

_CODE_POINTS = re.compile(r"U\+([0-9A-Fa-f]{4,6})(?:-U\+([0-9A-Fa-f]{4,6}))?")
_SURROGATES = range(0xD800, 0xE000)
_TEXT_LINKS: dict[str, Callable[..., str]] = {
    "trim": lambda text: text.strip(WHITESPACE),
    "upper": str.upper,
    "lower": str.lower,
    "concat": operator.add,
    "strip_prefix": str.removeprefix,
    "strip_suffix": str.removesuffix,
    "replace": lambda text, old, new: text.replace(old, new) if old else text,
}


def range_violation(value: Term, low: Scalar | None, high: Scalar | None, at: Location) -> Term:
    if not isinstance(value.type, NUMERIC + TEMPORAL):
        raise TypeCheckError(
            f"min and max bound numbers, dates and timestamps, and this is {value.type}",
            at=at,
            hint="for text, use a `length` or `pattern` rule",
        )
    written = {"lt": low, "gt": high}
    bounds = {op: comparable(bound, value.type, at) for op, bound in written.items() if bound}
    if not bounds:
        raise SpecParseError("this rule has no bound", at=at, hint="give min, max or both")
    if low and high and _is_above(bounds["lt"], bounds["gt"]):
        raise SpecParseError(
            f"min {low.text} is above max {high.text}, so no value passes", at=at, hint="swap them"
        )
    return call("or", *(call(op, value, bound, at=at) for op, bound in bounds.items()), at=at)


def _is_above(low: Const, high: Const) -> bool:
    if isinstance(low.type, TEMPORAL):
        return str(low.value) > str(high.value)
    return Decimal(str(low.value)) > Decimal(str(high.value))


def length_violation(value: Term, low: Scalar | None, high: Scalar | None, at: Location) -> Term:
    return range_violation(call("length", _text(value, "length", at), at=at), low, high, at)


def pattern_violation(value: Term, pattern: str, at: Location) -> Term:
    """The pattern must match the whole value."""
    text = regex.portable(pattern, at).text
    if "|" in text or not (text.startswith("^") and re.search(r"(?<!\\)\$$", text)):
        text = f"^(?:{text})$"
    return call("not", _matches(_text(value, "pattern", at), text, at), at=at)


def regex_violation(value: Term, pattern: str, at: Location) -> Term:
    """The pattern must match somewhere in the value."""
    text = regex.portable(pattern, at).text
    return call("not", _matches(_text(value, "regex", at), text, at), at=at)


def in_set_violation(value: Term, members: Sequence[Scalar], at: Location) -> Term:
    return compare("not_in", value, members, at)


def enum_targets(chain: Term, of: LogicalType) -> tuple[Scalar, ...]:
    """What the `enum_map` links of a chain map to; empty if it has none."""
    return tuple(Scalar(target, quoted=True) for target in dict.fromkeys(_targets(chain, of)))


def _targets(term: Term, of: LogicalType) -> list[str]:
    """The rule judges the final value, so each target goes through the links after its own."""
    if not isinstance(term, Call):
        return []
    earlier = [target for arg in term.args for target in _targets(arg, of)]
    texts = [str(arg.value) for arg in term.args if isinstance(arg, Const)]
    if term.op == "enum_map":
        pairs = dict(zip(texts[::2], texts[1::2], strict=True))
        # One that is no value of the field's type is on its way to something else, such as NULL.
        passed = (t for t in earlier if t not in pairs and parse_value(t, of) is not None)
        return [*pairs.values(), *passed]
    edit = _TEXT_LINKS.get(term.op)
    return [edit(target, *texts) for target in earlier] if edit else earlier


def normalize_violation(value: Term, at: Location) -> Term:
    composed = Call("nfc", (_text(value, "normalize", at),), STRING, at=at)
    return call("ne", value, composed, at=at)


def charset_violation(value: Term, ranges: Sequence[str], at: Location, *, allow: bool) -> Term:
    if not ranges:
        raise SpecParseError("the list of code points is empty", at=at, hint="add U+0020-U+007E")
    members = "".join(_code_points(written, at) for written in ranges)
    return _matches(_text(value, "charset", at), f"[{'^' * allow}{members}]", at)


def _code_points(written: str, at: Location) -> str:
    found = _CODE_POINTS.fullmatch(written)
    ends = [int(end, 16) for end in found.groups() if end] if found else []
    is_text = all(end <= sys.maxunicode and end not in _SURROGATES for end in ends)
    if not ends or ends != sorted(ends) or not is_text:
        raise SpecParseError(
            f"'{written}' is not a code point or a rising range of them",
            at=at,
            hint="write U+00E9 or U+0020-U+007E",
        )
    return "-".join(f"\\x{{{end:X}}}" for end in ends)


def _matches(value: Term, pattern: str, at: Location) -> Term:
    return Call("matches", (value, Const(pattern, STRING)), BOOL, at=at)


def _text(value: Term, rule: str, at: Location) -> Term:
    if value.type != STRING:
        raise TypeCheckError(
            f"`{rule}` judges text, and this is {value.type}",
            at=at,
            hint="for numbers and dates, use min and max",
        )
    return value
