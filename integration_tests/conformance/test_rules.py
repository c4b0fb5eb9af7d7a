"""Rules that compare rows. Those of one field are in the conformance table."""

import random

from bloomery_core.base.types import parse_type
from bloomery_core.ir.entities import Span
from bloomery_core.lower import sql
from bloomery_core.lower.entity.overlaps import overlaps


def test_no_overlap_fires_where_a_comparison_of_all_pairs_does(engine):
    draw = random.Random(0)
    values = [None, *range(12)]
    ranges = [[draw.choice([None, *range(40)]), *draw.choices(values, k=2)] for _ in range(200)]

    def inside(owner, start, end):
        is_placed = owner is not None and start is not None
        return (
            {(owner, n) for n in range(start, 99 if end is None else end)} if is_placed else set()
        )

    held = [inside(*each) for each in ranges]
    expected = [any(a & b for b in held if b is not a) for a in held]
    source = engine.table(dict.fromkeys(("owner", "low", "high"), parse_type("int")), ranges)
    outputs = {"n": sql.column("n"), "fires": overlaps(Span(("owner",), "low", "high"), [])}
    rows = engine.rows(sql.select(outputs, engine.source("things")), things=source)
    assert [fires for _, fires in sorted(rows)] == expected
    assert 20 < sum(expected) < 180
