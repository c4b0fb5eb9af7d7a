"""The warehouse through dbt's profile, on DuckDB."""

import json
from decimal import Decimal

import pytest
from sqlglot import exp

from bloomery_core.project.folder import read_folder
from bloomery_core.warehouse import WarehouseError
from bloomery_dbt.connection import connect
from integration_tests.dbt.projects import SMALL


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


def test_the_environment_chooses_the_target(project, monkeypatch):
    monkeypatch.setenv("DBT_TARGET", "prod")
    with (
        pytest.raises(WarehouseError, match="does not have a target named 'prod'"),
        connect(read_folder(project.root)),
    ):
        pass


def test_rows_are_loaded_into_the_attached_database_that_dbt_builds_in(project):
    attached = [{"path": "warehouse.duckdb", "alias": "lake"}]
    output = {"type": "duckdb", "database": "lake", "attach": attached}
    project.write("profiles.yml", json.dumps({"bloomery": {"outputs": {"default": output}}}))
    project.write("cities.csv", "id,name\n1,Oslo\n")
    project.write_specs(SMALL)
    project.bloomery("load", "cities.csv").ok()
    project.build(dbt="run -s city").ok()
    assert project.sql("select city.name from bronze.cities, silver.city") == [("Oslo",)]
