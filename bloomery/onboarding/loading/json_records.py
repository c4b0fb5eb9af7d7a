"""JSON: an object on each line, an array, or an object that holds an array.

Each top-level key of a record is a column of text, and what is nested stays JSON. DuckDB's reader
would pass numbers through doubles, so the values become text here first.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, combinations
from typing import Any, TextIO

from bloomery.onboarding.loading.cells import Row
from bloomery.onboarding.loading.column_names import plain_name
from bloomery.onboarding.loading.saved_file import LONGEST_ROW, SavedFile
from bloomery.onboarding.loading.scratch import Column, InvalidInput, Rows, Scratch, text
from bloomery.onboarding.loading.workbook import read_cells
from bloomery_core.base.errors import suggest
from bloomery_core.base.types import STRING

_CHUNK = 1 << 20
_SPACE = re.compile(r"[\s\ufeff\x1a\x1e]*")

Placed = tuple[int, Any]
"""A value, after the line on which it starts."""


class _Number(str):
    """A number, as it was written."""


def read_json(file: SavedFile, scratch: Scratch) -> Iterator[Rows]:
    with scratch.file() as copy:
        plain = file.decode_to(copy)
        with plain.open() as stream:
            values = _Reader(file, stream).records()
            if (first := next(values, None)) is None:
                raise file.refusal("the file has no rows", "export it again, or leave it out")
            values = chain([first], values)
            if isinstance(first[1], list):
                yield read_cells(file, _as_cells(file, values), scratch)
            else:
                digest = plain.digest if not file.sheet else _digest_of(file.sheet, plain.digest)
                yield _store(file, values, digest, scratch)


def _digest_of(key: str, digest: str) -> str:
    return hashlib.sha256(f"{key}{digest}".encode(errors="replace")).hexdigest()


class _Reader:
    """Takes one value at a time from the text, so that an array need not fit in memory."""

    def __init__(self, file: SavedFile, stream: TextIO) -> None:
        self._file, self._stream = file, stream
        self._text, self._position, self._line = "", 0, 1
        self._decoder = json.JSONDecoder(
            parse_int=_Number, parse_float=_Number, parse_constant=str, object_pairs_hook=_object
        )

    def records(self) -> Iterator[Placed]:
        is_first = True
        while mark := self._peek():
            if mark == "[":
                yield from self._elements()
            else:
                line, value = self._value()
                is_document = is_first and not self._peek() and self._file.suffix == ".json"
                held = _held_array(self._file, value) if is_document else None
                yield from [(line, value)] if held is None else ((0, each) for each in held)
            is_first = False

    def _elements(self) -> Iterator[Placed]:
        self._position += 1
        while self._peek() != "]":
            yield self._value()
            if (mark := self._peek()) == ",":
                self._position += 1
            elif mark != "]":
                raise self._not_json("expected ',' or ']'", self._line)
        self._position += 1

    def _peek(self) -> str:
        """The next character that is not a space; none at the end."""
        while True:
            space = _SPACE.match(self._text, self._position)
            self._advance(space.end() if space else self._position)
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def _value(self) -> Placed:
        self._peek()
        line = self._line
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                # What is held ends with a whole line, so only an error at its end may go away.
                is_cut = not self._text[error.pos :].strip()
                if is_cut and self._read_more():
                    continue
                at = line + (0 if is_cut else self._text.count("\n", self._position, error.pos))
                raise self._not_json(error.msg, at) from error
            except KeyError as error:
                raise self._file.refusal(
                    f"the key {error} comes twice", "keep one", line
                ) from error
            except RecursionError as error:
                raise self._file.refusal("this is nested too deeply", "flatten it", line) from error
            self._advance(end)
            return line, value

    def _advance(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        rest = self._text[self._position :]
        if more := self._stream.read(max(_CHUNK, len(rest))) + self._stream.readline():
            self._text, self._position = rest + more, 0
        return bool(more)

    def _not_json(self, problem: str, line: int) -> Exception:
        return self._file.refusal(f"this is not JSON: {problem}", "export it again", line)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        keys = [key for key, _ in pairs]
        raise KeyError(next(key for key in keys if keys.count(key) > 1))
    return found


def _held_array(file: SavedFile, document: Any) -> list[Any] | None:
    """The records in an object such as `{"count": 2, "results": [...]}`."""
    arrays = dict(_arrays_in(document, ""))
    filled = [path for path, array in arrays.items() if array]
    if file.options.sheets and arrays:
        if (path := file.options.sheets[0]) not in arrays or len(file.options.sheets) > 1:
            raise file.refusal("--sheet must name one array of the object", suggest(path, arrays))
        file.sheet = path if len(filled) > 1 else None
    elif len(filled) > 1:
        raise file.refusal(
            f"the object holds several arrays: {', '.join(filled)}",
            f"choose one, as in --sheet {filled[0]}",
        )
    elif not (path := next(iter(filled or arrays), "")):
        return None
    if others := [key for key in document if key != path.partition(".")[0]]:
        file.notes.append(f"took the rows from '{path}', and left out {', '.join(others)}")
    return arrays[path]


def _arrays_in(value: Any, path: str) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(value, dict) and path.count(".") < 4:
        for key, held in value.items():
            yield from _arrays_in(held, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and all(isinstance(each, dict | list) for each in value):
        yield path, value


def _as_cells(file: SavedFile, values: Iterable[Placed]) -> Iterator[Row]:
    """Arrays of arrays are a sheet, whose first row is the header."""
    for number, (line, value) in enumerate(values, 1):
        if not isinstance(value, list):
            raise file.refusal("this is not an array, as the first row is", "remove it", line)
        cells = [cell or "" for cell in _as_texts(file, line, value)]
        if "".join(cells).strip():
            yield Row(number, cells)


def _store(file: SavedFile, records: Iterable[Placed], digest: str, scratch: Scratch) -> Rows:
    columns: dict[str, str] = {}
    keys_named: dict[str, list[str]] = {}
    alike: list[list[str]] = []
    clashing: set[str] = set()
    with scratch.file() as flat:
        with flat.open("w", encoding="utf-8") as copy:
            for line, record in records:
                if not isinstance(record, dict):
                    raise file.refusal("this is not a JSON object", "make each row one", line)
                for key in record:
                    if key not in columns:
                        _as_texts(file, line, [key])
                        columns[key] = f"c{len(columns)}"
                        keys_named.setdefault(plain_name(key), []).append(key)
                        alike = [keys for keys in keys_named.values() if len(keys) > 1]
                for keys in alike:
                    if any(a in record and b in record for a, b in combinations(keys, 2)):
                        clashing.add(keys[0])
                values = _as_texts(file, line, record.values())
                row = dict(zip(map(columns.get, record), values, strict=True))
                copy.write(json.dumps(row, ensure_ascii=False) + "\n")
        if not columns:
            raise file.empty()
        select = (
            f"FROM read_ndjson({text(str(flat))}, maximum_object_size = {LONGEST_ROW}, "
            f"columns = {dict.fromkeys(columns.values(), 'VARCHAR')})"
        )
        try:
            table = scratch.keep(select, len(columns))
        except InvalidInput as error:
            raise file.row_too_long() from error

    # `Id` in some records and `id` in others is one column. Side by side, they are two.
    found = []
    for keys in keys_named.values():
        for group in [[key] for key in keys] if keys[0] in clashing else [keys]:
            value = f"coalesce({', '.join(columns[key] for key in group)})"
            found.append(Column(group[0], value, STRING))
    return Rows(file, table, found, digest)


def _as_texts(file: SavedFile, line: int, values: Iterable[object]) -> list[str | None]:
    try:
        texts = [value if isinstance(value, str | None) else _as_json(value) for value in values]
    except RecursionError as error:
        raise file.refusal("this is nested too deeply", "flatten it", line) from error
    joined = "".join(filter(None, texts))
    if "\0" in joined or joined.encode(errors="ignore").decode() != joined:
        raise file.refusal("a value has a NUL or half of a surrogate pair", "remove it", line)
    return texts


def _as_json(value: object) -> str:
    match value:
        case _Number():
            return value
        case dict():
            return "{" + ",".join(f"{_as_json(k)}:{_as_json(v)}" for k, v in value.items()) + "}"
        case list():
            return "[" + ",".join(map(_as_json, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
