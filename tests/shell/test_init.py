import json
import re
from pathlib import Path

import pytest
import yaml

ENTRY = {"local": ".bloomery/dbt"}
UTILS = {"package": "dbt-labs/dbt_utils", "version": "1.3.0"}


def files_in(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "trino"])
@pytest.mark.parametrize("host", ["dbt", "sqlmesh"])
def test_the_shop_passes_check_and_holds_no_secret(bloomery, monkeypatch, host, engine):
    monkeypatch.setenv("PGPASSWORD", "hunter2")
    bloomery(f"init 'My Shop' --host {host} --engine {engine}")
    assert json.loads(bloomery("check 'My Shop' --format json").stdout) == {
        "errors": [],
        "warnings": [],
    }
    assert not any(b"hunter2" in content for content in files_in().values())


def test_each_document_of_the_shop_points_at_its_schema(bloomery):
    bloomery("init .")
    for spec in Path("specs").iterdir():
        for document in spec.read_text().split("\n---\n"):
            schema = json.loads(
                (spec.parent / re.search(r"\$schema=(\S+)", document)[1]).read_text()
            )
            assert yaml.safe_load(document).keys() <= schema["properties"].keys()


def test_the_workflow_runs_check_test_and_plan(bloomery):
    bloomery("init . --template empty")
    [job] = yaml.safe_load(Path(".github/workflows/bloomery.yml").read_text())["jobs"].values()
    commands = [step["run"].split()[:2] for step in job["steps"] if "run" in step]
    assert commands[1:] == [["bloomery", each] for each in ("check", "test", "plan")]


@pytest.mark.parametrize("name", ["notes.txt", ".gitignore", "config.py"])
def test_a_folder_that_holds_something_else_is_left_alone(bloomery, write, name):
    write(name, "mine = 1")
    assert name in bloomery("init .", exits=1).stderr
    assert files_in() == {Path(name): b"mine = 1"}


def test_a_bad_file_leaves_no_project_behind(bloomery, write):
    write("a.csv", "id,name\n1,a\n2,b,c\n3,d\n")
    assert "a.csv:3" in bloomery("init shop --from a.csv", exits=1).stderr
    assert not Path("shop").exists()


def test_from_works_in_the_folder_that_holds_the_files(bloomery, write, monkeypatch, warehouse):
    write("new/exports/visits.csv", "id,day,kind\n1,2024-01-01,a\n2,2024-01-02,a\n3,2024-01-02,b\n")
    monkeypatch.chdir("new")
    assert "--metrics visit_count --by kind" in bloomery("init . --from exports").stderr
    assert [path.name for path in Path("specs").glob("*.yaml")] == ["visit.yaml"]


@pytest.mark.parametrize(
    ("name", "before", "packages"),
    [
        ("packages.yml", "# mine\n", [ENTRY]),
        ("packages.yml", "packages:  # mine\n", [ENTRY]),
        ("packages.yml", "packages: []  # mine", [ENTRY]),
        ("packages.yml", f"packages: [{json.dumps(UTILS)}]  # mine\n", [ENTRY, UTILS]),
        ("packages.yml", f"# mine\r\npackages:\r\n- {json.dumps(UTILS)}", [UTILS, ENTRY]),
        (
            "packages.yml",
            "packages:\n  - local: ./.bloomery/dbt/  # mine\n",
            [{"local": "./.bloomery/dbt/"}],
        ),
        (
            "dependencies.yml",
            "packages:\n    - package: dbt-labs/dbt_utils  # mine\n      version: 1.3.0\n"
            "projects: []\n",
            [UTILS, ENTRY],
        ),
    ],
)
def test_a_dbt_project_gains_only_what_it_needs(bloomery, write, name, before, packages):
    write("dbt_project.yml", "name: mine\n")
    write(".gitignore", "target/")
    listing = write(name, before)
    changes = bloomery("init .").stdout

    after = files_in()
    added = {"bloomery.yaml", "specs/.gitkeep"}
    assert set(map(Path.as_posix, after)) == {"dbt_project.yml", ".gitignore", name, *added}
    assert all(path in changes for path in (".gitignore", *added))
    assert yaml.safe_load(listing.read_text())["packages"] == packages
    assert "# mine" in listing.read_text()
    assert (b"\r\n" in listing.read_bytes()) == ("\r\n" in before)
    assert Path(".gitignore").read_text() == "target/\n.bloomery/\n"

    assert "nothing changed" in bloomery("init .").stdout
    assert files_in() == after


@pytest.mark.parametrize(
    ("name", "content", "flags", "words"),
    [
        ("dbt_project.yml", "name: mine", "--host sqlmesh", "is a dbt project"),
        ("dbt_project.yml", "name: mine", "--template shop", "is a dbt project"),
        ("config.py", "import sqlmesh\nconfig = Config(loader=Mine)", "", "loader of its own"),
        ("config.py", "import sqlmesh\nother = Config()", "", "does not assign"),
        ("config.py", "import sqlmesh\nconfig = (", "", "config.py:2"),
    ],
)
def test_what_cannot_be_adopted_is_left_alone(bloomery, write, name, content, flags, words):
    write(name, content)
    assert words in bloomery(f"init . {flags}", exits=1).stderr
    assert files_in() == {Path(name): content.encode()}


@pytest.mark.parametrize("pattern", ["/config.yaml", "config.y*ml", "**/config.yaml"])
def test_settings_stay_as_private_as_they_were(bloomery, write, pattern):
    write("config.yaml", "gateways: {db: {connection: {password: hunter2}}}\n").chmod(0o600)
    write(".gitignore", f"{pattern}\n")
    bloomery("init .")
    assert Path("config.py").stat().st_mode & 0o777 == 0o600
    assert Path(".gitignore").read_text().split() == [pattern, "/config.py", "/config.yaml.bak"]


@pytest.mark.parametrize("lines", ["*.yaml\n!config.yaml\n", "*/\n"])
def test_settings_that_were_in_git_stay_there(bloomery, write, lines):
    write("config.yaml", "gateways: {}\n")
    write(".gitignore", lines)
    bloomery("init .")
    assert Path(".gitignore").read_text() == lines
