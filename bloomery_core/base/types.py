"""The types of the spec language."""

import re
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from bloomery_core.base.errors import TypeCheckError, suggest
from bloomery_core.base.location import Location

MAX_PRECISION = 38


@dataclass(frozen=True)
class LogicalType:
    kind: ClassVar[str]

    def __str__(self) -> str:
        return self.kind


class StringType(LogicalType):
    kind = "string"


class IntType(LogicalType):
    kind = "int"


@dataclass(frozen=True)
class DecimalType(LogicalType):
    kind = "decimal"
    precision: int
    scale: int

    def __str__(self) -> str:
        return f"decimal({self.precision},{self.scale})"

    @property
    def whole_digits(self) -> int:
        return self.precision - self.scale


class FloatType(LogicalType):
    kind = "float"


class BoolType(LogicalType):
    kind = "bool"


class DateType(LogicalType):
    kind = "date"


class TimestampType(LogicalType):
    kind = "timestamp"


class VariantType(LogicalType):
    kind = "variant"


class BinaryType(LogicalType):
    """Bytes that steps store and pass on. Specs cannot use them."""

    kind = "binary"


class NameListType(LogicalType):
    """An array of rule names. Only generated columns have it."""

    kind = "name_list"


class UnknownType(LogicalType):
    """A bare NULL, or a source value or a step's `Any`, whose type only the engine knows."""

    kind = "unknown"


STRING, INT, FLOAT, BOOL = StringType(), IntType(), FloatType(), BoolType()
DATE, TIMESTAMP, VARIANT = DateType(), TimestampType(), VariantType()
BINARY, NAME_LIST, UNKNOWN = BinaryType(), NameListType(), UnknownType()

EXACT = (IntType, DecimalType)
NUMERIC = (IntType, DecimalType, FloatType)
TEMPORAL = (DateType, TimestampType)

SIMPLE_TYPES = {each.kind: each for each in (STRING, INT, FLOAT, BOOL, DATE, TIMESTAMP, VARIANT)}
_DECIMAL = re.compile(r"decimal\(\s*([0-9]{1,3})\s*,\s*([0-9]{1,3})\s*\)")
_SQL_NAMES = {
    "bigint": "int",
    "integer": "int",
    "text": "string",
    "varchar": "string",
    "double": "float",
    "datetime": "timestamp",
    "json": "variant",
    "numeric": "decimal(12,2)",
    "decimal": "decimal(12,2)",
}


def parse_type(
    text: str, *, source_path: str | None = None, at: Location | None = None
) -> LogicalType:
    if text in SIMPLE_TYPES:
        return SIMPLE_TYPES[text]
    if match := _DECIMAL.fullmatch(text):
        return decimal_type(int(match[1]), int(match[2]), at)
    meant = _SQL_NAMES.get(text.lower())
    hint = f"did you mean '{meant}'?" if meant else suggest(text, [*SIMPLE_TYPES, "decimal(p,s)"])
    raise TypeCheckError(f"unknown type '{text}'", source_path=source_path, at=at, hint=hint)


def decimal_type(precision: int, scale: int, at: Location | None = None) -> DecimalType:
    if not (1 <= precision <= MAX_PRECISION and 0 <= scale <= precision):
        raise TypeCheckError(
            f"there is no decimal({precision},{scale})",
            at=at,
            hint=f"precision runs from 1 to {MAX_PRECISION}, and scale from 0 to the precision",
        )
    return _shared_decimal(precision, scale)


_shared_decimal = cache(DecimalType)
"""A large project names a few of them thousands of times."""


def assignable(actual: LogicalType, declared: LogicalType) -> bool:
    """Whether a value of type `actual` may be stored in a column of type `declared`."""
    if isinstance(declared, FloatType) and isinstance(actual, NUMERIC):
        return True
    if isinstance(declared, DecimalType) and isinstance(actual, EXACT):
        return True
    return actual in (declared, UNKNOWN)
