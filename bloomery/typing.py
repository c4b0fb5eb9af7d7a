"""The types of the spec language, for authors of transforms."""

from bloomery_core.typecheck.transforms import ArgKind
from bloomery_core.types import (
    BoolType,
    DateType,
    DecimalType,
    FloatType,
    IntType,
    LogicalType,
    StringType,
    TimestampType,
    VariantType,
    assignable,
    parse_type,
)

__all__ = [
    "ArgKind",
    "BoolType",
    "DateType",
    "DecimalType",
    "FloatType",
    "IntType",
    "LogicalType",
    "StringType",
    "TimestampType",
    "VariantType",
    "assignable",
    "parse_type",
]
