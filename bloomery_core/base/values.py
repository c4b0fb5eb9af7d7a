"""Literals written in specs. They convert by the same table as source text."""

import json
import math
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal, DecimalException

from bloomery_core.base import types
from bloomery_core.base.types import DecimalType, LogicalType

Value = str | int | Decimal | float | bool | date | datetime | None

WHITESPACE = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
"""Unicode's White_Space."""
SPACE = r"[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
"""Any of them, in a pattern. A dialect may have its own way to write this class."""

# The grammar of convertible text, in the regex subset that Python and every engine share.
INT_TEXT = r"[+-]?[0-9]+([.]0*)?"
PLAIN_NUMBER_TEXT = r"[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)"
NUMBER_TEXT = PLAIN_NUMBER_TEXT + r"([eE][+-]?[0-9]{1,3})?"
DATE_TEXT = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
CLOCK_TEXT = r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
OFFSET_TEXT = r"[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?"
ISO_TIMESTAMP_TEXT = f"{DATE_TEXT}([T ]{CLOCK_TEXT}(Z|{OFFSET_TEXT})?)?"
"""What every engine reads as it is."""
TIMESTAMP_TEXT = (
    f"{DATE_TEXT}(([Tt]|{SPACE}){CLOCK_TEXT}({SPACE}?([Zz]|UTC|utc|GMT|gmt|{OFFSET_TEXT}))?)?"
)
NOT_OF_A_TIME = "[^-+:.0-9]"
"""What a timestamp can do without: its letters and spaces never move the moment."""
HAS_OFFSET = ":.*[ZzTt+-]"  # a sign after the first colon is not one of the date's dashes
TRUE_WORDS = ("true", "t", "yes", "y", "1")
FALSE_WORDS = ("false", "f", "no", "n", "0")

_INT_RANGE = range(-(2**63), 2**63)


@dataclass(frozen=True, slots=True)
class Scalar:
    """A YAML scalar in a place where any type may stand. Its use decides how it is read."""

    text: str
    quoted: bool = False

    @property
    def natural_type(self) -> LogicalType:
        """The type that it has where nothing else gives one. `010` and `NO` are text."""
        if self.quoted:
            return types.STRING
        if self.text.lower() in ("true", "false"):
            return types.BOOL
        if re.fullmatch(r"[+-]?(0|[1-9][0-9]*)([.][0-9]+)?", self.text):
            return number_type(Decimal(self.text))
        dated = types.DATE if re.fullmatch(DATE_TEXT, self.text) else types.TIMESTAMP
        return types.STRING if parse_value(self.text, dated) is None else dated


def number_type(number: Decimal) -> LogicalType:
    """The narrowest type that holds `number` as it is written."""
    _, digits, exponent = number.as_tuple()
    scale = max(-int(exponent), 0)
    precision = max(len(digits) + max(int(exponent), 0), scale)
    if precision > types.MAX_PRECISION:
        return types.FLOAT
    if scale == 0 and int(number) in _INT_RANGE:
        return types.INT
    return DecimalType(precision, scale)


def parse_number(text: str) -> Decimal | None:
    text = text.strip(WHITESPACE)
    return Decimal(text) if re.fullmatch(NUMBER_TEXT, text) else None


def written_moment(text: str) -> datetime:
    """Text that fits `TIMESTAMP_TEXT`, with its own clock and offset."""
    bare = re.sub(NOT_OF_A_TIME, "", text)
    return datetime.fromisoformat(f"{bare[:10]} {bare[10:]}".rstrip())


def parse_value(text: str, target: LogicalType) -> Value:
    """`text` as a value of `target`, or None where it does not convert."""
    if target == types.STRING:
        return text
    text = text.strip(WHITESPACE)
    try:
        match target:
            case types.IntType() if re.fullmatch(INT_TEXT, text):
                whole = int(text.partition(".")[0])
                return whole if whole in _INT_RANGE else None
            case DecimalType(precision, scale) if re.fullmatch(NUMBER_TEXT, text):
                rounding = Context(prec=precision, rounding=ROUND_HALF_UP)
                return Decimal(text).quantize(Decimal(1).scaleb(-scale), context=rounding)
            case types.FloatType() if re.fullmatch(NUMBER_TEXT, text):
                return float(text) if math.isfinite(float(text)) else None
            case types.BoolType() if text.lower() in TRUE_WORDS + FALSE_WORDS:
                return text.lower() in TRUE_WORDS
            case types.DateType() if re.fullmatch(TIMESTAMP_TEXT, text):
                return date.fromisoformat(text[:10])
            case types.TimestampType() if re.fullmatch(TIMESTAMP_TEXT, text):
                moment = written_moment(text)
                return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
            case types.VariantType():
                json.loads(text, parse_constant=int)  # `int` refuses NaN and Infinity
                return text
    except (ValueError, OverflowError, DecimalException, RecursionError):
        pass
    return None


def in_largest_unit(duration: timedelta) -> tuple[int, str]:
    """A whole count, and `day`, `hour` or `minute`."""
    units = ((unit, timedelta(**{f"{unit}s": 1})) for unit in ("day", "hour", "minute"))
    return next((duration // size, unit) for unit, size in units if not duration % size)
