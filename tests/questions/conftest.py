"""A small project, built once on a DuckDB that no host stands in front of."""

import shlex
from contextlib import nullcontext
from types import SimpleNamespace

import duckdb
import pytest
from click.testing import CliRunner

from bloomery import DefaultNaming
from bloomery.cli import main
from bloomery.errors import WarehouseError
from tests.questions.sales import SOURCES, SPECS
from tests.support.bare_host import BareHost


@pytest.fixture(scope="session")
def built():
    host = BareHost()
    host.fetch(SOURCES)
    host.load(SPECS)
    host.build()

    def fetch(sql):
        try:
            return host.fetch(sql)
        except duckdb.Error as error:
            raise WarehouseError(str(error)) from error

    return SimpleNamespace(dialect=host.dialect, naming=DefaultNaming(), fetch=fetch)


@pytest.fixture
def specs(built, tmp_path, monkeypatch):
    for module in ("bloomery.cli.commands.query", "bloomery.servers.mcp.tools"):
        monkeypatch.setattr(f"{module}.open_warehouse", lambda *_: nullcontext(built))
    file = tmp_path / "specs.yaml"
    file.write_text(SPECS, encoding="utf-8")
    return file


@pytest.fixture
def bloomery(specs):
    def run(line, exits=0):
        arguments = [*shlex.split(line), str(specs.parent)]
        result = CliRunner().invoke(main, arguments, env={"COLUMNS": "60"}, catch_exceptions=False)
        assert result.exit_code == exits, result.output
        return result

    return run
