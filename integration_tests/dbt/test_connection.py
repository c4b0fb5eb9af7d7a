"""The warehouse through dbt's profile, on DuckDB."""

from decimal import Decimal

import pytest
from sqlglot import exp

from bloomery_core.folder import read_folder
from bloomery_core.naming import SchemaPrefixNaming
from bloomery_core.warehouse import WarehouseError
from bloomery_dbt.connection import connect


def verbatim(*statements):
    return [exp.Var(this=each) for each in statements]


def test_sql_goes_as_it_is_and_values_come_back_exact(project, capsys):
    with connect(read_folder(project.root)) as warehouse:
        rows = warehouse.fetch("select 12345678901234567.000000001, '{{ a }} %s ?', '007'")
    assert rows == [(Decimal("12345678901234567.000000001"), "{{ a }} %s ?", "007")]
    assert capsys.readouterr().out == ""


def test_statements_are_one_transaction(project):
    with connect(read_folder(project.root)) as warehouse:
        warehouse.run(verbatim("create table kept as select 1 as n"))
        with pytest.raises(WarehouseError, match="nowhere"):
            warehouse.run(verbatim("delete from kept", "select * from nowhere"))
    assert project.sql("select n from kept") == [(1,)]


def test_the_target_decides_the_prefix(project, monkeypatch):
    project.write("bloomery.yaml", "schema_prefix: {dev: mine}")
    folder = read_folder(project.root)
    with connect(folder) as warehouse:
        assert warehouse.naming == SchemaPrefixNaming("mine")
    monkeypatch.setenv("DBT_TARGET", "prod")
    with (
        pytest.raises(WarehouseError, match="does not have a target named 'prod'"),
        connect(folder),
    ):
        pass
