"""A value of the Python API as JSON holds it. A decimal becomes text, and so keeps each digit."""

import dataclasses
from collections.abc import Mapping, Set
from datetime import date
from decimal import Decimal
from enum import Enum

from bloomery_core.base.errors import InvariantViolated
from bloomery_core.base.types import LogicalType


def as_json(value: object) -> object:
    match value:
        case Enum():
            return as_json(value.value)
        case None | str() | int() | float():
            return value
        case LogicalType():
            return str(value)
        case Decimal():
            return format(value, "f")
        case date():
            return value.isoformat()
        case Mapping():
            return {str(key): as_json(item) for key, item in value.items()}
        case Set():
            return sorted(map(as_json, value), key=str)
        case list() | tuple():
            return [as_json(item) for item in value]
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value))
        return {name: as_json(getattr(value, name)) for name in names if not name.startswith("_")}
    raise InvariantViolated(f"a {type(value).__name__} has no JSON form")
