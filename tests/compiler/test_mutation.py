"""Whatever is done to a valid spec gives a located error, or SQL that the engine accepts."""

import json
import os
import random
import re

import pytest

from bloomery_core.base.errors import BloomeryError, InvariantViolated
from tests.compiler.mutation import as_text, garbled, mutated
from tests.compiler.sample import SAMPLE, build_on_empty_sources, compiled, edited

SEEDS = range(*map(int, os.environ.get("MUTATION_SEEDS", "0:200").split(":")))
"""Set `MUTATION_SEEDS=start:stop` for a longer search."""


def compiled_or_refused(text):
    try:
        return compiled(text)
    except InvariantViolated:
        raise
    except BloomeryError as error:
        failures = error.failures
    for failure in failures:
        assert failure.at, failure
        assert failure.at.line, failure
        assert failure.hint, failure
    return None


def test_the_sample_builds():
    host = build_on_empty_sources(SAMPLE, compiled())
    assert host.fetch("select count(*) from gold.mart_lines") == [(0,)]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mutated_spec(seed):
    text = as_text(mutated(seed))
    # A build costs as much as thirty compiles.
    if (ir := compiled_or_refused(text)) and seed % 10 == 0:
        build_on_empty_sources(text, ir)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_garbled_text(seed):
    compiled_or_refused(garbled(seed))


SIDE_PIECES = [
    *("sum", "AVG", "count", "median", "line", "order", "customer", "tariff", "amount", "total"),
    *("order_id", "sku", "details", "by", " by ", " ", "\n", "é", *"().,*'"),
]


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_a_damaged_side_of_a_reconcile_check(seed):
    draw, side = random.Random(seed), ["sum(line.amount) by order_id", "order.total"][seed // 2 % 2]
    parts = re.findall(r"\w+|.", side)
    for _ in range(draw.choice((1, 1, 2))):
        start = draw.randrange(len(parts))
        parts[start : start + draw.choice((0, 1, 1))] = [draw.choice(SIDE_PIECES)]
    text = edited({side: json.dumps("".join(parts))})
    if ir := compiled_or_refused(text):
        build_on_empty_sources(text, ir)
