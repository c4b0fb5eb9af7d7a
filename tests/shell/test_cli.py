import hashlib
import json
import subprocess
import sys
from contextlib import nullcontext
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import pytest

from bloomery.cli import main
from bloomery_core.base.naming import DefaultNaming

SALE = """\
spec_version: 1
entities:
  sale:
    grain: one row per sale
    key: [id]
    source: sales
    fields:
      id: int
      amount: {type: int}
"""


@pytest.fixture
def project(write):
    write("bloomery.yaml", "")
    return write("specs/sale.yaml", SALE)


def modules_after(code):
    script = f"import sys\ntry:\n  {code}\nfinally:\n  print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return {name.partition(".")[0] for name in done.stderr.split()}


def test_help_imports_nothing_heavy():
    loaded = modules_after("from bloomery.cli import main; main(['--help'])")
    assert not loaded & {"pydantic", "sqlglot", "duckdb", "rich", "jinja2", "dbt", "sqlmesh"}


def test_help_lists_every_command_with_an_example_that_parses(bloomery, write):
    for name in ("exports/orders.csv", "january/a.yaml", "february/a.yaml"):
        write(name, "")
    overview = bloomery("--help").stdout
    for name in main.list_commands(None):
        assert f"\n  {name} " in overview
        _, command, *arguments = bloomery(f"{name} --help").stdout.splitlines()[-1].split()
        assert command == name
        main.get_command(None, name).make_context(name, arguments)


def test_check_reports_every_error_with_its_place(bloomery, project):
    project.write_text(SALE.replace("id: int", "id: integer").replace("{type", "{typ"))
    errors = json.loads(bloomery("check --format json", exits=1).stdout)["errors"]
    assert {(error["file"], error["line"]) for error in errors} == {
        ("specs/sale.yaml", 8),
        ("specs/sale.yaml", 9),
    }
    assert errors[0].keys() == {"code", "message", "file", "line", "column", "source_path", "hint"}

    for_people = bloomery("check", exits=1)
    assert for_people.stdout == ""
    assert " 8 |       id: integer\n   |           ^^^^^^^ did you mean 'int'?" in for_people.stderr


def test_a_warning_does_not_fail_check(bloomery, write):
    write("entity.yaml", SALE.replace("    source: sales\n", ""))
    write("map.yml", 'mapping_version: 1\nsource: s\ntarget: sale\nkey: {id: {from: "$.id"}}')
    [warning] = json.loads(bloomery("check . --format json").stdout)["warnings"]
    assert (warning["file"], warning["line"]) == ("entity.yaml", 8)


def test_the_project_is_found_from_a_subfolder(bloomery, project, monkeypatch):
    from_root = bloomery("fingerprint").stdout
    monkeypatch.chdir("specs")
    assert bloomery("fingerprint").stdout == from_root
    assert json.loads(bloomery("fingerprint --format json").stdout) == from_root.strip()


@pytest.mark.parametrize(
    ("saved", "is_same"),
    [
        (f"# A comment\n{SALE}".replace("\n", "\r\n").encode("utf-16"), True),
        (SALE.encode("utf-8-sig"), True),
        (SALE.replace("{type: int}", "float"), False),
    ],
)
def test_the_fingerprint_follows_meaning_only(bloomery, project, write, saved, is_same):
    before = bloomery("fingerprint").stdout
    write("specs/sale.yaml", saved)
    assert (bloomery("fingerprint").stdout == before) == is_same


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("chek", "did you mean 'check'"),
        ("check", "bloomery init"),
        ("check nowhere", "does not exist"),
        ("compile . --check", "--out"),
        ("init a --template empty .", "--from"),
        ("load . --table 'My Table'", "my_table"),
    ],
)
def test_wrong_usage_exits_2(bloomery, line, words):
    assert words in bloomery(line, exits=2).stderr


@pytest.mark.parametrize(
    ("error", "code", "words"),
    [
        (KeyError("oops"), 3, "a bug in bloomery"),
        (ModuleNotFoundError(name="metricflow"), 1, '".[metrics]"'),
        (PermissionError(13, "Permission denied", "x.yaml"), 1, "cannot use 'x.yaml'"),
    ],
)
def test_only_a_bug_shows_a_traceback(bloomery, project, monkeypatch, error, code, words):
    def fail(*_):
        raise error

    monkeypatch.setattr("bloomery.cli.common.read_folder", fail)
    message = bloomery("check", exits=code).stderr
    assert (words in message, "Traceback" in message) == (True, code == 3)


def test_compile_prints_the_artifacts_without_out(bloomery, project):
    artifacts = json.loads(bloomery("compile --target dbt").stdout)
    assert "model" in {artifact["kind"] for artifact in artifacts}
    for artifact in artifacts:
        assert list(artifact) == ["checksum", "content", "kind", "path"]
        assert artifact["checksum"] == hashlib.sha256(artifact["content"].encode()).hexdigest()


@pytest.mark.parametrize("target", ["dbt", "sqlmesh"])
def test_compile_removes_only_its_own_stale_files(bloomery, project, write, target):
    compile_ = f"compile --target {target} --out out"
    bloomery(f"{compile_} --check", exits=1)
    assert not Path("out").exists()
    bloomery(compile_)
    mine = write("out/models/mine.sql", "select 1")
    bloomery(f"{compile_} --check")

    project.write_text(SALE.replace("  sale:", "  order:"))
    assert "stale: " in bloomery(f"{compile_} --check", exits=1).stdout
    bloomery(compile_)
    assert (list(Path("out").rglob("sale*")), mine.exists()) == ([], True)
    assert list(Path("out").rglob("order.sql"))


def test_compile_does_not_overwrite_a_file_of_the_users(bloomery, project, write):
    mine = write("out/dbt_project.yml", "name: mine")
    assert "in the way" in bloomery("compile --target dbt --out out", exits=1).stderr
    assert mine.read_text() == "name: mine"


def test_replay_names_the_nearest_entity(bloomery, project):
    assert "did you mean 'sale'" in bloomery("replay sales", exits=1).stderr


def test_replay_takes_parents_before_their_children(bloomery, project, monkeypatch):
    project.write_text("""
        spec_version: 1
        entities:
          buyer: &incremental
            {grain: a row, key: [id], source: s, fields: {id: int, up: int},
             materialization: incremental_by_key, quarantine: {retention: 9d}}
          line:
            <<: *incremental
            quality: [{rule: referential, via: of_order, on_missing: quarantine}]
          order:
            <<: *incremental
            quality: [{rule: referential, via: of_buyer, on_missing: quarantine}]
        relationships:
          - {name: of_order, from: line, to: order, via: {up: id}, cardinality: many_to_one}
          - {name: of_buyer, from: order, to: buyer, via: {up: id}, cardinality: many_to_one}
    """)
    before, readiness, after, incomplete = [(5,)], [], [(2,)], [(0,)]
    answers = cycle([before, readiness, after, incomplete])
    counting = SimpleNamespace(naming=DefaultNaming(), run=lambda _: next(answers))
    opener = "bloomery.cli.commands.replay.open_warehouse"
    monkeypatch.setattr(opener, lambda *_: nullcontext(counting))
    assert bloomery("replay").stdout.splitlines() == [
        f"{name}: 3 rejects resolved, 2 still open" for name in ("buyer", "order", "line")
    ]
