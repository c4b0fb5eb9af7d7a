"""YAML is read by what the key expects, within stated limits."""

from datetime import timedelta
from decimal import Decimal

import pytest

from bloomery_core.base.errors import SpecParseError
from bloomery_core.base.types import DecimalType
from bloomery_core.base.values import Scalar
from bloomery_core.spec import load_catalog, load_project, load_settings, marts, reader


def entity(fields="{id: int}", *lines):
    keys = "".join(f"\n    {line}" for line in ("key: [id]", f"fields: {fields}", *lines))
    return f"spec_version: 1\nentities:\n  item:\n    grain: one row per item{keys}\n"


def loaded(text):
    return load_project({"a.yaml": text})


def refusal(text):
    with pytest.raises(SpecParseError) as raised:
        loaded(text)
    return raised.value


@pytest.mark.parametrize("text", ["NO", "no", "on", "010", "12:30", "2024-13-45", "1e3", "1.10"])
def test_text_stays_as_it_is_written(text):
    link = f"{{enum_map: {{{text} : {text}}}}}"
    project = loaded(
        entity(f"{{id: {{type: string, transform: [{link}]}}}}", "source: s", f"owner: {text}")
    )

    item = project.entities["item"]
    assert (item.owner, type(item.owner)) == (text, str)
    assert item.fields["id"].transform[0].args == (Scalar(text), Scalar(text))


def test_keywords_of_yaml_are_names_too():
    item = loaded(entity("{id: int, no: int, on: int, null: int, größe: int}")).entities["item"]
    assert list(item.fields) == ["id", "no", "on", "null", "größe"]


@pytest.mark.parametrize("number", ["0.1000000000000000055", '"0.1000000000000000055"'])
def test_numbers_are_exact_whether_quoted_or_not(number):
    check = f"{{name: c, left: a.b, right: a.b, tolerance: {number}, on_fail: flag}}"
    project = loaded(f"{entity()}reconcile: [{check}]")
    assert project.reconcile["c"].tolerance == Decimal("0.1000000000000000055")


def test_decimal_types_need_no_quotes_inside_braces():
    fields = "{id: decimal(4,3), a: {type: decimal(9, 3), required: yes}, b: decimal(5,3)}"
    read = loaded(entity(fields)).entities["item"].fields

    assert [each.type for each in read.values()] == [DecimalType(p, 3) for p in (4, 9, 5)]
    assert read["a"].required


def test_a_missing_comma_after_a_decimal_swallows_nothing():
    assert "comma" in refusal(entity("{id: {type: decimal(4,3) required: true}}")).message


def test_own_keys_win_over_merged_ones_and_the_first_merge_over_the_second():
    fields = """
      id: &id {type: int, required: true}
      note: &note {type: string, description: shared}
      both: {description: own, <<: [*id, *note]}"""
    both = loaded(entity(fields)).entities["item"].fields["both"]
    assert (str(both.type), both.required, both.description) == ("int", True, "own")


def test_an_aliased_value_is_located_at_its_own_key():
    item = loaded(entity("\n      id: &id {type: int}\n      copy: *id")).entities["item"]
    assert [item.fields[name].at().line for name in ("id", "copy")] == [7, 8]


def test_an_optional_key_without_a_value_is_left_out():
    item = loaded(entity("{id: int}", "quality:", "owner: ~", "dedupe: null")).entities["item"]
    assert (item.quality, item.owner, item.dedupe) == ((), None, None)


def test_marks_comments_and_empty_documents_are_skipped():
    text = "\ufeff# note\n---\n---\n" + entity("{id: int}", "arrival_lag: 2w") + "---\n# end\n"
    item = loaded(text.replace("\n", "\r\n")).entities["item"]

    assert item.arrival_lag == timedelta(days=14)
    assert (item.at("key", 0).line, item.at("key", 0).column) == (8, 11)


def test_columns_count_characters_and_paths_address_the_node():
    error = refusal(entity("{ä: int, id: blob}"))
    assert (error.at.line, error.at.column, error.at.length) == (6, 26, 4)
    assert error.source_path == "a.yaml: entities.item.fields.id"


@pytest.mark.parametrize(
    "text", ['a: "\\0"', "a: \ud800", "? [a]\n: b", "a: &x [*x]", "a: {<<: b}"]
)
def test_text_that_nothing_could_store_is_refused_with_a_place(text):
    assert all(failure.at.line for failure in refusal(entity("{id: int}", text)).failures)


def test_a_catalog_given_twice_must_be_the_same():
    text = "catalog_version: 1\nvertical: retail"
    project = loaded(text)

    assert project.catalog_or(load_catalog(text)) == project.catalog
    with pytest.raises(SpecParseError, match="one catalog"):
        project.catalog_or(load_catalog(text + "s"))


def test_settings():
    assert load_settings("# nothing", "b.yaml").specs == "specs"
    by_target = load_settings("schema_prefix: {dev: dev, prod: null}", "b.yaml").schema_prefix
    assert by_target == {"dev": "dev", "prod": ""}
    with pytest.raises(SpecParseError, match="did you mean 'schema_prefix'"):
        load_settings("schema_prefx: dev", "b.yaml")


def test_a_file_past_the_size_limit_is_refused_unread():
    assert "the limit is" in refusal("[" * (reader.MAX_FILE_CHARACTERS + 1)).message


def test_a_file_of_too_many_values_is_refused(monkeypatch):
    monkeypatch.setattr(reader, "MAX_VALUES", 1000)
    assert "more than 1,000 keys and values" in refusal("- a\n" * 1000).message


@pytest.mark.parametrize("opening", ["[", "{a: ", "- "])
def test_deep_nesting_is_refused_before_it_can_overflow_a_stack(opening):
    assert "nest" in refusal(opening * 200_000).message


def test_aliases_cannot_multiply_a_file():
    levels = (f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]" for n in range(30))
    assert "aliases add more than" in refusal("\n".join(["a0: &a0 x", *levels])).message


def test_a_mart_has_a_limited_number_of_steps():
    steps = "{date: d, role: r}, " * (marts.MAX_FLATTEN_STEPS + 1)
    text = f"marts_version: 1\nmarts: {{m: {{grain: e, base: e, flatten: [{steps}]}}}}"
    assert "has more than" in refusal(text).message


def test_aliases_cannot_deepen_a_file():
    levels = (f"- &a{n + 1} {'[' * 40}*a{n}{']' * 40}" for n in range(100))
    text = "spec_version: 1\nentities:\n- &a0 x\n" + "\n".join(levels)
    assert "must be a map" in refusal(text).message
