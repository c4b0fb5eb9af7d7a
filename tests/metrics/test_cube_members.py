"""A cube's members are SQL that runs, once Cube has filled in its placeholder."""

import duckdb
import yaml

from bloomery import compile_project, load_project
from tests.metrics import consumers, world


def test_a_dimension_reads_its_table_by_the_quoted_alias_that_cube_gives_it():
    project = load_project({"specs.yaml": world.specs_without(*consumers.BEYOND_CUBE)})
    artifacts = compile_project(project, target="cube", dialect="duckdb")
    [text] = [each.content for each in artifacts if each.path == "model/cubes/lines.yml"]
    [cube] = yaml.safe_load(text)["cubes"]
    [sku] = [each["sql"] for each in cube["dimensions"] if each["name"] == "sku"]
    query = f"select {sku} from {cube['sql_table']} {{CUBE}}".replace("{CUBE}", '"lines"')

    with duckdb.connect() as warehouse:
        world.load(warehouse.execute)
        found = warehouse.sql(query).fetchall()

    assert found == [(row["sku"],) for row in world.marts()["lines"]]
