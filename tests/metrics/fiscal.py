"""A shop with a calendar of its own, and its answers worked out by listing the periods."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from random import Random
from uuid import uuid4

from bloomery import LruManifestHydrator, MetricFlowPlanner, MetricRequest, PrefixNaming
from bloomery_core.engines import Embedding
from bloomery_core.lower.context import Context
from bloomery_core.lower.marts import lower_mart
from bloomery_core.lower.rollups import lower_rollups
from tests.metrics.world import compiled
from tests.support.engines import Engine

FISCAL = ("fiscal_month", "fiscal_quarter", "fiscal_year")
SPECS = """
spec_version: 1
entities:
  sale: {grain: a sale, key: [id], source: sales, fields: {id: int, day: date, units: int}}
---
metrics_version: 1
calendar: CALENDAR
metrics:
  units: {grain: sale, additivity: additive, agg: sum, expr: units}
  week_to_date: {grain: sale, additivity: additive, agg: sum, expr: units,
    cumulative: {grain_to_date: week}}
  year_to_date: {grain: sale, additivity: additive, agg: sum, expr: units,
    cumulative: {grain_to_date: fiscal_year}}
  year_before: {additivity: non_additive, derived: {expr: x,
    inputs: {x: {metric: units, offset: {window: 1 fiscal_year}}}}}
  months_before: {additivity: non_additive, derived: {expr: x,
    inputs: {x: {metric: units, offset: {window: 2 fiscal months}}}}}
  opening: {additivity: non_additive, derived: {expr: x,
    inputs: {x: {metric: units, offset: {to_grain: fiscal_year}}}}}
---
marts_version: 1
marts:
  sales:
    grain: sale
    base: sale
    flatten: [{date: day, role: sold}]
    measures: [units, week_to_date, year_to_date]
rollups:
  weekly: {of: sales, keep: [sold_week], measures: [units]}
  monthly: {of: sales, keep: [sold_month], measures: [units]}
"""
_RANDOM = Random(53)
SALES = {date(2022, 12, 1) + timedelta(n): _RANDOM.randrange(1, 99) for n in range(850)}


@dataclass(frozen=True)
class Rules:
    week_start: str
    month: int
    pattern: str | None = None

    def specs(self) -> str:
        month = f"{date(2000, self.month, 1):%B}".lower()
        pattern = f", pattern: {self.pattern}" if self.pattern else ""
        written = f"{{week_start: {self.week_start}, fiscal_year_start: {month}{pattern}}}"
        return SPECS.replace("CALENDAR", written)

    def start(self, day: date, grain: str, later: int = 0) -> date:
        starts = _starts(self, grain)
        return starts[bisect_right(starts, day) - 1 + later]

    def totals(self, grain: str) -> dict[date, int]:
        totals: dict[date, int] = defaultdict(int)
        for day, units in SALES.items():
            totals[self.start(day, grain)] += units
        return dict(totals)


RETAIL = Rules("sunday", 2, "4-5-4")
CALENDARS = [RETAIL, Rules("saturday", 11), Rules("wednesday", 1, "5-4-4")]


@cache
def _starts(rules: Rules, grain: str) -> list[date]:
    days = [date(1965, 1, 1) + timedelta(n) for n in range(110 * 365)]
    if grain == "day":
        return days
    if grain == "week":
        return [day for day in days if f"{day:%A}".lower() == rules.week_start]
    step = {"month": 1, "quarter": 3, "year": 12}[grain.removeprefix("fiscal_")]
    first = rules.month if grain in FISCAL else 1
    if grain not in FISCAL or not rules.pattern:
        return [day for day in days if day.day == 1 and (day.month - first) % step == 0]
    weeks, lengths = _starts(rules, "week"), [*map(int, rules.pattern.split("-"))] * 4
    dues = (date(year, first, 1) for year in range(1966, 2074))
    years = (min(weeks, key=lambda week: abs(week - due)) for due in dues)
    return [year + timedelta(weeks=sum(lengths[:n])) for year in years for n in range(0, 12, step)]


class Shop:
    """`SALES`, with the mart and the rollups built on it by the product's own SQL."""

    def __init__(self, engine: Engine, rules: Rules) -> None:
        self.engine, self.ir = engine, compiled(rules.specs())
        naming = PrefixNaming(f"fiscal_{uuid4().hex[:8]}")
        self.planner = MetricFlowPlanner(LruManifestHydrator(naming))
        for statement in self._statements(Context(self.ir, naming)):
            engine.cursor().execute(statement)

    def _statements(self, context: Context) -> Iterator[str]:
        dialect = self.engine.dialect
        named, sale = Embedding(dialect).relation, context.silver("sale")
        yield from (f"CREATE SCHEMA {each.schema}" for each in (sale, context.mart("sales")))
        rows = ", ".join(f"({n}, '{day}', {SALES[day]})" for n, day in enumerate(SALES))
        yield (
            f"CREATE TABLE {named(sale)} AS SELECT id, CAST(day AS DATE) AS day, units "
            f"FROM (VALUES {rows}) AS given(id, day, units)"
        )
        for each in (*lower_mart(context, self.ir.marts[0]), *lower_rollups(context)):
            yield f"CREATE TABLE {named(each.name)} AS {dialect.render(each.query)}"

    def plan(self, metric: str, *by: str, **others):
        request = MetricRequest((metric,), by, **others)
        return self.planner.plan(self.ir, request, dialect=self.engine.name)

    def ask(self, metric: str, grain: str, **others) -> dict:
        return dict(self.engine.fetch(self.plan(metric, f"sold_{grain}", **others).sql))
