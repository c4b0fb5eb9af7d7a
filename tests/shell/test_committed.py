"""`init --committed`, the checks that it sets up, and `compile --watch`."""

import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.shell.test_init import files_in

CITY = """
spec_version: 1
entities:
  city: {grain: a city, key: [id], source: cities, fields: {id: int}}
"""
THEIR_HOOK = {"repo": "https://example.com/lint", "rev": "v1", "hooks": [{"id": "lint"}]}
STAGED = Path("generated/models/silver/city/city__staged.sql")


@pytest.fixture
def project(write):
    write("dbt_project.yml", "name: shop\nprofile: shop\n")
    write("specs/city.yaml", CITY)


def read(path):
    return yaml.safe_load(Path(path).read_text())


def checks(folder="."):
    """The commands of the hook and of the workflow's last step."""
    hook = read(f"{folder}/.pre-commit-config.yaml")["repos"][-1]["hooks"][0]
    [job] = read(f"{folder}/.github/workflows/bloomery-compiled.yml")["jobs"].values()
    return [each.removeprefix("bloomery ") for each in (hook["entry"], job["steps"][-1]["run"])]


def test_the_hook_and_the_workflow_fail_on_stale_output(bloomery, project, write):
    write(".pre-commit-config.yaml", "# ours\n" + yaml.safe_dump({"repos": [THEIR_HOOK]}))
    bloomery("init . --committed --engine postgres")
    assert read(".pre-commit-config.yaml")["repos"][0] == THEIR_HOOK
    assert read("packages.yml") == {"packages": [{"local": "generated"}]}
    before = files_in()
    for again in ("init . --committed", "init .", *checks()):
        bloomery(again)
    assert files_in() == before

    write("specs/city.yaml", CITY.replace("id: int", "id: int, name: string"))
    for check in checks():
        assert f"changed: {STAGED}" in bloomery(check, exits=1).stdout
    assert "for dbt on postgres" in bloomery("compile").stderr
    bloomery("compile --check")


def test_the_checks_run_from_the_top_of_the_repository(bloomery):
    Path(".git").mkdir()
    said = bloomery("init 'my: shop' --committed --template empty").stderr
    assert "top of the repository" in said
    for check in checks("my: shop"):
        assert shlex.split(check) == ["compile", "my: shop", "--check"]
        bloomery(check)


@pytest.mark.parametrize(
    "settings",
    [
        "# ours",
        "{specs: specs}  # ours",
        "dbt: {semantic_layer: false}  # ours",
        "dbt:\r\n    # ours\r\n    semantic_layer: false\r\nspecs: specs",
        "dbt: {}  # ours",
    ],
)
def test_a_project_moves_off_the_plugin_and_keeps_its_settings(bloomery, project, write, settings):
    write("bloomery.yaml", settings)
    bloomery("init .")
    (installed := Path("dbt_packages/bloomery")).parent.mkdir()
    installed.symlink_to("../.bloomery/dbt")
    bloomery("init . --committed --engine trino")

    expected = yaml.safe_load(settings) or {}
    expected.setdefault("dbt", {})["committed"] = {"out": "generated", "dialect": "trino"}
    assert read("bloomery.yaml") == expected
    assert "# ours" in Path("bloomery.yaml").read_text()
    assert read("packages.yml") == {"packages": [{"local": "generated"}]}
    assert not installed.is_symlink()


def test_a_refusal_changes_nothing(bloomery, project, write, monkeypatch):
    monkeypatch.setenv("DBT_PROFILES_DIR", ".")
    write(".pre-commit-config.yaml", "repos: none")
    before = files_in()
    assert "name it with --engine" in bloomery("init . --committed", exits=1).stderr
    assert "no list of repos" in bloomery("init . --committed --engine trino", exits=1).stderr
    assert "is for dbt" in bloomery("init new --committed --host sqlmesh", exits=2).stderr
    assert "needs --out" in bloomery("compile . --watch", exits=2).stderr
    assert files_in() == before


def test_a_folder_of_the_users_is_left_alone(bloomery, project, write):
    write("generated/mine.sql", "select 1")
    bloomery("init . --committed --engine duckdb")
    assert list(files_in("generated")) == [Path("generated/mine.sql")]
    assert read("packages.yml") == {"packages": [{"local": "bloomery_generated"}]}


@pytest.mark.parametrize(
    ("source", "seeds", "properties", "is_read"),
    [
        ("cities", "{}", "{}", True),
        ("raw.cities", "{shop: {geo: {+schema: raw}}}", "{}", True),
        ("raw.cities", "{+schema: other}", "{schema: raw}", True),
        ("raw.cities", "{+schema: other}", "{}", False),
        ("cities", "{shop: {+enabled: \"{{ var('sample') }}\"}}", "{}", False),
        ("cities", "{}", "{enabled: false}", False),
    ],
)
def test_a_tables_name_finds_a_seed(bloomery, project, write, source, seeds, properties, is_read):
    write("dbt_project.yml", f"name: shop\nseeds: {seeds}")
    write("seeds/geo/cities.csv", "id\n1\n")
    write("seeds/properties.yml", f"seeds: [{{name: cities, config: {properties}}}]")
    write("specs/city.yaml", CITY.replace("cities", source))
    bloomery("init . --committed --engine duckdb")
    assert ("project_name), 'cities')" in STAGED.read_text()) == is_read


def test_a_project_wide_setting_is_named_with_its_place(bloomery, project, write):
    write("dbt_project.yml", "name: shop\nmodels:\n  +schema: x\n  +materialized: view\n")
    said = bloomery("init . --committed --engine duckdb").stderr
    assert "dbt_project.yml:4:3" in said
    assert "move it under `shop:`" in said
    assert "`+schema`" not in said


def test_watch_follows_each_save_and_outlives_a_mistake(bloomery, project, write):
    bloomery("init . --committed --engine duckdb")
    shutil.rmtree("generated")
    command = [Path(sys.executable).with_name("bloomery"), "compile", "--watch"]
    with subprocess.Popen(["timeout", "120", *command], stderr=subprocess.PIPE, text=True) as watch:

        def said():
            lines = iter(watch.stderr.readline, "")
            return "".join(iter(lambda: (line := next(lines)).startswith("Watching") or line, True))

        try:
            assert "0 removed" in said()
            write("specs/city.yaml", CITY.replace("id: int", "id: itn"))
            assert "specs/city.yaml:4" in said()
            assert STAGED.exists()
            write("specs/city.yaml", CITY.replace("city:", "town:"))
            while "removed" not in said():
                pass
            assert not STAGED.exists()
        finally:
            watch.send_signal(signal.SIGINT)
    assert watch.returncode == 130
    bloomery("compile --check")
