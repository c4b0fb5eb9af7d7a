"""`check` refuses a correlated subquery for Trino just where Trino would fail on it."""

import pytest

from bloomery_core.base.errors import UnsupportedByTarget
from bloomery_core.engines import get_dialect
from integration_tests.engines.spark.test_subqueries import OURS, model, rows
from tests.support.engines import connect

EARLIER = "FROM sale s WHERE s.customer < c.id"
# A value for each customer `c`.
RUNS = [
    f"(SELECT COUNT(*) + c.id {OURS})",
    f"(SELECT SUM(qty) {EARLIER})",
    f"(SELECT qty {OURS} ORDER BY day DESC LIMIT 1)",
    "(SELECT name FROM customer b WHERE b.id = c.boss)",
    f"EXISTS (SELECT 1 {OURS} GROUP BY day HAVING SUM(qty) > 2)",
    f"EXISTS (SELECT 1 {EARLIER} GROUP BY customer HAVING SUM(qty) > 2)",
    f"c.id NOT IN (SELECT qty {EARLIER})",
    f"c.id > ALL (SELECT SUM(qty) {OURS} GROUP BY day)",
]
FAILS = [
    f"1 IN (SELECT qty {OURS} UNION ALL SELECT id {OURS})",
    f"(SELECT SUM(qty * c.id) {OURS})",
    f"(SELECT qty {OURS} ORDER BY ABS(qty - c.id) LIMIT 1)",
    f"EXISTS (SELECT 1 {OURS} AND EXISTS (SELECT 1 FROM sale t WHERE t.id = c.boss))",
    "(SELECT id + c.id FROM customer b WHERE b.id = c.boss)",
    f"1 > ALL (SELECT RANK() OVER (ORDER BY qty) {OURS})",
    f"(SELECT SUM(qty) {OURS} HAVING SUM(qty) > 2)",
    f"0 IN (SELECT COUNT(*) {OURS})",
    f"2 IN (SELECT DISTINCT qty {OURS})",
    f"(SELECT qty {EARLIER} ORDER BY day DESC LIMIT 1)",
    f"EXISTS (SELECT 1 {EARLIER} GROUP BY day HAVING SUM(qty) > 2)",
]


@pytest.mark.parametrize("value", FAILS)
def test_what_trino_cannot_join_is_refused(value):
    with pytest.raises(UnsupportedByTarget, match=r"model.sql:1.*trino takes no correlated"):
        get_dialect("trino").check_limits(model(value))


@pytest.mark.engines
def test_trino_fails_on_those_and_gives_the_same_rows_for_the_rest():
    with connect("trino") as engine, connect("duckdb") as reference:
        for value in RUNS:
            engine.dialect.check_limits(ir := model(value))
            assert rows(engine, ir) == rows(reference, ir), value
        for value in FAILS:
            with pytest.raises(Exception, match=r"(?i)correlat|not supported"):
                rows(engine, model(value))
