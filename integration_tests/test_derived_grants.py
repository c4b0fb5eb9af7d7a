"""Evidence and a step's tables show private values to nobody that their entities leave out."""

from uuid import uuid4

import pytest

from integration_tests.test_grants import readable, tables
from tests.facts.shop import step
from tests.facts.test_classes import PAYROLL

pytestmark = pytest.mark.engines


def test_derived_tables_get_the_readers_of_their_entities(on_postgres):
    project, specs = on_postgres, PAYROLL
    roles = {name: f"role_{uuid4().hex[:8]}" for name in ("hr", "audit", "bank")}
    for name, role in roles.items():
        project.sql(f"create role {role} login")
        specs = specs.replace(name, role)
    project.sql(
        "create table bronze.staff as select 'B-1' as badge, 5 as pay;"
        "create table bronze.slips as select 1 as id, 'B-1' as badge, 5 as pay"
    )
    wiring, files = step("SELECT 1 AS id, MAX(pay) AS x FROM silver.staff", id="int", x="int")
    project.write_specs(specs + wiring)
    for name, text in files.items():
        project.write(f"steps/{name}", text)
    project.build(0).ok()

    evidence, made = {"paid__reconcile", "everyone__coverage"}, {"made", "made__result"}
    assert evidence | made <= {name for (name,) in tables(project)}
    assert {name: readable(project, role) & (evidence | made) for name, role in roles.items()} == {
        "hr": made,
        "audit": evidence | made,
        "bank": set(),
    }
    assert project.sql("select badge, within_tolerance from silver.paid__reconcile") == [
        (None, True)
    ]
