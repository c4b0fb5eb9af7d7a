"""Adds up the rows that a request lists, to compare them with its answer."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from bloomery.errors import UnreachableAtGrain
from tests.metrics import brute_force
from tests.metrics.questions import question
from tests.metrics.world import world_ir


def listable(planner, seeds):
    """Random requests for one measure that is a total, or the total of a snapshot."""
    for request, policy in map(question, seeds):
        metric = brute_force.METRICS[name := request.metrics[0]]
        is_total = isinstance(metric, brute_force.Measure) and not metric.window
        if is_total and metric.rule in (None, "first", "last") and metric.agg != "percentile":
            alone = replace(request, metrics=(name,), order_by=(), limit=None, fill=False)
            # A dimension may be spelled as another of the request's marts has it.
            with suppress(UnreachableAtGrain):
                planner.plan(world_ir(), alone, dialect="duckdb", policy=policy)
                yield alone, policy


def assert_rows_give_the_answer(planner, fetch, dialect, request, policy):
    plan = planner.plan(world_ir(), replace(request, rows=True), dialect=dialect, policy=policy)
    (name,), width = request.metrics, len(request.dimensions)
    names = [each.name for each in plan.columns]
    value = names.index(name) if plan.columns[-1].role != "measure" else -1
    groups = defaultdict(list)
    for row in fetch(plan.sql):
        groups[tuple(row[:width])].append(row[value])

    agg = brute_force.METRICS[name].agg
    totals = {key: brute_force.aggregated(agg, values) for key, values in groups.items()}
    expected = {row[:width]: row[width] for row in brute_force.answer(request, policy)}
    nothing = (None, 0) if agg.startswith("count") else (None,)
    assert {key: each for key, each in totals.items() if each not in nothing} == {
        key: each for key, each in expected.items() if each not in nothing
    }, (request, policy)
