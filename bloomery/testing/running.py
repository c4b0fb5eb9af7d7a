"""Runs tests, each on empty tables and through the same blueprint as a host builds."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from fnmatch import fnmatchcase
from pathlib import Path
from time import perf_counter

from bloomery.testing import given
from bloomery.testing.checking import Checker, written_tests
from bloomery.testing.comparing import compare
from bloomery.testing.memory import MemoryWarehouse
from bloomery.testing.results import SpecTestFailure, SpecTestResult
from bloomery.testing.scenario import Build, Expectation, Scenario
from bloomery.testing.tables import Tables
from bloomery_core.base.errors import (
    MissingReference,
    StepContractViolation,
    StepError,
    suggest,
)
from bloomery_core.base.naming import Layer
from bloomery_core.base.types import STRING
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import ALLOW_LOSS, Input, Own, Relation
from bloomery_core.lower.entity.layout import FAILED, OUTCOME, TOMBSTONES, Layout, Outcome
from bloomery_core.project.folder import ProjectFolder, read_folder
from bloomery_core.runtime.run_date import given_run_date
from bloomery_core.runtime.runner import Blocked, Runner
from bloomery_core.spec.tests import SpecTest
from bloomery_core.warehouse import WarehouseError

_BETWEEN_BUILDS = timedelta(minutes=1)
_SCHEMAS = (given.SCHEMA, Layer.SILVER, Layer.GOLD)


def run_tests(path: Path | str = ".", *, select: Iterable[str] = ()) -> list[SpecTestResult]:
    """Run the tests of the project in a folder. One that fails is a result, and no error."""
    return [*Suite(read_folder(Path(path)), [select] if isinstance(select, str) else select).run()]


class Suite:
    def __init__(self, folder: ProjectFolder, select: Iterable[str] = ()) -> None:
        self._tables = Tables(folder.build_ir())
        checker = Checker(self._tables, folder.root)
        self.scenarios = checker.scenarios(_selected(written_tests(folder), [*select]))
        self.warnings = checker.warnings

    def run(self) -> Iterator[SpecTestResult]:
        warehouse, today = MemoryWarehouse(), _today()
        try:
            warehouse.fetch("SET TimeZone = 'UTC'")
            for scenario in self.scenarios:
                started = perf_counter()
                for schema in _SCHEMAS:
                    warehouse.fetch(
                        f"DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}"
                    )
                failures = _Trial(scenario, self._tables, warehouse, today).run()
                seconds = perf_counter() - started
                yield SpecTestResult(
                    name=scenario.name, at=scenario.at, failures=tuple(failures), seconds=seconds
                )
        finally:
            warehouse.connection.close()


def _selected(tests: Mapping[str, SpecTest], patterns: list[str]) -> Mapping[str, SpecTest]:
    """By a test's name, by what it expects something of, or by its file."""
    names = {
        name: {name, *test.subjects, (file := test.at().file), Path(file).name}
        for name, test in tests.items()
    }
    chosen = set[str]()
    for pattern in patterns:
        found = {test for test in tests if any(fnmatchcase(n, pattern) for n in names[test])}
        if not found:
            hint = suggest(pattern, set[str]().union(*names.values()))
            raise MissingReference(f"no test is selected by '{pattern}'", hint=hint)
        chosen |= found
    return {name: test for name, test in tests.items() if name in chosen or not patterns}


def _today() -> date:
    return given_run_date() or datetime.now(UTC).date()


class _Trial:
    """One run of one test."""

    def __init__(
        self, scenario: Scenario, tables: Tables, warehouse: MemoryWarehouse, today: date
    ) -> None:
        self.scenario, self.tables, self.day = scenario, tables, today
        self.runner = runner = Runner(warehouse)
        runner.located = {
            i: runner.relation(given.table_of(s)) for i, s in tables.source_of.items()
        }
        self.loader = given.Loader(runner)
        self.landed: set[str] = set()
        self.stand_ins: set[Own] = set()

    def run(self) -> list[SpecTestFailure]:
        wanted = [*self._wanted()]
        for number, build in enumerate(self.scenario.builds, 1):
            self._set_clock(build, is_first=number == 1)
            try:
                self._give(build, number)
                stops = self._build(self.tables.behind(wanted, self.stand_ins), number)
                failures = [*_wrong_stops(build, stops)] or [
                    *filter(None, map(self._differences, build.expectations))
                ]
            except (WarehouseError, StepError) as error:
                failures = [
                    SpecTestFailure(
                        message=each.message,
                        at=each.at or build.at,
                        hint=each.hint or self._untyped(),
                    )
                    for each in error.failures
                ]
            if failures and len(self.scenario.builds) > 1:
                return [replace(f, message=f"in build {number}, {f.message}") for f in failures]
            if failures:
                return failures
        return []

    def _untyped(self) -> str | None:
        """Only a test's rows tell which columns a step finds in a source."""
        sources = (each for each in self.tables.sources if str(each) in self.landed)
        names = ", ".join(str(each) for each in sources if each.is_read_by_step)
        return f"if a column is missing, give a row of {names} that has it" if names else None

    def _wanted(self) -> Iterator[Own]:
        """Every build makes all that any build looks at, since stored rows carry over."""
        builds, tables = self.scenario.builds, self.tables
        yield from (name for b in builds for each in b.expectations for name in each.reads)
        sources = {name for build in builds for name in build.sources}
        fed: set[Input] = {table for table, s in tables.source_of.items() if str(s) in sources}
        fed.update(name for build in builds for name in build.stand_ins)
        for name in (n for build in builds for c in build.blocked for n in tables.stopped_by[c]):
            if any(fed.intersection(each.inputs) for each in tables.behind([name], ())):
                yield name

    def _set_clock(self, build: Build, *, is_first: bool) -> None:
        self.runner.given_date = self.day = build.run_date or self.day
        midnight = datetime.combine(self.day, time())
        self.runner.now = midnight if is_first else max(midnight, self.runner.now + _BETWEEN_BUILDS)

    def _give(self, build: Build, number: int) -> None:
        for source in self.tables.sources:
            if (rows := build.sources.get(str(source))) is not None:
                self.loader.land(source, rows, number)
                self.landed.add(str(source))
        for name, stated in build.stand_ins.items():
            self.loader.stand_in(self.tables.relation(name), stated, number)
            self.stand_ins.add(name)

    def _build(self, relations: list[Relation], number: int) -> list[Blocked]:
        """As under a host, a blocked table holds back only those that read it."""
        for read in (each for relation in relations for each in relation.inputs):
            if (source := self.tables.source_of.get(read)) and str(source) not in self.landed:
                self.loader.land(source, [], number)
                self.landed.add(str(source))
        stops, held_back = [], set[Input]()
        for relation in relations:
            try:
                if held_back.isdisjoint(relation.inputs):
                    self.runner.build_one(relation)
                    continue
            except Blocked as stop:
                stops.append(stop)
            except StepContractViolation as error:
                stops.append(Blocked("; ".join(e.message for e in error.failures), [error.code]))
            except WarehouseError as error:
                reason = error.message.partition("\n\nLINE ")[0]
                raise WarehouseError(f"{relation.name} cannot be built: {reason}") from error
            held_back.add(relation.name)
        return stops

    def _differences(self, expected: Expectation) -> SpecTestFailure | None:
        runner = self.runner
        for name in expected.reads:
            if not runner.exists(name):  # no build has got as far
                runner.replace(name, runner.no_rows(self.tables.relation(name).columns))
        if expected.query:
            failure = compare(expected, runner.warehouse.fetch(expected.query))
            return failure and replace(failure, hint=self._rejected_upstream(expected))
        [table] = expected.reads
        failure = compare(expected, runner.run(sql.select(sql.columns(expected.columns), table)))
        return failure and replace(
            failure, hint=self._set_aside(table) or self._rejected_upstream(expected)
        )

    def _rejected_upstream(self, expected: Expectation) -> str | None:
        """A given value that does not convert shows in a model or a metric only as a gap."""
        behind = self.tables.behind(expected.reads, self.stand_ins)
        accounts = dict.fromkeys(self._set_aside(each.name) or "" for each in behind)
        return "; ".join(each for each in accounts if f"{Outcome.QUARANTINED} by" in each) or None

    def _set_aside(self, table: Own) -> str | None:
        """What became of the source rows that an entity does not publish."""
        entity = self.tables.ir.entity_named.get(self.tables.relation(table).subject)
        if not entity or entity.step:
            return None
        layout = Layout(self.tables.context, entity)
        if OUTCOME not in layout.marks or not self.runner.exists(layout.judged):
            return None
        rules = sql.column(FAILED) if FAILED in layout.marks else sql.cast("", STRING)
        values = {OUTCOME: sql.column(OUTCOME), FAILED: rules}
        outcomes = Counter(
            f"{outcome} by {broken}" if outcome == Outcome.QUARANTINED else outcome
            for outcome, broken in self.runner.run(sql.select(values, layout.judged))
            if outcome not in TOMBSTONES
        )
        told = ", ".join(f"{rows} {outcome}" for outcome, rows in sorted(outcomes.items()))
        return f"the source rows of {entity.name}: {told or 'none'}"


def _wrong_stops(build: Build, stops: list[Blocked]) -> Iterator[SpecTestFailure]:
    fired = {name for stop in stops for name in _names(stop)}
    missed = {check: at for check, at in build.blocked.items() if check not in fired}
    for check, at in missed.items():
        hint = "; ".join(map(_said, stops)) or "no check did"
        yield SpecTestFailure(message=f"{check} did not block the build", at=at, hint=hint)
    for stop in stops:
        if not missed and _names(stop).isdisjoint(build.blocked):
            checks = ", ".join((*build.blocked, *stop.checks))
            hint = f"if that is right, add `blocked: [{checks}]`"
            yield SpecTestFailure(
                message=f"the build was blocked: {_said(stop)}", at=build.at, hint=hint
            )


def _names(stop: Blocked) -> set[str]:
    """A check that runs after the write is called `<table>__<check>`."""
    return {word for check in stop.checks for word in (check, *check.split("__"))}


def _said(stop: Blocked) -> str:
    """A test allows no loss, whatever the environment says."""
    return re.sub(rf"; [^;]*{ALLOW_LOSS}=\w+", "", stop.message)
