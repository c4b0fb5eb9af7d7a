import pytest

from bloomery import SpecVersion, lineage, load_project, plan, resolve, timeline
from bloomery_core.project.steps.assembly import assemble_registry
from tests.steps.projects import annotated, compiled, manifest, wiring

SPECS = (
    wiring("{use: fares@1, id: s_1, inputs: {trips: silver.trip}, outputs: {out: silver.fare}}")
    + """\
---
spec_version: 1
entities:
  paid:
    grain: one row per paid trip
    key: [id]
    source: silver.fare
    fields: {id: int}
"""
)
FILES = {
    "fares.yaml": manifest(
        "fares", "sql_model", {"id": "int"}, inputs={"trips": {"grain": "trip"}}
    ),
    "fares.sql": "SELECT id FROM silver.trip WHERE fare > 0",
    "long_trips.sql": (
        "-- bloomery: name = long_trips\n-- bloomery: output_schema = LongTrip\n"
        "SELECT id, miles FROM trip WHERE miles > 5"
    ),
    "models.py": annotated("""
        class LongTrip(TableSchema):
            id: Int64
            miles: Float64

        class Distance(TableSchema):
            km: Annotated[Float64, TableField(lineage=LongTrip["miles"])]
            rank: Int64

        @bloomery.model()
        def distances(
            trips: Annotated[pa.Table, Model("long_trips")],
        ) -> Annotated[pa.Table, Distance]:
            ...
        """),
}


def registry(files):
    return assemble_registry({f"steps/{name}": text for name, text in files.items()}, "steps")


def reached(root, direction, columns=True, rows=False):
    graph = resolve(load_project({"specs.yaml": SPECS}), steps=registry(FILES)).graph
    graph = graph.with_columns if columns else graph
    walk = lineage(graph if rows else graph.of_values, graph.named[root], direction)
    return {node.name for node in walk.nodes}


def changed(name, old, new):
    return FILES | {name: FILES[name].replace(old, new)}


def test_a_wired_step_is_in_the_plain_graph():
    assert {"trip.fare", "source.raw_trips.$.fare"} <= reached("step.s_1", "upstream", False)


def test_a_declared_column_comes_from_its_step_and_from_no_other_input():
    upstream = reached("distances.km", "upstream")
    assert {"step.distances", "long_trips.miles", "source.raw_trips.$.miles"} <= upstream
    assert "long_trips.id" not in upstream
    assert "long_trips.id" in reached("distances.rank", "upstream")
    assert "distances.km" not in reached("long_trips.id", "downstream")
    assert "distances.km" in reached("step.distances", "downstream")


def test_all_that_a_function_is_handed_may_decide_its_rows():
    assert "distances.km" in reached("long_trips.id", "downstream", rows=True)


@pytest.mark.parametrize(
    "files",
    [
        changed("fares.yaml", "runtime_lock: a", "runtime_lock: b"),
        changed("fares.sql", "> 0", "> 1"),
    ],
)
def test_a_changed_step_restates_its_outputs_and_what_reads_them(files):
    found = plan(compiled(SPECS, FILES), compiled(SPECS, files))
    assert [(each.subject, each.change_class) for each in found.changes] == [
        ("step:fares", "restating")
    ]
    assert found.backfill_scope.entities == ("fare", "paid")


def test_a_changed_input_backfills_across_steps():
    edited = SPECS.replace("miles: float", "miles: {type: float, from: $.distance}")
    found = plan(compiled(SPECS, FILES), compiled(edited, FILES))
    assert {"trip", "long_trips", "distances"} <= set(found.backfill_scope.entities)


def test_a_step_is_renamed_by_its_id():
    renamed = changed("fares.yaml", "ref: fares", "ref: prices")
    found = plan(compiled(SPECS, FILES), compiled(SPECS.replace("fares@", "prices@"), renamed))
    assert [(each.subject, each.change_class) for each in found.changes] == [
        ("step:prices", "rename")
    ]


def test_a_new_lock_is_in_the_timeline_of_a_column_downstream():
    project, relocked = (
        load_project({"specs.yaml": SPECS}),
        changed("fares.yaml", "lock: a", "lock: b"),
    )
    history = [
        SpecVersion(label, project, steps=registry(files))
        for label, files in (("a", FILES), ("b", relocked))
    ]
    [change] = timeline(history, "paid.id").changes
    assert (change.node, [delta.field for delta in change.facets]) == (
        "step.fares",
        ["runtime_lock"],
    )
