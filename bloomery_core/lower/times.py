"""Text in a strftime format is rewritten as ISO 8601, which every engine reads alike."""

from collections.abc import Callable, Iterable

from sqlglot import exp

from bloomery_core.base.types import DATE, INT, STRING
from bloomery_core.lower import sql
from bloomery_core.lower.scalars import as_text, bucket, parsed, switch
from bloomery_core.typecheck.time_formats import MONTHS, TimeFormat


def iso_text(lowered: exp.Expr, written: TimeFormat, first_year: int) -> exp.Expr:
    """NULL where `lowered`, the value in lower case, is not in the format."""

    def part(directive: str) -> exp.Expr:
        group = written.directives.index(directive) + 1
        text = sql.op("regex_extract", lowered.copy(), written.pattern, group)
        return _with_century(text, first_year) if directive == "y" else text

    day = _spelled(_DATE, written, part)
    if "j" in written.directives:
        day = [_day_of_year(sql.op("concat", *day), sql.cast(part("j"), INT))]
    return sql.op("concat", *_spelled(_CLOCK, written, part, day))


def _spelled(
    layout: "_Layout",
    written: TimeFormat,
    part: Callable[[str], exp.Expr],
    start: Iterable[sql.Operand] = (),
) -> list[sql.Operand]:
    pieces = list(start)
    for separator, default, readers in layout:
        directive = next((each for each in readers if each in written.directives), None)
        found: list[sql.Operand]
        if directive == "I":
            found = [separator, _hour_of_day(part("I"), part("p"))]
        elif directive:
            found = [separator, readers[directive](part(directive))]
        else:
            found = [separator + default] if default else []
        for piece in (each for each in found if each):
            if isinstance(piece, str) and isinstance(pieces[-1], str):
                pieces[-1] += piece
            else:
                pieces.append(piece)
    return pieces


def _day_of_year(new_year: exp.Expr, number: exp.Expr) -> exp.Expr:
    """NULL for day 0, and for one past the year's last."""
    day = sql.op("date_add", "day", sql.binary(exp.Sub, number, 1), sql.op("bound"), result=DATE)
    is_same_year = sql.eq(bucket(day, DATE, "year"), sql.op("bound"))
    return sql.op("let", parsed(new_year, DATE), sql.when(is_same_year, as_text(day.copy(), DATE)))


def _as_written(text: exp.Expr) -> exp.Expr:
    return text


def _two_digits(text: exp.Expr) -> exp.Expr:
    return sql.op("lpad", text, 2, "0")


def _with_century(year: exp.Expr, first_year: int) -> exp.Expr:
    century, first = divmod(first_year, 100)
    is_past = sql.binary(exp.GTE, sql.cast(year.copy(), INT), first)
    return sql.op("concat", sql.case((is_past, str(century)), otherwise=str(century + 1)), year)


def _month_number(name: exp.Expr) -> exp.Expr:
    numbers = [(month[:3], f"{number:02}") for number, month in enumerate(MONTHS, start=1)]
    return switch(sql.op("left", name, 3), numbers)


def _hour_of_day(hour: exp.Expr, half: exp.Expr) -> exp.Expr:
    since_start = sql.op("modulo", sql.cast(hour, INT), 12, operands=[INT, INT], result=INT)
    hours = sql.binary(exp.Add, since_start, switch(half, [("am", 0), ("pm", 12)]))
    return _two_digits(sql.cast(hours, STRING))


_Reader = Callable[[exp.Expr], exp.Expr]
_Layout = tuple[tuple[str, str, dict[str, _Reader]], ...]
"""For each piece: the text before it, its default, and the directives that can give it."""
_DATE: _Layout = (
    ("", "", {"Y": _as_written, "y": _as_written}),
    ("-", "01", {"m": _two_digits, "b": _month_number, "B": _month_number}),
    ("-", "01", {"d": _two_digits, "e": _two_digits}),
)
_CLOCK: _Layout = (
    (" ", "00", {"H": _two_digits, "I": _as_written}),
    (":", "00", {"M": _two_digits}),
    (":", "00", {"S": _two_digits}),
    (".", "", {"f": _as_written}),
    ("", "", {"z": lambda offset: sql.op("upper", offset)}),
)
