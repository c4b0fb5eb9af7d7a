"""The planner's SQL on the engines that need a server, in a session that is not in UTC."""

from uuid import uuid4

import pytest

from bloomery import LruManifestHydrator, MetricFlowPlanner, PrefixNaming
from integration_tests.conformance.engines import connect
from tests.metrics import brute_force, world
from tests.metrics.questions import question

pytestmark = pytest.mark.engines

REQUESTS = {"postgres": 160, "trino": 16}


@pytest.mark.parametrize("dialect", REQUESTS)
def test_random_requests_give_the_brute_force_answer(dialect):
    naming = PrefixNaming(f"metrics_{uuid4().hex[:8]}")
    planner = MetricFlowPlanner(LruManifestHydrator(naming))
    with connect(dialect) as engine:
        world.load(lambda statement: engine.cursor().execute(statement), dialect, naming)
        for seed in range(REQUESTS[dialect]):
            request, policy = question(seed)
            plan = planner.plan(world.world_ir(), request, dialect=dialect, policy=policy)

            assert engine.fetch(plan.sql) == brute_force.answer(request, policy), (seed, request)
