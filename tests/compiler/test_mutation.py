"""Whatever is done to a valid spec gives a located error, or SQL that the engine accepts."""

import os

import pytest

from bloomery_core.errors import BloomeryError, InvariantViolated
from bloomery_core.lower.blueprint import Own
from bloomery_core.lower.context import Context
from bloomery_core.naming import DefaultNaming
from integration_tests.days.bare_host import BareHost
from tests.compiler.mutation import as_text, garbled, mutated
from tests.compiler.sample import SAMPLE, compiled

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


def build_on_empty_sources(text, ir):
    host, context, tables = BareHost(), Context(ir, DefaultNaming()), {}
    if rates := ir.fx_rates:
        tables[context.supplied(rates.relation)] = {
            **dict.fromkeys((rates.from_currency, rates.to_currency), "text"),
            **dict.fromkeys((rates.valid_from, rates.valid_to), "date"),
            rates.rate: "decimal(18,9)",
        }
    for mapping in (mapping for entity in ir.entities for mapping in entity.mappings):
        paths = (*mapping.paths_read, *mapping.unmapped, *filter(None, [mapping.each]))
        columns = tables.setdefault(context.source(mapping.source), {"present": "text"})
        columns |= {path.column.lower(): "text" for path in paths if path.column}
    for table, columns in tables.items():
        if not isinstance(table, Own):
            listed = ", ".join(f"{host.identifier(name)} {kind}" for name, kind in columns.items())
            host.fetch(
                f"create schema if not exists {host.identifier(getattr(table, 'schema', 'main'))}"
            )
            host.fetch(f"create table {host.relation(table)} ({listed})")
    host.load(text)
    host.build()
    return host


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
