"""Carries an Arrow table into an engine that cannot read Arrow, with every value exact.

Rows travel as one JSON literal of texts, which is far cheaper to build and parse than VALUES.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

import pyarrow as pa
import sqlglot
from sqlglot import exp

from bloomery_core import types
from bloomery_core.dialects import get_dialect
from bloomery_core.errors import UnsupportedByTarget
from bloomery_core.steps.columns import json_text

_BATCH_CHARACTERS = 400_000
"""Trino takes a million, and quoting may double the text."""


@dataclass(frozen=True)
class _Spelling:
    rows: str
    cell: str
    first_cell: int
    binary: str
    array: str


_SPELLINGS = {
    "postgres": _Spelling(
        rows="JSON_ARRAY_ELEMENTS(CAST('rows' AS JSON)) AS batch(cells)",
        cell="(cells ->> {position})",
        first_cell=0,
        binary="DECODE({text}, 'hex')",
        array="CASE WHEN {text} IS NOT NULL THEN ARRAY(SELECT CAST(item AS {type})"
        " FROM JSON_ARRAY_ELEMENTS_TEXT(CAST({text} AS JSON)) AS items(item)) END",
    ),
    "trino": _Spelling(
        rows="UNNEST(CAST(JSON_PARSE('rows') AS ARRAY(ARRAY(VARCHAR)))) AS batch(cells)",
        cell="cells[{position}]",
        first_cell=1,
        binary="FROM_HEX({text})",
        array="CAST(CAST(JSON_PARSE({text}) AS ARRAY(VARCHAR)) AS ARRAY({type}))",
    ),
}
_LOGICAL_TYPES = (
    (pa.types.is_integer, types.INT),
    (pa.types.is_floating, types.FLOAT),
    (pa.types.is_boolean, types.BOOL),
    (pa.types.is_date, types.DATE),
    (pa.types.is_timestamp, types.TIMESTAMP),
    (lambda of: of in (pa.string(), pa.large_string(), pa.null()), types.STRING),
)


def as_queries(table: pa.Table, engine: str) -> Iterator[exp.Query]:
    """At least one query; together they give the rows of `table`."""
    spelling = _SPELLINGS[engine]
    values = [
        _value(field, spelling.cell.format(position=position), engine)
        for position, field in enumerate(table.schema, spelling.first_cell)
    ]
    template = sqlglot.parse_one(f"SELECT {', '.join(values)} FROM {spelling.rows}", read=engine)
    assert isinstance(template, exp.Query)
    for batch in _batches(table):
        query = template.copy()
        hole = next(each for each in query.find_all(exp.Literal) if each.name == "rows")
        hole.replace(exp.Literal.string(f"[{','.join(batch)}]"))
        yield query


def _value(field: pa.Field, text: str, engine: str) -> str:
    spelling, dialect = _SPELLINGS[engine], get_dialect(engine)
    is_list = pa.types.is_list(field.type) or pa.types.is_large_list(field.type)
    if field.type in (pa.binary(), pa.large_binary()):
        value = spelling.binary.format(text=text)
    elif logical := _logical_type(field.type.value_type if is_list else field.type):
        form = spelling.array if is_list else "CAST({text} AS {type})"
        value = form.format(text=text, type=dialect.physical_type(logical))
    else:
        raise UnsupportedByTarget(
            f"the column '{field.name}' has the Arrow type {field.type}, which only DuckDB stores",
            hint="return plain values or lists of them, or encode it as JSON text or Binary",
        )
    return f"{value} AS {dialect.quote(field.name)}"


def _logical_type(of: pa.DataType) -> types.LogicalType | None:
    if pa.types.is_decimal(of):
        return types.DecimalType(of.precision, of.scale)
    return next((logical for is_one, logical in _LOGICAL_TYPES if is_one(of)), None)


def _batches(table: pa.Table) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for part in table.to_batches(max_chunksize=10_000):
        for row in zip(*(column.to_pylist() for column in part.columns), strict=True):
            text = json.dumps([*map(_text, row)], separators=(",", ":"))
            if batch and size + len(text) > _BATCH_CHARACTERS:
                yield batch
                batch, size = [], 0
            batch.append(text)
            size += len(text)
    yield batch


def _text(value: Any) -> str | None:
    match value:
        case None | str():
            return value
        case bytes():
            return value.hex()
        case list():
            return json.dumps([*map(_text, value)])
        case datetime(tzinfo=zone) if zone:
            return str(value.astimezone(UTC).replace(tzinfo=None))
        case date():
            return str(value)
    return json_text(value)
