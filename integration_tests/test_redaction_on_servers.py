"""The statements that clean stored rejects, as the hosts send them to PostgreSQL."""

import pytest

pytestmark = pytest.mark.engines

SPECS = """
spec_version: 1
entities:
  person:
    grain: one row per person
    key: [id]
    source: people
    materialization: incremental_by_key
    quarantine: {retention: 90d}
    fields: {id: int, age: {type: int, from: $.doc.age}, pin: {type: string, from: $.doc.pin}}
"""
SOURCE = """create table bronze.people as select * from (values
  (1, '{"age": "x", "pin": "CANARY", "kin": [{"SSN": "CANARY", "name": "Ida"}]}'::jsonb),
  (2, '{"age": 3}')) t(id, doc)"""
KEPT = """select raw::text from silver.person__reject
    union all select _quality_raw::text from silver.person__ledger where id = 1"""


def test_a_new_path_and_a_new_class_clean_rows_that_have_left_the_source(on_postgres):
    project = on_postgres
    project.write_specs(SPECS)
    project.sql(SOURCE)
    project.build().ok()
    assert [raw.count("CANARY") for (raw,) in project.sql(KEPT)] == [2, 2]

    project.sql("delete from bronze.people where id = 1")
    project.edit("90d}", "90d, redact: [$.doc.kin.ssn]}")
    project.edit("$.doc.pin}", "$.doc.pin, classification: secret}")
    project.build(day=1).ok()
    assert [("CANARY" in raw, "Ida" in raw) for (raw,) in project.sql(KEPT)] == [(False, True)] * 2
    replayed = project.bloomery("replay").ok()
    assert "1 reject cannot be replayed" in replayed.stdout + replayed.stderr
