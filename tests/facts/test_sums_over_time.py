"""Running totals, the rounds of a recursion, and totals for each date."""

import pytest

from tests.steps.projects import compiled, refusal

SPECS = """\
spec_version: 1
entities:
  sale: {grain: g, key: [id], source: s, fields: {id: int, who: int, day: date, amount: int}}
  stock: {grain: g, key: [who, day], source: t, fields: {who: int, day: date, amount: int}}
  staff: {grain: g, key: [id], source: u, fields: {id: int, boss: int, pay: int}}
"""
DAILY = "SELECT who, day, SUM(amount) AS x FROM sale GROUP BY 1, 2"
RUNNING = f"SELECT who, day, SUM(x) OVER (PARTITION BY who ORDER BY day) AS x FROM ({DAILY})"
DOWN = """SELECT id AS top, id, pay FROM staff {}
    UNION ALL SELECT top, s.id, {}.pay FROM t JOIN staff s ON s.boss = t.id"""
UP = """SELECT id AS top, pay FROM staff
    UNION ALL SELECT s.boss, t.pay FROM t JOIN staff s ON s.id = t.top"""
COUNTED = "SELECT id, 1 AS n, pay FROM staff UNION ALL SELECT id, n + 1, pay FROM t WHERE n < 3"


def judge(code, specs, **files):
    files = {f"{name}.sql": text for name, text in files.items()}
    if code:
        assert refusal(SPECS + specs, files)[0].code == code
    else:
        assert compiled(SPECS + specs, files).steps


@pytest.mark.parametrize(
    ("text", "is_refused"),
    [
        ("SELECT SUM(x) FROM t", True),
        ("SELECT who, SUM(GREATEST(x, 0) * who) FROM t GROUP BY 1", True),
        ("SELECT SUM(x) FROM (SELECT day, SUM(x) AS x FROM t GROUP BY 1)", True),
        ("SELECT SUM(x) FROM (SELECT MAX(x) AS x FROM t GROUP BY who, MONTH(day))", True),
        (
            "SELECT SUM(x) FROM (SELECT SUM(pay) OVER (ORDER BY id ROWS 2 PRECEDING) x FROM staff)",
            True,
        ),
        ("-- bloomery: per_row = x\nSELECT SUM(x) FROM t", False),
        ("SELECT day, SUM(x) FROM t GROUP BY 1", False),
        ("SELECT SUM(x) FROM t WHERE day = run_date", False),
        ("SELECT who, x, COUNT(*) FROM t GROUP BY 1, 2", False),
        ("SELECT MAX(x), AVG(x) FROM t", False),
        ("SELECT SUM(x) FROM (SELECT MAX(x) AS x FROM t GROUP BY who)", False),
        (
            "SELECT SUM(d) FROM (SELECT x - LAG(x) OVER (PARTITION BY who ORDER BY day) d FROM t)",
            False,
        ),
    ],
)
def test_a_running_total_is_summed_only_across_its_partitions(text, is_refused):
    judge(is_refused and "FalseAdditivityClaim", "", t=RUNNING, made=text)


@pytest.mark.parametrize(
    ("rounds", "select", "is_refused"),
    [
        (COUNTED, "SUM(pay) FROM t", True),
        (COUNTED, "id, SUM(pay) FROM t GROUP BY 1", True),
        (COUNTED, "n, SUM(pay) FROM t GROUP BY 1", False),
        (COUNTED, "SUM(n), MAX(pay) FROM t", False),
        (UP, "SUM(pay) FROM t", True),
        (UP, "top, SUM(pay) FROM t GROUP BY 1", False),
        (DOWN.format("", "s"), "SUM(pay) FROM t", True),
        (DOWN.format("", "s"), "top, SUM(pay) FROM t GROUP BY 1", False),
        (DOWN.format("", "t"), "top, SUM(pay) FROM t GROUP BY 1", True),
        (DOWN.format("WHERE boss IS NULL", "s"), "SUM(pay) FROM t", False),
        (DOWN.format("WHERE id = 7", "s"), "SUM(pay) FROM t", False),
        (DOWN.format("WHERE pay > 7", "s"), "SUM(pay) FROM t", True),
        (DOWN.format("WHERE boss IS NULL", "t"), "SUM(pay) FROM t", True),
    ],
)
def test_a_value_that_the_rounds_repeat_is_not_summed(rounds, select, is_refused):
    judge(is_refused and "FanoutRisk", "", made=f"WITH RECURSIVE t AS ({rounds}) SELECT {select}")


def metric(more="additive"):
    spec = f"{{grain: t, agg: sum, expr: x, additivity: {more}}}"
    return f"---\nmetrics_version: 1\nmetrics:\n  m: {spec}\n"


@pytest.mark.parametrize(
    ("more", "is_refused"),
    [
        ("additive, flow: true", True),
        ("semi_additive, semi_additive: {over: day, rule: last}", False),
    ],
)
def test_a_running_total_is_a_balance_and_no_flow(more, is_refused):
    judge(is_refused and "FalseAdditivityClaim", metric(more), t=RUNNING)


@pytest.mark.parametrize(
    ("text", "adds_up"),
    [
        (DAILY, True),
        (DAILY.replace("SUM(amount)", "COUNT(*)"), True),
        (DAILY.replace("sale", "(SELECT who, day, amount * 2 AS amount FROM sale)"), True),
        (
            f"SELECT who, DATE_TRUNC('month', day) AS day, SUM(x) x FROM ({DAILY}) GROUP BY 1, 2",
            True,
        ),
        (DAILY.replace("SUM", "MAX"), False),
        (DAILY.replace("SUM(", "SUM(DISTINCT "), False),
        (DAILY.replace("sale", "stock"), False),
        (DAILY.replace("sale", "stock").replace("SUM(amount)", "COUNT(*)"), False),
        (
            "SELECT who, start, COUNT(*) x FROM sale, periods(day, day, 'day') p GROUP BY 1, 2",
            False,
        ),
        (
            "SELECT who, day, (SELECT SUM(amount) FROM sale WHERE who = s.who AND day <= s.day) x "
            "FROM stock s",
            False,
        ),
    ],
)
def test_totals_of_events_add_up_over_their_dates_unasked(text, adds_up):
    judge(not adds_up and "FalseAdditivityClaim", metric(), t=text)


@pytest.mark.parametrize(("agg", "is_refused"), [("sum", True), ("max", False)])
def test_a_summary_or_a_metric_does_not_sum_a_running_total(agg, is_refused):
    code = is_refused and "FalseAdditivityClaim"
    summarized = f"""\
relationships: [{{name: of, from: t, to: staff, via: {{who: id}}, cardinality: many_to_one}}]
---
marts_version: 1
marts:
  wide: {{base: staff, flatten: [{{summarize: of, columns: {{y: {{agg: {agg}, expr: x}}}}}}]}}
"""
    measured = f"""\
---
metrics_version: 1
metrics:
  m: {{grain: sale, agg: {agg}, expr: x, additivity: additive}}
---
marts_version: 1
marts:
  wide:
    base: sale
    flatten: [{{date: day, role: sold}}]
    columns: {{x: SUM(amount) OVER (ORDER BY day)}}
    measures: [m]
"""
    judge(code, summarized, t=RUNNING)
    judge(code, measured, t=RUNNING)
