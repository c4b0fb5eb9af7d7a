import os
import subprocess
import sys
from pathlib import Path

import pytest

from bloomery_core.compiler import project_fingerprint
from tests.steps.projects import TRIP, annotated, compiled, refusal

MODELS = annotated('''
    class Long(TableSchema):
        """Long trips."""
        id: Annotated[Int64, TableField(key=True, lineage="trip.id")]
        miles: Float64
        driver: String | None
        stops: Any

    class Distance(TableSchema):
        miles: Annotated[Float64, TableField(lineage=Long["miles"])]

    class Metric(TableSchema):
        km: Annotated[Float64 | None, TableField(doc="Kilometres", lineage=Long["miles"])]

    @bloomery.model()
    @bloomery.python("3.11", pip={"pyarrow": "1.0"})
    def in_km(
        trips: Annotated[pa.Table, Model("long_trips", projection_schema=Distance)],
    ) -> Annotated[pa.Table, Metric]:
        """In metric units."""
        return trips
''')
QUERY = """\
-- bloomery: name = long_trips
-- bloomery: output_schema = Long
SELECT id, miles, driver, [1] AS stops FROM trip
"""


def files(old="", new=""):
    assert old in MODELS + QUERY
    return {"models.py": MODELS.replace(old, new, 1), "long.sql": QUERY.replace(old, new, 1)}


def test_annotations_give_entities_with_keys_docs_and_lineage():
    ir = compiled(TRIP, files())
    long, metric = ir.entity_named["long_trips"], ir.entity_named["in_km"]
    assert (long.key, metric.key) == (("id",), ())
    assert [(f.name, f.required) for f in long.fields] == [
        ("id", True),
        ("miles", True),
        ("driver", False),
    ]
    assert (long.metadata.description, metric.metadata.description) == (
        "Long trips.",
        "In metric units.",
    )
    assert metric.fields[0].description == "Kilometres"
    lineage = {c.name: c.lineage for step in ir.steps for c in step.outputs[0].columns if c.lineage}
    assert lineage == {"km": (("silver.long_trips", "miles"),), "id": (("silver.trip", "id"),)}


def test_windows_line_ends_mean_the_same():
    saved = {name: text.replace("\n", "\r\n") for name, text in files().items()}
    assert compiled(TRIP, saved).entities == compiled(TRIP, files()).entities


def test_postponed_annotations_mean_the_same():
    postponed = files() | {"models.py": f"from __future__ import annotations\n{MODELS}"}
    assert compiled(TRIP, postponed).entities == compiled(TRIP, files()).entities


PROJECTED = 'miles: Annotated[Float64, TableField(lineage=Long["miles"])]'
CLAIM = 'doc="Kilometres", lineage=Long["miles"]'


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (PROJECTED, "mile: Float64", "did you mean 'miles'"),
        (PROJECTED, f"{PROJECTED}; id: String", "projects 'id' as String"),
        (PROJECTED, f"{PROJECTED}; id: Int32", "it is Int64"),
        (PROJECTED, f"{PROJECTED}; driver: String", "String | None"),
        (PROJECTED, 'miles: Annotated[Float64, TableField(lineage=Long["id"])]', "does not rename"),
        (CLAIM, 'lineage=Long["mile"]', "no such column"),
        (CLAIM, 'lineage=Long["driver"]', "the step is not given"),
        (CLAIM, 'lineage="nowhere.miles"', "not upstream"),
        (CLAIM, 'lineage="trip.mile"', "does not exist"),
        (CLAIM, "lineage=Long", "names no column"),
        (CLAIM, "key=True", "cannot be a key"),
        ("stops: Any", "stops: str", "use bloomery.String"),
        ("stops: Any", "stops: Int64 | String", "needs one type"),
        ("stops: Any", "stops: Decimal", "precision=12"),
        ("stops: Any", "stops: Any = TableField()", "is given a value"),
        ("stops: Any", "stops: Missing", "NameError"),
        ("stops: Any", "stops: Any Any", "not valid Python"),
        ('Model("long_trips"', 'Model("long_trip"', "did you mean 'long_trips'"),
        ("    trips: Annotated", "    limit: int, trips: Annotated", "does not name one input"),
        ("output_schema = Long", "output_schema = Longg", "did you mean 'Long'"),
        ("name = long_trips", "nmae = long_trips", "did you mean 'name'"),
        ("FROM trip", "FROM trip, in_km", "before itself"),
    ],
)
def test_a_false_annotation_is_refused_on_its_line(old, new, words):
    changed = files(old, new)
    if words == "did you mean 'miles'":
        changed["models.py"] = changed["models.py"].replace(CLAIM, "")
    failure, line = refusal(TRIP, changed)
    assert words in str(failure)
    assert new.strip() in line or failure.code == "CircularDerivation"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (" -> Annotated[pa.Table, Metric]", "", "does not say what it returns"),
        ("@bloomery.model()\n", "", "is no model"),
        ('"3.11"', "3.11", "no Python version"),
        ('"1.0"', '">=1.0"', "pins nothing"),
        ("trips: Annotated[pa.Table", "trips: Annotated[list", "cannot be given"),
    ],
)
def test_a_malformed_model_is_refused_at_its_name(old, new, words):
    failure, line = refusal(TRIP, files(old, new))
    assert words in failure.message
    assert line.startswith("def in_km")


def test_code_and_pins_are_part_of_a_models_identity():
    edits = [("", ""), ("return trips", "return trips[:1]"), ('"1.0"', '"2.0"'), ("3.11", "3.12")]
    assert len({project_fingerprint(compiled(TRIP, files(*edit))) for edit in edits}) == len(edits)


@pytest.mark.parametrize(
    ("written", "source"),
    [
        ("silver.trip", "silver.trip"),
        ("raw_trips", "raw_trips"),
        ("bronze.trip", "trip"),
        ("events", "events"),
    ],
)
def test_an_input_names_an_entity_or_a_source(written, source):
    changed = files("FROM trip", f"FROM {written}")
    changed["models.py"] = MODELS.replace(', lineage="trip.id"', "")
    assert str(compiled(TRIP, changed).steps[1].inputs[0].source) == source


def test_a_name_that_an_entity_and_a_source_share_must_be_qualified():
    failure, _ = refusal(TRIP.replace("raw_trips", "trip"), files())
    assert failure.hint == "write silver.trip or bronze.trip"


@pytest.mark.parametrize(
    ("mart", "words"),
    [
        ("{grain: in_km, base: in_km}", "key"),
        ("{grain: long_trips, base: long_trips, flatten: [{date: stops, role: day}]}", "stops"),
    ],
)
def test_a_mart_needs_a_key_and_cannot_use_an_any_column(mart, words):
    failure, line = refusal(f"{TRIP}---\nmarts_version: 1\nmarts:\n  wide: {mart}\n", files())
    assert words in str(failure)
    assert "wide" in line


MYPY_SETTINGS = """
[mypy]
strict = True
# Checking the compiler behind the other public names would take a minute.
follow_imports = skip
[mypy-bloomery_core.steps.annotations]
follow_imports = normal
"""


def test_an_annotated_module_passes_mypy_strict(tmp_path):
    module, settings = tmp_path / "models.py", tmp_path / "mypy.ini"
    module.write_text(f"{MODELS}reveal_type(in_km)")
    settings.write_text(MYPY_SETTINGS)
    command = [sys.executable, "-m", "mypy", "--config-file", settings, "--cache-dir", os.devnull]
    root = Path(__file__).parents[2]
    result = subprocess.run([*command, module], cwd=root, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert 'Revealed type is "def (trips:' in result.stdout


COPY = "  copy: {grain: g, key: [id], source: silver.long_trips, %s}\n"
LINK = "relationships: [{name: r, from: long_trips, to: trip, via: %s, cardinality: many_to_one}]\n"
MART = "---\nmarts_version: 1\nmarts: {m: {grain: %s, base: %s, flatten: [%s]}}\n"
SUMMARY = LINK % "{id: id}" + MART % ("trip", "trip", "{summarize: r, columns: {n: %s}}")


@pytest.mark.parametrize("annotation", ["Any", "bloomery.Binary"])
@pytest.mark.parametrize(
    "reader",
    [
        COPY % "fields: {id: int, stops: string}",
        LINK % "{stops: driver}",
        "reconcile: [{name: c, left: count(long_trips.stops) by id, right: trip.id, "
        "tolerance: 0, on_fail: flag}]\n",
        "---\nmetrics_version: 1\n"
        "metrics: {n: {grain: long_trips, agg: count, expr: stops, additivity: additive}}\n",
        MART % ("long_trips", "long_trips", "{date: stops, role: r}"),
        SUMMARY % "{agg: count, expr: stops}",
        SUMMARY % "{agg: count, expr: id, where: stops IS NULL}",
    ],
)
def test_a_spec_is_told_why_it_cannot_read_a_column_that_exists(reader, annotation):
    failure, line = refusal(TRIP + reader, files("stops: Any", f"stops: {annotation}"))
    assert failure.message == (
        "the column 'stops' of 'long_trips' is Binary or Any, which only steps can read"
    )
    assert "stops" in line


@pytest.mark.parametrize("keys", ["each: $.stops", "ingestion: {row_id: $.stops}"])
def test_an_any_column_can_give_elements_or_row_ids(keys):
    assert "copy" in compiled(TRIP + COPY % f"{keys}, fields: {{id: int}}", files()).entity_named
