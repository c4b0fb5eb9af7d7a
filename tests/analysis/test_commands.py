import json
import subprocess

import pytest
from click.testing import CliRunner

from bloomery.cli import main
from tests.analysis.edits import EDITS, NOTE
from tests.analysis.shop import write_shop


@pytest.fixture
def bloomery(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_shop(tmp_path / "old")

    def run(arguments, *edits, exit_code=0):
        write_shop(tmp_path / "new", *edits)
        result = CliRunner().invoke(main, arguments.split())
        assert result.exit_code == exit_code, result.output
        return result

    return run


def test_resolve_prints_what_is_missing_and_the_edit_that_supplies_it(bloomery, snapshot):
    lines = bloomery("resolve old").stdout.splitlines()
    assert "\n".join(line for line in lines if "Fingerprint" not in line) == snapshot


def test_lineage_answers_while_a_step_is_broken(bloomery, tmp_path):
    (tmp_path / "steps").mkdir()
    (tmp_path / "steps" / "models.py").write_text("def broken(")
    (tmp_path / "bloomery.yaml").write_text("specs: old")
    result = bloomery("lineage --node line.quantity")
    assert "source.raw_lines.$.qty" in result.stdout
    assert "the steps have errors" in result.stderr


def test_resolve_gives_partial_results_with_a_refusal(bloomery):
    result = bloomery("resolve new --format json", "[trim]", "[trimm]", exit_code=1)
    evidence = json.loads(result.stdout)
    assert (evidence["stage_reached"], len(evidence["reachable"])) == ("typecheck", 4)
    assert [each["type"] for each in evidence["refusals"]] == ["UnknownTransformError"]


@pytest.mark.parametrize(
    "arguments",
    [
        "metric.m_1 --direction both",
        "metric.per_line --max-depth 1",
        "metric.per_line --max-depth 0",
        "metric.line_count",
        "line.unit_price --format mermaid",
        "mart.orders.c_region --columns --max-depth 2",
        "customer.region --columns --format mermaid",
        "customer:rows --columns --max-depth 1 --format json",
        "canonical.cf_1 --max-depth 1 --format json",
    ],
)
def test_lineage_output(bloomery, snapshot, arguments):
    assert bloomery(f"lineage old --node {arguments}").stdout == snapshot


@pytest.mark.parametrize(
    ("node", "hint"),
    [
        ("metric.per_lin", "did you mean: metric.per_line"),
        ("metric.revenu", "did you mean: metric.m_1"),
        ("per_line", "did you mean: metric.per_line"),
        ("customer", "did you mean: customer.credit, customer.customer_id"),
        ("mart.orders.units", "add --columns"),
    ],
)
def test_an_unknown_node_suggests_an_id_to_type(bloomery, node, hint):
    assert hint in bloomery(f"lineage old --node {node}", exit_code=1).stderr


def test_columns_of_broken_specs_say_that_they_are_partial(bloomery):
    result = bloomery("lineage new --node order.is_paid --columns", "[trim]", "[trimm]")
    assert "source.raw_orders.$.status" in result.stdout
    assert "may be missing" in result.stderr


def test_timeline_output(bloomery, snapshot):
    assert bloomery("timeline old new --node metric.m_1", *EDITS["recipe"][0]).stdout == snapshot
    assert "metric.m_1" in bloomery("timeline old new --node metric.revenue", exit_code=1).stderr


@pytest.mark.parametrize("output_format", ["table", "markdown", "json"])
def test_plan_output(bloomery, snapshot, output_format):
    edits = (
        *EDITS["rule"][0],
        "revenue",
        "sales",
        "[sold_month]",
        "[sold_year]",
        "monthly",
        "yearly",
    )
    assert bloomery(f"plan old new --format {output_format}", *edits).stdout == snapshot


def test_users_text_stays_text_in_markdown(bloomery):
    edit = ("status = 'paid'", "status = '`<b>|@all\\n'")
    output = bloomery("plan old new --format markdown", *edit).stdout
    [row] = [line for line in output.splitlines() if "is_paid" in line]
    assert row.endswith("| `` value: status = 'paid' -> status = '`<b>\\|@all\\n' `` |")


@pytest.mark.parametrize(
    ("edit", "least", "exit_code"),
    [
        ("chain", "breaking", 0),
        ("chain", "restating", 1),
        ("grain", "restating", 1),
        ("grain", "BREAKING", 1),
    ],
)
def test_fail_on_gates_a_class_and_those_above_it(bloomery, edit, least, exit_code):
    result = bloomery(f"plan old new --fail-on {least}", *EDITS[edit][0], exit_code=exit_code)
    assert "To apply it" in result.stdout


@pytest.mark.parametrize("arguments", ["", "old", "old new --against main", "old --against main"])
def test_wrong_usage_of_plan(bloomery, arguments):
    bloomery(f"plan {arguments}", exit_code=2)


def test_an_error_says_which_version_it_is_in(bloomery):
    stderr = bloomery("plan new old", "[trim]", "[trimm]", exit_code=1).stderr
    assert "The old version, new, does not compile" in stderr
    assert "transform: [trimm]" in stderr


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True).stdout


def test_against_reads_a_commit_and_leaves_the_repository_alone(bloomery, tmp_path, monkeypatch):
    git("init")
    git("commit", "--allow-empty", "-m", "Nothing yet")
    (write_shop(tmp_path / "new").parent / "shop").mkdir()
    (tmp_path / "shop" / "bloomery.yaml").write_text("specs: ../new")
    (tmp_path / "shop" / "dbt_project.yml").touch()
    git("add", ".")
    git("commit", "-m", "Add the shop")
    monkeypatch.chdir(tmp_path / "shop")

    assert bloomery("plan --against HEAD").stdout == "No changes.\n"
    assert "entity:order" in bloomery("plan --against HEAD~1").stdout
    output = bloomery("plan --against HEAD", NOTE, "").stdout
    assert "field:note (order)" in output
    assert "SQLMesh" not in output
    assert git("status", "--porcelain") == b" M new/shop.yaml\n"
    assert "no commit 'mian'" in bloomery("plan --against mian", exit_code=2).stderr
