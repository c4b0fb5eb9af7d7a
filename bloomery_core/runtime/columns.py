"""Holds one Arrow column to its declared type, and converts it without losing anything."""

import json
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bloomery_core.base import types
from bloomery_core.base.values import parse_value
from bloomery_core.steps.call import ColumnContract

_STORED = {
    "string": pa.string(),
    "int": pa.int64(),
    "float": pa.float64(),
    "bool": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "variant": pa.string(),
    "binary": pa.binary(),
}
_ANNOTATED = {
    "String": pa.large_string(),
    "Binary": pa.large_binary(),
    "Int32": pa.int32(),
    "Date64": pa.date64(),
    "TimestampNano": pa.timestamp("ns"),
    "TimestampMicroUTC": pa.timestamp("us", tz="UTC"),
    "TimestampNanoUTC": pa.timestamp("ns", tz="UTC"),
}
"""The annotations whose Arrow type is not the stored one."""

_TEXT = (pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view)
_BYTES = (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_binary_view)
_EXACT = (pa.types.is_integer, pa.types.is_decimal)
_ASSIGNABLE: dict[str, tuple[Callable[[pa.DataType], bool], ...]] = {
    "string": _TEXT,
    "int": (pa.types.is_integer,),
    "decimal": _EXACT,
    "float": (*_EXACT, pa.types.is_floating),
    "bool": (pa.types.is_boolean,),
    "date": (pa.types.is_date,),
    "timestamp": (pa.types.is_timestamp,),
    "variant": (*_TEXT, *_EXACT, pa.types.is_floating, pa.types.is_boolean, pa.types.is_nested),
    "binary": (*_BYTES, pa.types.is_fixed_size_binary),
}
_WIDEST_DECIMAL = 76


class Misfit(ValueError):
    """Why a column breaks its contract, as the rest of a sentence that starts with its name."""


def stored_type(declared: str) -> pa.DataType:
    if declared in _STORED:
        return _STORED[declared]
    exact = types.parse_type(declared)
    assert isinstance(exact, types.DecimalType)
    return pa.decimal128(exact.precision, exact.scale)


def as_stored(values: pa.ChunkedArray, contract: ColumnContract) -> pa.ChunkedArray:
    """A column that a step returned, in the type that the warehouse keeps."""
    if "arrow" in contract and not _is_as_annotated(values.type, contract):
        expected = f"{contract['arrow']} ({_annotated_type(contract)})"
        raise Misfit(f"has the Arrow type {values.type}, and is declared {expected}")
    return _converted(values, contract)


def as_handed(values: pa.ChunkedArray, contract: ColumnContract) -> pa.ChunkedArray:
    """A column of the warehouse, in the type that the step asks for."""
    stored = _converted(values, contract)
    if contract["type"] == types.UNKNOWN.kind:
        return stored
    try:
        return stored.cast(_annotated_type(contract))
    except pa.ArrowInvalid as error:
        raise Misfit(f"holds a value that {contract['arrow']} cannot") from error


def json_text(value: Any) -> str:
    """`value` as JSON, with decimals exact."""
    match value:
        case Decimal():
            return f"{value:f}"
        case dict():
            members = (f"{json_text(str(key))}:{json_text(each)}" for key, each in value.items())
            return "{" + ",".join(members) + "}"
        case list() | tuple():
            return "[" + ",".join(map(json_text, value)) + "]"
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return json_text(value.tolist())
    return json.dumps(value, ensure_ascii=False, default=str)


def _annotated_type(contract: ColumnContract) -> pa.DataType:
    return _ANNOTATED.get(contract.get("arrow", "")) or stored_type(contract["type"])


def _is_as_annotated(actual: pa.DataType, contract: ColumnContract) -> bool:
    if contract["type"] == types.UNKNOWN.kind or pa.types.is_null(actual):
        return True
    # Arrow's layouts of text and of bytes hold the same values, and its functions pick freely.
    layouts = {"string": _TEXT, "binary": _BYTES}.get(contract["type"], ())
    return actual == _annotated_type(contract) or any(is_one(actual) for is_one in layouts)


def _converted(values: pa.ChunkedArray, contract: ColumnContract) -> pa.ChunkedArray:
    declared = contract["type"]
    if contract.get("required") and values.null_count:
        raise Misfit(f"is required, and is NULL in {values.null_count} of {len(values)} rows")
    if declared == types.UNKNOWN.kind:
        return values
    kind, target = declared.partition("(")[0], stored_type(declared)
    if values.null_count == len(values):
        return pa.chunked_array([pa.nulls(len(values), target)])
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if isinstance(values.type, pa.BaseExtensionType):
        values = values.cast(values.type.storage_type)
    if not any(is_one(values.type) for is_one in _ASSIGNABLE[kind]):
        raise Misfit(f"has the Arrow type {values.type}, and is declared {declared}")
    if kind == "variant":
        return _as_json(values)
    try:
        if kind == "decimal" and values.type != target:
            wide = values.cast(pa.decimal256(_WIDEST_DECIMAL, getattr(values.type, "scale", 0)))
            values = pc.round(wide, target.scale, round_mode="half_towards_infinity")
        return values.cast(target, safe=kind != "float")
    except pa.ArrowInvalid as error:
        if kind == "timestamp" and values.type.unit == "ns":
            raise Misfit("has digits below a microsecond, which would be lost") from error
        raise Misfit(f"holds a value that {declared} cannot") from error


def _as_json(values: pa.ChunkedArray) -> pa.ChunkedArray:
    texts = values.to_pylist(maps_as_pydicts="strict")
    if not any(is_one(values.type) for is_one in _TEXT):
        texts = [None if value is None else json_text(value) for value in texts]
    if any(text is not None and parse_value(text, types.VARIANT) is None for text in texts):
        raise Misfit("is declared variant, and holds a value that is not JSON")
    return pa.chunked_array([texts], pa.string())
