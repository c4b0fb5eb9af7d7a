"""What `bloomery status` takes for unusual, and what it lets be."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from bloomery.health.history import BuildCounts
from bloomery.health.report import trend
from bloomery.health.unusual import unusual

MONDAY = datetime(2024, 1, 1, tzinfo=UTC)


def kinds(rows, rejects=None, days=None, now=0.5):
    days = days or range(len(rows))
    builds = [
        BuildCounts(str(day), MONDAY + timedelta(day), kept, rejected, 0, 0, {})
        for day, kept, rejected in zip(days, rows, rejects or [0] * len(rows), strict=True)
    ]
    return [each.kind for each in unusual(builds, builds[-1].built_at + timedelta(now))]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([1000], []),
        ([1000, 5000], []),
        ([1000, 600], ["rows"]),
        ([3, 2], []),
        ([1000, 1010, 990, 1005, 1020], []),
        ([1000, 1010, 990, 1005, 2000], ["rows"]),
        ([1000, 1010, 990, 1005, 600], ["rows"]),
        ([1000, 1010, 990, 1005, 600, 1000], []),
        ([1000, 2000, 3000, 4000, 5100], []),
        ([1000, 2000, 3000, 4000, 4000], ["rows"]),
        ([1000, 1000, 2000, 2000, 3000, 3000, 4000], []),
        ([900, 900, 900, 900, 900, 200, 200] * 3 + [900] * 5 + [200], []),
    ],
)
def test_rows_are_held_against_the_trend(rows, expected):
    assert kinds(rows) == expected


@pytest.mark.parametrize(
    ("rejects", "expected"),
    [
        ([10, 12, 9, 11, 15], []),
        ([10, 12, 9, 11, 60], ["rejects"]),
        ([10, 12, 9, 11, 10, 12, 60, 60], ["rejects"]),
        ([60, 60, 60, 0], []),
        ([0, 0, 0, 1], []),
        ([0, 30], ["rejects"]),
    ],
)
def test_rejects_are_held_against_their_usual_share(rejects, expected):
    assert kinds([1000] * len(rejects), rejects) == expected


def test_a_bad_delivery_shows_in_a_large_table():
    rows = [1_000_000, 1_001_000, 1_002_000, 1_003_000, 1_003_500]
    assert kinds(rows, [5000, 5005, 5010, 5015, 5515]) == ["rejects"]


def test_a_build_is_late_by_its_own_rhythm():
    weekdays = [0, 1, 2, 3, 4, 7, 8, 9, 10, 11]
    assert kinds([9] * 10, days=weekdays, now=3.1) == []
    assert kinds([9] * 10, days=weekdays, now=4) == ["late"]
    assert kinds([9] * 5, now=2.1) == ["late"]
    assert kinds([9] * 5, days=[n / 1000 for n in range(5)], now=30) == []


def test_ordinary_noise_is_seldom_unusual():
    draw, alarms = random.Random(1), 0
    for _ in range(200):
        rows = [round(draw.gauss(1000, 50)) for _ in range(14)]
        rejects = [sum(draw.random() < 0.1 for _ in range(200)) for _ in rows]
        alarms += bool(kinds(rows, rejects))
    assert alarms <= 2


def test_a_trend_starts_at_zero_and_hides_no_small_count():
    assert trend([0, 1, 50, 100]) == "▁▂▅█"
