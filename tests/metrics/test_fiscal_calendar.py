"""Weeks and fiscal periods, against the published retail calendar and against plain Python."""

from datetime import date, timedelta
from itertools import product

import pytest

import bloomery
from bloomery.errors import FilterTypeMismatch, InvalidRequest, MissingReference, SpecParseError
from bloomery.planner import parse_filter_json
from bloomery_core.ir.calendar import GRAINS, MONTHS, WEEKDAYS, Calendar
from bloomery_core.lower import sql
from bloomery_core.lower.project import lower_project
from tests.metrics.fiscal import CALENDARS, FISCAL, RETAIL, SALES, SPECS, Shop
from tests.metrics.world import compiled
from tests.support.engines import connect

ON_SERVERS = [pytest.param(name, marks=pytest.mark.engines) for name in ("postgres", "trino")]
LAST_DAY = max(SALES)
# The National Retail Federation's 4-5-4 calendar. 2012, 2017 and 2023 have 53 weeks.
NRF_YEARS = """2012-01-29 2013-02-03 2014-02-02 2015-02-01 2016-01-31 2017-01-29 2018-02-04
2019-02-03 2020-02-02 2021-01-31 2022-01-30 2023-01-29 2024-02-04 2025-02-02 2026-02-01"""
NRF_2023 = """2023-01-29 2023-02-26 2023-04-02 2023-04-30 2023-05-28 2023-07-02 2023-07-30
2023-08-27 2023-10-01 2023-10-29 2023-11-26 2023-12-31 2024-02-04"""


@pytest.fixture(scope="module", params=["duckdb", *ON_SERVERS])
def engine(request):
    with connect(request.param) as connected:
        yield connected


@pytest.fixture(scope="module", params=CALENDARS, ids=str)
def rules(request, engine):
    if engine.name == "trino" and request.param not in CALENDARS[:2]:
        pytest.skip("Trino is slow, and the third calendar's SQL has the shape of the first's")
    return request.param


@pytest.fixture(scope="module")
def shop(engine, rules):
    return Shop(engine, rules)


@pytest.fixture(scope="module")
def retail():
    with connect("duckdb") as duckdb:
        yield Shop(duckdb, RETAIL)


def dim_date(engine, rules) -> list[dict]:
    blueprint = lower_project(compiled(rules.specs()), bloomery.DefaultNaming())
    table = next(each for each in blueprint.relations if each.name.name == "dim_date")
    names = [column.name.removeprefix("date_") for column in table.columns]
    query = sql.select({}, sql.derived(table.query, "all_days"), star=True)
    query = query.where("EXTRACT(YEAR FROM date_day) BETWEEN 1999 AND 2028")
    return [dict(zip(names, row, strict=True)) for row in engine.rows(query)]


def test_the_retail_calendar_is_the_published_one(engine):
    days = dim_date(engine, RETAIL)

    for grain, published in (
        ("fiscal_year", NRF_YEARS.split()),
        ("fiscal_month", NRF_2023.split()),
    ):
        starts = sorted({str(day[grain]) for day in days})
        assert [each for each in starts if published[0] <= each <= published[-1]] == published


def test_each_day_of_30_years_is_in_its_periods(engine, rules):
    calendar = compiled(rules.specs()).calendar

    for n, row in enumerate(dim_date(engine, rules)):
        assert row == {grain: rules.start(row["day"], grain) for grain in GRAINS}
        assert n % 11 or row == {grain: calendar.start(row["day"], grain) for grain in GRAINS}


@pytest.mark.parametrize("grain", ["week", "quarter", *FISCAL])
def test_totals_are_the_same_from_a_mart_or_a_rollup(shop, rules, grain):
    assert shop.ask("units", grain) == rules.totals(grain)
    is_weekly = grain == "week" or (rules.pattern and grain in FISCAL)
    assert shop.plan("units", grain).mart == ("weekly" if is_weekly else "monthly")


@pytest.mark.parametrize(
    ("metric", "since", "grain"),
    [("week_to_date", "week", "day"), ("year_to_date", "fiscal_year", "fiscal_month")],
)
def test_a_period_to_date(shop, rules, metric, since, grain):
    expected = {}
    for period in rules.totals(grain):
        first, end = rules.start(period, since), rules.start(period, grain, 1)
        expected[period] = sum(units for day, units in SALES.items() if first <= day < end)

    assert shop.ask(metric, grain) == expected


@pytest.mark.parametrize(
    ("metric", "grain", "count"),
    [
        ("year_before", "fiscal_year", 1),
        ("year_before", "fiscal_month", 12),
        ("months_before", "fiscal_month", 2),
    ],
)
def test_an_offset_reads_whole_periods_of_any_length(shop, rules, metric, grain, count):
    moved = {rules.start(each, grain, count): total for each, total in rules.totals(grain).items()}

    assert shop.ask(metric, grain) == {day: n for day, n in moved.items() if day <= LAST_DAY}


def test_an_offset_to_the_start_of_the_fiscal_year(shop, rules):
    totals = rules.totals("fiscal_month")
    first = {month: rules.start(month, "fiscal_year") for month in totals}

    expected = {month: totals[first[month]] for month in totals if first[month] in totals}
    assert shop.ask("opening", "fiscal_month") == expected


@pytest.mark.parametrize("grain", ["day", "week"])
def test_the_53rd_week_is_compared_with_no_other(retail, grain):
    expected = {}
    for period, total in RETAIL.totals(grain).items():
        year, following, end = (RETAIL.start(period, "fiscal_year", n) for n in range(3))
        if (moved := following + (period - year)) < end and moved <= LAST_DAY:
            expected[moved] = total

    assert retail.ask("year_before", grain) == expected
    assert date(2024, 1, 28) not in expected


def test_periods_of_whole_weeks_stray_less_than_an_offset_allows_for():
    for week_start, month in product(WEEKDAYS[::3], MONTHS[:3]):
        calendar = Calendar(week_start=week_start, fiscal_year_start=month, pattern=(5, 4, 4))
        years = (calendar.start(date(year, 9, 1), "fiscal_year") for year in range(2000, 2401))
        starts = (year.toordinal() + n for year in years for n in calendar.openings("fiscal_month"))
        strays = [start - n * 365.2425 / 12 for n, start in enumerate(starts)]

        assert max(strays) - min(strays) < 14


def test_a_filter_on_a_bucket_takes_the_calendars_starts(retail):
    year = parse_filter_json({"sold_fiscal_year": "2023-01-29"})

    weeks = retail.ask("units", "day", time_grain="week", filters=year)
    assert list(weeks) == [date(2023, 1, 29) + timedelta(weeks=n) for n in range(53)]
    with pytest.raises(FilterTypeMismatch) as refusal:
        retail.plan("units", filters=parse_filter_json({"sold_week": "2024-01-01"}))
    assert refusal.value.hint == "filter on 'sold_day', or write 2023-12-31 for the whole week"
    with pytest.raises(FilterTypeMismatch):
        retail.plan("units", filters=parse_filter_json({"sold_fiscal_year": "0001-01-01"}))


@pytest.mark.parametrize(
    ("calendar", "error", "words"),
    [
        ("{week_start: sunday}", MissingReference, "no fiscal year is declared"),
        ("{pattern: 4-5-4}", SpecParseError, "does not say when that starts"),
        ("{fiscal_year_start: feb}", SpecParseError, "feb"),
        ("{}\n---\nmetrics_version: 1\ncalendar: {}", SpecParseError, "the calendar"),
    ],
)
def test_a_calendar_that_cannot_serve_is_refused(calendar, error, words):
    with pytest.raises(error, match=words):
        compiled(SPECS.replace("CALENDAR", calendar))


def test_a_fiscal_grain_needs_a_fiscal_year():
    plain = SPECS.replace("CALENDAR", "{}").replace("fiscal_", "").replace("fiscal ", "")
    planner = bloomery.MetricFlowPlanner(bloomery.LruManifestHydrator(bloomery.DefaultNaming()))
    request = bloomery.MetricRequest(("units",), ("sold_day",), time_grain="fiscal_year")

    with pytest.raises(InvalidRequest, match="no bucket by the fiscal_year"):
        planner.plan(compiled(plain), request, dialect="duckdb")


def test_a_plan_reports_just_the_buckets_that_move():
    old, new = RETAIL.specs(), RETAIL.specs().replace("4-5-4", "4-4-5")

    changes = bloomery.plan(compiled(old), compiled(new)).changes

    assert {each.change_class for each in changes} == {bloomery.ChangeClass.RESTATING}
    assert len(changes) == 2
    assert all("fiscal_month" in each.detail for each in changes)
