"""A classification follows its values."""

import json
import re
import traceback

import pyarrow as pa
import pytest
import yaml
from click.testing import CliRunner

from bloomery import ChangeClass, plan
from bloomery.cli import main
from bloomery_core.base.errors import StepError
from bloomery_core.base.naming import DefaultNaming
from bloomery_core.lower.project import lower_project
from bloomery_core.runtime.python_step import run_step
from bloomery_core.steps.call import call_of
from tests.facts.shop import SHOP, codes, entities, marts, measured, shop, step
from tests.steps.projects import annotated, built, compiled

LOWERED = "ClassificationLowered"


def reader(source, fields, keys=""):
    written = f"{{grain: g, key: [id], source: {source}, fields: {{id: int, {fields}}}, {keys}}}"
    return entities(made=written)


def class_of(name, *project):
    return shop(*project).entity_named["made"].field_named[name].classification


def test_a_source_that_names_a_catalog_may_be_the_projects_own_table():
    fields = "{id: int, pin: {type: int, classification: secret}}"
    vault = f"{{grain: g, key: [id], source: vaults, fields: {fields}}}"
    project = entities(vault=vault) + reader("warehouse.silver.vault", "pin: int")
    assert class_of("pin", project) == "secret"


PERSON = "email: {type: string, classification: pii}, pin: {type: int, classification: secret}"


@pytest.mark.parametrize(
    ("field", "level"),
    [
        ("{type: string, expr: lower(email)}", "pii"),
        ("{type: string, expr: email || pin}", "secret"),
        ("{type: int, expr: CASE WHEN pin = 1 THEN 1 END}", "secret"),
        ("{type: int, expr: id + 1}", None),
        ("{type: string, from: $.EMAIL, transform: [lower]}", "pii"),
        ("{type: string, from: [$.name, $.email]}", "pii"),
        ("{type: string, expr: SHA256(email), classification: internal}", "internal"),
        ("{type: string, expr: email, classification: secret}", "secret"),
    ],
)
def test_a_field_has_the_highest_class_that_it_reads(field, level):
    assert class_of("x", reader("people", f"{PERSON}, x: {field}")) == level


def test_a_document_has_the_class_of_a_field_inside_it():
    fields = "pin: {type: int, from: $.doc.pin, classification: secret}, doc: variant, "
    project = reader("people", fields + "name: {type: string, from: $.doc.name}")
    assert (class_of("doc", project), class_of("name", project)) == ("secret", None)


@pytest.mark.parametrize(
    ("source", "fields"),
    [
        ("people", PERSON + ", x: {type: string, expr: email, classification: internal}"),
        ("people", PERSON + ", x: {type: string, expr: CAST(pin AS string), classification: pii}"),
        ("people", PERSON + ", x: {type: string, from: [$.a, $.email], classification: public}"),
        ("silver.customer", "tier: {type: string, classification: public}"),
        ("silver.account", "token: {type: variant, classification: pii}"),
    ],
)
def test_a_plain_copy_cannot_be_lowered(source, fields):
    assert codes(reader(source, fields)) == LOWERED


CUSTOMERS = marts("{people: {grain: customer, base: customer}}")


@pytest.mark.parametrize(
    ("source", "column", "level"),
    [
        ("silver.account", "token", "secret"),
        ("silver.account", "logins", None),
        ("{ref: account}", "token", "secret"),
        ("silver.account__staged", "token", "secret"),
        ("silver.account__staged", "_quality_raw", "secret"),
        ("gold.mart_people", "email", "pii"),
    ],
)
def test_an_entity_inherits_from_the_projects_own_tables(source, column, level):
    project = reader(source, f"x: {{type: string, from: $.{column}}}") + CUSTOMERS
    assert class_of("x", project) == level


def test_the_lowering_is_told_the_secret_columns_of_a_source():
    [mapping] = shop(reader("silver.account", "logins: int")).entity_named["made"].mappings
    assert mapping.secret_columns == ("token",)


@pytest.mark.parametrize(
    ("body", "level"),
    [
        ("SELECT id, token AS x FROM account", "secret"),
        ("SELECT id, logins AS x FROM account WHERE token <> '' ORDER BY token", None),
        ("SELECT id, COUNT(DISTINCT token) AS x FROM account GROUP BY id", None),
        ("SELECT id, STRING_AGG(token, ',' ORDER BY id) AS x FROM account GROUP BY id", "secret"),
        ("SELECT id, ARG_MAX(id, token) AS x FROM account GROUP BY id", "secret"),
        ("SELECT id, LAG(token) OVER (ORDER BY id) AS x FROM account", "secret"),
        ("SELECT id, RANK() OVER (PARTITION BY token) AS x FROM account", None),
        ("SELECT id, (SELECT token FROM account a WHERE a.id = s.id) AS x FROM sale s", "secret"),
        ("SELECT id, status AS x FROM sale UNION SELECT id, email FROM customer", "pii"),
        ("SELECT id, status AS x FROM sale EXCEPT SELECT id, email FROM customer", None),
        ("SELECT * FROM (SELECT id, token FROM account) t(id, x)", "secret"),
        ("SELECT * EXCLUDE (logins) RENAME (token AS x) FROM account", "secret"),
        ("SELECT id, TO_JSON(a) AS x FROM account a", "secret"),
        ("SELECT id, [k for k in [token]][1] AS x FROM account", "secret"),
        (
            "SELECT id, x FROM (PIVOT account ON logins USING MAX(token) GROUP BY id) t(id, x)",
            "secret",
        ),
        ("SELECT id, x FROM account UNPIVOT (x FOR name IN (token))", "secret"),
        ("SELECT id, x FROM (SELECT * FROM bronze.extra, account) t(id, x)", "secret"),
        ("SELECT id, #3 AS x FROM account", "secret"),
        ("SELECT id, COLUMNS('tok.*') AS x FROM account", "secret"),
        ("SELECT id, x FROM account, UNNEST(STRING_SPLIT(token, '-')) u(x)", "secret"),
        ("SELECT id, UNNEST([token]) AS x FROM account", "secret"),
        ("SELECT id, LIST_TRANSFORM([1], k -> token || k) AS x FROM account", "secret"),
        ("SELECT id, token AS x FROM account JOIN bronze.extra USING (id)", "secret"),
        ("SELECT a.id, x FROM account a JOIN bronze.extra e ON e.id = a.id", None),
        ("SELECT id, x FROM (SELECT e.*, token AS x FROM account, bronze.extra e)", "secret"),
        ("SELECT id, token AS x FROM (SELECT * FROM account, bronze.extra)", "secret"),
        ("SELECT id, token AS x FROM silver.account__staged", "secret"),
        (
            "WITH RECURSIVE r(id, x, y, z) AS (SELECT id, '', '', token FROM account "
            "UNION ALL SELECT id + 1, y, z, x FROM r WHERE id < 3) SELECT id, x FROM r",
            "secret",
        ),
    ],
)
def test_a_sql_step(body, level):
    assert class_of("x", *step(body, id="int", x="string")) == level


def edited(files, **keys):
    written = yaml.safe_load(files["made.yaml"])
    written["outputs"]["out"]["produces"]["x"] |= keys.pop("x", {})
    return files | {"made.yaml": yaml.safe_dump(written | keys, sort_keys=False)}


def test_a_manifest_states_a_class_for_a_computed_column():
    wiring, files = step("SELECT id, MD5(token) AS x FROM account", id="int", x="string")
    lowered = edited(files, x={"classification": "internal"})
    copied = lowered | {"made.sql": "SELECT id, x FROM (SELECT id, token AS x FROM account)"}
    mart = marts("{m: {grain: made, base: made}}")

    assert codes(wiring + mart, files) == "SecretPublished"
    assert codes(wiring + mart, lowered) == ""
    assert codes(wiring, copied) == LOWERED
    assert class_of("id", wiring, edited(files, lineage="coarse")) == "secret"


SCHEMAS = """
class Few(TableSchema):
    id: Int64

class Out(TableSchema):
    id: Annotated[Int64, TableField(key=True, lineage="account.id")]
    x: String
    code: Annotated[String, TableField(%s)]
"""
FUNCTION = """
@bloomery.model()
def made(rows: Annotated[pa.Table, Model("account", %s)]) -> Annotated[pa.Table, Out]: ...
"""


@pytest.mark.parametrize(
    ("projection", "levels"),
    [("None", [None, "secret", "internal"]), ("Few", [None, None, "internal"])],
)
def test_an_untraced_column_has_the_highest_class_of_what_its_step_is_handed(projection, levels):
    code = SCHEMAS % "classification='internal'" + FUNCTION % projection
    [output] = shop("", {"made.py": annotated(code)}).steps[0].outputs
    assert [each.classification for each in output.columns] == levels


@pytest.mark.parametrize(
    ("directive", "refused"),
    [
        ("code: internal", ""),
        ("code: internal, x: public", LOWERED),
        ("cod: internal", "StepError"),
        ("code: private", "StepError"),
        ("code", "StepError"),
    ],
)
def test_a_sql_model_states_a_class_in_a_directive(directive, refused):
    body = f"""-- bloomery: output_schema = Out\n-- bloomery: classification = {directive}
    SELECT id, token AS x, MD5(token) AS code FROM account"""
    assert codes("", {"out.py": annotated(SCHEMAS % ""), "made.sql": body}) == refused


def test_a_count_carries_no_class_and_a_maximum_does():
    def counted(agg):
        flatten = f"[{{summarize: login, columns: {{x: {{agg: {agg}, expr: token}}}}}}]"
        return codes(marts(f"{{m: {{grain: customer, base: customer, flatten: {flatten}}}}}"))

    assert [counted(agg) for agg in ("count_distinct", "max")] == ["", "SecretPublished"]


@pytest.mark.parametrize(("role", "refused"), [("crm", ""), ("intern", "AudienceWidened")])
def test_an_audience_does_not_widen_through_an_entity_a_step_or_a_reject(role, refused):
    grants = f"grants: {{select: [{role}]}}"
    mart = marts(f"{{m: {{grain: made, base: made, {grants}}}}}")
    wiring, files = step("SELECT id, UPPER(email) AS x FROM customer", id="int", x="string")
    rejects = f"unmapped: [$.email], quarantine: {{retention: 1d}}, {grants}"

    assert codes(reader("silver.customer", "email: string", grants)) == refused
    assert codes(reader("silver.customer", "email: string") + mart) == refused
    assert codes(wiring + mart, files) == refused
    assert codes(reader("silver.customer", "credit: int", rejects)) == refused
    assert codes(reader("silver.customer", "credit: int", grants)) == ""


def test_a_rollups_sum_has_the_class_of_what_it_adds():
    pay = reader(
        "people", "day: date, pay: {type: int, classification: pii}", "grants: {select: [hr]}"
    )
    rollup = "rollups: {r: {of: wide, keep: [day], measures: [m], grants: {select: [all]}}}\n"

    assert codes(pay + measured("made", "pay") + rollup) == "AudienceWidened"
    assert codes(pay + measured("made", "pay", agg="count") + rollup) == ""


@pytest.mark.parametrize(("column", "readers"), [("email", ("crm", "finance")), ("tier", None)])
def test_a_steps_tables_keep_the_readers_of_their_private_columns(column, readers):
    ir = shop(*step(f"SELECT id, {column} AS x FROM customer", id="int", x="string"))
    relations = {each.name.name: each for each in lower_project(ir, DefaultNaming()).relations}
    assert {relations[name].metadata.readers for name in ("made", "made__result")} == {readers}


def test_a_key_computed_from_an_address_is_hidden_in_a_builds_error():
    fields = "{email: {type: string, classification: pii}, k: {type: string, expr: lower(email)}}"
    specs = entities(person=f"{{grain: g, key: [k], source: people, fields: {fields}}}")
    source = "create table bronze.people as from (values ('A@x.org'), ('a@x.org')) t(email)"

    with pytest.raises(Exception, match=r"key_unique .*k=\(hidden\)") as raised:
        built(specs, {}, source)
    assert "x.org" not in str(raised.value)


PAYROLL = """
spec_version: 1
entities:
  staff:
    grain: a person
    key: [badge]
    source: staff
    grants: {select: [hr, audit]}
    fields: {badge: {type: string, classification: secret}, pay: {type: int, classification: pii}}
  slip:
    grain: a slip
    key: [id]
    source: slips
    grants: {select: [audit, bank]}
    fields: {id: int, badge: string, pay: int}
relationships: [{name: of, from: slip, to: staff, via: {badge: badge}, cardinality: many_to_one}]
reconcile:
  - {name: paid, left: sum(slip.pay) by badge, right: staff.pay, tolerance: 0, on_fail: flag}
coverage: [{name: everyone, relationship: of, on_fail: flag}]
"""


def test_evidence_holds_no_secret_and_is_for_those_who_may_read_both_sides():
    host = built(
        PAYROLL,
        {},
        "create table bronze.staff as from (values ('B-1', 5), ('B-2', 7)) t(badge, pay);"
        "create table bronze.slips as from (values (1, 'B-1', 5)) t(id, badge, pay)",
    )
    relations = {each.name.name: each for each in host.blueprint.relations}

    assert host.fetch("from silver.paid__reconcile order by right_value") == [
        (None, 5, 5, 0, True),
        (None, None, 7, None, False),
    ]
    assert host.fetch("from silver.everyone__coverage order by 2") == [
        (None, 0, False),
        (None, 1, True),
    ]
    for name in ("paid__reconcile", "everyone__coverage"):
        assert relations[name].metadata.readers == ("audit",)


@pytest.mark.parametrize(("column", "level"), [("left_value", None), ("difference", "pii")])
def test_an_entity_inherits_from_evidence(column, level):
    made = reader("silver.paid__reconcile", f"x: {{type: int, from: $.{column}}}")
    assert (
        compiled(PAYROLL + made, {}).entity_named["made"].field_named["x"].classification == level
    )


def test_an_exception_of_a_step_does_not_quote_a_secret():
    code = SCHEMAS % "" + (FUNCTION % "None").replace("...", "int(rows['token'][0].as_py())")
    [made] = shop("", {"made.py": annotated(code)}).steps
    rows = pa.table({"id": [1], "logins": [0], "token": ["TOK" + "-1"]})

    with pytest.raises(StepError, match="raised ValueError") as raised:
        run_step(call_of(made), {"rows": rows})
    assert "TOK-1" not in "".join(traceback.format_exception(raised.value))


def test_lineage_and_the_docs_page_show_an_inherited_class(tmp_path):
    made = reader("silver.customer", "x: {type: string, from: $.email}")
    (tmp_path / "shop.yaml").write_text(SHOP + made + marts("{m: {grain: made, base: made}}"))

    def run(command, *arguments):
        return CliRunner().invoke(main, [command, str(tmp_path), *arguments]).stdout

    walk = run("lineage", "--node", "mart.m.x", "--columns", "--format", "json")
    run("docs", "--out", str(tmp_path / "page.html"))
    row = re.search(r'\{"id": ?"mart\.m\.x".*?\}', (tmp_path / "page.html").read_text("utf-8"))

    assert run("lineage", "--node", "made.x").endswith("classification\n  made.x  pii\n")
    assert json.loads(walk)["classifications"] == dict.fromkeys(
        ["customer.email", "made.x", "mart.m.x"], "pii"
    )
    assert json.loads(row[0])["tags"] == ["pii"]


def test_plan_calls_an_edit_of_a_class_or_of_per_row_harmless():
    wiring, files = step(
        "SELECT id, day, MD5(status) AS x FROM sale", id="int", day="date", x="string"
    )
    old = shop(wiring + measured("line", "qty"), files)
    new = shop(
        wiring + measured("line", "qty", "per_row: true"),
        edited(files, x={"classification": "pii"}),
    )

    changes = plan(old, new).changes
    assert {each.change_class for each in changes} == {ChangeClass.ADDITIVE}
    assert [each.subject for each in changes] == ["metric:m", "field:x"]
