"""`bloomery doctor` notices an engine that misbehaves, and cleans up whatever happens."""

import json
from contextlib import nullcontext

import pytest

from bloomery.doctor.table import aggregates
from bloomery.testing.memory import MemoryWarehouse
from bloomery_core.runtime.runner import Runner
from bloomery_core.storage.tables import Tables


@pytest.fixture
def engine(write, monkeypatch):
    """For the story alone. The whole table runs in the tests of the hosts."""
    write("bloomery.yaml", "")
    write("specs/broken.yaml", "spec_version: [")
    warehouse = MemoryWarehouse()
    opener = "bloomery.cli.commands.doctor.open_warehouse"
    monkeypatch.setattr(opener, lambda *_: nullcontext(warehouse))
    monkeypatch.setattr("bloomery.doctor.report.SECTIONS", ())
    schemas = warehouse.fetch("select schema_name from duckdb_schemas()")
    yield warehouse
    assert warehouse.fetch("select schema_name from duckdb_schemas()") == schemas


def differences(bloomery):
    report = json.loads(bloomery("doctor --format json", exits=1).stdout)
    return {each["case"]: each["found"] for part in report["parts"] for each in part["differences"]}


def test_an_upsert_that_does_nothing_is_noticed(bloomery, engine, monkeypatch):
    monkeypatch.setattr(Tables, "upsert", lambda *_: None)
    assert differences(bloomery).keys() >= {
        "an upsert and a new version: the accounts",
        "a mended source: the versions",
    }


def test_a_gate_that_lets_rows_through_is_noticed(bloomery, engine, monkeypatch):
    monkeypatch.setattr(Runner, "run", lambda *_: [])
    assert "a blocked write: the versions" in differences(bloomery)


def test_a_refused_query_is_traced_to_its_case(bloomery, engine, monkeypatch):
    fetch = engine.fetch
    monkeypatch.setattr(engine, "fetch", lambda text: fetch(text.replace("BOOL_OR(", "NO_SUCH(")))
    monkeypatch.setattr("bloomery.doctor.report.SECTIONS", (aggregates.OF_TOTALS,))
    [(case, found)] = differences(bloomery).items()
    assert case == "BOOL_OR(ok) AND NOT BOOL_AND(ok)"
    assert "no_such does not exist" in found


def test_ctrl_c_leaves_no_schema(bloomery, engine, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Runner, "build_one", interrupt)
    bloomery("doctor", exits=130)
