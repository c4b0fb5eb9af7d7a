"""A sum is accepted exactly where it is right, and then equals the total of the value's owner."""

import os
from functools import cache

import pytest

from bloomery import DefaultNaming, LruManifestHydrator, MetricFlowPlanner, MetricRequest
from bloomery_core.base.errors import BloomeryError
from tests.facts.chains import ROWS, Chain, Specs
from tests.steps.projects import built, compiled

SEEDS = range(int(os.environ.get("BLOOMERY_CHAINS", "100")))
chain_of = cache(Chain)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_chain_is_refused_if_and_only_if_its_sum_is_wrong(seed):
    chain = chain_of(seed)
    specs = Specs.of([chain])
    try:
        compiled(specs.text(), specs.files)
        codes = set()
    except BloomeryError as error:
        codes = {each.code for each in error.failures}

    expected = {"FanoutRisk", "FalseAdditivityClaim"} if chain.is_average else {"FanoutRisk"}
    assert bool(codes) == chain.is_wrong, (codes, specs.text(), specs.files)
    assert codes <= expected


def test_each_accepted_sum_is_the_total_of_the_entity_that_owns_the_value():
    right = [chain for chain in map(chain_of, SEEDS) if not chain.is_wrong]
    specs = Specs.of(right)
    tables = (
        f"create table bronze.{name} as from (values {str([(*r.values(),) for r in rows])[1:-1]}) "
        f"t({', '.join(rows[0])})"
        for name, rows in ROWS.items()
    )
    host, ir = (
        built(specs.text(), specs.files, ";".join(tables)),
        compiled(specs.text(), specs.files),
    )

    planner = MetricFlowPlanner(LruManifestHydrator(DefaultNaming()))

    def answer(chain):
        plan = planner.plan(ir, MetricRequest(metrics=(chain.name,)), dialect="duckdb")
        return host.fetch(plan.sql)[0][0]

    assert {c.name: answer(c) for c in right} == {c.name: c.total for c in right}


def test_the_chains_make_every_move_and_often_go_wrong():
    chains = list(map(chain_of, SEEDS))

    assert len({move for chain in chains for move in chain.moves}) == 21
    assert 0.3 < sum(chain.is_wrong for chain in chains) / len(chains) < 0.7
    assert any(chain.is_average for chain in chains)
