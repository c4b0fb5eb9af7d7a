"""A cube's members are SQL that runs, once Cube has filled in its placeholder."""

from collections import Counter

import duckdb
import yaml

from bloomery import compile_project, load_project
from tests.metrics import brute_force, consumers, world


def test_what_cube_would_answer_wrongly_is_left_out_with_a_note():
    project = load_project({"specs.yaml": world.SPECS})
    artifacts = compile_project(project, target="cube", dialect="duckdb")
    cubes = [cube for each in artifacts for cube in yaml.safe_load(each.content)["cubes"]]

    notes = [note for cube in cubes for note in cube.get("meta", {}).get("omitted_metrics", ())]
    measures = {measure["name"] for cube in cubes for measure in cube.get("measures", ())}
    assert {note.split("'")[1] for note in notes} == consumers.BEYOND_CUBE
    assert measures == brute_force.METRICS.keys() - consumers.BEYOND_CUBE


def test_a_dimension_reads_its_table_by_the_quoted_alias_that_cube_gives_it():
    project = load_project({"specs.yaml": world.SPECS})
    artifacts = compile_project(project, target="cube", dialect="duckdb")
    [text] = [each.content for each in artifacts if each.path == "model/cubes/lines.yml"]
    [cube] = yaml.safe_load(text)["cubes"]
    [sku] = [each["sql"] for each in cube["dimensions"] if each["name"] == "sku"]
    query = f"select {sku} from {cube['sql_table']} {{CUBE}}".replace("{CUBE}", '"lines"')

    with duckdb.connect() as warehouse:
        world.load(warehouse.execute)
        found = warehouse.sql(query).fetchall()

    assert Counter(found) == Counter((row["sku"],) for row in world.marts()["lines"])
