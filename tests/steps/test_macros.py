from decimal import Decimal

import pytest

from bloomery_core.compiler import project_fingerprint
from tests.steps.projects import built, compiled, manifest, refusal

SOURCE = """
    create table bronze.raw as from (values
        (1, 'Ann@Big.example', '4'), (2, 'nobody', '3'), (3, null, null), (4, ' a@b ', '1')
    ) t(id, email, n)
"""
ENTITY = """\
spec_version: 1
entities:
  person:
    grain: person
    key: [id]
    source: raw
    quarantine: {retention: 1d}
    fields:
      id: int
      v: %s
"""
FIELD = '{type: string, step: tidy@1, from: {x: "$.email"}}'
LINK = '{type: string, from: "$.email", transform: [lower, {step: tidy@1}, trim]}'
REPAIR = (
    '{type: string, from: "$.email", quality: '
    "[{rule: length, max: 3, on_fail: repair, repair: {via: tidy@1, fallback: %s}}]}"
)


def macro(body, gives="string", **keys):
    keys = {"accepts": {"x": "string"}} | keys
    return {"tidy.yaml": manifest("tidy", "sql_macro", {"v": gives}, **keys), "tidy.sql": body}


def rows(field, files, columns="v"):
    return built(ENTITY % field, files, SOURCE).fetch(
        f"select {columns} from silver.person order by id"
    )


def test_a_link_sits_between_transforms_and_means_what_an_expression_would():
    assert rows(LINK, macro("SPLIT_PART(:x, '@', 2)\n")) == [
        ("big.example",),
        (None,),
        (None,),
        ("b",),
    ]


def test_a_field_binds_paths_and_parameters():
    files = macro(
        ":n * :from + length(:x) -- a comment",
        "decimal(6,1)",
        accepts={"x": "string", "n": "int"},
        parameters={"from": {"type": "decimal(2,1)"}},
    )
    field = (
        '{type: "decimal(6,1)", step: tidy@1, from: {x: $.email, n: $.n}, parameters: {from: -0.5}}'
    )
    assert rows(field, files) == [(Decimal("13.0"),), (Decimal("4.5"),), (None,), (Decimal("4.5"),)]


def test_a_body_may_use_what_only_the_engine_knows():
    files = macro(
        "string_split(:x, :at)[-1] || :at", parameters={"at": {"type": "string", "default": "@"}}
    )
    assert rows(FIELD, files)[:2] == [("Big.example@",), ("nobody@",)]


@pytest.mark.parametrize("field", [FIELD, LINK])
def test_a_name_without_a_colon_is_a_column_of_the_source(field):
    files = macro("CASE WHEN CAST(N AS int) > 1 THEN lower(:x) || '#' || id END")
    assert rows(field, files) == [("ann@big.example#1",), ("nobody#2",), (None,), (None,)]


def test_inputs_of_a_macro_draw_a_warning():
    ir = compiled(ENTITY % FIELD, macro(":x", inputs={"raw": {"grain": "row"}}))
    assert [(each.code, each.at.file) for each in ir.warnings] == [
        ("UnreadStepInput", "steps/tidy.yaml")
    ]


def test_a_failed_cast_in_a_body_fires_coercible():
    field = '{type: int, step: tidy@1, from: {x: "$.email"}}'
    assert rows(field, macro("CAST(:x AS BIGINT)", "int"), "id") == [(3,)]


@pytest.mark.parametrize(
    ("body", "gives", "values"),
    [
        ("ROUND(:x * 1.5)", "int", [6, 5, None, 2]),
        ("FLOOR(:x / 2) * 2", "int", [4, 2, None, 0]),
        (":x / 2", "int", [2, None]),
        ("CAST(:x AS DOUBLE) / 8", "decimal(4,2)", ["0.50", "0.38", None, "0.13"]),
    ],
)
def test_a_number_takes_the_declared_type_or_fires_coercible(body, gives, values):
    field = f'{{type: "{gives}", step: tidy@1, from: {{x: $.n}}}}'
    found = rows(field, macro(body, gives, accepts={"x": "int"}))
    assert found == [(each and Decimal(each),) for each in values]


def test_a_repair_is_named_if_it_works_and_otherwise_falls_back():
    files = macro("trim(:x)")
    assert rows(REPAIR % "flag", files, "v, _quality_repairs, _quality_flags") == [
        ("Ann@Big.example", [], ["v_length_max"]),
        ("nobody", [], ["v_length_max"]),
        (None, [], []),
        ("a@b", ["v_length_max"], []),
    ]
    assert rows(REPAIR % "quarantine", files, "id") == [(3,), (4,)]


def test_a_macros_body_and_lock_are_in_the_fingerprint():
    versions = [macro("trim(:x)"), macro("upper(:x)"), macro("trim(:x)", runtime_lock="b")]
    assert len({project_fingerprint(compiled(ENTITY % LINK, each)) for each in versions}) == 3


@pytest.mark.parametrize(
    ("field", "files", "code", "words"),
    [
        (LINK.replace("@1", "@2"), macro(":x"), "UnknownStep", "use tidy@1"),
        (LINK, macro(":x", "int", accepts={"x": "int"}), "TypeCheckError", "accepts int"),
        (LINK, macro("length(:x)", "int"), "TypeCheckError", "trim takes string"),
        (LINK, macro(":x || :y", accepts={"x": "string", "y": "string"}), "StepError", "one value"),
        (FIELD.replace("{x:", "{y:"), macro(":x"), "StepError", "is given 'y'"),
        (FIELD, macro("length(:x)", "int"), "TypeCheckError", "gives int"),
        (FIELD, macro("length(:x)"), "TypeCheckError", "gives int"),
        (FIELD, macro("CAST(:x + 1 AS TEXT)"), "TypeCheckError", "string"),
        (FIELD, macro(":x", determinism="seeded"), "StepDeterminismError", "seeded"),
        (FIELD, macro(":x || uuid()"), "StepDeterminismError", "UUID()"),
        (FIELD, macro(":x || t.email"), "StepError", "cannot read this column"),
        (FIELD, macro(":x || _x"), "StepError", "cannot read this column"),
        (FIELD, macro(":x || (n + 1)"), "StepError", "the type of 'n'"),
        (FIELD, macro("greatest(:x, trim(n))"), "StepError", "the type of 'n'"),
        (FIELD, macro("string_split(n, :x)[1]"), "StepError", "the type of 'n'"),
        (REPAIR % "flag", macro(":x || n"), "StepError", "reads the source column $.n"),
        (FIELD, macro("max(:x)"), "StepError", "cannot aggregate"),
        (FIELD, macro("(SELECT :x FROM t)"), "StepError", "reads no table"),
        (FIELD, macro("'fixed'"), "StepError", "never uses"),
        (REPAIR % "flag", macro("length(:x)", "int"), "TypeCheckError", "that it repairs"),
    ],
)
def test_a_misused_macro_is_refused(field, files, code, words):
    failure, _ = refusal(ENTITY % field, files)
    assert failure.code == code
    assert words in str(failure)
