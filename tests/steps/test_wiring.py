from decimal import Decimal
from textwrap import dedent

import pytest

from bloomery.steps import StepManifest, StepRegistry
from bloomery_core.base.errors import BloomeryError, StepError, UnknownStep
from bloomery_core.compiler import build_project_ir, project_fingerprint
from bloomery_core.spec import load_project
from tests.steps.projects import TRIP, compiled, manifest, refusal, wiring

SCORE = {
    "entrypoint": "scoring:score",
    "inputs": {"trips": {"grain": "trip", "requires": ["miles", "_source_row_id"]}},
    "parameters": {"cut": {"type": "decimal(4,3)", "default": "0.5", "min": 0, "max": 1}},
}
CODE = "def score(trips, cut, seed=None): ...\n"
WIRED = "use: score@1, inputs: {trips: silver.trip}, outputs: {out: silver.scored}"
RULE = "quality: [{rule: expression, name: sure, expr: %s, on_fail: %s}], applies_to: {sure: out}"


def files(**keys):
    text = manifest("score", "python_model", {"id": "int", "score": "float"}, **SCORE | keys)
    return {"score.yaml": text, "scoring.py": CODE}


def wired(more="", old="", new=""):
    return wiring("{" + ", ".join(filter(None, [WIRED.replace(old, new), more])) + "}")


def test_an_output_is_an_entity_and_parameters_are_typed():
    ir = compiled(wired("parameters: {cut: 0.9}"), files())
    assert [field.name for field in ir.entity_named["scored"].fields] == ["id", "score"]
    assert ir.steps[0].arguments["cut"].value == Decimal("0.9")


@pytest.mark.parametrize(
    ("specs", "keys", "code", "words"),
    [
        (wired(old="@1", new="@2"), {}, "UnknownStep", "score@1"),
        (wired(old="score@", new="scor@"), {}, "UnknownStep", "did you mean 'score'"),
        (wired(old="inputs: {trips: silver.trip}, "), {}, "StepError", "'trips' of step"),
        (
            wired(old="silver.trip", new="silver.scored"),
            {"inputs": {"trips": {"grain": "g"}}},
            "CircularDerivation",
            "before itself",
        ),
        (
            wired(),
            {"inputs": {"trips": {"grain": "g", "requires": ["mile"]}}},
            "StepError",
            "did you mean 'miles'",
        ),
        (wired("parameters: {cutt: 1}"), {}, "StepError", "did you mean 'cut'"),
        (wired("parameters: {cut: 1.5}"), {}, "StepError", "at most 1"),
        (wired("parameters: {cut: -0.1}"), {}, "StepError", "at least 0"),
        (wired("parameters: {cut: 0.12345}"), {}, "StepError", "holds exactly"),
        (wired("parameters: {cut: high}"), {}, "StepError", "'high' is not"),
        (wired("seed: 1"), {}, "StepDeterminismError", "takes no seed"),
        (wired(), {"determinism": "seeded"}, "StepDeterminismError", "no seed"),
        (wired(), {"determinism": "nondeterministic"}, "StepDeterminismError", "rebuild"),
        (wired(RULE % ("score > 0", "flag")), {}, "StepError", "python_model cannot flag"),
        (wired(RULE % ("score > 0", "quarantine")), {}, "StepError", "cannot quarantine"),
        (wired(RULE % ("scor > 0", "fail")), {}, "MissingReference", "did you mean 'score'"),
        (wired("canonical: {out: {scor: quality}}"), {}, "MissingReference", "mean 'score'"),
        (wired("applies_to: {sure: out}"), {}, "SpecParseError", "no rule 'sure'"),
        (wired("canonical: {out: {score: quality}}"), {}, "MissingReference", "'quality'"),
        (
            wiring(f"{{{WIRED}}}", f"{{{WIRED}2}}".replace("}2", "2}")),
            {},
            "SpecParseError",
            "already run",
        ),
    ],
)
def test_a_wiring_that_does_not_fit_is_refused_on_its_line(specs, keys, code, words):
    failure, line = refusal(specs, files(**keys))
    assert (failure.code, "use: scor" in line) == (code, True)
    assert words in str(failure)


def test_an_output_may_not_take_an_entitys_name():
    failure, _ = refusal(
        wired(old="silver.scored", new="silver.trip").replace(
            "trips: silver.trip", "trips: silver.kept"
        ),
        files(),
    )
    assert failure.code == "StepError"
    assert failure.message.startswith("silver.trip is defined twice; the other is at specs.yaml:")


@pytest.mark.parametrize("written", ["gold.scored", "lake.kept.scored"])
def test_an_output_wired_to_another_schema_is_built_in_silver(written):
    specs = wired(old="silver.scored", new=written) + (
        f"  - {{use: best@1, inputs: {{rows: {written}}}, outputs: {{out: best}}}}\n"
    )
    best = {
        "best.yaml": manifest("best", "sql_model", {"id": "int"}, inputs={"rows": {"grain": "g"}}),
        "best.sql": f"SELECT id FROM {written}",
    }
    ir = compiled(specs, files() | best)
    assert {each.entity for each in ir.steps[0].inputs} == {"scored"}
    assert [(each.code, each.hint) for each in ir.warnings] == [
        ("StepOutputSchema", "write silver.scored")
    ]


@pytest.mark.parametrize(
    ("keys", "codes"),
    [({}, []), ({"lineage": "coarse"}, []), ({"lineage": "column"}, ["CoarseStepLineage"])],
)
def test_python_cannot_be_traced_by_column(keys, codes):
    assert [each.code for each in compiled(wired(), files(**keys)).warnings] == codes


def test_a_relation_from_outside_the_project_is_left_to_the_run():
    ir = compiled(wired(old="silver.trip", new="silver.kept_elsewhere"), files())
    assert ir.steps[0].inputs[0].entity is None


@pytest.mark.parametrize(
    ("keys", "words", "written"),
    [
        ({"entrypoint": "scoring:scor"}, "did you mean 'score'", "entrypoint"),
        ({"entrypoint": "scorin:score"}, "did you mean 'scoring'", "entrypoint"),
        ({"entrypoint": "scoring.py"}, "module:function", "entrypoint"),
        ({"accepts": {"x": "string"}}, "has no `accepts`", "accepts"),
        ({"parameters": {"trips": {"type": "int"}}}, "already given", "trips"),
        ({"parameters": {"cut": {"type": "integer"}}}, "did you mean 'int'", "integer"),
        ({"body": "SELECT 1"}, "no key 'body'", "body"),
        (
            {
                "outputs": {
                    "out": {"grain": "g", "key": ["di"], "produces": {"id": {"type": "int"}}}
                }
            },
            "does not produce 'di'",
            "di",
        ),
    ],
)
def test_a_bad_manifest_is_refused_on_its_line(keys, words, written):
    failure, line = refusal(TRIP, files(**keys))
    assert words in str(failure)
    assert written in line


def test_all_that_an_answer_depends_on_is_in_the_fingerprint():
    seeded = files(determinism="seeded")
    versions = [
        (wired(), files()),
        (wired(), files(runtime_lock="b")),
        (wired(), files() | {"scoring.py": CODE + "LIMIT = 1\n"}),
        (wired("parameters: {cut: 0.6}"), files()),
        (wired(old="silver.trip", new="silver.other"), files()),
        (wired("seed: 1"), seeded),
        (wired("seed: 2"), seeded),
    ]
    assert len({project_fingerprint(compiled(*each)) for each in versions}) == len(versions)


def test_a_module_that_the_step_does_not_import_is_not_part_of_it():
    assert compiled(wired(), files()) == compiled(wired(), files() | {"notes.py": "1 / 0"})


def test_a_registry_built_by_hand_compiles():
    output = {"grain": "trip", "key": ["id"], "produces": {"id": {"type": "int"}}}
    step = StepManifest(
        ref="ids",
        version=3,
        kind="sql_model",
        determinism="pure",
        runtime_lock="a",
        outputs={"out": output},
    )
    registry = StepRegistry(
        {("ids", 3): step}, sql_bodies={("ids", 3): "SELECT id FROM silver.trip"}
    )
    project = load_project({"specs": wiring("{use: ids@3, outputs: {out: silver.ids}}")})
    assert build_project_ir(project, steps=registry).steps[0].inputs[0].entity == "trip"
    assert registry.resolve("ids", 3) is step
    with pytest.raises(UnknownStep) as raised:
        registry.resolve("ids", 1)
    assert raised.value.available_versions == (3,)
    with pytest.raises(UnknownStep):
        build_project_ir(project)
    with pytest.raises(StepError, match="no SQL body"):
        build_project_ir(project, steps=StepRegistry({("ids", 3): step}))
    with pytest.raises(StepError, match="registered as"):
        StepRegistry({("ids", 4): step})


def test_an_output_feeds_a_mart_and_a_metric_through_its_canonical_link():
    specs = wired("canonical: {out: {score: quality}}") + dedent("""\
        ---
        catalog_version: 1
        vertical: rides
        canonical_fields: {quality: {entity: scored, type: float}}
        ---
        metrics_version: 1
        metrics:
          total: {requires: [quality], grain: scored, agg: sum, expr: quality, additivity: additive}
        ---
        marts_version: 1
        marts:
          scores: {grain: scored, base: scored, measures: [total], flatten: [{date: day, role: on}]}
    """)
    produces = {"id": "int", "score": "float", "day": "date"}
    steps = files() | {"score.yaml": manifest("score", "python_model", produces, **SCORE)}
    assert compiled(specs, steps).mart_named["scores"].measures == ("total",)
    with pytest.raises(BloomeryError, match="belongs to 'trip'"):
        compiled(specs.replace("entity: scored", "entity: trip"), steps)
