"""The ways in which a column of text might spell its values, and the transforms that read each.

Values that differ only in their digits have one shape. The lowest and highest of each shape stand
for all of them, so a few hundred strings show how millions are spelled.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bloomery.drafting import vocabulary
from bloomery_core import types
from bloomery_core.location import NOWHERE
from bloomery_core.typecheck.time_formats import ISO, read_format
from bloomery_core.types import DecimalType, LogicalType

Link = tuple[str, tuple[str | int, ...]]

_MISSING = {"n/a", "na", "#n/a", "null", "none", "nan", "\\n", "-", "--"}
_UNIT = re.compile(r"[$€£¥₹%]|\b(USD|EUR|GBP|CHF|JPY|CAD|AUD|kg|km|cm|pcs)\b")
_NEGATIVES = {"\N{MINUS SIGN}": "-", "(": "-", ")": ""}
_MARKS = {".": "decimal point", ",": "decimal comma"}
_GROUPINGS = {
    "": "",
    ",": "commas",
    ".": "points",
    "'": "apostrophes",
    " ": "spaces",
    "\N{NO-BREAK SPACE}": "no-break spaces",
    "\N{NARROW NO-BREAK SPACE}": "narrow spaces",
}
_INT_DIGITS = 18
_ISO_DATE = r"\d{4}-\d\d-\d\d"
_ISO_TIME = r"([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?)?"
_DATE_FORMATS = {
    "day first": ("%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y", "%d/%m/%y"),
    "month first": ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"),
    "year first": ("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%y/%m/%d"),
    "named months": ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
}
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S %Z")


@dataclass(frozen=True)
class Shape:
    rows: int
    examples: tuple[str, str]


@dataclass(frozen=True)
class Spelling:
    type: LogicalType
    links: tuple[Link, ...] = ()
    convention: str = ""
    """Spellings of different conventions would give different values for the same text."""
    evidence: str = ""


@dataclass(frozen=True)
class Proposal:
    spellings: tuple[Spelling, ...] = ()
    """Those that fit every shape, the likeliest first. The engine has yet to try them."""
    missing: tuple[str, ...] = ()
    """Words that stand for no value."""
    misfit: tuple[LogicalType, str] | None = None
    """A type that most values have, and a value that does not."""


Test = Callable[[str], object]


def propose(name: str, shapes: Sequence[Shape], *, is_complete: bool) -> Proposal:
    """`is_complete` says that the column has no shapes but these."""
    filled = [shape for shape in shapes if shape.examples[0].strip()]
    absent = [shape for shape in filled if shape.examples[0].strip().lower() in _MISSING]
    present = [shape for shape in filled if shape not in absent]
    values = [example.strip() for shape in present for example in shape.examples]
    if not values or vocabulary.CODE.search(name) or has_leading_zeros(values):
        return Proposal()

    missing = tuple(sorted({shape.examples[0] for shape in absent}))
    candidates = [*_times(name, values), *(_numbers(name, values) if is_complete else ())]
    candidates += _others(values)
    if fitting := [spelling for spelling, fits in candidates if all(map(fits, values))]:
        return Proposal(tuple(_without(missing, spelling) for spelling in fitting), missing)

    def rows_that_fit(fits: Test) -> int:
        return sum(each.rows for each in present if all(fits(x.strip()) for x in each.examples))

    nearest, fits = max(candidates, key=lambda candidate: rows_that_fit(candidate[1]))
    if 2 * rows_that_fit(fits) < sum(shape.rows for shape in present):
        return Proposal()
    examples = (example for shape in present for example in shape.examples)
    return Proposal(misfit=(nearest.type, next(x for x in examples if not fits(x.strip()))))


def has_leading_zeros(values: Sequence[str]) -> bool:
    return any(re.fullmatch(r"0[0-9]+", value) for value in values)


def _numbers(name: str, values: Sequence[str]) -> Iterator[tuple[Spelling, Test]]:
    noise = {old: new for old, new in _NEGATIVES.items() if any(old in value for value in values)}
    units = [found[0] for value in values if (found := _UNIT.search(value))]
    noise |= dict.fromkeys(units[:1], "")  # a second unit is a misfit: it cannot be summed
    has_marks = any(mark in value for value in values for mark in _MARKS)
    for mark in _MARKS if has_marks else ".":
        for grouping in _GROUPINGS:
            if grouping != mark and any(grouping in value for value in values):
                yield from _numbers_in_style(name, values, noise, mark, grouping)


def _numbers_in_style(
    name: str, values: Sequence[str], noise: dict[str, str], mark: str, grouping: str
) -> Iterator[tuple[Spelling, Test]]:
    whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}(?:{re.escape(grouping)}\d{{3}})+|(?=\{mark}\d)"
    number = re.compile(rf"[+-]?({whole})(?:\{mark}(\d+))?([eE][+-]?\d+)?", re.ASCII)

    def read(value: str) -> re.Match[str] | None:
        for old, new in noise.items():
            value = value.replace(old, new)
        return number.fullmatch(value.strip())

    found = list(filter(None, map(read, values)))
    digits = max((len(each[1].replace(grouping, "")) for each in found), default=0)
    scale = max((len(each[2] or "") for each in found), default=0)
    kinds: list[LogicalType]
    if any(each[3] for each in found) or digits + scale > types.MAX_PRECISION:
        kinds = [types.FLOAT] if scale else []
    elif scale:
        kinds = [DecimalType(18 if digits + scale <= 15 else types.MAX_PRECISION, scale)]
    else:
        kinds = [types.INT] if digits <= _INT_DIGITS else []
    if scale and vocabulary.IDENTIFIER.search(name):
        kinds.insert(0, types.INT)  # a data frame with gaps saves 12 as 12.0

    swaps = (
        noise | ({grouping: ""} if grouping else {}) | ({",": "."} if scale and mark == "," else {})
    )
    links: tuple[Link, ...] = tuple(("replace", pair) for pair in swaps.items())
    style = [
        _MARKS[mark] if scale else "",
        grouping and f"{_GROUPINGS[grouping]} between thousands",
        *(f"written with {old}" for old in noise if old != ")"),
    ]
    for kind in kinds:
        yield Spelling(kind, _ending_in(kind, links), mark, ", ".join(filter(None, style))), read


def _times(name: str, values: Sequence[str]) -> Iterator[tuple[Spelling, Test]]:
    if any(re.fullmatch(_ISO_DATE + _ISO_TIME, value) for value in values):
        yield Spelling(types.DATE), re.compile(_ISO_DATE).fullmatch
        yield Spelling(types.TIMESTAMP), re.compile(_ISO_DATE + _ISO_TIME).fullmatch
        return
    if vocabulary.TIME.search(name) and (counted := _counted_time(values)):
        yield counted
        return
    if not any(len(re.findall(r"\d+", value)) > 1 for value in values):
        return
    for convention, formats in _DATE_FORMATS.items():
        for written in (day + clock for day in formats for clock in _CLOCKS):
            kind, parse = (
                (types.TIMESTAMP, "parse_ts") if "%M" in written else (types.DATE, "parse_date")
            )
            pattern = re.compile(read_format(written, NOWHERE).pattern, re.IGNORECASE)
            yield Spelling(kind, ((parse, (written,)),), convention, convention), pattern.match


def _counted_time(values: Sequence[str]) -> tuple[Spelling, Test] | None:
    """A time that is written as one number."""
    for pattern, kind, link, evidence in (
        (r"(19|20)\d{6}", types.DATE, ("parse_date", ("%Y%m%d",)), "year, month and day"),
        (r"1\d{9}", types.TIMESTAMP, ("parse_ts", ("epoch_s",)), "seconds since 1970"),
        (r"1\d{12}", types.TIMESTAMP, ("parse_ts", ("epoch_ms",)), "milliseconds since 1970"),
    ):
        if all(map(fits := re.compile(pattern).fullmatch, values)):
            # Under the convention of plain numbers, it comes before them instead of rivalling them.
            return Spelling(kind, (link,), ".", evidence), fits
    return None


def _others(values: Sequence[str]) -> Iterator[tuple[Spelling, Test]]:
    # A column of nothing but `NO` or `F` is more likely a code.
    for words in (("true", "false"), ("yes", "no"), ("y", "n")):
        if words[1] == "false" or words[0] in map(str.lower, values):
            yield Spelling(types.BOOL), re.compile("|".join(words), re.IGNORECASE).fullmatch
    yield Spelling(types.VARIANT), re.compile(r'\{\s*["}]|\[.*\]$').match


def _without(missing: Sequence[str], spelling: Spelling) -> Spelling:
    if not missing:
        return spelling
    links: tuple[Link, ...] = tuple(("nullif", (word,)) for word in missing)
    links = links + spelling.links if spelling.links else _ending_in(spelling.type, links)
    evidence = ", ".join(filter(None, (spelling.evidence, f"{missing[0].strip()} means no value")))
    return Spelling(spelling.type, links, spelling.convention, evidence)


def _ending_in(kind: LogicalType, links: tuple[Link, ...]) -> tuple[Link, ...]:
    """With no chain a value converts by itself; a chain has to say so."""
    if not links:
        return ()
    if isinstance(kind, DecimalType):
        return (*links, ("to_decimal", (kind.precision, kind.scale)))
    special: dict[LogicalType, Link] = {
        types.DATE: ("parse_date", (ISO,)),
        types.TIMESTAMP: ("parse_ts", (ISO,)),
        types.VARIANT: ("json_path", ("$",)),
    }
    return (*links, special.get(kind, (f"to_{kind}", ())))
