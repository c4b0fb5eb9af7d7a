"""How a column of text might spell dates and times. Formats are worked out from its values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from bloomery.onboarding.drafting import vocabulary
from bloomery.onboarding.drafting.model import Candidate, Notation
from bloomery_core.base import types
from bloomery_core.base.errors import TypeCheckError
from bloomery_core.base.location import NOWHERE
from bloomery_core.typecheck.time_formats import MONTHS, SERIAL, read_format

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day first", "month first", "year first"

_ISO_DATE = r"\d{4}-\d\d-\d\d"
_ISO = re.compile(
    rf"{_ISO_DATE}([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)?)?", re.IGNORECASE
)
_CLOCK = re.compile(
    r"(?<!\d)\d{1,2}:\d\d(?P<second>:\d\d(?P<fraction>[.,:]\d+)?)?(?P<half> ?[ap]m\b)?"
    r"(?P<zone>(?: ?(?:utc|gmt))? ?(?:z\b|[+-]\d\d(?::?\d\d)?))?",
    re.IGNORECASE,
)
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WORDS = {
    **dict.fromkeys(_DAYS, "%A"),
    **dict.fromkeys((day[:3] for day in _DAYS), "%a"),
    **dict.fromkeys(MONTHS, "%B"),
    **dict.fromkeys((month[:3] for month in MONTHS), "%b"),
    **dict.fromkeys(("utc", "gmt"), "%Z"),
}
# Any other word might name a zone, which a format would ignore.
_FILLERS = {"t", "at", "um", "uhr", "kl", "à", *"年月日년월일", "\N{CYRILLIC SMALL LETTER GHE}"}
_YEAR = r"(?:18|19|20|21)\d\d"
_MOST_EXAMPLES = 60

# The unit shows in the number of digits, for times from 2001 to 2033.
_EPOCHS = {
    r"1\d{9}(\.\d+)?": ("epoch_s", "seconds"),
    r"1\d{12}(\.\d+)?": ("epoch_ms", "milliseconds"),
    r"1\d{15}": ("epoch_us", "microseconds"),
    r"1\d{18}": ("epoch_ns", "nanoseconds"),
}
_COMPACT_DAY = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d"
_COMPACT = {
    _COMPACT_DAY: "%Y%m%d",
    rf"{_COMPACT_DAY}\d{{6}}": "%Y%m%d%H%M%S",
    rf"{_COMPACT_DAY}T\d{{6}}": "%Y%m%dT%H%M%S",
    rf"{_COMPACT_DAY}T\d{{6}}Z": "%Y%m%dT%H%M%S%z",
}


def time_notations(name: str, values: Sequence[str]) -> Iterator[Candidate]:
    if any(map(_ISO.fullmatch, values)):
        yield Notation(types.DATE), re.compile(_ISO_DATE).fullmatch
        yield Notation(types.TIMESTAMP), _ISO.fullmatch
    if vocabulary.IDENTIFIER.search(name) and not vocabulary.TIME.search(name):
        return
    formats = dict(each for value in values[:_MOST_EXAMPLES] for each in _formats_of(value))
    if _are_fiscal_years(values):
        return
    for written, convention in formats.items():
        try:
            pattern = re.compile(read_format(written, NOWHERE).pattern, re.IGNORECASE)
        except TypeCheckError:
            continue
        notation = _notation(written, convention)
        is_birth = "%y" in written and vocabulary.BIRTH.search(name)
        yield in_the_past(notation) if is_birth else notation, pattern.match


def counted_time(name: str, values: Sequence[str]) -> tuple[Notation, bool] | None:
    """A time that is written as one number, and whether there is enough to be sure of it."""

    def all_match(pattern: str) -> bool:
        return all(re.fullmatch(pattern, value) for value in values)

    is_named = bool(vocabulary.TIME.search(name))
    others = (vocabulary.IDENTIFIER, vocabulary.PRICE, vocabulary.RECURRING, vocabulary.LABEL)
    is_other = any(words.search(name) for words in others)
    if vocabulary.is_amount(name) or vocabulary.LEVEL.search(name) or (is_other and not is_named):
        return None
    for pattern, written in _COMPACT.items():
        if all_match(pattern):
            return replace(_notation(written, ""), evidence="year, month and day"), True
    for pattern, (written, unit) in _EPOCHS.items():
        if all_match(pattern):
            links, evidence = (("parse_ts", (written,)),), f"{unit} since 1970"
            notation = Notation(types.TIMESTAMP, links, "", evidence, earliest="1973-01-01")
            return notation, is_named or written in ("epoch_us", "epoch_ns")
    # From 1927 to 2064 under the name of a date, and from 2009 to 2036 under any other.
    is_date = bool(vocabulary.DATE.search(name))
    if all_match(r"[1-5]\d{4}(\.\d+)?" if is_date else r"4\d{4}(\.\d+)?"):
        has_clock = any("." in value for value in values)
        kind, parse = (types.TIMESTAMP, "parse_ts") if has_clock else (types.DATE, "parse_date")
        evidence = "a spreadsheet's number for a date"
        return Notation(kind, ((parse, (SERIAL,)),), "", evidence, earliest="1910-01-01"), is_date
    return None


def has_short_year(notation: Notation) -> bool:
    """Whether it leaves the century to the default."""
    return any(len(args) == 1 and "%y" in str(args[0]) for _, args in notation.links[-1:])


def in_the_past(notation: Notation) -> Notation:
    """Reads a year of two digits as one that has been."""
    *before, (parse, (written,)) = notation.links
    first = date.today().year - 98
    evidence = f"{notation.evidence}, in the hundred years from {first}"
    return replace(notation, links=(*before, (parse, (written, first))), evidence=evidence)


def _notation(written: str, convention: str) -> Notation:
    kind, parse = (types.TIMESTAMP, "parse_ts") if "%M" in written else (types.DATE, "parse_date")
    evidence = convention if "%d" in written else "the first day of the month"
    return Notation(kind, ((parse, (written,)),), convention, evidence)


def _formats_of(value: str) -> Iterator[tuple[str, str]]:
    """Each format that could have written the value, with its convention."""
    if "%" in value or "{" in value or "}" in value:
        return
    outline = _CLOCK.sub(_clock_format, re.sub(r"\s+", " ", value), count=1)
    words = re.compile(r"%.|GMT%z|UTC%z|[^\W\d_]+")
    written = [word.lower() for word in words.findall(outline) if "%" not in word]
    if not all(word in _WORDS or word in _FILLERS for word in written):
        return
    outline = words.sub(lambda word: _WORDS.get(word[0].lower(), word[0]), outline)
    numbers, slots = re.findall(r"\d+", outline), re.sub(r"\d+", "{}", outline)
    for order, convention in _orders(numbers, slots):
        yield slots.format(*(f"%{letter}" for letter in order)), convention


def _clock_format(clock: re.Match[str]) -> str:
    written = "%I:%M" if clock["half"] else "%H:%M"
    written += ":%S" if clock["second"] else ""
    written += f"{clock['fraction'][0]}%f" if clock["fraction"] else ""
    written += f"{clock['half'][:-2]}%p" if clock["half"] else ""
    return written + re.sub(r"Z$|[+-].*", "%z", (clock["zone"] or "").upper())


def _orders(numbers: Sequence[str], slots: str) -> list[tuple[str, str]]:
    """What the numbers of a date may stand for."""
    sizes = "".join(
        "Y" if re.fullmatch(_YEAR, each) else str(len(each)) if len(each) < 3 else "?"
        for each in numbers
    )
    loose = sizes.replace("1", "2")
    if "%b" in slots.lower():
        orders = {"2Y": "dY", "Y2": "Yd", "Y": "Y", "22": "dy"}
        return [(orders[loose], "named months")] if loose in orders else []
    is_dotted = "{}." in slots
    if re.search(r"\{\}[ ,']+\{\}", slots):
        return []
    if loose == "Y22":
        return [("Ymd", YEAR_FIRST)]
    if loose == "22Y":
        return [("dmY", DAY_FIRST), *([] if is_dotted else [("mdY", MONTH_FIRST)])]
    if is_dotted:  # a version, a section or a decimal, unless it is 02.01.25
        return [("dmy", DAY_FIRST)] if sizes == "222" else []
    if loose == "222":
        return [("dmy", DAY_FIRST), ("mdy", MONTH_FIRST), ("ymd", YEAR_FIRST)]
    return {"Y2": [("Ym", "months")], "2Y": [("mY", "months")]}.get(loose, [])


def _are_fiscal_years(values: Sequence[str]) -> bool:
    """`2010-11` and `2011-12` are no months."""
    found = [re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", value) for value in values]
    return all(each and int(each[1]) + 1 == int(each[2]) for each in found)
