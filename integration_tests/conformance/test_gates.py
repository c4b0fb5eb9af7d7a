"""A gate passes in silence, and stops with the same words on every engine."""

import re

import pytest

from bloomery_core.base.types import INT, STRING
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Column
from bloomery_core.lower.gates import GroupCheck, breach, gate

CODE = Column("code", STRING)


def run_gate(engine, rows):
    things = engine.source("things")
    breaches = [
        GroupCheck("key_unique", "", (CODE,)).breaches(things),
        sql.select(breach("size_min", [CODE]), things, where=sql.eq(sql.column("size"), 0)),
    ]
    source = engine.table({"code": STRING, "size": INT}, rows)
    return engine.rows(gate("entity 'thing'", breaches), things=source)


def test_a_gate_gives_no_row_where_nothing_is_breached(engine):
    assert run_gate(engine, [["a", 1], [None, 1], [None, 1]]) == []


def test_a_gate_counts_every_row_and_names_three_offenders_against_each_rule(engine):
    rows = [["c", 0], ["a", 0], ["a", 0], ["B", 0], [None, 0], ["z", 1], ["z", 1], ["z", 1]]
    message = (
        "entity 'thing' is not published: key_unique fails on 5 row(s) (code=a; code=z); "
        "size_min fails on 5 row(s) (code=B; code=NULL; code=a)"
    )
    with pytest.raises(Exception, match=re.escape(message)):
        run_gate(engine, rows)
