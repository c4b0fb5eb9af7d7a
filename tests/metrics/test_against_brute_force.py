import os

import pytest

from bloomery.errors import CurrencyMismatch
from tests.metrics import brute_force
from tests.metrics.questions import MONEY, question, question_about_money, spanning_question
from tests.metrics.world import world_ir

REQUESTS = int(os.environ.get("BLOOMERY_RANDOM_REQUESTS", "250"))


@pytest.mark.parametrize("seed", range(REQUESTS))
@pytest.mark.parametrize("draw", [question, spanning_question])
def test_a_random_request_gives_the_brute_force_answer(draw, seed, planner, warehouse):
    request, policy = draw(seed)

    plan = planner.plan(world_ir(), request, dialect="duckdb", policy=policy)
    result = warehouse.sql(plan.sql)

    assert result.fetchall() == brute_force.answer(request, policy), (request, policy)
    assert result.columns == [column.sql_alias for column in plan.columns]
    assert [*map(str, result.types)] == [_duckdb_type(column.type) for column in plan.columns]


def test_amounts_are_added_exactly_when_they_share_a_currency(planner, warehouse):
    refused = 0
    for seed in range(REQUESTS // 2):
        request, policy = question_about_money(seed)
        if brute_force.mixes_currencies(request, policy):
            refused += 1
            with pytest.raises(CurrencyMismatch, match="group by 'currency'"):
                planner.plan(world_ir(), request, dialect="duckdb", policy=policy)
        else:
            plan = planner.plan(world_ir(), request, dialect="duckdb", policy=policy)
            rows = warehouse.sql(plan.sql).fetchall()
            assert rows == brute_force.answer(request, policy), (request, policy)

    assert REQUESTS / 10 < refused < REQUESTS / 3


def _duckdb_type(logical) -> str:
    names = {"string": "VARCHAR", "int": "BIGINT", "bool": "BOOLEAN"}
    return names.get(logical.kind, str(logical).upper())


def test_the_random_requests_reach_every_metric_and_rollup(planner):
    requests = [draw(n)[0] for draw in (question, spanning_question) for n in range(REQUESTS)]
    plans = [planner.plan(world_ir(), request, dialect="duckdb") for request in requests]

    assert {
        *MONEY,
        *(name for each in requests for name in each.metrics),
    } == brute_force.METRICS.keys()
    assert {"monthly", "daily", "packing", "traffic"} <= {
        mart for plan in plans for mart in plan.marts
    }
