from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from bloomery.steps import StepManifest, assert_step_contract
from bloomery_core.base.errors import StepContractViolation
from bloomery_core.runtime.contract import checked_outputs

PEOPLE = {
    "ref": "match",
    "version": 2,
    "outputs": {
        "person": {
            "grain": "person",
            "key": ["id"],
            "produces": {"id": {"type": "int"}, "name": {"type": "string", "required": True}},
        },
        "alias": {
            "grain": "alias",
            "key": ["alias"],
            "produces": {"alias": {"type": "string"}, "id": {"type": "int"}},
            "references": {"id": "person"},
        },
    },
}


def people(**changed):
    outputs = {
        "person": pa.table({"name": ["Ann", "Bo"], "id": [1, 2]}),
        "alias": pa.table({"alias": ["a", "b"], "id": [1, None]}),
    }
    return {name: table for name, table in (outputs | changed).items() if table is not None}


def stored(values, declared, **contract):
    manifest = {"outputs": {"out": {"produces": {"v": {"type": declared, **contract}}}}}
    table = (
        pd.DataFrame({"v": values}) if isinstance(values, pd.Series) else pa.table({"v": values})
    )
    return checked_outputs(table, manifest)["out"]["v"]


def test_columns_come_back_in_declared_order():
    assert checked_outputs(people(), PEOPLE)["person"].column_names == ["id", "name"]


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"alias": None}, "did not return the output 'alias'"),
        ({"other": pa.table({"a": [1]})}, "the output 'other', which is not declared"),
        ({"person": [1]}, "output 'person': a list is not a table"),
        ({"person": pa.table({"id": [1]})}, "output 'person': column 'name' is missing"),
        ({"person": pa.table({"id": [1], "name": ["a"], "x": [1]})}, "column 'x' is not declared"),
        ({"person": pa.table([[1], ["a"], [2]], ["id", "name", "id"])}, "'id' appears twice"),
        ({"person": pa.table({"id": [1, 2], "name": ["a", None]})}, "'name' is required"),
        ({"person": pa.table({"id": [1, None], "name": ["a", "b"]})}, "'id' is required"),
        ({"person": pa.table({"id": [1, 1], "name": ["a", "b"]})}, "the key 'id' repeats"),
        ({"alias": pa.table({"alias": ["a"], "id": [9]})}, "'id' names no row of 'person'"),
    ],
)
def test_a_violation_names_the_output_and_the_column(changed, words):
    with pytest.raises(StepContractViolation, match=words):
        assert_step_contract(people(**changed), PEOPLE)


def test_all_violations_are_reported_at_once():
    broken = people(person=pa.table({"id": ["1"], "name": [1]}), alias=pa.table({"alias": ["a"]}))
    with pytest.raises(StepContractViolation) as raised:
        assert_step_contract(broken, PEOPLE)
    assert len(raised.value.failures) == 3


def test_one_table_is_not_enough_for_two_outputs():
    with pytest.raises(StepContractViolation, match="several outputs"):
        assert_step_contract(people()["person"], PEOPLE)


def test_a_manifest_model_serves_as_the_contract():
    rest = {"kind": "python_model", "entrypoint": "m:f", "determinism": "pure", "runtime_lock": "x"}
    manifest = StepManifest.model_validate(PEOPLE | rest)
    for form in (manifest, manifest.model_dump()):
        assert_step_contract(people(), form)
        with pytest.raises(StepContractViolation):
            assert_step_contract(people(alias=None), form)


@pytest.mark.parametrize(
    ("values", "declared", "expected"),
    [
        (
            [Decimal("1.005"), Decimal("-1.005")],
            "decimal(4,2)",
            [Decimal("1.01"), Decimal("-1.01")],
        ),
        ([Decimal("9" * 29 + ".5")], "decimal(38,9)", [Decimal("9" * 29 + ".5")]),
        ([7, None], "decimal(3,2)", [Decimal(7), None]),
        (pa.array([7], pa.uint8()), "int", [7]),
        ([Decimal("0.5")], "float", [0.5]),
        (pa.array(["a"]).dictionary_encode(), "string", ["a"]),
        (pa.array([date(2024, 1, 2)], pa.date64()), "date", [date(2024, 1, 2)]),
        (pa.array([0], pa.timestamp("s", "Asia/Tokyo")), "timestamp", [datetime(1970, 1, 1)]),
        (pa.array([1000], pa.timestamp("ns")), "timestamp", [datetime(1970, 1, 1, 0, 0, 0, 1)]),
        ([{"a": Decimal("0.10")}], "variant", ['{"a":0.10}']),
        (["[1, 2]"], "variant", ["[1, 2]"]),
        (pd.Series([{"a": 1}, {"b": [2]}, None]), "variant", ['{"a":1}', '{"b":[2]}', None]),
        (pd.Series([2**62 + 1, None], dtype="Int64"), "int", [2**62 + 1, None]),
        (pd.Series([Decimal("0.1"), float("nan")]), "decimal(2,1)", [Decimal("0.1"), None]),
        (pd.Series([datetime(2024, 1, 1, tzinfo=UTC)]), "timestamp", [datetime(2024, 1, 1)]),
    ],
)
def test_assignable_values_are_stored_exactly(values, declared, expected):
    assert stored(values, declared).to_pylist() == expected


@pytest.mark.parametrize(
    ("values", "declared"),
    [
        ([0.5], "decimal(4,2)"),
        ([1.0], "int"),
        (["1"], "int"),
        ([1], "string"),
        ([1], "bool"),
        ([100], "decimal(4,2)"),
        ([Decimal("99.995")], "decimal(4,2)"),
        (pa.array([2**63], pa.uint64()), "int"),
        ([datetime(2024, 1, 1)], "date"),
        (pa.array([1], pa.timestamp("ns")), "timestamp"),
        (["not json"], "variant"),
        ([float("nan")], "variant"),
        (pd.Series([1, "a"]), "int"),
    ],
)
def test_a_value_that_would_change_is_a_violation(values, declared):
    with pytest.raises(StepContractViolation, match="column 'v'"):
        stored(values, declared)


@pytest.mark.parametrize("values", [[], pd.Series([], dtype=float), pd.Series([], dtype=object)])
def test_an_empty_result_keeps_its_types(values):
    assert stored(values, "decimal(12,2)").type == pa.decimal128(12, 2)


@pytest.mark.parametrize(
    ("returned", "declared", "arrow"),
    [
        (pa.int32(), "int", "Int64"),
        (pa.int64(), "int", "Int32"),
        (pa.float32(), "float", "Float64"),
        (pa.date32(), "date", "Date64"),
        (pa.timestamp("us"), "timestamp", "TimestampMicroUTC"),
        (pa.timestamp("us"), "timestamp", "TimestampNano"),
        (pa.decimal128(10, 2), "decimal(12,2)", "Decimal"),
    ],
)
def test_an_annotation_asks_for_its_exact_arrow_type(returned, declared, arrow):
    with pytest.raises(StepContractViolation, match=f"is declared {arrow}"):
        stored(pa.array([], returned), declared, arrow=arrow)


@pytest.mark.parametrize("layout", [pa.string(), pa.large_string(), pa.string_view()])
def test_any_layout_of_text_is_a_string(layout):
    assert stored(pa.array(["é"], layout), "string", arrow="String").to_pylist() == ["é"]
