"""Filters given as instants set the range of `fill`, by the days of the role's zone."""

from datetime import date, timedelta

import pytest

from bloomery import MetricRequest, errors
from bloomery.planner import parse_filter_json
from tests.metrics.world import world_ir

# The visits all lie between these two, which are midnights in New York.
SINCE, UNTIL = "2023-01-01T05:00:00Z", "2025-01-01T05:00:00Z"


@pytest.fixture
def ask(planner, warehouse):
    def rows(metric: str, by: str, tests: dict) -> list[tuple]:
        request = MetricRequest([metric], [by], parse_filter_json({"seen_at": tests}), fill=True)
        return warehouse.sql(planner.plan(world_ir(), request, dialect="duckdb").sql).fetchall()

    return rows


@pytest.mark.parametrize(
    ("tests", "first", "last"),
    [
        ({"$gte": SINCE, "$lt": UNTIL}, date(2023, 1, 1), date(2024, 12, 31)),
        ({"$gt": "2023-01-01T04:59:00Z", "$lte": UNTIL}, date(2022, 12, 31), date(2025, 1, 1)),
    ],
)
def test_the_days_run_from_one_instant_to_the_other(ask, tests, first, last):
    rows = ask("visit_count", "day", tests)

    assert [day for day, _ in rows] == [
        first + timedelta(n) for n in range((last - first).days + 1)
    ]
    assert rows[0][1] == rows[-1][1] == 0


def test_a_running_total_is_carried_to_the_last_instant(ask):
    total = sum(count for _, count in ask("visit_count", "month", {"$lt": UNTIL}))

    assert total > 0
    assert ask("visits_ever", "month", {"$lt": UNTIL})[-1] == (date(2024, 12, 1), total)


def test_an_instant_at_the_end_of_time_is_refused(ask):
    with pytest.raises(errors.InvalidRequest, match="the periods would run from 0001"):
        ask("visit_count", "day", {"$gte": "0001-01-01T00:00:00Z"})
