"""Marked private values go through failures, edits and a replay, and are sought everywhere."""

import os
import re
import subprocess
from itertools import groupby

from integration_tests.harness.commands import BIN

SPECS = """
spec_version: 1
entities:
  person:
    grain: one row per person
    key: [id]
    source: people
    materialization: incremental_by_key
    unmapped: [$._ingested_at, $._source_row_id, $.note]
    quarantine: {retention: 90d}
    erasures: {source: requests, key: {id: $.person}}
    fields:
      id: int
      age: {type: int, quality: [{rule: range, max: 99, on_fail: quarantine}]}
      email: {type: string, classification: pii}
      token: {type: string, classification: secret}
      pin: {type: string, from: $.profile.pin, classification: internal}
  login:
    grain: one row per token
    key: [token]
    source: logins
    quarantine: {retention: 30d}
    fields: {token: {type: string, classification: secret}, tries: int}
  contact:
    grain: one row per person
    key: [id]
    source: silver.person
    scd: type2
    fields: {id: int, former: {type: string, from: $.email}, email: string, token: string}
---
marts_version: 1
marts:
  people: {grain: person, base: person, fields: [id, age, email]}
"""
SOURCES = """
create table bronze.people as
select *, cast(id as text) as _source_row_id, timestamp '2024-01-01' as _ingested_at from (values
  (1, 120, 'a', 'SECRET-1', null,
    '{"pin": "SECRET-5", "kin": [{"SSN": "REDACTED-1", "name": "Ida"}]}'),
  (2, 121, 'ERASED-1', 'ERASED-2', 'ERASED-3', '{"kin": "{\\"ssn\\": \\"REDACTED-2\\"}"}'),
  (3, 30, 'ERASED-4', 'ERASED-5', null, '{"pin": "ERASED-6"}'),
  (4, 31, 'b', 'SECRET-2', null, null)) t(id, age, email, token, note, profile);
create table bronze.logins as
select * from (values ('SECRET-3', '1'), ('SECRET-4', 'x')) t(token, tries);
create table bronze.requests (person int)
"""
MARK = re.compile(r"(SECRET|REDACTED|ERASED)-\d")


def test_no_marked_value_is_left_outside_its_own_column(project):
    project.write_specs(SPECS)
    project.sql(SOURCES)
    said = [project.build().ok()]
    assert {("REDACTED", "raw"), ("ERASED", "raw"), ("ERASED", "email")} <= stored(project)

    # The rejects leave the source, so nothing reads them again.
    project.sql(
        "delete from bronze.people where id < 3; insert into bronze.requests values (2), (3)"
    )
    project.sql("insert into bronze.logins values ('SECRET-3', '2')")
    said.append(project.build(1, "run --select +login"))
    assert "key_unique fails" in " ".join(said[-1].output.split())
    project.sql("delete from bronze.logins where tries = '2'")

    project.edit("      token: {type: string,", "      token: {type: int,")
    said.append(project.build(2, "run --select +person"))
    assert "Changing token from" in said[-1].output

    project.edit("      token: {type: int,", "      token: {type: string,")
    project.edit("classification: internal", "classification: secret")
    project.edit("90d}", "90d, redact: [$.profile.kin.ssn]}")
    project.edit("former: {type: string, from: $.email}, ", "")
    project.edit("max: 99", "max: 150")
    said.append(project.build(3).ok())
    said.append(project.bloomery("replay").ok())
    assert "2 rejects cannot be replayed" in said[-1].output
    said.append(project.bloomery("docs", "--out", "site").ok())
    if project.host == "sqlmesh":
        drop_old_versions(project)

    assert stored(project) == {("SECRET", "token"), ("SECRET", "pin")}  # their own columns
    assert project.sql("select id, email, token from silver.contact order by id") == [
        (3, None, None),
        (4, "b", "SECRET-2"),
    ]
    kept = "select count(*) from silver.person__reject where cast(raw as text) like '%Ida%'"
    assert project.sql(kept) == [(1,)]
    assert [each.output for each in said if MARK.search(each.output)] == []
    files = [p for p in project.root.rglob("*") if p.is_file() and ".duckdb" not in p.name]
    assert {".log", ".html"} <= {each.suffix for each in files}
    assert [p for p in files if MARK.search(p.read_text(encoding="latin-1"))] == []


def drop_old_versions(project):
    command, env = [BIN / "sqlmesh", "janitor", "--ignore-ttl"], os.environ | project.env
    subprocess.run(
        command, input=b"y\n", cwd=project.root, env=env, capture_output=True, check=True
    )


def stored(project):
    """Each kind of mark, with the name of a column that holds it, in any schema but bronze."""
    columns = project.sql(
        "select table_schema, table_name, column_name from information_schema.columns "
        "where table_schema not in ('bronze', 'information_schema', 'pg_catalog') order by 1, 2"
    )
    selects = []
    for (schema, table), group in groupby(columns, lambda each: each[:2]):
        cells = ", ".join(f"""concat('{name} ', cast("{name}" as text))""" for *_, name in group)
        selects.append(f'select array[{cells}] from "{schema}"."{table}"')
    texts = (text for (row,) in project.sql(" union all ".join(selects)) for text in row)
    return {(kind, text.split()[0]) for text in texts for kind in MARK.findall(text)}
