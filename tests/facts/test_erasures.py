"""Which erasures can be kept, and where one is shown."""

import pytest
from click.testing import CliRunner

from bloomery.cli import main
from tests.facts.shop import entities, marts, step
from tests.steps.projects import annotated, compiled, refusal

PEOPLE = """\
spec_version: 1
entities:
  person:
    grain: a person
    key: [id]
    source: people
    erasures: {source: requests, key: {id: $.who}}
    fields:
      id: int
      boss: int
      seen: date
      email: {type: string, classification: pii, required: true}
      phone: {type: string, classification: pii}
relationships:
  - {name: reports, from: person, to: person, via: {boss: id}, cardinality: many_to_one}
"""
REJECTS = "    quarantine: {retention: 9d}\n    fields:"


def follower(fields, source="silver.person", keys="scd: type2"):
    key = fields.partition(":")[0]
    return entities(f=f"{{grain: g, key: [{key}], source: {source}, fields: {{{fields}}}, {keys}}}")


@pytest.mark.parametrize(
    ("edits", "message", "line"),
    [
        ({", classification: pii": ""}, "nothing to erase", "erasures:"),
        ({"{id: $.who}": "{di: $.who}"}, "'di'", "erasures:"),
        ({"{id: $.who}": "{id: '@.who'}"}, "@", "erasures:"),
        ({"{id: $.who}": "{}"}, "empty", "erasures:"),
        (
            {"requests, key: {id: $.who": "silver.person, key: {id: $.id"},
            "before itself",
            "erasures:",
        ),
        (
            {
                "seen: date": "seen: {type: date, classification: pii}",
                "    fields:": "    scd: type2\n    history: {changed_at: seen}\n    fields:",
            },
            "ranks the rows",
            "seen: {",
        ),
        (
            {"{id: $.who}": "{phone: $.who}", "pii}": "secret}", "    fields:": REJECTS},
            "cannot tell which rejects",
            "erasures:",
        ),
        (
            {"    fields:": "    ingestion: {row_id: $.email}\n    fields:"},
            "would keep it after an erasure",
            "",
        ),
    ],
)
def test_an_erasure_that_cannot_be_kept_is_refused(edits, message, line):
    specs = PEOPLE
    for old, new in edits.items():
        specs = specs.replace(old, new)
    failure, at = refusal(specs, {})
    assert message in failure.message
    assert line in at


STAFF = marts("{staff: {grain: person, base: person, flatten: [{via: reports, prefix: b_}]}}")


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (follower("seen: date, email: string"), "would miss it"),
        (
            follower("seen: date", keys="unmapped: [$.email], quarantine: {retention: 9d}"),
            "rejects",
        ),
        (follower("id: 'decimal(9,2)', email: string"), "would miss it"),
        (follower("id: int, b_email: string", "gold.mart_staff") + STAFF, "would miss it"),
        (follower("seen: date, phone: {type: string, required: true}", keys=""), "make it NULL"),
    ],
)
def test_a_reader_that_cannot_tell_whose_value_it_has_is_refused(more, message):
    failure, at = refusal(PEOPLE + more, {})
    assert message in failure.message
    assert at.startswith("  f:")


def test_each_private_field_goes_with_the_person_whom_it_is_about():
    fields = "id: int, boss: string, email: string, b_email: string"
    ir = compiled(PEOPLE + follower(fields, "gold.mart_staff") + STAFF, {})
    erased = {each.by: each.fields for each in ir.entity_named["f"].erasures}
    assert erased == {("id",): ("email",), ("boss",): ("b_email",)}


def test_a_join_in_a_step_says_whose_value_it_brings():
    body = "SELECT a.id, a.boss, b.email FROM silver.person a JOIN silver.person b ON b.id = a.boss"
    wiring, files = step(body, id="int", boss="int", email="string")
    more = follower("id: int, boss: int, email: string", "silver.made")
    [erasure] = compiled(PEOPLE + wiring + more, files).entity_named["f"].erasures
    assert erasure.by == ("boss",)


PYTHON = """
class Person(TableSchema):
    id: Annotated[Int64, TableField(key=True)]
    email: String{}

class Greeted(TableSchema):
    id: Annotated[Int64, TableField(key=True)]
    greeting: String

@bloomery.model()
def greeted(
    people: Annotated[pa.Table, Model("person", projection_schema=Person)],
) -> Annotated[pa.Table, Greeted]:
    return people
"""


def test_a_python_step_must_expect_an_erased_value():
    failure, _ = refusal(PEOPLE, {"greeted.py": annotated(PYTHON.format(""))})
    assert failure.hint == "write `String | None`"

    files = {"greeted.py": annotated(PYTHON.format(" | None"))}
    ir = compiled(PEOPLE + follower("id: int, greeting: string", "silver.greeted"), files)
    assert [each.by for each in ir.entity_named["f"].erasures] == [("id",)]
    assert not ir.entity_named["greeted"].field_named["greeting"].required


def test_plan_lineage_the_docs_page_and_the_schema_know_the_requests(tmp_path):
    def said(*arguments):
        return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False).output

    old, new = tmp_path / "old", tmp_path / "new"
    for folder, specs in ((old, PEOPLE.replace("    erasures:", "    #")), (new, PEOPLE)):
        folder.mkdir()
        (folder / "specs.yaml").write_text(specs, "utf-8")

    assert "id from requests $.who" in said("plan", old, new)
    assert "source.requests.$.who" in said("lineage", new, "--node", "person.email")
    assert "requests" not in said("lineage", new, "--node", "person.seen")
    said("docs", new, "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "id from requests $.who" in page
    assert "source.requests.$.who" in page
    assert '"erasures"' in said("schema")
