import os

import pytest

from tests.metrics import brute_force
from tests.metrics.questions import question
from tests.metrics.world import world_ir

REQUESTS = int(os.environ.get("BLOOMERY_RANDOM_REQUESTS", "240"))


@pytest.mark.parametrize("seed", range(REQUESTS))
def test_a_random_request_gives_the_brute_force_answer(seed, planner, warehouse):
    request, policy = question(seed)

    plan = planner.plan(world_ir(), request, dialect="duckdb", policy=policy)
    result = warehouse.sql(plan.sql)

    assert result.fetchall() == brute_force.answer(request, policy), (request, policy)
    assert result.columns == [column.sql_alias for column in plan.columns]
    assert [*map(str, result.types)] == [_duckdb_type(column.type) for column in plan.columns]


def _duckdb_type(logical) -> str:
    names = {"string": "VARCHAR", "int": "BIGINT", "bool": "BOOLEAN"}
    return names.get(logical.kind, str(logical).upper())


def test_the_random_requests_reach_every_metric_and_rollup(planner):
    requests = [question(seed)[0] for seed in range(REQUESTS)]
    plans = [planner.plan(world_ir(), request, dialect="duckdb") for request in requests]

    assert {name for each in requests for name in each.metrics} == brute_force.METRICS.keys()
    assert {"monthly", "daily"} <= {mart for plan in plans for mart in plan.marts}
