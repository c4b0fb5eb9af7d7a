"""Plays a case from `integration_tests/cases/`. The README there gives the keys."""

import csv
import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict

from integration_tests.harness.project import HOSTS, Project

_FOLDER = Path(__file__).parent.parent / "cases"

Table = list[list[Any]]


class Build(BaseModel):
    model_config = ConfigDict(extra="forbid")

    edit: dict[str, str] = {}
    env: dict[str, str] = {}
    sql: str | None = None
    dbt: str = "build"
    blocked: list[str] | None = None
    says: list[str] = []
    never_says: list[str] = []
    then: str | None = None
    rows: dict[str, Table] = {}
    query: dict[str, Table] = {}


class Case(BaseModel):
    model_config = ConfigDict(extra="forbid")

    specs: str
    builds: list[Build]
    hosts: tuple[str, ...] = HOSTS
    env: dict[str, str] = {}
    files: dict[str, str] = {}
    dbt_files: dict[str, str] = {}
    sqlmesh_files: dict[str, str] = {}


def read_cases(folder: Path = _FOLDER) -> dict[str, Case]:
    return {
        f"{file.stem}.{name}": Case.model_validate(case)
        for file in sorted(folder.glob("*.yaml"))
        for name, case in yaml.safe_load(file.read_text(encoding="utf-8")).items()
    }


def play(case: Case, project: Project) -> None:
    project.env |= case.env
    project.write_specs(case.specs)
    for name, text in (case.files | getattr(case, f"{project.host}_files")).items():
        project.write(name, text)
    for day, build in enumerate(case.builds):
        try:
            _play_day(project, day, build)
        except Exception as error:
            error.add_note(f"in build {day + 1}, in {project.root}")
            raise


def assert_rows(actual: Iterable[Iterable[Any]], expected: Table, label: str = "") -> None:
    """The same rows in any order. Values compare as text, and numbers whatever their scale."""
    if not expected:
        assert not list(actual), f"{label}: expected no rows, got {actual}"
        return
    is_number = [any(map(_is_number, column)) for column in zip(*expected, strict=True)]
    got, wanted = (
        Counter(tuple(_cell(*pair) for pair in zip(row, is_number, strict=True)) for row in rows)
        for rows in (actual, expected)
    )
    missing, extra = list((wanted - got).elements()), list((got - wanted).elements())
    assert got == wanted, f"{label}\n  missing: {missing}\n  extra:   {extra}"


def _play_day(project: Project, day: int, build: Build) -> None:
    for old, new in build.edit.items():
        project.edit(old, new)
    if build.sql:
        project.sql(build.sql)

    outcome = replace(project, env=project.env | build.env).build(day, build.dbt)
    if build.blocked is None:
        outcome.ok()
    else:
        assert outcome.returncode != 0, f"the build was not blocked:\n{outcome.output}"
    for words in [*build.says, *(build.blocked or [])]:
        assert words in outcome.output, f"{words!r} is not in:\n{outcome.output}"
    for words in build.never_says:
        assert words not in outcome.output, f"{words!r} is in:\n{outcome.output}"

    if build.then:
        project.bloomery(*shlex.split(build.then)).ok()
    assert_state(project, build)


def assert_state(project: Project, build: Build) -> None:
    """The tables and the answers are those that the build states."""
    for select, expected in build.rows.items():
        assert_rows(project.sql(select), expected, select)
    for arguments, expected in build.query.items():
        answer = project.bloomery("query", *shlex.split(arguments), "--format", "csv").ok()
        _, *rows = csv.reader(answer.stdout.splitlines())
        assert_rows([[cell or None for cell in row] for row in rows], expected, arguments)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float, Decimal)


def _cell(value: Any, is_number: bool) -> Any:
    if value is None:
        return None
    if isinstance(value, list | tuple):
        return tuple(map(str, value))
    return Decimal(str(value)) if is_number else str(value)
