import pytest
import yaml

from bloomery import compile_project, load_project

SPECS = """
spec_version: 1
entities:
  sale: {grain: a sale, key: [id], source: sales, fields: {id: int}}
---
marts_version: 1
marts:
  sales: {base: sale, materialization: view}
"""


@pytest.mark.parametrize(("engine", "kind"), [("duckdb", "view"), ("postgres", "table")])
def test_a_view_that_a_rebuild_would_drop_is_a_table(engine, kind):
    files = compile_project(load_project({"specs.yaml": SPECS}), target="dbt", dialect=engine)

    (properties,) = (each for each in files if each.path.endswith("mart_sales.yml"))
    assert yaml.safe_load(properties.content)["models"][0]["config"]["materialized"] == kind
