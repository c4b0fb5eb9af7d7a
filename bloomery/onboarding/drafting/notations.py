"""The ways in which a column of text might spell its values, and the transforms that read each.

Values that differ only in their digits have one shape. The lowest and highest of each shape stand
for all of them, so a few hundred strings show how millions are spelled.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from bloomery.onboarding.drafting import vocabulary
from bloomery.onboarding.drafting.model import Candidate, Link, Notation
from bloomery.onboarding.drafting.numbers import CURRENCY_SIGN, number_notations
from bloomery.onboarding.drafting.times import counted_time, time_notations
from bloomery_core.base import types
from bloomery_core.base.types import DecimalType, LogicalType
from bloomery_core.typecheck.time_formats import ISO

MISSING = (
    *("n/a", "na", "#n/a", "n.a.", "null", "(null)", "none", "nil", "nan", "nat", "\\n", "?"),
    *("-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", ".."),
    *("0000-00-00", "0000-00-00 00:00:00", "00/00/0000", "00.00.0000"),
)
"""What people and programs write for no value, in lower case."""

_LIKE_A_TIME = re.compile(
    r"(\w+[.,]? )?\d{1,4}([-/.]) ?\d{1,2}\2 ?\d{2,4}(?![-/.]?\d).{0,40}"
    r"|.{0,30}(?<![\d:])\d{1,2}:\d\d(?!\d).{0,30}"
    r"|(\w+[.,]? )?\d{1,2}\w{0,2}[-/. ]+(de )?[^\W\d]{3,12}[-/., ]+(de )?(19|20)?\d\d\b.{0,20}"
    r"|(\w+,? )?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/., ]+\d.{0,30}"
    r"|[^\W\d]{3,12}[-/. ]+(19|20)\d\d|(19|20)\d\d[-/ ]?[qwmh]\d\d?|q[1-4][-/ ]?(19|20)?\d\d"
    r"|(19|20)\d\d[-/]\d\d|.{0,6}\d年\d.{0,20}|/date\(\d+.*",
    re.IGNORECASE,
)
_LIKE_A_NUMBER = re.compile(r"[^\d]{0,6}\d[\d.,'\s]*[^\d]{0,8}")
_LIKE_CENTS = re.compile(r"[^\d]{0,4}[\d.,'\s]*\d[.,]\d\d(?!\d)[^\d]{0,5}")


@dataclass(frozen=True)
class Shape:
    rows: int
    examples: tuple[str, str]


@dataclass(frozen=True)
class Proposal:
    notations: tuple[Notation, ...] = ()
    """Those that fit every shape, the likeliest first. The engine has yet to try them."""
    missing: tuple[str, ...] = ()
    """Words that stand for no value."""
    misfit: tuple[LogicalType, str] | None = None
    """A type that most values have, and a value that does not."""
    likeness: tuple[str, str] | None = None
    """What the values look like, should no notation read them; and one of them."""
    perhaps: Notation | None = None
    """A time that these numbers may stand for."""


def propose(name: str, shapes: Sequence[Shape], *, is_complete: bool) -> Proposal:
    """`is_complete` says that the column has no shapes but these."""
    filled = [shape for shape in shapes if shape.examples[0].strip()]
    absent = [shape for shape in filled if shape.examples[0].strip().lower() in MISSING]
    present = [shape for shape in filled if shape not in absent]
    values = [example.strip() for shape in present for example in shape.examples]
    if not values or vocabulary.is_code(name):
        return Proposal()
    likeness = _likeness(name, present)
    if has_leading_zeros(values) or any(re.fullmatch(r"\+\d[\d ]{8,}", each) for each in values):
        return Proposal(likeness=likeness)

    missing = tuple(sorted({shape.examples[0] for shape in absent}))
    candidates = [*time_notations(name, values), *_others(values)]
    candidates += number_notations(name, values) if is_complete else ()
    fitting = [_without(missing, each) for each, fits in candidates if all(map(fits, values))]
    time, is_sure = time_among(name, values, missing)
    if time and is_sure:
        return Proposal((time, *fitting), (*missing, "0"), likeness=likeness)
    if fitting:
        return Proposal(tuple(fitting), missing, likeness=likeness, perhaps=time)

    nearest, fits = max(candidates, key=lambda candidate: _share(present, candidate[1]))
    is_id = nearest.type == types.INT and vocabulary.IDENTIFIER.search(name)
    unread = next((x for shape in present for x in shape.examples if not fits(x.strip())), None)
    if is_id or unread is None or _share(present, fits) < 0.5:
        return Proposal(likeness=likeness)
    return Proposal(misfit=(nearest.type, unread))


def time_among(
    name: str, numbers: Sequence[str], missing: Sequence[str] = ()
) -> tuple[Notation | None, bool]:
    """The time that the numbers count, where 0 is none; and whether that is sure."""
    others = [number for number in numbers if number != "0"]
    if not (found := counted_time(name, others) if others else None):
        return None, False
    return _without([*missing, *{"0"} & set(numbers)], found[0]), found[1]


def has_leading_zeros(values: Sequence[str]) -> bool:
    return any(re.fullmatch(r"0[0-9]+", value) for value in values)


def _share(shapes: Sequence[Shape], fits: Callable[[str], object]) -> float:
    fitting = (shape.rows for shape in shapes if all(fits(x.strip()) for x in shape.examples))
    return sum(fitting) / sum(shape.rows for shape in shapes)


def _likeness(name: str, shapes: Sequence[Shape]) -> tuple[str, str] | None:
    is_id = vocabulary.IDENTIFIER.search(name) or vocabulary.POSITION.search(name)
    is_amount = vocabulary.is_amount(name) or vocabulary.PRICE.search(name)

    def is_time(value: str) -> object:
        is_named = vocabulary.DATE.search(name) and len(value) < 40 and re.search(r"\d", value)
        return is_named or _LIKE_A_TIME.fullmatch(value)

    def is_money(value: str) -> object:
        is_signed = len(value) < 30 and CURRENCY_SIGN.search(value) and re.search(r"\d", value)
        return is_signed or (_LIKE_A_NUMBER if is_amount else _LIKE_CENTS).fullmatch(value)

    for kind, fits in () if is_id else (("a date or a time", is_time), ("an amount", is_money)):
        if _share(shapes, fits) >= 0.5:
            return kind, next(x for shape in shapes for x in shape.examples if fits(x.strip()))
    return None


def _others(values: Sequence[str]) -> Iterator[Candidate]:
    # A column of nothing but `NO` or `F` is more likely a code.
    for words in (("true", "false"), ("yes", "no"), ("y", "n")):
        if words[1] == "false" or words[0] in map(str.lower, values):
            yield Notation(types.BOOL), re.compile("|".join(words), re.IGNORECASE).fullmatch
    yield Notation(types.VARIANT), re.compile(r'\{\s*["}]|\[.*\]$').match


def _without(missing: Sequence[str], notation: Notation) -> Notation:
    if not missing:
        return notation
    links: tuple[Link, ...] = tuple(("nullif", (word,)) for word in missing)
    read = notation.links or (_conversion(notation.type),)
    known = notation.evidence if notation.links else ""
    evidence = ", ".join(filter(None, (known, f"{missing[0].strip()} means no value")))
    return replace(notation, links=links + read, evidence=evidence)


def _conversion(kind: LogicalType) -> Link:
    """With no chain a value converts by itself; a chain has to say so."""
    if isinstance(kind, DecimalType):
        return "to_decimal", (kind.precision, kind.scale)
    special: dict[LogicalType, Link] = {
        types.DATE: ("parse_date", (ISO,)),
        types.TIMESTAMP: ("parse_ts", (ISO,)),
        types.VARIANT: ("json_path", ("$",)),
    }
    return special.get(kind, (f"to_{kind}", ()))
