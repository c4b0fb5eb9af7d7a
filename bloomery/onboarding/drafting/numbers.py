"""How a column of text might spell numbers."""

import re
from collections.abc import Iterator, Sequence

from bloomery.onboarding.drafting import vocabulary
from bloomery.onboarding.drafting.model import Candidate, Link, Notation
from bloomery_core.base import types
from bloomery_core.base.types import DecimalType, LogicalType
from bloomery_core.typecheck.number_formats import OUTLINE, UNIT, number_pattern

POINT, COMMA = "decimal point", "decimal comma"
CURRENCY_SIGN = re.compile(
    r"[A-Z]{0,3}[$€£¥₹₩₽₴₺₪₦₱฿₫\uffe5円元원]|(?<![^\W\d])"
    rf"(?:{'|'.join(sorted(vocabulary.CURRENCY_CODES))}"
    r"|(?:[Kk]r|Rs|S?Fr|Rp|руб|грн|лв)\.?|zł|Kč|Ft|lei|TL|RM)(?![^\W\d])"  # noqa: RUF001
)
_UNIT = re.compile(rf"{CURRENCY_SIGN.pattern}|%|(?<![^\W\d])(?:kg|km|cm|lbs|pcs)\b")
_MARKS = {".": POINT, ",": COMMA}
_GROUPS = {"": "", ",": "commas", ".": "points", "'": "apostrophes", " ": "spaces"}
_PLAIN = re.compile(r"[+-]?(?=\.?\d)(\d*)(?:\.(\d+))?([eE][+-]?\d+)?", re.ASCII)
_FRACTION = re.compile(r"-?0?[.,]0*[1-9]\d*")
_INT_DIGITS = 18
_SPARE_PLACES, _FEWEST_PLACES, _MOST_PLACES = 4, 6, 20
_SPARE_DIGITS = 3


def number_notations(name: str, values: Sequence[str]) -> Iterator[Candidate]:
    if vocabulary.IDENTIFIER.search(name) and not vocabulary.is_amount(name):
        # A data frame with gaps saves 12 as 12.0. With any other mark, an id is text.
        yield Notation(types.INT), re.compile(rf"-?[0-9]{{1,{_INT_DIGITS}}}(\.0)?").fullmatch
        return
    values = [_with_plain_marks(value) for value in values]
    plain = list(filter(None, map(_PLAIN.fullmatch, values)))
    has_marks = any(mark in value for value in values for mark in _MARKS)
    digits = max((len(each[1]) for each in plain), default=0)
    places = max((len(each[2] or "") for each in plain), default=0)
    is_scientific = any(each[3] for each in plain)
    # A spreadsheet's 1.23457E+11 is a long code that has lost its last digits, but 12E3 is a code.
    if kind := (types.FLOAT if places else None) if is_scientific else _type(digits, places):
        convention = POINT if has_marks else ""
        links = (_strictly(".", "", ""),) if isinstance(kind, DecimalType) else ()
        yield Notation(kind, links, convention, convention, places=places), _PLAIN.fullmatch

    # A second unit is a misfit: the values cannot be summed.
    unit = next((found[0] for value in values if (found := _UNIT.search(value))), "")
    for mark in _MARKS if has_marks else ".":
        for group in _GROUPS:
            if group != mark and any(group in value for value in values):
                yield from _in_style(values, mark, group, unit, _MARKS[mark] if has_marks else "")


def _in_style(
    values: Sequence[str], mark: str, group: str, unit: str, convention: str
) -> Iterator[Candidate]:
    number = re.compile(number_pattern(mark, group))

    def fits(value: str) -> object:
        if unit == "%" and _FRACTION.fullmatch(value):
            return None  # a workbook holds 20% as 0.2
        marked = _with_plain_marks(value.replace(unit, UNIT) if unit else value)
        return re.match(OUTLINE, number.sub("0", marked, count=1).replace(" ", ""))

    found = (number.search(value.replace(unit, "")) for value in values if fits(value))
    parts = [each[0].replace(group, "").partition(mark) for each in found if each]
    digits = max((len(whole) for whole, _, _ in parts), default=0)
    places = max((len(fraction) for _, _, fraction in parts), default=0)
    style = [
        _MARKS[mark] if places else "",
        group and f"{_GROUPS[group]} between thousands",
        unit and f"written with {unit}",
    ]
    if kind := _type(digits, places):
        links = (_strictly(mark, group, unit),)
        evidence = ", ".join(filter(None, style)) or "an accountant's negatives"
        yield Notation(kind, links, convention, evidence, unit, places), fits


def _strictly(mark: str, group: str, unit: str) -> Link:
    """A later value with more places than the type, or with a new sign, fails."""
    return "parse_number", (mark, group, unit, "true")


def _type(digits: int, places: int) -> LogicalType | None:
    """With room for the larger and finer values of later files."""
    if not places:
        return types.INT if digits <= _INT_DIGITS else None
    scale = max(places + _SPARE_PLACES, _FEWEST_PLACES)
    needed = digits + _SPARE_DIGITS + scale
    if scale > _MOST_PLACES + _SPARE_PLACES or needed > types.MAX_PRECISION:
        return types.FLOAT
    return DecimalType(18 if needed <= 18 and scale <= 9 else types.MAX_PRECISION, scale)


def _with_plain_marks(value: str) -> str:
    return re.sub(r"\s", " ", value).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
