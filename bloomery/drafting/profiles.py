"""Types each column of a table. A guess stands only if the compiler's own SQL reads every value."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from bloomery.drafting import vocabulary
from bloomery.drafting.model import Entity, Field, Statistics
from bloomery.drafting.spellings import Proposal, Shape, Spelling, has_leading_zeros, propose
from bloomery.names import ascii_identifier, unused
from bloomery.progress import Progress
from bloomery.tables import text
from bloomery_core import types
from bloomery_core.ir.entities import INGESTION_TYPES, LOAD_ID, SOURCE_ROW_ID
from bloomery_core.ir.terms import Call, SourcePath, Term
from bloomery_core.location import NOWHERE
from bloomery_core.lower.terms import inline
from bloomery_core.spec.reserved import RESERVED_COLUMNS
from bloomery_core.typecheck.chains import ChainContext, Link, check_chain
from bloomery_core.types import STRING, LogicalType
from bloomery_core.values import Scalar
from bloomery_core.warehouse import Warehouse

_MOST_SHAPES = 1000
_LONGEST_SHAPE = 48
_LONGEST_FIELD = 40
_EMAIL = re.compile(r"\s*[^@\s]+@[^@\s]+\.\w+\s*")
_FIRST_SERIAL, _LAST_SERIAL = 20_000, 80_000  # a spreadsheet's numbers for 1954 and 2119


@dataclass(frozen=True)
class Profiler:
    warehouse: Warehouse
    progress: Progress

    def entity(
        self, name: str, source: str, table: str, columns: Mapping[str, LogicalType]
    ) -> Entity:
        entity = Entity(name, source, table, self.count(table), [])
        entity.has_ingestion = columns.keys() >= INGESTION_TYPES.keys()
        if entity.has_ingestion:
            loads = self.warehouse.fetch(f"SELECT DISTINCT {LOAD_ID} FROM {table} LIMIT 100")
            entity.files = tuple(sorted({_file_of(load) for (load,) in loads} - {""}))
        own = [column for column in columns if column not in INGESTION_TYPES]
        words = [ascii_identifier(column, "column", _LONGEST_FIELD) for column in own]
        prefix = vocabulary.shared_prefix(words)
        for column, word in zip(own, words, strict=True):
            self.progress.begin(f"profiling {table}.{column}")
            # Flattened into a mart, a bare `id` would collide with the child's own reference.
            wanted = f"{name}_id" if word == "id" and f"{name}_id" not in words else word
            taken = [*RESERVED_COLUMNS, *(field.name for field in entity.fields)]
            field = self.field(unused(wanted, taken), column, columns[column])
            field.word = word.removeprefix(prefix)
            self._profile(entity, field, columns[column])
            entity.fields.append(field)
        return entity

    def field(self, name: str, column: str, physical: LogicalType) -> Field:
        """A column as it is stored."""
        stored = self.warehouse.dialect.quote(column)
        if physical == types.UNKNOWN:
            physical, stored = STRING, f"CAST({stored} AS VARCHAR)"
        return Field(name, SourcePath(column), name, Spelling(physical), stored)

    def count(self, rows: str) -> int:
        return int(self.warehouse.fetch(f"SELECT count(*) FROM {rows}")[0][0])

    def sql_of(self, value: Term) -> str:
        """A mapped value over the source's columns; NULL where it does not convert."""
        return self.warehouse.dialect.render(inline(_lenient(value)))

    def measure(
        self, table: str, column: str, value: str, kind: LogicalType, missing: Collection[str] = ()
    ) -> tuple[Statistics, str | None]:
        """The statistics of `value`, and a text in `column` that it fails to read."""
        ends = "min(v), max(v)" if isinstance(kind, types.NUMERIC) else "NULL, NULL"
        blank = ", ".join(map(text, ["", *map(str.strip, missing)]))
        [(filled, distinct, lowest, highest, misfit)] = self.warehouse.fetch(f"""
            SELECT sum(CASE WHEN v IS NOT NULL THEN n END),
              count(DISTINCT {"written" if kind == types.VARIANT else "v"}), {ends},
              min(CASE WHEN v IS NULL AND trim(written) NOT IN ({blank}) THEN written END)
            FROM (
              SELECT {value} AS v, CAST({column} AS VARCHAR) AS written, _rows AS n
              FROM (SELECT {column}, count(*) AS _rows FROM {table} GROUP BY 1) AS counted
            ) AS converted
        """)
        return Statistics(int(filled or 0), distinct, lowest, highest), misfit

    def _profile(self, entity: Entity, field: Field, physical: LogicalType) -> None:
        if vocabulary.PERSONAL.search(field.word) or _is_name_of_person(entity, field):
            field.is_personal = True
        if field.type == STRING:
            self._read_text(entity, field)
        elif physical != types.VARIANT:
            field.statistics, _ = self.measure(entity.table, field.sql, field.sql, field.type)
        found = field.statistics
        is_counted = found.lowest is not None and vocabulary.TIME.search(field.word)
        if is_counted and _FIRST_SERIAL <= found.lowest <= found.highest <= _LAST_SERIAL:
            field.question = (
                f"{found.lowest} looks like a spreadsheet's number for a date. "
                "If it is one, export the column formatted as a date"
            )

    def _read_text(self, entity: Entity, field: Field) -> None:
        shapes = self._shapes(entity, field)
        proposal = propose(field.word, shapes, is_complete=len(shapes) < _MOST_SHAPES)
        readings, misfit = self._try(entity, field, proposal)
        examples = [example for shape in shapes for example in shape.examples]
        if len(readings) == 1:
            [(field.spelling, field.statistics)] = readings
            field.sql = self._sql(field, field.spelling)
            field.evidence = field.spelling.evidence if field.spelling.links else ""
            return

        if readings:
            field.choices = tuple(spelling for spelling, _ in readings)
            unclear = min(examples, key=lambda each: (not each.strip(), each.strip().isalnum()))
            ways = " or ".join(f"'{spelling.evidence}'" for spelling in field.choices)
            field.question = (
                f"{_shown(field, unclear)} can be read as {ways}, and no value tells which"
            )
        elif misfit:
            kind, value = misfit
            field.question = (
                f"most values are of type {kind.kind}, but {_shown(field, value)}"
                f"{self._place(entity, field, value)} is not. Correct it, or add a transform for it"
            )
        elif has_leading_zeros(examples):
            field.evidence = "text, so that leading zeros stay"
        if examples and all(map(_EMAIL.fullmatch, examples)):
            field.is_personal = True
        if any(example != example.strip(" ") for example in examples):
            field.spelling = Spelling(STRING, (("trim", ()),))
            field.evidence = field.evidence or "some values are padded"
        field.statistics, _ = self._measure(entity, field, field.spelling)
        field.sql = self._sql(field, field.spelling)

    def _try(
        self, entity: Entity, field: Field, proposal: Proposal
    ) -> tuple[list[tuple[Spelling, Statistics]], tuple[LogicalType, str] | None]:
        """For each convention, its first spelling that reads every value; and a misfit."""
        readings: dict[str, tuple[Spelling, Statistics]] = {}
        misfit = proposal.misfit
        for spelling in proposal.spellings:
            if spelling.convention not in readings:
                statistics, unread = self._measure(entity, field, spelling, proposal.missing)
                if unread is None:
                    readings[spelling.convention] = spelling, statistics
                elif spelling.type != types.VARIANT:
                    misfit = misfit or (spelling.type, unread)
        return list(readings.values()), misfit

    def _measure(
        self, entity: Entity, field: Field, spelling: Spelling, missing: Sequence[str] = ()
    ) -> tuple[Statistics, str | None]:
        value = self._sql(field, spelling)
        return self.measure(entity.table, self._column(field), value, spelling.type, missing)

    def _shapes(self, entity: Entity, field: Field) -> list[Shape]:
        value = field.sql
        found = self.warehouse.fetch(f"""
            SELECT count(*), min({value}), max({value}) FROM {entity.table}
            WHERE {value} IS NOT NULL
            GROUP BY translate(substr({value}, 1, {_LONGEST_SHAPE}), '012345678', '999999999')
            ORDER BY 1 DESC, 2 LIMIT {_MOST_SHAPES}
        """)
        return [Shape(rows, (lowest, highest)) for rows, lowest, highest in found]

    def _place(self, entity: Entity, field: Field, value: str) -> str:
        if not entity.files:
            return ""
        [(load, row)] = self.warehouse.fetch(
            f"SELECT {LOAD_ID}, {SOURCE_ROW_ID} FROM {entity.table} "
            f"WHERE {field.sql} = {text(value)} ORDER BY 1, 2 LIMIT 1"
        )
        return f" (data row {row.rpartition(':')[2].lstrip('0')} of {_file_of(load)})"

    def _sql(self, field: Field, spelling: Spelling) -> str:
        links = [
            Link(name, tuple(Scalar(str(arg), quoted=isinstance(arg, str)) for arg in args))
            for name, args in spelling.links
        ]
        return self.sql_of(check_chain(field.path, links, spelling.type, ChainContext(), NOWHERE))

    def _column(self, field: Field) -> str:
        return self.warehouse.dialect.quote(str(field.path.column))


def _lenient(term: Term) -> Term:
    if isinstance(term, Call):
        return replace(term, args=tuple(map(_lenient, term.args)), fallible=False)
    return term


def _is_name_of_person(entity: Entity, field: Field) -> bool:
    owner = entity.name if field.word == "name" else field.word
    return field.word.endswith("name") and bool(vocabulary.PERSON.search(owner))


def _shown(field: Field, value: str) -> str:
    return "a value" if field.is_personal else repr(value[:_LONGEST_SHAPE])


def _file_of(load_id: object) -> str:
    return str(load_id).rpartition("@")[0]
