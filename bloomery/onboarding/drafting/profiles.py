"""Types each column of a table. A guess stands only if the compiler's own SQL reads every value."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from pydantic import TypeAdapter, ValidationError

from bloomery.onboarding.drafting import numbers, times, vocabulary
from bloomery.onboarding.drafting.model import Entity, Field, Notation, Statistics
from bloomery.onboarding.drafting.notations import (
    MISSING,
    Proposal,
    Shape,
    has_leading_zeros,
    propose,
    time_among,
)
from bloomery.onboarding.drafting.privacy import classification
from bloomery.onboarding.names import ascii_identifier, identifier, snake_case
from bloomery.onboarding.progress import Progress
from bloomery.onboarding.tables import qualified
from bloomery_core.base import types
from bloomery_core.base.location import NOWHERE
from bloomery_core.base.naming import unused
from bloomery_core.base.types import STRING, LogicalType
from bloomery_core.base.values import Scalar
from bloomery_core.ir.entities import INGESTION_TYPES, LOAD_ID, SOURCE_ROW_ID
from bloomery_core.ir.terms import Call, SourcePath, Term
from bloomery_core.lower.blueprint import External
from bloomery_core.lower.terms import inline
from bloomery_core.runtime.runner import Runner
from bloomery_core.spec.reserved import RESERVED_COLUMNS
from bloomery_core.spec.scalars import ColumnName
from bloomery_core.typecheck.chains import ChainContext, Link, check_chain
from bloomery_core.warehouse import Warehouse

_MOST_SHAPES = 1000
_LONGEST_SHAPE = 48
_LONGEST_FIELD = 40
_FIELD_NAME = TypeAdapter[str](ColumnName)
_WITH_TYPED_NUMBERS = (".json", ".jsonl", ".ndjson", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_WITHOUT_NAN = Notation(
    types.FLOAT,
    (("lower", ()), ("nullif", ("nan",)), ("to_float", ())),
    evidence="NaN means no value",
)
_ORDERED = (*types.NUMERIC, *types.TEMPORAL)

Reading = tuple[Notation, Statistics]


@dataclass(frozen=True)
class Profiler:
    warehouse: Warehouse
    progress: Progress

    def entity(
        self, name: str, source: str, stored: External, columns: Mapping[str, LogicalType]
    ) -> Entity:
        table = qualified(self.warehouse, stored)
        entity = Entity(name, source, table, self.from_sql(stored), self.count(table), [])
        entity.has_ingestion = columns.keys() >= INGESTION_TYPES.keys()
        if entity.has_ingestion:
            loads = self.warehouse.fetch(f"SELECT DISTINCT {LOAD_ID} FROM {table} LIMIT 100")
            entity.files = tuple(sorted({_file_of(load) for (load,) in loads} - {""}))
        words = {column: snake_case(column) for column in columns if column not in INGESTION_TYPES}
        prefix = vocabulary.shared_prefix(list(words.values()))
        for column, word in words.items():
            self.progress.begin(f"profiling {table}.{column}")
            # Flattened into a mart, a bare `id` would collide with the child's own reference.
            is_bare = word == "id" and f"{name}_id" not in words.values()
            taken = [*RESERVED_COLUMNS, *(field.name for field in entity.fields)]
            wanted = unused(f"{name}_id" if is_bare else _field_name(word), taken)
            field = self.field(wanted, column, columns[column])
            field.word = word.removeprefix(prefix)
            self._profile(entity, field)
            entity.fields.append(field)
        self._follow_the_other_columns(entity)
        return entity

    def field(self, name: str, column: str, physical: LogicalType) -> Field:
        """A column as it is stored."""
        stored = self.warehouse.dialect.quote(column)
        if physical == types.UNKNOWN:
            physical, stored = STRING, self.warehouse.dialect.as_text(stored)
        return Field(name, SourcePath(column), name, Notation(physical), stored)

    def from_sql(self, table: External) -> str:
        return Runner(self.warehouse).uncollated(table)

    def count(self, rows: str) -> int:
        return int(self.warehouse.fetch(f"SELECT count(*) FROM {rows}")[0][0])

    def sql_of(self, value: Term) -> str:
        """A mapped value over the source's columns; NULL where it does not convert."""
        return self.warehouse.dialect.render(inline(_lenient(value)))

    def measure(
        self, table: str, column: str, value: str, kind: LogicalType, missing: Collection[str] = ()
    ) -> tuple[Statistics, str | None]:
        """The statistics of `value`, and a text in `column` that it fails to read."""
        ends = "min(v), max(v)" if isinstance(kind, _ORDERED) else "NULL, NULL"
        engine = self.warehouse.dialect
        blank = ", ".join(map(engine.string, ["", *(word.strip(" ") for word in missing)]))
        [(filled, distinct, lowest, highest, misfit)] = self.warehouse.fetch(f"""
            SELECT sum(CASE WHEN v IS NOT NULL THEN n END),
              count(DISTINCT {"written" if kind == types.VARIANT else "v"}), {ends},
              min(CASE WHEN v IS NULL AND trim(written) NOT IN ({blank}) THEN written END)
            FROM (
              SELECT {value} AS v, {engine.as_text(column)} AS written, _rows AS n
              FROM (SELECT {column}, count(*) AS _rows FROM {table} GROUP BY 1) AS counted
            ) AS converted
        """)
        return Statistics(int(filled or 0), distinct, lowest, highest), misfit

    def _profile(self, entity: Entity, field: Field) -> None:
        shapes = self._shapes(entity, field) if field.type in (STRING, types.VARIANT) else []
        field.examples = tuple(example for shape in shapes for example in shape.examples)
        field.classification = classification(entity.name, field.word, field.examples)
        if field.type == STRING and not field.is_secret:
            is_complete = len(shapes) < _MOST_SHAPES
            self._read(entity, field, propose(field.word, shapes, is_complete=is_complete))
        elif field.type not in (STRING, types.VARIANT):
            self._read_typed(entity, field)

    def _read_typed(self, entity: Entity, field: Field) -> None:
        """A stored type may hold what a spec's does not, such as NaN or the year 10000."""
        notations = (field.notation, *([_WITHOUT_NAN] if field.type == types.FLOAT else []))
        found, misfit = self._measure(entity, field, field.notation)
        if misfit is not None:
            self._read(entity, field, Proposal(notations[1:], ("nan", "NaN"), (field.type, misfit)))
            return
        field.statistics = found
        if field.type == types.INT and found.filled and not vocabulary.is_code(field.word):
            time, is_sure = time_among(field.word, [str(found.lowest), str(found.highest)])
            if time and is_sure:
                self._read(entity, field, Proposal((time, *notations), ("0",)))
            elif time:
                self._read(entity, field, Proposal(notations, perhaps=time))

    def _read(self, entity: Entity, field: Field, proposal: Proposal) -> None:
        readings, misfit = self._try(entity, field, proposal)
        readings = _plausible(entity, readings)
        if len(readings) == 1:
            self._adopt(field, *readings[0])
            self._ask_about_number(field, proposal.perhaps)
            return

        if readings:
            field.choices = tuple(notation for notation, _ in readings)
            unclear = min(field.examples, key=lambda x: (not x.strip(), x.strip().isalnum()))
            ways = " or ".join(f"'{notation.evidence}'" for notation in field.choices)
            field.question = (
                f"{_shown(field, unclear)} can be read as {ways}, and no value tells which"
            )
        elif misfit:
            kind, value = misfit
            field.question = (
                f"most values are of type {kind.kind}, but {_shown(field, value)}"
                f"{self._place(entity, field, value)} is not. Correct it, or add a transform for it"
            )
        elif proposal.likeness:
            what, value = proposal.likeness
            field.question = (
                f"{_shown(field, value)} looks like {what}, but no one format reads every value. "
                "It stays text until you add a transform"
            )
        elif has_leading_zeros(field.examples):
            field.evidence = "text, so that leading zeros stay"
        field.notation = Notation(STRING)
        if any(example != example.strip(" ") for example in field.examples):
            field.notation = Notation(STRING, (("trim", ()),))
            field.evidence = field.evidence or "some values are padded"
        field.statistics, _ = self._measure(entity, field, field.notation)
        field.sql = self._sql(field, field.notation)

    def _adopt(self, field: Field, notation: Notation, statistics: Statistics) -> None:
        field.notation, field.statistics = notation, statistics
        field.sql = self._sql(field, notation)
        is_plain = not notation.links or notation.evidence == numbers.POINT
        field.evidence = "" if is_plain else notation.evidence

    def _ask_about_number(self, field: Field, time: Notation | None) -> None:
        if not isinstance(field.type, types.NUMERIC) or not field.statistics.filled:
            return
        value = _shown(field, f"{field.statistics.highest:.0f}")
        if time:
            field.question, field.choices = f"{value} may be {time.evidence}", (time,)
        elif vocabulary.DATE.search(field.word) and field.statistics.highest >= 10_000:
            is_other = vocabulary.is_amount(field.word) or vocabulary.IDENTIFIER.search(field.word)
            field.question = "" if is_other else f"{value} may be a date. If so, add a transform"

    def _follow_the_other_columns(self, entity: Entity) -> None:
        """One program wrote the file, so a column may show how an unclear one is meant."""
        shown = {field.notation.convention: field for field in entity.fields}
        for field in (each for each in entity.fields if len(each.choices) > 1):
            agreeing = [choice for choice in field.choices if choice.convention in shown]
            if len(agreeing) != 1:
                continue
            [notation], other = agreeing, shown[agreeing[0].convention]
            # Beside 12,50 a program may still have written the coordinate 52.520.
            if notation.convention != numbers.COMMA or _marks(notation) in (
                (",", ""),
                _marks(other.notation),
            ):
                self._adopt(field, notation, self._measure(entity, field, notation)[0])
                field.evidence = f"{notation.evidence}, as in {other.name}"
                field.question, field.choices = "", ()

    def _try(
        self, entity: Entity, field: Field, proposal: Proposal
    ) -> tuple[list[Reading], tuple[LogicalType, str] | None]:
        """For each convention, its first notation that reads every value; and a misfit."""
        readings: dict[str, Reading] = {}
        misfit = None
        missing = [*proposal.missing, *(each for each in field.examples if not each.strip())]
        for notation in proposal.notations:
            if notation.convention not in readings:
                statistics, unread = self._measure(entity, field, notation, missing)
                if notation.earliest and str(statistics.lowest) < notation.earliest:
                    continue
                if unread is None and not notation.convention:
                    return [(notation, statistics)], None
                if unread is None:
                    readings[notation.convention] = notation, statistics
                elif notation.type != types.VARIANT:
                    misfit = misfit or (notation.type, unread)
        return list(readings.values()), misfit or proposal.misfit

    def _measure(
        self, entity: Entity, field: Field, notation: Notation, missing: Sequence[str] = ()
    ) -> tuple[Statistics, str | None]:
        value = self._sql(field, notation)
        return self.measure(entity.from_sql, self._column(field), value, notation.type, missing)

    def _shapes(self, entity: Entity, field: Field) -> list[Shape]:
        value = field.sql if field.type == STRING else self._sql(field, Notation(STRING))
        missing = ", ".join(map(self.warehouse.dialect.string, MISSING))
        found = self.warehouse.fetch(f"""
            SELECT count(*), min(v), max(v)
            FROM (SELECT {value} AS v FROM {entity.from_sql}) AS written
            WHERE v IS NOT NULL
            GROUP BY CASE WHEN lower(trim(v)) IN ({missing}) THEN concat('=', v)
              ELSE translate(substr(v, 1, {_LONGEST_SHAPE}), '012345678', '999999999') END
            ORDER BY 1 DESC, 2 LIMIT {_MOST_SHAPES}
        """)
        return [Shape(rows, (lowest, highest)) for rows, lowest, highest in found]

    def _place(self, entity: Entity, field: Field, value: str) -> str:
        if not entity.files:
            return ""
        engine = self.warehouse.dialect
        [(load, row)] = self.warehouse.fetch(
            f"SELECT {LOAD_ID}, {SOURCE_ROW_ID} FROM {entity.from_sql} "
            f"WHERE {engine.as_text(self._column(field))} = {engine.string(value)} "
            "ORDER BY 1, 2 LIMIT 1"
        )
        return f" (data row {row.rpartition(':')[2].lstrip('0')} of {_file_of(load)})"

    def _sql(self, field: Field, notation: Notation) -> str:
        links = [
            Link(name, tuple(Scalar(str(arg), quoted=isinstance(arg, str)) for arg in args))
            for name, args in notation.links
        ]
        return self.sql_of(check_chain(field.path, links, notation.type, ChainContext(), NOWHERE))

    def _column(self, field: Field) -> str:
        return self.warehouse.dialect.quote(str(field.path.column))


def _lenient(term: Term) -> Term:
    if isinstance(term, Call):
        return replace(term, args=tuple(map(_lenient, term.args)), fallible=False)
    return term


def _field_name(word: str) -> str:
    name = identifier(word, "column").encode()[:_LONGEST_FIELD].decode(errors="ignore").rstrip("_")
    with suppress(ValidationError):
        return _FIELD_NAME.validate_python(name)
    return ascii_identifier(word, "column", _LONGEST_FIELD)


def _plausible(entity: Entity, readings: list[Reading]) -> list[Reading]:
    """The readings that remain, given where the values came from and what they would mean."""
    files = [file.lower().removesuffix(".gz") for file in entity.files]
    if files and all(file.endswith(_WITH_TYPED_NUMBERS) for file in files):
        readings = [each for each in readings if not _marks(each[0])] or readings

    def years(reading: Reading) -> int:
        return int(reading[1].highest.year - reading[1].lowest.year)

    if len(readings) > 1 and all(times.has_short_year(notation) for notation, _ in readings):
        # Read year first, the days of one month would be the same day of many years.
        others = [each for each in readings if each[0].convention != times.YEAR_FIRST]
        if max(map(years, others)) <= 1 and max(map(years, readings)) >= 8:
            readings = others
    for notation, found in list(readings):
        if times.has_short_year(notation) and found.highest.year > date.today().year + 10:
            readings.append((times.in_the_past(notation), found))
    return readings


def _marks(notation: Notation) -> tuple[str | int, ...]:
    """The decimal mark and the group's, unless the number is written as programs write it."""
    formats = (args for name, args in notation.links if name == "parse_number")
    return next((args[:2] for args in formats if any(args[1:3]) or args[0] != "."), ())


def _shown(field: Field, value: str) -> str:
    return "a value" if field.classification else repr(value[:_LONGEST_SHAPE])


def _file_of(load_id: object) -> str:
    return str(load_id).rpartition("@")[0]
