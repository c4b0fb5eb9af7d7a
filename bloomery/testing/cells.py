"""A value that a test writes, and one that a table holds, in forms that can be compared."""

import json
from collections.abc import Hashable
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

from bloomery_core.base import types
from bloomery_core.base.errors import TypeCheckError
from bloomery_core.base.types import LogicalType
from bloomery_core.base.values import Scalar, parse_number, parse_value
from bloomery_core.spec.loader import describe
from bloomery_core.spec.written import Items, Keys, Text, Written, place_of

_EXAMPLES = {
    "int": "7",
    "decimal": "7.50",
    "float": "7.5",
    "bool": "true",
    "date": "2024-01-31",
    "timestamp": "2024-01-31 09:30:00",
    "name_list": "[amount_range_min]",
}
_FLOAT_DIGITS = 12


def is_null(cell: Written) -> bool:
    return isinstance(cell, Text) and cell.is_null


def natural_type(cell: Written) -> LogicalType:
    """The type that YAML would give it."""
    return Scalar(cell, cell.quoted).natural_type if isinstance(cell, Text) else types.VARIANT


def as_document(cell: Written) -> Any:
    """As JSON would hold it. Numbers stay exact."""
    if isinstance(cell, Keys):
        return {key: as_document(each) for key, each in cell.items()}
    if isinstance(cell, Items):
        return [*map(as_document, cell)]
    if cell.is_null:
        return None
    of_type = natural_type(cell)
    if isinstance(of_type, types.NUMERIC):
        return Decimal(cell)
    return cell.lower() == "true" if of_type == types.BOOL else str(cell)


def json_text(document: Any) -> str:
    if isinstance(document, dict):
        members = (f"{json_text(key)}:{json_text(each)}" for key, each in document.items())
        return f"{{{','.join(members)}}}"
    if isinstance(document, list | tuple):
        return f"[{','.join(map(json_text, document))}]"
    if isinstance(document, Decimal):
        return f"{document:f}"
    return json.dumps(document, ensure_ascii=False, default=str)


def as_source_text(cell: Written) -> str | None:
    """As a loader would land it: a map or a list is JSON."""
    if isinstance(cell, Text):
        return None if cell.is_null else str(cell)
    return json_text(as_document(cell))


def value_of(cell: Written, of_type: LogicalType, column: str) -> Any:
    """As the driver would give it, but that a number keeps all of its digits."""
    if is_null(cell):
        return None
    if of_type == types.VARIANT:
        is_json = isinstance(cell, Text) and cell.lstrip().startswith(("{", "["))
        text = parse_value(cell, of_type) if isinstance(cell, Text) and is_json else None
        return text or json_text(as_document(cell))
    if of_type == types.NAME_LIST and not isinstance(cell, Keys):
        names = cell if isinstance(cell, Items) else cell.strip("[]").split(",")
        return sorted(filter(None, (str(name).strip() for name in names)))
    if of_type.kind not in _EXAMPLES:
        return as_source_text(cell)
    if isinstance(cell, Text):
        is_number = isinstance(of_type, types.NUMERIC)
        if (value := parse_number(cell) if is_number else parse_value(cell, of_type)) is not None:
            return value
    raise misfit(cell, of_type, column)


def misfit(cell: Written, of_type: LogicalType, column: str) -> TypeCheckError:
    return TypeCheckError(
        f"'{column}' is {of_type}, and cannot be {describe(cell)}",
        at=place_of(cell),
        hint=f"write a value such as {_EXAMPLES[of_type.kind]}, or null",
    )


def comparable(value: Any, of_type: LogicalType, places: int | None = None) -> Hashable:
    """Equal for equal values. With `places`, a number is rounded to so many."""
    if value is None:
        return None
    if of_type == types.VARIANT:
        return (_frozen(json.loads(value, parse_float=Decimal)),)
    if of_type == types.NAME_LIST:
        return tuple(sorted(value))
    if isinstance(of_type, types.NUMERIC):
        number = Decimal(f"{value:.{_FLOAT_DIGITS}g}" if of_type == types.FLOAT else str(value))
        if places is None or not number.is_finite():
            return number
        with localcontext(prec=2000, rounding=ROUND_HALF_UP):
            return number.quantize(Decimal(1).scaleb(-places))
    if of_type == types.DATE and isinstance(value, datetime):
        return value.date()
    return value if of_type.kind in _EXAMPLES else shown(value, of_type)


def shown(value: Any, of_type: LogicalType) -> str:
    """As a test would write it."""
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case Decimal():
            return f"{value:f}"
        case list() if of_type == types.NAME_LIST:
            return f"[{', '.join(value)}]"
        case list() | dict():
            return json_text(value)
        case str() if of_type == types.STRING and (
            value != value.strip() or value.lower() in ("", "null", "~")
        ):
            return json_text(value)
    return str(value)


def _frozen(document: Any) -> Hashable:
    if isinstance(document, dict):
        return frozenset((key, _frozen(each)) for key, each in document.items())
    if isinstance(document, list):
        return tuple(map(_frozen, document))
    # Python takes true for 1.
    return frozenset([document]) if isinstance(document, bool) else document
