"""The command line, run in this process, on a DuckDB that no host stands in front of."""

import shlex
from contextlib import nullcontext
from dataclasses import dataclass

import duckdb
import pytest
from click.testing import CliRunner

from bloomery.cli import main
from bloomery_core.base.naming import DefaultNaming
from bloomery_core.engines import get_dialect
from bloomery_core.warehouse import WarehouseError


@dataclass
class DirectWarehouse:
    connection: duckdb.DuckDBPyConnection
    dialect = get_dialect("duckdb")
    naming = DefaultNaming()

    def fetch(self, sql):
        return self.connection.execute(sql).fetchall()

    def run(self, statements):
        self.connection.begin()
        try:
            for statement in statements:
                rows = self.fetch(self.dialect.render(statement))
        except duckdb.Error as error:
            self.connection.rollback()
            raise WarehouseError(str(error)) from error
        self.connection.commit()
        return rows


@pytest.fixture
def bloomery(tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    # Or a busy machine would add lines of progress to what a command prints.
    monkeypatch.setattr("bloomery.onboarding.progress.monotonic", lambda: 0)

    def run(line, exits=0):
        result = CliRunner().invoke(main, shlex.split(line), "bloomery", catch_exceptions=False)
        assert result.exit_code == exits, result.output
        return result

    return run


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def warehouse(write, monkeypatch):
    """Makes the folder a project with no specs, and gives its warehouse."""
    write("bloomery.yaml", "")
    write("specs/.gitkeep", "")
    with duckdb.connect(config={"threads": 1}) as connection:
        direct = DirectWarehouse(connection)
        for command in ("load", "draft", "init"):
            opener = f"bloomery.cli.commands.{command}.open_warehouse"
            monkeypatch.setattr(opener, lambda *_: nullcontext(direct))
        yield direct
