"""Puts the rows that a test gives into tables."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from itertools import count
from typing import Any

from bloomery.testing.cells import as_source_text, is_null, json_text, natural_type
from bloomery.testing.scenario import Cells, Row
from bloomery.testing.tables import Source
from bloomery_core.base import types
from bloomery_core.base.types import DecimalType, LogicalType
from bloomery_core.ir.entities import INGESTED_AT, LOAD_ID, SOURCE_ROW_ID
from bloomery_core.ir.terms import SourcePath
from bloomery_core.lower.blueprint import Own, Relation
from bloomery_core.lower.entity.layout import OK, VALID_FROM
from bloomery_core.runtime.runner import Runner
from bloomery_core.spec.written import Written

SCHEMA = "given"
_LONG_AGO = datetime(1900, 1, 1)


def table_of(source: Source) -> Own:
    return Own(SCHEMA, str(source))


class Loader:
    """Lands one test's rows. A row that a later build gives again is the row that landed before."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._row_ids = runner, count(1)
        self._landed: dict[str, dict[str, list[dict[str, str]]]] = {}
        """By source and by content, the ingestion values of each copy."""

    def land(self, source: Source, rows: Sequence[Cells], load: int) -> None:
        before, now = self._landed.get(str(source), {}), dict[str, list[dict[str, str]]]()
        texts = []
        for row in rows:
            text = {column: as_source_text(cell) for column, cell in sorted(row.items())}
            content = json_text({name: each for name, each in text.items() if each is not None})
            stamps = before[content].pop(0) if before.get(content) else self._stamps(load)
            now.setdefault(content, []).append(stamps)
            for path, name in source.ingestion.items():
                _make_up(text, path, stamps[name])
            texts.append(text)
        self._landed[str(source)] = now
        names = dict.fromkeys((*source.columns, *(column for row in rows for column in row)))
        columns = {name: _type_of(source, name, rows) for name in names or ["_row"]}
        self._fill(table_of(source), columns, texts)

    def stand_in(self, relation: Relation, rows: Sequence[Row], load: int) -> None:
        """A row is whole and current, and has always been so, unless the test says otherwise."""
        columns = {each.name: each.type for each in relation.columns}
        usual: dict[str, Any] = {name: [] for name in columns if columns[name] == types.NAME_LIST}
        usual |= {OK: True} | ({VALID_FROM: _LONG_AGO} if VALID_FROM in relation.key else {})
        self._fill(relation.name, columns, [usual | self._stamps(load) | r.values for r in rows])

    def _stamps(self, load: int) -> dict[str, str]:
        return {
            LOAD_ID: str(load),
            INGESTED_AT: f"{self._runner.now:%Y-%m-%d %H:%M:%S}",
            SOURCE_ROW_ID: str(next(self._row_ids)),
        }

    def _fill(
        self, table: Own, columns: Mapping[str, LogicalType], rows: Iterable[Mapping[str, Any]]
    ) -> None:
        runner, engine = self._runner, self._runner.engine

        def literal(value: Any) -> str:
            if isinstance(value, list):
                return f"[{', '.join(map(literal, value))}]"
            return "NULL" if value is None else engine.string(str(value))

        physical = {
            name: engine.physical_type(types.STRING if of == types.UNKNOWN else of)
            for name, of in columns.items()
        }
        listed = ", ".join(f"{engine.quote(name)} {of}" for name, of in physical.items())
        runner.execute(f"CREATE OR REPLACE TABLE {runner.relation(table)} ({listed})")
        tuples = (f"({', '.join(literal(row.get(name)) for name in columns)})" for row in rows)
        if values := ", ".join(tuples):
            runner.execute(f"INSERT INTO {runner.relation(table)} VALUES {values}")
        runner.forget()


def _make_up(text: dict[str, str | None], path: SourcePath, value: str) -> None:
    """Fill an ingestion column, or a key inside a column, that the row leaves out."""
    column = str(path.column).lower()
    if not path.steps:
        text.setdefault(column, value)
        return
    with suppress(ValueError, RecursionError):  # text that is no JSON stays as it is
        document = json.loads(text.get(column) or "{}", parse_float=Decimal)
        inside: Any = document
        for step in path.steps[:-1]:
            inside = inside.setdefault(step, {}) if isinstance(inside, dict) else None
        if isinstance(inside, dict) and path.steps[-1] not in inside:
            inside[path.steps[-1]] = value
            text[column] = json_text(document)


def _type_of(source: Source, column: str, rows: Sequence[Cells]) -> LogicalType:
    """A mapping converts a typed value as it does its text, so only a step needs more than text."""
    if declared := source.columns.get(column):
        return declared
    cells: list[Written] = [row[column] for row in rows if column in row]
    found = {natural_type(cell) for cell in cells if source.is_read_by_step and not is_null(cell)}
    if len(found) == 1:
        return found.pop()
    if found and all(isinstance(each, types.EXACT) for each in found):
        scale = max(each.scale for each in found if isinstance(each, DecimalType))
        return DecimalType(types.MAX_PRECISION, scale)
    return types.TIMESTAMP if found == {types.DATE, types.TIMESTAMP} else types.STRING
