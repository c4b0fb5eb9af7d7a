"""What reads today's date is imported, and goes on moving with it."""

import pytest

from bloomery.onboarding.importing.report import ModelForm

ROWS = """SELECT id, CURRENT_DATE + id AS d, CURRENT_DATE + id + INTERVAL '5 hours' AS t
FROM (VALUES (-31), (-30), (-1), (0), (1)) AS v(id)"""
BY_DAY = [
    "CAST(DATE_TRUNC('day', NOW() - 30 * INTERVAL '1 day') AS date)",
    "CAST(LEAST(t, CASE WHEN id < 0 THEN t ELSE NOW()::timestamp END) AS date)",
    "CAST(CURRENT_TIMESTAMP AT TIME ZONE 'utc' AS date)",
    "DATE(NOW())",
    "DATE_PART('year', NOW()) = 2000",
    "d < NOW()",
    "NOW() - INTERVAL '30 days' <= d",
]
BY_TIME = [
    "t < NOW()",
    "CAST(NOW() - INTERVAL '3 hours' AS date)",
    "CAST(NOW() AT TIME ZONE 'Asia/Tokyo' AS date)",
    "CASE WHEN t < NOW() THEN d END::date",
    "DATE_PART('hour', NOW())",
]


def test_the_clock_is_imported_where_only_its_day_counts(on_any_engine, tmp_path):
    dbt = on_any_engine
    dbt.seed("t", ROWS)
    for kind, values in (("day", BY_DAY), ("time", BY_TIME)):
        for number, value in enumerate(values):
            dbt.model(f"{kind}{number}", f"SELECT id, {value} AS x FROM @t WHERE id < 5")
    _, report = dbt.plan(tmp_path)
    assert {each.name for each in report.left} == {f"time{n}" for n in range(len(BY_TIME))}
    assert len(report.models) == len(BY_DAY)


def test_sql_that_is_kept_as_written_reads_the_date_from_one_table(on_any_engine, tmp_path):
    dbt = on_any_engine
    dbt.seed("t", "SELECT CURRENT_DATE AS run_date")
    dbt.model("hidden", "SELECT CURRENT_DATE - run_date AS age FROM @t")  # a trial gives 0 anyhow
    files, _ = dbt.plan(tmp_path)
    assert "(SELECT today FROM silver.build_date) - run_date" in files["steps/hidden.sql"]
    assert files["steps/inputs/build_date.sql"].endswith("SELECT run_date AS today\n")

    specs, steps = ({k: v for k, v in files.items() if k.startswith(p)} for p in ("specs", "steps"))
    days = "generate_series(CURRENT_DATE - 3, NOW()::date, INTERVAL '1 day') AS days(d)"
    dbt.model("days", f"SELECT CAST(d AS date) AS d FROM {days}")
    files, report = dbt.plan(tmp_path, specs, steps)
    assert files["steps/days.sql"].count("silver.build_date") == 2, report.left
    assert "steps/inputs/build_date_2.sql" not in files


def spine(unit, count, start, end):
    step = f"(ROW_NUMBER() OVER (ORDER BY generated_number) - 1) * INTERVAL '1 {unit}'"
    return f"""WITH rawdata AS (
        SELECT n AS generated_number FROM generate_series(1, {count}) AS numbers(n)
    ), all_periods AS (SELECT ({start} + {step}) AS date_{unit} FROM rawdata),
    filtered AS (SELECT * FROM all_periods WHERE date_{unit} <= {end})
    SELECT * FROM filtered"""


@pytest.mark.parametrize(
    ("unit", "count", "start", "end"),
    [
        ("day", 9, "CURRENT_DATE - 2", "CURRENT_DATE + INTERVAL '7 days'"),
        ("month", 2, "DATE '2024-01-15'", "(SELECT MAX(d) FROM @t)"),
        ("week", 2, "DATE '2024-03-09'", "(SELECT MAX(d) FROM @t)"),  # two Sundays, one Monday
    ],
)
def test_a_spine_counts_its_rows_in_each_build(on_any_engine, tmp_path, unit, count, start, end):
    on_any_engine.seed("t", "SELECT DATE '2024-03-17' AS d")
    on_any_engine.model("m", spine(unit, count, start, end))
    files, report = on_any_engine.plan(tmp_path)
    assert [each.form for each in report.models] == [ModelForm.MODEL], report.left
    assert "generate_series" not in files["steps/m.sql"]


@pytest.mark.parametrize(("unit", "count"), [("hour", 3), ("day", 1)])
def test_a_moving_spine_is_never_kept_with_todays_count(dbt, tmp_path, unit, count):
    dbt.seed("t", "SELECT DATE '2024-03-17' AS d")
    dbt.model("m", spine(unit, count, "DATE '2024-03-01'", "(SELECT MAX(d) FROM @t)"))
    files, report = dbt.plan(tmp_path)
    assert files == {}
    assert "date_spine" in report.left[0].text
