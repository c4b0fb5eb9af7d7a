"""An answer column by column, with each value as people read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import cached_property
from typing import Any

from bloomery_core.base import types
from bloomery_core.metrics.planner.plan import ColumnDescriptor, QueryPlan

Rows = Sequence[Sequence[Any]]

_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "KRW": "₩"}
_PLACES = {
    "percent": 1,
    **dict.fromkeys(("CLP", "ISK", "JPY", "KRW", "PYG", "UGX", "VND", "XAF", "XOF"), 0),
    **dict.fromkeys(("BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"), 3),
}


@dataclass(frozen=True)
class Column:
    about: ColumnDescriptor
    values: Sequence[Any]

    @property
    def heading(self) -> str:
        return plain(self.about.heading or self.about.name)

    @property
    def is_numeric(self) -> bool:
        return isinstance(self.about.type, types.NUMERIC)

    @property
    def can_be_drawn(self) -> bool:
        return self.is_numeric and self.about.role == "measure"

    @cached_property
    def cells(self) -> list[str]:
        if self.is_numeric and (style := self.about.format):
            numbers = [None if each is None else Decimal(str(each)) for each in self.values]
            are_whole = all(each == each.to_integral() for each in numbers if each)
            places = 0 if style == "number" and are_whole else _PLACES.get(style, 2)
            return ["NULL" if each is None else formatted(each, style, places) for each in numbers]
        decimals = (each for each in self.values if isinstance(each, Decimal))
        places = max(map(_telling_places, decimals), default=0)
        return [f"{v:.{places}f}" if isinstance(v, Decimal) else plain(v) for v in self.values]


def columns_of(plan: QueryPlan, rows: Rows) -> list[Column]:
    return [Column(about, [row[n] for row in rows]) for n, about in enumerate(plan.columns)]


def formatted(number: Decimal, style: str, places: int, unit: str = "") -> str:
    """In a metric's `format`. `unit` follows the digits, as the k of $12k does."""
    with localcontext(prec=400, rounding=ROUND_HALF_UP):
        size = abs(number) * (100 if style == "percent" else 1)
        if size and size < Decimal(5).scaleb(-places - 1):  # it would read as nothing at all
            places = -size.adjusted()
        digits, sign = f"{size:,.{places}f}{unit}", "-" * (number < 0)
    if style in ("number", "percent"):
        return sign + digits + "%" * (style == "percent")
    return f"{sign}{_SYMBOLS[style]}{digits}" if style in _SYMBOLS else f"{sign}{digits} {style}"


def plain(value: object) -> str:
    """Spells out what a terminal would hide or obey."""
    text = "NULL" if value is None else str(value)
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def _telling_places(number: Decimal) -> int:
    """Zeros past the second decimal place say nothing."""
    fraction = f"{number:f}".partition(".")[2]
    return max(len(fraction.rstrip("0")), min(len(fraction), 2))
