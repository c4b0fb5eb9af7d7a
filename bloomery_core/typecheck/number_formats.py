"""The formats of `parse_number`: marks, groups, signs and units, as patterns."""

from collections.abc import Iterable

from bloomery_core.base.errors import TypeCheckError
from bloomery_core.base.location import Location
from bloomery_core.base.values import SPACE
from bloomery_core.typecheck import regex

UNIT = "\N{CURRENCY SIGN}"
"""Stands for a value's currency sign or unit, whichever it had."""
_MINUS = "\\-\N{MINUS SIGN}\N{EN DASH}"
NEGATIVE = f"[{_MINUS}(]"

_AMOUNT = f"(?:{UNIT}0|0{UNIT}?)"
_ARRANGEMENTS = (
    f"[+{_MINUS}]?{_AMOUNT}",
    f"{UNIT}[+{_MINUS}]0",
    f"{_AMOUNT}[{_MINUS}]",
    f"0[{_MINUS}]{UNIT}",
    rf"\({_AMOUNT}\)",
    rf"{UNIT}\(0\)",
    rf"\(0\){UNIT}",
    f"{UNIT}[{_MINUS}]|[{_MINUS}]{UNIT}",  # an accountant's zero
)
OUTLINE = f"^(?:{'|'.join(_ARRANGEMENTS)})$"
"""Matches a value that has no spaces, and 0 in the place of its number."""

_DECIMAL_MARKS = (".", ",")
_GROUP_MARKS = {"": "", ",": ",", ".": r"\.", "'": "['\u2019]", " ": SPACE, "_": "_"}
_SIGNS = {
    "USD": "$ US$",
    "EUR": "€",
    "GBP": "£",
    "JPY": "¥ \N{FULLWIDTH YEN SIGN} 円",
    "CNY": "¥ \N{FULLWIDTH YEN SIGN} 元",
    "INR": "₹ Rs Rs.",
    "CHF": "Fr.",
    "CAD": "$ C$ CA$",
    "AUD": "$ A$ AU$",
    "NZD": "$ NZ$",
    "HKD": "$ HK$",
    "SGD": "$ S$",
    "MXN": "$ MX$",
    "BRL": "R$",
    "KRW": "₩",
    "RUB": "₽",
    "UAH": "₴",
    "TRY": "₺",
    "ILS": "₪",
    "NGN": "₦",
    "PHP": "₱",
    "THB": "฿",
    "VND": "₫",
    "PLN": "zł",
    "CZK": "Kč",
    "HUF": "Ft",
    **dict.fromkeys(("SEK", "NOK", "DKK"), "kr kr."),
}


def check_marks(decimal: str, group: str, unit: str, at: Location) -> None:
    def refusal(reason: str, hint: str) -> TypeCheckError:
        return TypeCheckError(f"parse_number cannot {reason}", at=at, hint=hint)

    if decimal not in _DECIMAL_MARKS:
        raise refusal(f"take '{decimal}' as the decimal mark", 'write "." or ",", in quotes')
    if group not in _GROUP_MARKS:
        raise refusal(f"group digits by '{group}'", 'write ",", ".", " ", "\'" or "_", in quotes')
    if decimal == group:
        hint = 'write {decimal: ",", group: "."} or {decimal: ".", group: ","}'
        raise refusal(f"take '{group}' as both marks", hint)
    if unit and (unit[0] in "0123456789" or not unit.strip(" +-()'_.,")):
        raise refusal(f"tell the unit '{unit}' from the number", "write one such as € or kg")


def signs_of(currency: str) -> tuple[str, ...]:
    """The ways to write a currency beside an amount."""
    return (currency, *_SIGNS.get(currency, "").split())


def unit_pattern(units: Iterable[str]) -> str:
    """Any of `units`, or else any currency. The longest is first, as PostgreSQL would have it."""
    known = set(units) or {sign for currency in _SIGNS for sign in signs_of(currency)}
    return "|".join(map(regex.escape, sorted(known, key=lambda unit: (-len(unit), unit))))


def number_pattern(decimal: str, group: str, places: str = "") -> str:
    """Digits in whole groups or in none, so that a decimal mark is never taken for a group's."""
    mark, wholes = _GROUP_MARKS[group], ["[0-9]+"]
    if group == ",":
        wholes.insert(0, "[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")  # lakhs and crores
    if group:
        wholes.insert(0, f"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+")
    fraction = f"[{decimal}][0-9]+"
    if places == "0":
        fraction = f"[{decimal}]0+"
    elif places:  # past them, only zeros or a float's noise, as in 0.30000000000000004
        fraction = f"[{decimal}][0-9]{{1,{places}}}(?:(?:0000|9999)[0-9]*|0*)"
    return f"(?:{'|'.join(wholes)})(?:{fraction})?|{fraction}"
