from types import SimpleNamespace

import duckdb
import pytest

from bloomery.cli.checking.purity import impure_steps
from bloomery_core.base.naming import DefaultNaming
from bloomery_core.engines import get_dialect
from tests.steps.projects import TRIP, annotated, compiled, manifest, wiring


@pytest.fixture
def warehouse():
    connection = duckdb.connect()
    connection.execute(
        "create schema bronze; create sequence counter;"
        "create table bronze.events as select range as id from range(20);"
        "create view bronze.drifting as select nextval('counter') as id"
    )
    return SimpleNamespace(
        dialect=get_dialect("duckdb"),
        naming=DefaultNaming(),
        fetch=lambda query: connection.execute(query).fetchall(),
    )


def findings(expression, warehouse):
    code = annotated(f"""
        import random
        SALT = random.random()
        class Out(TableSchema):
            id: Int64
            value: Float64
        @bloomery.model()
        def out(events: Annotated[pa.Table, Model("events")]) -> Annotated[pa.Table, Out]:
            ids = events["id"].to_pylist()
            random.shuffle(ids)
            return pa.table({{"id": ids, "value": [float({expression}) for id in ids]}})
    """)
    return impure_steps(compiled(TRIP, {"models.py": code}), warehouse)


def test_the_order_of_rows_and_a_nan_are_no_difference(warehouse):
    assert findings("id or 'nan'", warehouse) == []


@pytest.mark.parametrize("expression", ["SALT", "hash(str(id))"])
def test_a_function_that_is_not_pure_is_reported_with_its_column(expression, warehouse):
    (found,) = findings(expression, warehouse)
    assert found.code == "StepDeterminismError"
    assert found.message.endswith("different rows for 'out', in 'value'")


def test_a_function_that_fails_is_reported_where_it_does(warehouse):
    (found,) = findings("1 / id", warehouse)
    assert "ZeroDivisionError" in found.message
    assert found.at.file == "steps/models.py"


def test_a_query_is_run_twice_too(warehouse):
    files = {"ids.yaml": manifest("ids", "sql_model", {"id": "int"})}
    specs = wiring("{use: ids@1, outputs: {out: silver.ids}}")
    for table, codes in (("events", []), ("drifting", ["StepDeterminismError"])):
        ir = compiled(specs, files | {"ids.sql": f"SELECT id FROM {table}"})
        assert [found.code for found in impure_steps(ir, warehouse)] == codes
