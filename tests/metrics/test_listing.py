"""The rows behind a number come to that number."""

import pytest

from bloomery import MetricRequest
from bloomery.errors import InvalidRequest
from tests.metrics.listings import assert_rows_give_the_answer, listable
from tests.metrics.world import world_ir


def test_the_rows_of_a_random_request_give_the_brute_force_answer(planner, warehouse):
    def fetch(sql):
        return warehouse.sql(sql).fetchall()

    requests = [*listable(planner, range(240))]
    for request, policy in requests:
        assert_rows_give_the_answer(planner, fetch, "duckdb", request, policy)

    reached = {request.metrics[0] for request, _ in requests}
    assert {"revenue", "eu_revenue", "priced_lines", "stock_last", "shelf_last"} <= reached


@pytest.mark.parametrize(
    ("metrics", "words"),
    [
        ("week_revenue", "windows reach into other periods"),
        ("growth", "rows of other periods"),
        ("look_to_buy", "rows of 'looks' and of 'buys'"),
        ("stock_avg", "several snapshots"),
        ("order_value", "not read from the same rows"),
        ("stock_last,stock_first", "not read from the same rows"),
    ],
)
def test_a_number_that_no_rows_add_up_to_is_refused(planner, metrics, words):
    request = MetricRequest(metrics.split(","), rows=True)

    with pytest.raises(InvalidRequest, match=words):
        planner.plan(world_ir(), request, dialect="duckdb")
