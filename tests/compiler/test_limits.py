"""Large faults are refused without work that grows faster than they do."""

import difflib

import pytest

from bloomery_core.base.errors import BloomeryError
from bloomery_core.guardrails.names import MAX_COLUMNS
from tests.compiler.mutation import as_text
from tests.compiler.sample import compiled, edited


def refusal(text):
    with pytest.raises(BloomeryError) as raised:
        compiled(text)
    return raised.value


def all_misspelt(count):
    fields = {"id": "int"} | {f"field_{n}": "int" for n in range(count)}
    entity = {"grain": "a row", "key": ["id"], "fields": fields}
    mapping = {"mapping_version": 1, "source": "s", "target": "e", "key": {"id": {"from": "$.id"}}}
    mapping["fields"] = {f"feild_{n}": {"from": "$.a"} for n in range(count)}
    return as_text([{"spec_version": 1, "entities": {"e": entity}}, mapping])


def test_suggestions_grow_linearly_with_misspelt_fields(monkeypatch):
    compared = []
    monkeypatch.setattr(
        difflib, "get_close_matches", lambda word, names, **_: compared.append(len(names)) or []
    )

    def comparisons(count):
        compared.clear()
        assert len(refusal(all_misspelt(count)).failures) == count
        return sum(compared)

    assert comparisons(1200) < 5 * comparisons(300)


def test_an_entity_that_is_too_wide_is_refused_before_its_names_are_checked():
    [failure] = refusal(all_misspelt(MAX_COLUMNS)).failures
    assert failure.message == "'e' has 1,501 columns, and the limit is 1,500"
    assert failure.at.line == 4


def test_a_huge_side_of_a_reconcile_check_is_refused():
    assert "not a side" in refusal(edited({"order.total": "a" * 1_000_000})).message


def many_mappings(count):
    fields = {"id": "int", "day": "date"}
    entity = {"grain": "a row", "key": ["id"], "fields": fields, "quarantine": {"retention": "1d"}}
    mapping = {"mapping_version": 1, "target": "e", "key": {"id": {"from": "$.id"}}}
    mapping["fields"] = {"day": {"from": "$.day"}}
    mappings = [mapping | {"source": f"shard_{n}"} for n in range(count)]
    return as_text([{"spec_version": 1, "entities": {"e": entity}}, *mappings])


def chained_fields(count):
    chain = {f"f{n + 1}": {"type": "int", "expr": f"f{n}"} for n in range(count)}
    entity = {"grain": "a row", "key": ["f0"], "source": "s", "fields": {"f0": "int"} | chain}
    return as_text([{"spec_version": 1, "entities": {"e": entity}}])


@pytest.mark.parametrize(("shape", "most"), [(many_mappings, 150), (chained_fields, 745)])
def test_a_query_that_may_be_too_deep_for_duckdb_is_warned_of(shape, most):
    assert compiled(shape(most)).warnings == ()
    assert [each.code for each in compiled(shape(most + 1)).warnings] == ["DeepQuery"]
