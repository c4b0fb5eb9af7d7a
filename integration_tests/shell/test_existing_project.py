import pytest

from integration_tests.harness import Project

SETTINGS = """\
# Ask before you change this: \"\"\" C:\\new
gateways:
  local:
    connection: {type: duckdb, database: "{{ env_var('FILE') }}"}
default_gateway: local
model_defaults: {dialect: duckdb, start: 2024-01-01}
variables: {answer: 42}
"""
CONFIG = """\
from sqlmesh.core.config import Config  # Ask before you change this

config = Config(
    gateways={"local": {"connection": {"type": "duckdb", "database": "warehouse.duckdb"}}},
    default_gateway="local",
    model_defaults={"dialect": "duckdb"},
    variables={"answer": 42},
)
"""
MODEL = {"models/mine.sql": "MODEL (name main_reports.mine);\nSELECT @answer AS answer"}
DBT = {
    "dbt_project.yml": "name: mine\nprofile: mine\nmodels: {+schema: reports}\n",
    "profiles.yml": "mine: {outputs: {default: {type: duckdb, path: warehouse.duckdb}}}",
    "packages.yml": "# Ask before you change this\npackages: []\n",
    "models/mine.sql": "select 42 as answer",
}


@pytest.mark.parametrize(
    ("host", "files", "edited"),
    [
        pytest.param("dbt", DBT, "packages.yml", id="dbt"),
        pytest.param("sqlmesh", {"config.yaml": SETTINGS} | MODEL, "config.py", id="sqlmesh-yaml"),
        pytest.param("sqlmesh", {"config.py": CONFIG} | MODEL, "config.py", id="sqlmesh-python"),
    ],
)
def test_the_users_models_build_beside_the_new_ones(tmp_path, host, files, edited):
    project = Project(tmp_path, host, env={"FILE": "warehouse.duckdb"})
    for name, text in (files | {"visits.csv": "id,day\n1,2024-01-31\n"}).items():
        project.write(name, text)

    project.bloomery("init", ".", "--from", "visits.csv").ok()
    assert "nothing changed" in project.bloomery("init", ".").ok().stdout
    assert "# Ask before you change this" in (tmp_path / edited).read_text()
    if "config.yaml" in files:
        assert (tmp_path / "config.yaml.bak").read_text() == SETTINGS

    project.build().ok()
    visits = "main_silver.visit" if host == "dbt" else "silver.visit"
    assert project.sql(f"select answer, visit_id from main_reports.mine, {visits}") == [(42, 1)]
