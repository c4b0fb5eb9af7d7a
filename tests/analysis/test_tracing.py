"""Lineage through steps, column by column."""

import pytest

from bloomery import lineage, load_project, plan, resolve
from tests.analysis.test_steps import registry
from tests.steps.projects import TRIP, annotated, compiled, manifest, wiring

WIRED = wiring("{use: picked@1, outputs: {out: silver.picked}}")
MODELS = {
    "models.py": annotated("""
        class Rate(TableSchema):
            factor: Float64

        class Miles(TableSchema):
            miles: Float64 | None

        class Priced(TableSchema):
            price: Annotated[Float64, TableField(lineage=[Miles["miles"], Rate["factor"]])]
            rank: Int64

        @bloomery.model()
        def priced(
            trips: Annotated[pa.Table, Model("trip", projection_schema=Miles)],
            rates: Annotated[pa.Table, Model("rates", projection_schema=Rate)],
        ) -> Annotated[pa.Table, Priced]:
            ...
        """)
}


def upstream(specs, files, root, columns=True):
    """What the value of `root` comes from; and what a query reads to decide its rows."""
    graph = resolve(load_project({"specs.yaml": specs}), steps=registry(files)).graph
    graph = graph.with_columns if columns else graph
    walk = lineage(graph.of_values, graph.named[root])
    names = {node.name for node in walk.nodes if node.kind != "step"} - {root}
    values = {name for name in names if not name.startswith("source.raw_trips")}
    return values, {edge.src.name for edge in graph.edges if edge.label == "query"}


def origins(body, **keys):
    text = manifest("picked", "sql_model", {"id": "int", "v": "float"}, **keys)
    return upstream(WIRED, {"picked.yaml": text, "picked.sql": body}, "picked.v")


def named(prefix, *lists):
    return tuple({prefix + name for name in names.split()} for names in lists)


@pytest.mark.parametrize(
    ("body", "values", "rows"),
    [
        ("SELECT id, miles * 2 AS v FROM trip", "miles", ""),
        ("SELECT id, miles AS v FROM silver.trip WHERE fare > 0 AND _quality_ok", "miles", "fare"),
        ("WITH t AS (SELECT * FROM trip) SELECT id, Miles AS v FROM t", "miles", ""),
        ("SELECT min(id) AS id, count(*) AS v FROM trip GROUP BY driver", "", "driver"),
        ("SELECT id, sum(fare) OVER (PARTITION BY driver) AS v FROM trip", "fare driver", ""),
        ("SELECT id, miles AS v FROM trip UNION ALL SELECT -id, fare FROM trip", "miles fare", ""),
        ("SELECT DISTINCT id, miles AS v FROM trip", "miles", "id miles"),
        ("SELECT a.id, b.fare AS v FROM trip a JOIN trip b USING (driver)", "fare", "driver"),
        (
            "SELECT id, (SELECT max(b.fare) FROM trip b WHERE b.started < a.started) v FROM trip a",
            "fare started",
            "",
        ),
        (
            "WITH RECURSIVE r AS (SELECT id, miles AS v, fare::float AS w FROM trip UNION ALL "
            "SELECT id + 1, w, v FROM r WHERE id < 9) SELECT id, v FROM r",
            "miles fare",
            "id",
        ),
    ],
)
def test_a_column_of_a_query_comes_from_what_decides_it(body, values, rows):
    assert origins(body) == named("trip.", values, rows)


@pytest.mark.parametrize(
    ("body", "values", "rows"),
    [
        ("SELECT id, x + y AS v FROM feed", "x y", ""),
        ("SELECT * FROM feed", "v", ""),
        ("WITH f AS (SELECT * FROM feed WHERE ok) SELECT id, x AS v FROM f", "x", "ok"),
        ("SELECT a.id, b.x AS v FROM feed a JOIN feed b ON a.p = b.q", "x", "p q"),
    ],
)
def test_a_query_is_traced_to_the_paths_of_a_source(body, values, rows):
    assert origins(body) == named("source.feed.$.", values, rows)


@pytest.mark.parametrize(
    ("body", "keys"),
    [
        ("SELECT id, miles AS v FROM trip", {"lineage": "coarse"}),
        ("SELECT id, length(to_json(t)) + miles AS v FROM trip t", {}),
        ("SELECT id, greatest(*COLUMNS('miles|fare')) AS v FROM trip", {}),
    ],
)
def test_a_column_that_is_not_traced_comes_from_all_of_the_input(body, keys):
    fields = ("id", "miles", "driver", "fare", "started")
    assert origins(body, **keys)[0] == {f"trip.{name}" for name in fields}


@pytest.mark.parametrize("columns", [True, False])
@pytest.mark.parametrize("root", ["priced.price", "priced.rank", "step.priced"])
def test_an_annotated_model_comes_from_its_projections(root, columns):
    assert upstream(TRIP, MODELS, root, columns)[0] == {"trip.miles", "source.rates.$.factor"}


@pytest.mark.parametrize(("field", "kind"), [("miles", "float"), ("id", "int")])
def test_a_projected_field_or_a_key_restates_a_model(field, kind):
    edited = TRIP.replace(f"{field}: {kind}", f"{field}: {{type: {kind}, from: $.other}}")
    found = plan(compiled(TRIP, MODELS), compiled(edited, MODELS))
    assert found.backfill_scope.entities == ("priced", "trip")


def test_a_field_that_a_model_is_not_handed_does_not_restate_it():
    edited = TRIP.replace("driver: string", "driver: {type: string, from: $.other}")
    found = plan(compiled(TRIP, MODELS), compiled(edited, MODELS))
    assert found.backfill_scope.entities == ("trip",)
