"""JSON Lines. Each top-level key is a column of text, and what is nested stays JSON.

DuckDB's reader would pass numbers through doubles, so the values become text here first.
"""

import json
from collections.abc import Iterator
from typing import Any

import duckdb

from bloomery.loading.saved_file import LONGEST_ROW, SavedFile
from bloomery.loading.scratch import Rows, Scratch
from bloomery.names import snake_case
from bloomery.tables import text
from bloomery_core.types import STRING

_Record = dict[str, str | None]


class _Number(str):
    """A number, as it was written."""


def read_json_lines(file: SavedFile, scratch: Scratch) -> Rows:
    digest = file.digest_of_text()
    column_of_name: dict[str, str] = {}
    column_of_key: dict[str, str] = {}
    with scratch.file() as flat:
        with flat.open("w", encoding="utf-8") as copy:
            for line, record in _records(file):
                for key in record:
                    if key not in column_of_key:
                        name, fresh = snake_case(key) or key, f"c{len(column_of_name)}"
                        column_of_key[key] = column_of_name.setdefault(name, fresh)
                copy.write(_flat_row(file, line, record, column_of_key))
        if not column_of_name:
            raise file.refusal("the file is empty", "export it again, or leave it out")
        select = (
            f"FROM read_ndjson({text(str(flat))}, maximum_object_size = {LONGEST_ROW}, "
            f"columns = {dict.fromkeys(column_of_name.values(), 'VARCHAR')})"
        )
        try:
            table = scratch.keep(select, len(column_of_name))
        except duckdb.InvalidInputException as error:
            raise file.row_too_long() from error
    return Rows(table, [(name, STRING) for name in column_of_name], digest)


def _records(file: SavedFile) -> Iterator[tuple[int, _Record]]:
    decoder = json.JSONDecoder(
        parse_int=_Number, parse_float=_Number, parse_constant=str, object_pairs_hook=_object
    )
    hint = "write one whole JSON object on each line"
    with file.open_text() as stream:
        for line, written in enumerate(stream, 1):
            if not written.strip():
                continue
            try:
                found = decoder.decode(written)
                if not isinstance(found, dict):
                    raise file.refusal("this is not a JSON object", hint, line)
                record = {key: _as_text(value) for key, value in found.items()}
            except json.JSONDecodeError as error:
                problem = f"this is not JSON, from character {error.pos + 1}: {error.msg}"
                raise file.refusal(problem, hint, line) from error
            except KeyError as error:
                raise file.refusal(f"the key {error} comes twice", "keep one", line) from error
            except RecursionError as error:
                raise file.refusal("this is nested too deeply", "flatten it", line) from error
            yield line, record


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        keys = [key for key, _ in pairs]
        raise KeyError(next(key for key in keys if keys.count(key) > 1))
    return found


def _flat_row(file: SavedFile, line: int, record: _Record, columns: dict[str, str]) -> str:
    row = {columns[key]: value for key, value in record.items()}
    if len(row) < len(record):
        alike = [key for key in record if list(map(columns.get, record)).count(columns[key]) > 1]
        raise file.refusal(f"the keys {alike} would be one column", "rename one of them", line)
    written = json.dumps(row, ensure_ascii=False) + "\n"
    if not _is_storable("".join(filter(None, row.values()))):
        raise file.refusal("a value has a NUL or half of a surrogate pair", "remove it", line)
    return written


def _is_storable(value: str) -> bool:
    return "\0" not in value and value.encode(errors="ignore").decode() == value


def _as_text(value: object) -> str | None:
    return value if isinstance(value, str | None) else _as_json(value)


def _as_json(value: object) -> str:
    match value:
        case _Number():
            return value
        case dict():
            return "{" + ",".join(f"{_as_json(k)}:{_as_json(v)}" for k, v in value.items()) + "}"
        case list():
            return "[" + ",".join(map(_as_json, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
