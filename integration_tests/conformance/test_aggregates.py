"""Aggregates and windows, beyond their rows in the conformance table."""

import pytest

from bloomery.doctor.table.aggregates import COLUMNS, TOTALS, WINDOWS, evaluated, totals
from bloomery_core.ir.aggregates import Aggregate
from bloomery_core.typecheck import aggregates, window_functions


def test_of_nothing_only_a_count_is_not_null(engine):
    [values] = evaluated(engine, totals(TOTALS), Aggregate, [[None] * len(COLUMNS)])
    assert values == (100, 0, *[None] * (len(TOTALS) - 2))


@pytest.mark.parametrize(
    ("functions", "cases"), [(aggregates.ARGUMENTS, TOTALS), (window_functions.ARGUMENTS, WINDOWS)]
)
def test_the_cases_use_every_function(functions, cases):
    written = " ".join(cases) + " ".join(cases).replace("(DISTINCT ", "_DISTINCT(")
    assert [name for name in functions if f"{name.upper()}(" not in written] == []
