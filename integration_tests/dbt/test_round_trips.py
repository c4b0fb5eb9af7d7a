"""A warehouse that is far away waits, and may bill, for each statement."""

import re
from collections import Counter

import pytest

SPECS = """
spec_version: 1
entities:
  sale:
    grain: one row per sale
    key: [id]
    source: sales
    materialization: incremental_by_key
    unmapped: [$._ingested_at]
    fields:
      id: int
      units: {type: int, quality: [{rule: range, min: 1, on_fail: flag}]}
"""


@pytest.fixture
def host():
    return "dbt"


def test_a_query_lists_a_table_once(project):
    project.write_specs(SPECS)
    project.sql("create table bronze.sales as select 1 as id, 0 as units, now() as _ingested_at")
    project.build(dbt="run").ok()
    project.build(dbt="build --log-path second --log-level-file debug").ok()
    log = (project.root / "second/dbt.log").read_text()
    listings = Counter(re.findall(r'DESCRIBE "\w+"."silver"."(\w+)"', log))
    # Each write lists its table. The entity's query and the two gates list the entity too.
    assert listings == {"sale__ledger": 1, "sale": 4}
