"""The user's explicit rebuild, and a build that is killed, on each host."""

import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from integration_tests import harness
from integration_tests.days.compare import assert_agrees
from integration_tests.days.model import Model
from integration_tests.days.test_host_days import load, unblocked_stories
from integration_tests.harness.cases import assert_rows

SPECS = """
    spec_version: 1
    entities:
      rate: &rate
        grain: one row per tariff
        key: [id]
        source: rates
        ingestion: {ingested_at: "$.since", row_id: "$.event"}
        quarantine: {retention: 90d}
        materialization: incremental_by_key
        fields: {id: int, label: {type: string, transform: [lower]}, cents: int, since: timestamp}
      dated_rate: {<<: *rate, scd: type2, history: {changed_at: since}}
"""
NOTICE = "an earlier version of its specs"


def test_a_rebuild_drops_departed_rows_only_if_allowed_and_never_history_or_rejects(project):
    project.write_specs(SPECS)
    project.sql("""
        create table bronze.rates as from (values
          (1, 'Gone', '1', timestamp '2024-01-01', 'a'), (2, 'Bad', 'x', '2024-01-01', 'b'),
          (3, 'Old', '3', '2024-01-01', 'c'), (4, 'New', '4', '2024-03-01', 'd')
        ) t(id, label, cents, since, event)
    """)
    project.build().ok()
    project.sql("delete from bronze.rates where id <= 2")
    project.edit("[lower]", "[upper]")
    assert NOTICE in project.build().ok().output
    edited = [["gone"], ["OLD"], ["NEW"]]
    assert_rows(project.sql("select label from silver.rate"), edited)

    def rebuild():
        if project.host == "dbt":
            return project.run("dbt", "build", "--full-refresh")
        ledgers = (f"--restate-model=silver.{name}__ledger" for name in ("rate", "dated_rate"))
        return project.run("sqlmesh", "plan", *ledgers, "--auto-apply", "--no-prompts")

    blocked = rebuild()
    assert blocked.returncode
    assert "BLOOMERY_ALLOW_LOSS=rate" in blocked.output
    assert_rows(project.sql("select label from silver.rate"), edited)
    project.build().ok()
    assert_rows(project.sql("select label from silver.rate"), edited)

    project.env["BLOOMERY_ALLOW_LOSS"] = "rate"
    assert NOTICE not in rebuild().ok().output
    assert_rows(project.sql("select label from silver.rate"), [["OLD"], ["NEW"]])
    assert_rows(project.sql("select label from silver.dated_rate"), edited)
    for entity in ("rate", "dated_rate"):
        assert_rows(project.sql(f"select _source_row_id from silver.{entity}__reject"), [["b"]])


@pytest.mark.parametrize("host", ["dbt"])
def test_an_entity_follows_a_ledger_that_an_earlier_command_rebuilt(project):
    project.write_specs(SPECS)
    project.sql("""
        create table bronze.rates as from (values
          (1, 'Old', '1', timestamp '2024-01-01', 'a'), (2, 'New', '2', '2024-03-01', 'b')
        ) t(id, label, cents, since, event)
    """)
    project.build(dbt="run --select rate").ok()
    project.sql("insert into bronze.rates values (3, 'Late', '3', '2024-01-02', 'c')")
    project.edit("[lower]", "[upper]")
    project.build(dbt="run --full-refresh --select rate__ledger").ok()
    project.build(dbt="run --select rate").ok()
    assert_rows(project.sql("select label from silver.rate"), [["OLD"], ["NEW"], ["LATE"]])


def test_a_killed_build_loses_and_doubles_nothing(project):
    stories = unblocked_stories(3, 2)
    models = {story.name: Model() for story in stories}
    for number in range(2):
        load(project, {story.name: story.days[number] for story in stories})
        for story in stories:
            models[story.name].build(story.days[number])
        if number:
            _kill_after_first_ledger(project)
        project.build(number).ok()
    for name, model in models.items():
        assert_agrees(project.sql, name, model)


def _kill_after_first_ledger(project):
    if project.host == "dbt":
        process, done = project.start("dbt", "build"), "OK created"
    else:
        script = Path(harness.__file__).with_name("sqlmesh_on_day.py")
        tomorrow = f"{datetime.now(UTC) + timedelta(days=1):%Y-%m-%d %H:%M:%S}"
        process, done = project.start("python", "-u", str(script), tomorrow), "[1/1]"
    with process:
        for line in process.stdout:
            if done in line and "__ledger" in line:
                process.kill()
    assert process.returncode == -signal.SIGKILL
