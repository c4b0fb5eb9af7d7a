"""A number as people write it is rewritten as plain digits, which every engine reads alike."""

from collections.abc import Iterable

from sqlglot import exp

from bloomery_core.base.values import SPACE
from bloomery_core.lower import sql
from bloomery_core.typecheck import number_formats


def with_unit_marked(text: exp.Expr, units: Iterable[str]) -> exp.Expr:
    """Done first, because a unit may hold a mark: `Rs.500` is not a half."""
    return _replaced(text, number_formats.unit_pattern(units), number_formats.UNIT)


def plain_text(marked: exp.Expr, decimal: str, group: str, places: str = "") -> exp.Expr:
    """NULL where `marked` is not one number in the format."""
    outline = _replaced(marked.copy(), number_formats.number_pattern(decimal, group, places), "0")
    fits = sql.op("matches", _replaced(outline, SPACE, ""), number_formats.OUTLINE)
    is_negative = sql.op("matches", marked.copy(), number_formats.NEGATIVE)
    digits = _replaced(marked, f"[^0-9{decimal}]", "")
    if decimal != ".":
        digits = sql.op("replace", digits, decimal, ".")
    start = sql.case((is_negative, "-0"), otherwise="0")
    return sql.case((fits, sql.op("concat", start, digits)))


def _replaced(text: exp.Expr, pattern: str, replacement: str) -> exp.Expr:
    return sql.op("regex_replace", text, pattern, replacement)
