"""What the tests of dbt's habits share."""

import json

from integration_tests.harness.commands import BIN

PARSER = BIN / "dbt-core-experimental-parser"
HAS_V2_PARSER = PARSER.exists()
V2_PARSER = {"DBT_ENGINE_USE_V2_PARSER": "true", "DBT_DISABLE_VERSION_CHECK": "1"}

SMALL = """
spec_version: 1
entities:
  city: {grain: one row per city, key: [id], source: cities, fields: {id: int, name: string}}
"""
CITIES = "create table bronze.cities as select 1 as id, 'Oslo' as name"
USUAL_SCHEMAS = ("macros/generate_schema_name.sql", "{# dbt's own rule applies #}")


def set_targets(project, **schemas):
    """Targets in one DuckDB file. The first is the default."""
    outputs = {
        name: {"type": "duckdb", "path": "warehouse.duckdb", "schema": schema}
        for name, schema in schemas.items()
    }
    profile = {"target": next(iter(schemas)), "outputs": outputs}
    project.write("profiles.yml", json.dumps({"bloomery": profile}))


def manifest(project):
    return json.loads((project.root / "target/manifest.json").read_text(encoding="utf-8"))


def listed(project, *arguments):
    return project.run("dbt", "-q", "ls", *arguments).ok().stdout.split()


def commit_output(project):
    project.bloomery("init", ".", "--committed", "--engine", project.engine).ok()
    project.run("dbt", "deps").ok()
    return project
