"""Each engine can tell which columns a `*` has brought along."""

import pytest

from bloomery_core.lower.sql_steps import typed_result
from tests.steps.projects import compiled, manifest, wiring
from tests.support.engines import connect

_SERVERS = [pytest.param(name, marks=pytest.mark.engines) for name in ("postgres", "trino")]


def result(columns, **declared):
    files = {
        "picked.yaml": manifest("picked", "sql_model", {"id": "int"} | declared),
        "picked.sql": f"SELECT * FROM (SELECT 1 AS ID, {columns}) AS t",
    }
    (step,) = compiled(wiring("{use: picked@1, outputs: {out: picked}}"), files).steps
    return typed_result(step, {})


@pytest.mark.parametrize("name", ["duckdb", *_SERVERS])
def test_a_star_is_held_to_the_declared_columns(name):
    with connect(name) as engine:
        assert engine.rows(result("CAST(1 AS DECIMAL(4,2)) AS _fee")) == [(1, None)]
        assert engine.rows(result("[1] AS tags")) == [(1, "column 'tags' is not declared")]


@pytest.mark.parametrize("name", ["duckdb", _SERVERS[0]])
@pytest.mark.parametrize(
    ("value", "declared"),
    [
        ("['a']", "string"),
        ("[CAST('a' AS VARCHAR(3))]", "string"),
        ("[1.5]", "decimal(4,2)"),
        ("[CAST(1 AS DOUBLE)]", "float"),
        ("[TIMESTAMP '2024-01-01 00:00:00']", "timestamp"),
        ("DATE '2024-01-01'", "variant"),
        ("TIMESTAMP '2024-01-01 00:00:00'", "variant"),
    ],
)
def test_each_engine_refuses_the_same_types(name, value, declared):
    with connect(name) as engine:
        [(_, _, misfit)] = engine.rows(result(f"{value} AS v", v=declared))
    problem = "a value does not fit" if declared == "variant" else "the body gives"
    assert misfit.startswith(f"column 'v' is declared {declared}, and {problem}")
