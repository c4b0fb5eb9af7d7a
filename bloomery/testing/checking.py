"""Holds the tables, columns, values, metrics and checks that tests name against the project."""

from collections.abc import Collection, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from bloomery.testing.cells import as_document, misfit, value_of
from bloomery.testing.csv_rows import read_csv
from bloomery.testing.scenario import Build, Cells, Expectation, Row, Scenario
from bloomery.testing.tables import Source, Tables
from bloomery_core.base import types
from bloomery_core.base.engine_names import DEFAULT_ENGINE
from bloomery_core.base.errors import (
    BloomeryError,
    Failures,
    MissingReference,
    SpecParseError,
    SpecWarning,
    suggest,
)
from bloomery_core.base.location import Location
from bloomery_core.base.types import LogicalType
from bloomery_core.base.values import parse_value
from bloomery_core.ir.entities import INGESTION_TYPES
from bloomery_core.ir.project import ProjectIR
from bloomery_core.lower.blueprint import Own
from bloomery_core.lower.entity.layout import VALID_FROM
from bloomery_core.project.folder import ProjectFolder
from bloomery_core.spec import load_project
from bloomery_core.spec.model import nearest_key
from bloomery_core.spec.tests import AnswerSpec, BuildSpec, SpecTest
from bloomery_core.spec.written import Items, Keys, Text, Written, key_place_of, place_of

_TELLING = {"reject_id": ("key_values", "failed_rules")}
"""What to show of a table with this key, since the key says nothing."""


def written_tests(folder: ProjectFolder) -> Mapping[str, SpecTest]:
    """Without parsing the other specs again."""
    files = {name: text for name, text in folder.sources.items() if "tests_version" in text}
    return load_project(files).tests


def check_tests(folder: ProjectFolder, ir: ProjectIR) -> list[SpecWarning]:
    """Refuse, in one error, each test that could not be run. It runs none."""
    if not (tests := written_tests(folder)):
        return []
    checker = Checker(Tables(ir), folder.root)
    checker.scenarios(tests)
    return checker.warnings


class Checker:
    def __init__(self, tables: Tables, root: Path) -> None:
        self.tables, self.root = tables, root
        self.warnings: list[SpecWarning] = []
        self._failures = Failures()

    def scenarios(self, tests: Mapping[str, SpecTest]) -> list[Scenario]:
        found = []
        for name, test in tests.items():
            standing_in: set[Own] = set()
            builds = [self._build(each, standing_in) for each in test.builds]
            found.append(Scenario(name=name, at=test.key_at(), builds=builds))
        self._failures.raise_any()
        self.warnings = [*dict.fromkeys(self.warnings)]
        return found

    def _build(self, spec: BuildSpec, standing_in: set[Own]) -> Build:
        gathering, tables = self._failures.gathering, self.tables
        blocked = {name: spec.at("blocked", n) for n, name in enumerate(spec.blocked)}
        build = Build(
            at=spec.key_at(),
            sources={},
            stand_ins={},
            expectations=[],
            blocked=blocked,
            run_date=spec.run_date,
        )
        sources: dict[str, Source] = {}
        for name, rows in spec.given_.items():
            with gathering():
                table = tables.given_named(name, at := spec.key_at("given", name))
                if str(table) in build.sources or (
                    isinstance(table, Own) and table in build.stand_ins
                ):
                    raise SpecParseError(
                        f"{table} is given twice", at=at, hint="join the two lists"
                    )
                if isinstance(table, Source):
                    sources[name] = table
                    build.sources[str(table)] = self._source_rows(table, rows)
                else:
                    standing_in.add(table)
                    build.stand_ins[table] = self._rows(table, rows, must_fit=True)
                    self._require_distinct(table, build.stand_ins[table])
        for name, source in sources.items():
            self._warn_if_unread(source, standing_in, spec.key_at("given", name))
        for name, rows in spec.expect.items():
            with gathering():
                build.expectations.append(self._expectation(spec, name, rows, standing_in))
        for request in spec.metrics:
            with gathering():
                build.expectations.append(self._answer(request))
        for name, at in blocked.items():
            if not tables.can_block(name):
                message, hint = f"no check called '{name}' can block", self._why_not(name)
                self._failures.add(MissingReference(message, at=at, hint=hint))
        return build

    def _warn_if_unread(self, source: Source, standing_in: set[Own], at: Location) -> None:
        context, source_of = self.tables.context, self.tables.source_of
        readers = {
            context.silver(entity.name)
            for entity in (each for each in context.entities if not each.step)
            for mapping in entity.readings
            if source_of.get(context.source(mapping.source)) is source
        }
        if readers and readers <= standing_in and not source.is_read_by_step:
            given = ", ".join(sorted(each.name for each in readers))
            message = f"no build reads these rows of {source}, since this test gives {given}"
            self.warnings.append(SpecWarning("UnreadRows", message, at, "give only one of them"))

    def _require_distinct(self, table: Own, rows: list[Row]) -> None:
        """No build publishes a key twice, so a test of what follows would prove nothing."""
        key, seen = self.tables.relation(table).key, set[tuple[Any, ...]]()
        for row in rows if key else ():
            values = tuple(row.values.get(each) for each in key)
            if any(row.values.get(each) is None for each in key if each != VALID_FROM):
                continue
            if values in seen:
                message = f"an earlier row of {table} has the same {', '.join(key)}"
                raise SpecParseError(message, at=row.at, hint="give each key one row")
            seen.add(values)

    def _why_not(self, check: str) -> str:
        mappings = (each for entity in self.tables.ir.entities for each in entity.mappings)
        for rule in (rule for each in mappings for rule in each.rules if rule.name == check):
            return f"its rows get `{rule.disposition}`, so look for them with `expect`"
        return suggest(check, self.tables.stopped_by)

    def _source_rows(self, source: Source, written: Items | Text) -> list[Cells]:
        rows = self._read(written, source.columns)
        cells = [self._folded(row) for row in rows]
        named = {column: cell for row in reversed(cells) for column, cell in row.items()}
        unused = [each for each in source.columns if each not in named]
        for column, cell in named.items():
            if column in source.columns or column in INGESTION_TYPES or source.is_read_by_step:
                continue
            message, at = f"no spec reads the column '{column}' of {source}", key_place_of(cell)
            if isinstance(written, Text):  # a file is often an export, with many such columns
                continue
            if meant := nearest_key(column, unused):
                self._failures.add(
                    MissingReference(message, at=at, hint=f"did you mean '{meant}'?")
                )
            else:
                hint = f"remove it; the specs read {', '.join(source.columns)}"
                self.warnings.append(SpecWarning("UnreadColumn", message, at, hint))
        for row in cells:
            for column, cell in row.items():
                if declared := source.columns.get(column):
                    with self._failures.gathering():
                        _fitting(cell, declared, column)
        return cells

    def _expectation(
        self, spec: BuildSpec, name: str, written: Items | Text, standing_in: set[Own]
    ) -> Expectation:
        table = self.tables.built_named(name, at := spec.key_at("expect", name))
        relation = self.tables.relation(table)
        if table in standing_in or Own(table.schema, relation.subject) in standing_in:
            raise SpecParseError(
                f"'{relation.subject}' is given, so this test does not build '{name}'",
                at=at,
                hint="give the rows of its source instead",
            )
        rows = self._rows(table, written)
        named = [column for row in rows for column in row.values]
        key = [each for column in relation.key for each in _TELLING.get(column, [column])]
        of = {each.name: each.type for each in relation.columns}
        public = (each.name for each in relation.columns if not each.is_sensitive)
        plain = [] if named else [each for each in public if not each.startswith("_")]
        shown = (*key, *named) if named or key != [*relation.key] else (*key, *plain) or of
        columns = {each: of[each] for each in shown}
        return Expectation(subject=name, at=at, columns=columns, rows=rows, reads=(table,))

    def _answer(self, spec: AnswerSpec) -> Expectation:
        from bloomery.questions.arguments import read_request
        from bloomery_core.metrics.planner.hydration import LruManifestHydrator
        from bloomery_core.metrics.planner.planner import MetricFlowPlanner

        context = self.tables.context
        try:
            where = [as_document(spec.where)] if spec.where else []
            request = read_request(spec.metrics, spec.by, where)
            planner = MetricFlowPlanner(LruManifestHydrator(context.naming))
            plan = planner.plan(context.ir, request, dialect=DEFAULT_ENGINE)
        except BloomeryError as error:
            error.at = next(
                (
                    spec.at(key, position)
                    for key, names in (("metrics", spec.metrics), ("by", spec.by))
                    for position, name in enumerate(names)
                    if f"'{name}'" in error.message
                ),
                spec.at("where" if spec.where else "metrics"),
            )
            raise
        columns = {each.name: each.type for each in plan.columns}
        rows = []
        for row in spec.rows:
            assert isinstance(row, Items)
            with self._failures.gathering():
                pairs = zip(columns.items(), row, strict=True)
                values = {name: value_of(cell, of, name) for (name, of), cell in pairs}
                rows.append(Row(values, place_of(row)))
        return Expectation(
            subject=" by ".join(", ".join(each) for each in (spec.metrics, spec.by) if each),
            at=spec.key_at("metrics"),
            columns=columns,
            rows=rows,
            reads=tuple(map(context.mart, plan.marts)),
            query=plan.sql,
        )

    def _rows(self, table: Own, written: Items | Text, *, must_fit: bool = False) -> list[Row]:
        columns = {each.name.lower(): each for each in self.tables.relation(table).columns}
        rows, unknown = [], set[str]()
        for row in self._read(written, columns):
            rows.append(Row({}, place_of(row)))
            for name, cell in self._folded(row).items():
                with self._failures.gathering():
                    if column := columns.get(name):
                        read = _fitting if must_fit else value_of
                        rows[-1].values[column.name] = read(cell, column.type, column.name)
                    elif name not in unknown:
                        unknown.add(name)
                        message, at = f"{table} has no column '{name}'", key_place_of(cell)
                        raise MissingReference(message, at=at, hint=suggest(name, columns))
        return rows

    def _read(self, rows: Items | Text, columns: Collection[str]) -> list[Keys]:
        if isinstance(rows, Text):
            return read_csv(rows, self.root, columns)
        return [row for row in rows if isinstance(row, Keys)]

    def _folded(self, row: Keys) -> Cells:
        cells: Cells = {}
        for name, cell in row.items():
            if cells.setdefault(name.lower(), cell) is not cell:
                message, hint = f"this row has '{name}' twice", "a column's name has no letter case"
                self._failures.add(SpecParseError(message, at=key_place_of(cell), hint=hint))
        return cells


def _fitting(cell: Written, of_type: LogicalType, column: str) -> Any:
    """A value to store, which must lose no digit."""
    value = value_of(cell, of_type, column)
    is_exact = isinstance(value, Decimal) and isinstance(of_type, types.EXACT)
    if is_exact and parse_value(f"{value:f}", of_type) != value:
        raise misfit(cell, of_type, column)
    return value
