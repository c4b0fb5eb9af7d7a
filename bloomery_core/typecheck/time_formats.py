"""The formats of `parse_ts` and `parse_date`. A strftime format is read as a pattern."""

import re
from dataclasses import dataclass

from bloomery_core.base.errors import TypeCheckError
from bloomery_core.base.location import Location
from bloomery_core.base.values import SPACE
from bloomery_core.typecheck import regex

ISO = "ISO8601"
EPOCH_SCALES = {"epoch_s": 6, "epoch_ms": 3, "epoch_us": 0, "epoch_ns": -3}
"""The decimal places that make a microsecond."""
SERIAL = "excel"
"""A spreadsheet's count of days, in which 1970-01-01 is 25569."""
FIRST_YEAR = 1969
"""Of the hundred that `%y` stands for, as in POSIX."""
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SHORTHANDS = {"F": "%Y-%m-%d", "T": "%H:%M:%S", "R": "%H:%M", "D": "%m/%d/%y", "h": "%b"}
_NUMBER = "[0-9]{1,2}"
_DIRECTIVES = {
    "Y": ("year", "[0-9]{4}"),
    "y": ("year", "[0-9]{2}"),
    "m": ("month", _NUMBER),
    "b": ("month", "|".join(month[:3] for month in MONTHS)),
    "B": ("month", "|".join(MONTHS)),
    "d": ("day", _NUMBER),
    "e": ("day", _NUMBER),
    "j": ("day", "[0-9]{1,3}"),
    "H": ("hour", _NUMBER),
    "I": ("hour", "1[0-2]|0?[1-9]"),
    "p": ("half of the day", "am|pm"),
    "M": ("minute", _NUMBER),
    "S": ("second", _NUMBER),
    "f": ("fraction", "[0-9]{1,9}"),
    "z": ("offset", "z|[+-][0-9]{2}(?::?[0-9]{2})?"),
    "Z": ("offset", "utc|gmt"),
    "a": ("weekday", "|".join(day[:3] for day in _DAYS)),
    "A": ("weekday", "|".join(_DAYS)),
}
_UNREAD = "aAZ"
"""Matched, and then ignored: they do not move the moment."""


@dataclass(frozen=True)
class TimeFormat:
    pattern: str
    """Matches the whole of a value in lower case, with a group for each of `directives`."""
    directives: tuple[str, ...]
    is_instant: bool
    text: str
    """The format, for a value in lower case, with no shorthands and no flags."""


def read_format(text: str, at: Location) -> TimeFormat:
    expanded = re.sub(r"%(.)", lambda found: _SHORTHANDS.get(found[1], found[0]), text.strip())
    pieces = re.findall(r"%-?.?|\s+|.", expanded, re.DOTALL)
    letters = [
        piece.lstrip("%-") if piece[0] == "%" and piece != "%%" else None for piece in pieces
    ]
    directives = [letter for letter in letters if letter is not None]
    _require_one_moment(text, directives, at)
    pattern = ""
    for index, (piece, letter) in enumerate(zip(pieces, letters, strict=True)):
        if letter is None:
            pattern += f"{SPACE}+" if piece.isspace() else regex.escape(piece[0].lower())
            continue
        digits = _DIRECTIVES[letter][1]
        neighbours = letters[max(index - 1, 0) : index] + letters[index + 1 : index + 2]
        if letter != "f" and any(other and other in "YymdejHIMSf" for other in neighbours):
            digits = digits.replace("{1,", "{")  # or 2024111 could be January or November
        pattern += f"(?:{digits})" if letter in _UNREAD else f"({digits})"
    return TimeFormat(
        f"^{SPACE}*{pattern}{SPACE}*$",
        tuple(letter for letter in directives if letter not in _UNREAD),
        is_instant=bool({"z", "Z"} & set(directives)),
        text="".join(
            piece.replace("%-", "%") if "%" in piece else re.sub(r"\s+", " ", piece.lower())
            for piece in pieces
        ),
    )


def _require_one_moment(text: str, directives: list[str], at: Location) -> None:
    def refusal(reason: str, hint: str) -> TypeCheckError:
        return TypeCheckError(f"the format '{text}' {reason}", at=at, hint=hint)

    for letter in directives:
        if letter not in _DIRECTIVES:
            raise refusal(f"has the unknown directive %{letter}", f"use %{' %'.join(_DIRECTIVES)}")
    parts = [_DIRECTIVES[letter][0] for letter in directives]
    if "year" not in parts:
        named = ", ".join((ISO, *EPOCH_SCALES, SERIAL))
        raise refusal("has no year", f"use {named} or a format such as %d/%m/%Y")
    if repeated := [part for part in parts if parts.count(part) > 1]:
        raise refusal(f"gives the {repeated[0]} twice", "%m is the month, and %M the minute")
    if "j" in directives and "month" in parts:
        raise refusal("has a month, and the day of the year", "use %d for the day of the month")
    if "minute" in parts and "hour" not in parts:
        raise refusal("has a minute and no hour", "%m is the month, %H the hour, and %M the minute")
    if ("I" in directives) != ("p" in directives):
        raise refusal("has only one of %I and %p", "use both, or %H")
