"""The types of the spec language, for authors of transforms."""

from bloomery_core.base.types import (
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
from bloomery_core.typecheck.transforms import ArgKind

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
