import pytest
import yaml
from click.testing import CliRunner

from bloomery.cli import main
from bloomery.onboarding.importing.report import ModelForm

PEOPLE = "SELECT * FROM (VALUES (1, 'a', 10), (2, 'b', 10)) AS v(id, name, boss)"
LINES = "SELECT * FROM (VALUES (1, 1), (2, 1)) AS v(id, person)"


def entity(files, name):
    return next(yaml.safe_load_all(files[f"specs/{name}.yaml"]))["entities"][name]


def said(remarks):
    return {each.name: each.text for each in remarks}


@pytest.mark.parametrize(
    ("text", "settings", "reason"),
    [
        ("SELECT random() AS x FROM @people", {}, "other rows on each run"),
        ("SELECT [id] AS x FROM @people", {}, "type integer[] of its column 'x'"),
        ('SELECT id AS "a b" FROM @people', {}, "name of its column 'a b'"),
        ("SELECT table_name FROM information_schema.tables", {}, "without ref() or source()"),
        ("SELECT id FROM @people", {"jinja": "{% if target.name %}"}, "`target.name`"),
        ("SELECT id FROM @people", {"jinja": "{{ env_var('A') }}"}, "`env_var`"),
        ("SELECT id FROM @people", {"jinja": "{% do run_query(q) %}"}, "runs a query"),
        ("SELECT id FROM @people", {"materialized": "external"}, "materialization 'external'"),
        ("SELECT nothing FROM @people", {"is_built": False}, "the engine says: Binder Error"),
    ],
)
def test_what_cannot_keep_its_rows_stays_in_dbt(dbt, tmp_path, text, settings, reason):
    dbt.seed("people", PEOPLE)
    dbt.model("m", text, **settings)
    files, report = dbt.plan(tmp_path)
    assert files == {}
    assert reason in said(report.left)["m"]


def test_an_incremental_model_with_rows_that_its_source_has_lost_stays(dbt, tmp_path):
    dbt.seed("people", PEOPLE)
    dbt.model("log", "SELECT id, name FROM @people", materialized="incremental", unique_key="id")
    dbt.model("names", "SELECT COUNT(*) AS n FROM @log")
    files, _ = dbt.plan(tmp_path)
    assert entity(files, "log")["materialization"] == "incremental_by_key"

    dbt.run("DELETE FROM theirs.people WHERE id = 1")
    files, report = dbt.plan(tmp_path)
    assert "1 of its 2 rows are history" in said(report.left)["log"]
    assert files["steps/names.sql"].endswith("FROM dbt_log\n")


def test_a_source_that_the_original_was_built_without_is_optional(dbt, tmp_path):
    dbt.seed("absent", PEOPLE, kind="source")
    dbt.run("DROP TABLE theirs.absent")
    text, looks = "SELECT 1 AS n LIMIT 0 -- @absent", "{{ adapter.get_relation(a, b, c) }}"
    dbt.model("built", text, jinja=looks)
    dbt.model("unbuilt", text, jinja=looks, is_built=False)
    _, report = dbt.plan(tmp_path)
    assert "absent does not exist" in said(report.notes)["built"]
    assert "run `dbt build`" in said(report.left)["unbuilt"]


def test_a_note_names_each_variable_that_is_not_a_table(dbt, tmp_path):
    dbt.seed("people", PEOPLE)
    table = "from {{ var('people') }} "
    dbt.model("a", "SELECT COUNT(*) AS n FROM @people", jinja=table)
    dbt.model("b", "SELECT COUNT(*) AS n FROM @people", jinja=table + "{{ var('least', 1) }}")
    _, report = dbt.plan(tmp_path)
    assert [(each.name, each.text) for each in report.notes if each.kind == "model"] == [
        ("b", "the SQL keeps today's value of `var(least)`")
    ]


def test_nothing_is_imported_over_a_column_that_the_next_build_drops(dbt, tmp_path):
    dbt.seed("people", PEOPLE)
    edited = dbt.model("edited", "SELECT id, name FROM @people")
    dbt.model("reader", "SELECT * FROM @edited")
    edited["compiled_code"] = "SELECT id FROM theirs.people"
    files, report = dbt.plan(tmp_path)
    assert files == {}
    assert "edited is out of date" in said(report.left)["reader"]


def test_a_snapshot_with_deletions_stays_with_a_word(dbt, tmp_path):
    rows = "SELECT 1 AS id, 'x' AS dbt_scd_id, now() AS dbt_valid_from"
    dbt.seed("kept", rows, kind="snapshot", unique_key="id", hard_deletes="invalidate")
    files, report = dbt.plan(tmp_path)
    assert files == {}
    assert "stays in dbt with its history" in said(report.left)["kept"]


def test_a_test_keeps_its_severity_or_stays_a_test(dbt, tmp_path):
    dbt.seed("people", PEOPLE)
    dbt.model("a", "SELECT id, name, boss FROM @people")
    dbt.test("a", "unique", "id")
    dbt.test("a", "not_null", "id")
    dbt.test("a", "unique", "name", "warn")
    dbt.test("a", "accepted_values", "boss", values=["ten"])
    dbt.model("b", "SELECT id, boss FROM @people")
    dbt.test("b", "relationships", "boss", "warn", to="a", field="id")
    dbt.model("c", "SELECT id FROM @people")
    dbt.test("c", "unique", "id", "warn")
    files, report = dbt.plan(tmp_path)

    assert entity(files, "a")["key"] == ["id"]
    assert entity(files, "a")["fields"]["name"]["quality"] == [
        {"rule": "unique", "on_fail": "flag"}
    ]
    assert entity(files, "b")["quality"][0]["on_missing"] == "flag"
    assert "quarantine" not in entity(files, "b")
    assert said(report.left).keys() == {"accepted_values_a_boss", "unique_c_id"}
    assert "specs/c.yaml" not in files  # a key would block


def test_each_fan_out_is_a_finding_at_its_place(dbt, tmp_path):
    dbt.seed("people", PEOPLE)
    dbt.seed("lines", LINES)
    joined = "FROM @people AS p JOIN @lines AS l ON l.person = p.id"
    node = dbt.model("m", f"SELECT\nSUM(p.boss) AS a,\nSUM(p.id) AS b\n{joined}")
    node["description"] = "Two totals."
    files, report = dbt.plan(tmp_path)
    lines = files["steps/m.sql"].splitlines()
    marked = [lines[each.at.line - 1][each.at.column - 1 :] for each in report.findings]
    assert marked == ["boss) AS a,", "id) AS b"]
    assert {each.code for each in report.findings} == {"FanoutRisk"}


def test_nothing_is_overwritten_or_mistaken_for_an_import(dbt, tmp_path):
    dbt.seed("people", PEOPLE)
    dbt.model("theirs", "SELECT COUNT(*) AS n FROM @people")
    dbt.model("total", "SELECT n + 1 AS n FROM @theirs")
    (tmp_path / "steps").mkdir()
    (tmp_path / "steps/total.sql").touch()
    files, report = dbt.plan(tmp_path, steps={"steps/theirs.sql": "SELECT 5 AS n"})
    assert "-- bloomery: name = total\n" in files["steps/total_2.sql"]
    assert files["steps/total_2.sql"].endswith("FROM theirs_2\n")
    assert "it is named theirs_2" in said(report.notes)["theirs"]


def test_a_later_import_builds_on_an_earlier_one(dbt, tmp_path):
    dbt.seed("people", PEOPLE)
    dbt.model("first", "SELECT boss, COUNT(*) AS n FROM @people GROUP BY boss")
    files, _ = dbt.plan(tmp_path)
    specs, steps = ({k: v for k, v in files.items() if k.startswith(p)} for p in ("specs", "steps"))
    dbt.model("second", "SELECT id, n FROM @people JOIN @first USING (boss)")
    files, report = dbt.plan(tmp_path, specs, steps)
    assert ([*files], report.earlier) == (["steps/second.sql"], ("first",))


def test_text_and_odd_names_stay_what_they_are(dbt, tmp_path):
    dbt.seed("people", """SELECT 1 AS "ID", 'x' AS "order", 2 AS "Net total" """)
    text = "{{ no }}: it's */ #1\n-- bloomery: key = nothing\n\u2028é"
    dbt.model("Staged", 'SELECT id, "order" FROM @people')["description"] = text
    dbt.model("source", 'SELECT MAX("order") AS "select" FROM @Staged')["description"] = text
    dbt.model("net", 'SELECT "Net total" AS net FROM @people')
    dbt.model("empty", "SELECT net FROM @net WHERE false", is_built=False)
    dbt.model("after", "SELECT COUNT(*) AS n FROM @empty", is_built=False)
    files, report = dbt.plan(tmp_path)
    assert entity(files, "staged")["description"] == text
    assert {each.name: each.form for each in report.models} == {
        "staged": ModelForm.ENTITY,
        "source_2": ModelForm.MODEL,
        "net": ModelForm.AS_WRITTEN,
        "empty": ModelForm.MODEL,
        "after": ModelForm.MODEL,
    }


def test_a_relationship_between_unlike_types_stays_a_test(dbt, tmp_path):
    dbt.seed("people", PEOPLE)
    dbt.model("a", "SELECT id FROM @people")
    dbt.model("b", "SELECT id, CAST(id AS text) AS other FROM @people")
    dbt.test("b", "relationships", "other", to="a", field="id")
    _, report = dbt.plan(tmp_path)
    assert said(report.left) == {"relationships_b_other": "other and the key of a differ in type"}


def test_a_folder_that_cannot_be_imported_is_left_alone(tmp_path):
    def refusal():
        result = CliRunner().invoke(main, ["import", "dbt", str(tmp_path)])
        assert result.exit_code == 1
        return result.output

    assert "has no dbt_project.yml" in refusal()
    (tmp_path / "dbt_project.yml").touch()
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs/openapi.yaml").touch()
    assert "the folder 'specs' has files" in refusal()
    assert {each.name for each in tmp_path.iterdir()} == {"dbt_project.yml", "specs"}


def test_an_import_shows_no_column_to_more_readers(dbt, tmp_path):
    dbt.shared_grants = everyone = {"select": ["everyone"]}
    dbt.seed("people", PEOPLE, grants=everyone)
    text = "WITH p AS (SELECT * FROM @people) SELECT DISTINCT boss FROM p"
    dbt.model("bosses", text, grants=everyone)
    dbt.model("pay", "SELECT id, 5 AS pay FROM @people", grants={"select": ["payroll"]})
    dbt.model("total", "SELECT SUM(pay) AS pay FROM @pay", grants=everyone)
    files, report = dbt.plan(tmp_path)
    assert "to more readers" in said(report.left)["pay"]
    assert [name for name in files if "inputs" in name] == ["specs/inputs/seed_people.yaml"]
    assert "name" not in files["specs/inputs/seed_people.yaml"].partition("fields")[2]
    assert "{ref: pay}" in files["specs/total.yaml"]
