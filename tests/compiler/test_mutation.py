"""Whatever is done to a valid spec gives a located error, or SQL that the engine accepts."""

import os

import pytest

from bloomery_core.errors import BloomeryError, InvariantViolated
from tests.compiler.mutation import as_text, garbled, mutated
from tests.compiler.sample import SAMPLE, build_on_empty_sources, compiled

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
