"""A query counts each key of a type2 entity once, or is refused."""

import pytest

from tests.steps.projects import built, refusal

SPECS = """\
spec_version: 1
entities:
  plan:
    grain: a plan
    key: [id]
    source: plans
    scd: type2
    history: {changed_at: changed}
    fields: {id: int, fee: int, changed: timestamp}
  sale:
    grain: a sale
    key: [id]
    source: sales
    fields: {id: int, plan_id: int, day: date, shipped: date, amount: int}
"""
ROWS = """
CREATE TABLE bronze.plans AS FROM (VALUES
  (1, 100, '2024-01-01'), (1, 120, '2024-02-01'), (2, 50, '2024-01-01')) t(id, fee, changed);
CREATE TABLE bronze.sales AS FROM (VALUES
  (1, 1, '2024-01-15', '2024-02-02', 10), (2, 1, '2024-02-01', '2024-02-03', 20)
) t(id, plan_id, day, shipped, amount)
"""
JOINED = "SELECT SUM(amount) AS x FROM sale s JOIN plan p ON p.id = plan_id AND "
END = "COALESCE(valid_to, TIMESTAMP '9999-01-01 00:00:00')"
MONTHS = (
    "SELECT m.start, SUM(fee) AS x FROM periods(DATE '2024-02-01', DATE '2024-02-01', 'month') "
    "AS m(start) JOIN plan ON valid_from < m.start + INTERVAL '1' MONTH AND {} GROUP BY m.start"
)


@pytest.mark.parametrize(
    ("body", "total"),
    [
        (f"{JOINED} day >= valid_from AND day < {END}", 30),
        (f"{JOINED} valid_from < day AND (valid_to IS NULL OR valid_to >= day)", 30),
        (f"{JOINED} valid_from::date <= day AND (day < valid_to::date OR valid_to IS NULL)", 30),
        (
            f"{JOINED} valid_from::date <= day AND day < {END}::date",
            30,
        ),
        (f"{JOINED} valid_from <= day AND COALESCE(valid_to > day, TRUE)", 30),
        (f"{JOINED} valid_from <= day AND (valid_to IS NULL OR NOT day >= valid_to)", 30),
        (MONTHS.format(f"{END} >= m.start + INTERVAL '1' MONTH"), 170),
        (MONTHS.format(f"TRUE WHERE {END} >= m.start + INTERVAL '1' MONTH"), 170),
        (
            f"WITH p AS (SELECT fee, valid_from AS since, {END} AS till FROM plan) "
            "SELECT SUM(fee) AS x FROM p WHERE since <= '2024-01-31' AND till > '2024-01-31'",
            150,
        ),
        (
            "SELECT YEAR(valid_from) AS y, SUM(fee) AS x FROM plan WHERE fee > 100 GROUP BY 1",
            120,
        ),
        ("SELECT SUM(fee) AS x FROM plan WHERE valid_to IS NULL", 170),
        ("SELECT SUM(fee) FILTER (WHERE valid_to IS NULL) AS x FROM plan", 170),
        (
            "SELECT SUM(fee) AS x FROM (SELECT * FROM plan "
            "QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY changed) = 1) AS firsts",
            150,
        ),
        (
            "SELECT SUM(change) AS x FROM (SELECT *, fee - COALESCE(LAG(fee) OVER "
            "(PARTITION BY id ORDER BY valid_from), 0) AS change FROM plan) AS changes",
            170,
        ),
        ("SELECT SUM(fee * DATE_DIFF('day', valid_from, valid_to)) AS x FROM plan", 3100),
        (f"{JOINED.replace('amount', 'amount * fee')} day >= valid_from AND day < {END}", 3400),
        ("-- bloomery: per_row = fee\nSELECT SUM(fee) AS x FROM plan", 270),
    ],
)
def test_one_version_of_each_key_adds_up(body, total):
    assert built(SPECS, {"m.sql": body}, ROWS).fetch("SELECT x FROM silver.m") == [(total,)]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (f"{JOINED} day BETWEEN valid_from AND {END}", "FanoutRisk"),
        (f"{JOINED} valid_from <= day AND (day <= valid_to OR valid_to IS NULL)", "FanoutRisk"),
        (f"{JOINED} valid_from <= shipped AND day < {END}", "FanoutRisk"),
        (f"{JOINED} valid_from::date <= day AND day < {END}", "FanoutRisk"),
        (f"{JOINED} (valid_to IS NULL OR valid_from < day)", "FanoutRisk"),
        (f"{JOINED} valid_from <= day AND NOT day > {END}", "FanoutRisk"),
        (MONTHS.format(f"{END} >= m.start"), "HistoricalFanout"),
        ("SELECT SUM(fee) AS x FROM plan", "HistoricalFanout"),
        ("SELECT id, SUM(fee * 12) OVER () AS x FROM plan", "HistoricalFanout"),
        ("WITH p AS (SELECT * FROM plan) SELECT SUM(fee) AS x FROM p", "HistoricalFanout"),
        ("WITH p AS (SELECT id, fee FROM plan) SELECT SUM(fee) AS x FROM p", "HistoricalFanout"),
        (
            "WITH p AS (SELECT fee * 12 AS f FROM plan) SELECT SUM(f) AS x FROM p",
            "HistoricalFanout",
        ),
    ],
)
def test_several_versions_are_refused(body, code):
    failure, _ = refusal(SPECS, {"m.sql": body})
    assert failure.code == code
    assert "keep one version" in failure.hint
