"""Features of the language in combination. The cases here have the keys of ../cases/README.md."""

from datetime import datetime, timedelta
from pathlib import Path

import duckdb
import pytest

from bloomery_core.steps.assembly import assemble_registry
from integration_tests.days.bare_host import BareHost
from integration_tests.harness.cases import assert_rows, read_cases

CASES = read_cases(Path(__file__).parent)


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    case, host = CASES[name], BareHost(datetime(2024, 6, 1))
    specs, steps = case.specs, assemble_registry(case.files, "steps")
    host.fetch("set timezone = 'America/Chicago'")
    for day, build in enumerate(case.builds, 1):
        for old, new in build.edit.items():
            assert old in specs
            specs = specs.replace(old, new)
        host.load(specs, steps)
        if build.sql:
            host.fetch(build.sql)
        if build.blocked:
            with pytest.raises(duckdb.InvalidInputException) as raised:
                host.build(after=timedelta(days=1))
            assert all(words in str(raised.value) for words in build.blocked), raised.value
        else:
            host.build(after=timedelta(days=1))
        if build.then == "replay":
            host.replay()
        for select, expected in build.rows.items():
            assert_rows(host.fetch(select), expected, f"build {day}: {select}")
