"""Features of the language in combination. The cases here have the keys of ../cases/README.md.

There is no host, so what a build `says` is the names of the checks that warn.
"""

import csv
import shlex
from contextlib import nullcontext
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pytest
from click.testing import CliRunner

from bloomery.cli import main
from bloomery_core.base.naming import DefaultNaming
from bloomery_core.project.steps.assembly import assemble_registry
from integration_tests.harness.cases import assert_rows, read_cases
from tests.support.bare_host import BareHost

CASES = read_cases(Path(__file__).parent)


@pytest.fixture
def bare(monkeypatch):
    host = BareHost(datetime(2024, 6, 1))
    host.fetch("set timezone = 'America/Chicago'")
    warehouse = SimpleNamespace(dialect=host.dialect, naming=DefaultNaming(), fetch=host.fetch)
    opener = "bloomery.cli.commands.query.open_warehouse"
    monkeypatch.setattr(opener, lambda *_: nullcontext(warehouse))
    return host


def warnings_of(host):
    checks = (check for relation in host.blueprint.relations for check in relation.checks)
    return [check.name for check in checks if host.run(check.offenders)]


def answer(root, files, arguments):
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text, "utf-8")
    line = ["query", str(root), *shlex.split(arguments), "--format", "csv"]
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    _, *rows = csv.reader(result.stdout.splitlines())
    return [[cell or None for cell in row] for row in rows]


@pytest.mark.parametrize("name", CASES)
def test_case(name, bare, tmp_path):
    case = CASES[name]
    specs, steps = case.specs, assemble_registry(case.files, "steps")
    for day, build in enumerate(case.builds, 1):
        for old, new in build.edit.items():
            assert old in specs
            specs = specs.replace(old, new)
        bare.load(specs, steps)
        if build.sql:
            bare.fetch(build.sql)
        bare.allows_loss = "BLOOMERY_ALLOW_LOSS" in build.env
        bare.given_date = (case.env | build.env).get("BLOOMERY_RUN_DATE")
        bare.is_refresh = "--full-refresh" in build.dbt
        if build.blocked:
            with pytest.raises(duckdb.InvalidInputException) as raised:
                bare.build(after=timedelta(days=1))
            said = str(raised.value)
        else:
            bare.build(after=timedelta(days=1))
            said = " ".join(warnings_of(bare)) if build.says or build.never_says else ""
        for words in [*build.says, *(build.blocked or [])]:
            assert words in said, f"build {day}"
        for words in build.never_says:
            assert words not in said, f"build {day}"
        if build.then == "replay":
            bare.replay()
        for select, expected in build.rows.items():
            assert_rows(bare.fetch(select), expected, f"build {day}: {select}")
        for arguments, expected in build.query.items():
            rows = answer(tmp_path, case.files | {"specs.yaml": specs}, arguments)
            assert_rows(rows, expected, f"build {day}: {arguments}")
