"""The marts of `world.yaml`, filled with seeded rows that are full of NULLs, gaps and odd text."""

from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path
from random import Random
from zoneinfo import ZoneInfo

from bloomery_core.base.naming import DefaultNaming
from bloomery_core.compiler import build_project_ir
from bloomery_core.engines import Embedding, get_dialect
from bloomery_core.lower import sql
from bloomery_core.lower.context import Context
from bloomery_core.lower.rollups import lower_rollups
from bloomery_core.spec import load_project

SPECS = Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8")
GRAINS = ("day", "week", "month", "quarter", "year")
ALL_GRAINS = ("day", "week", "month", "fiscal_month")
ALL_GRAINS += ("quarter", "fiscal_quarter", "year", "fiscal_year")
_FISCAL_YEARS = (date(2022, 1, 31), date(2023, 1, 30), date(2024, 1, 29), date(2025, 2, 3))
FISCAL_MONTHS = [
    year + timedelta(weeks=sum(((4, 5, 4) * 4)[:n]))
    for year in (*_FISCAL_YEARS, date(2026, 2, 2))
    for n in range(12)
]
DEFAULT_ROLES = {"customers": "joined", "orders": "ordered", "lines": "ordered", "visits": "seen"}
KINDS = ("look", "look", "buy", None)
REGIONS = ("EU", "eu", "US", "Åland", None)
STATUSES = ("paid", "open", "100%", None)
SKUS = ("a", "B", "é", "{{ 7*7 }}", "it's\n  here", "49", "back\\slash", "", None)
SITES, SHELVES = ("north", "south", None), ("x", "y", "z", None)
FIRST_DAY, DAY_COUNT = date(2023, 12, 20), 110  # over a new year, a leap day and a change of clocks
CURRENCIES = ("EUR", "USD", "JPY", None)
ZONES = {"packed_at": ZoneInfo("America/New_York"), "scanned_at": UTC}
SEEN_IN = ZoneInfo("America/New_York")


def compiled(specs: str):
    return build_project_ir(load_project({"specs.yaml": specs}))


@cache
def world_ir():
    return compiled(SPECS)


@cache
def start_of(day: date | None, grain: str) -> date | None:
    if day is None or grain == "day":
        return day
    if grain == "week":
        return day - timedelta(day.weekday())
    if grain.startswith("fiscal_"):
        step = {"fiscal_month": 1, "fiscal_quarter": 3, "fiscal_year": 12}[grain]
        return max(each for each in FISCAL_MONTHS[::step] if each <= day)
    month = {"month": day.month, "quarter": day.month - (day.month - 1) % 3, "year": 1}[grain]
    return date(day.year, month, 1)


def local_day(moment: datetime | None, column: str) -> date | None:
    return moment and moment.replace(tzinfo=UTC).astimezone(ZONES[column]).date()


def near_midnight(random: Random, day: date | None) -> datetime | None:
    """On either side of one, in UTC or in New York."""
    gap = timedelta(hours=random.choice((0, 4, 5, 24, 29)), microseconds=-random.randrange(2))
    return day and datetime.combine(day, time.min) + gap


def buckets(role: str, day: date | None) -> dict:
    return {f"{role}_{grain}": start_of(day, grain) for grain in ALL_GRAINS}


@cache
def marts() -> dict[str, list[dict]]:
    """The rows of each mart, flattened here and not by the product."""
    random = Random(5)

    def day(step: int = 1) -> date | None:
        is_known = random.random() > 0.06
        return FIRST_DAY + timedelta(random.randrange(0, DAY_COUNT, step)) if is_known else None

    def prefixed(prefix: str, row: dict, *names: str) -> dict:
        return {prefix + name: row.get(name) for name in names}

    customers, orders, lines, stocks = [], [], [], []
    for n in range(10):
        row = {"id": n, "region": REGIONS[n % len(REGIONS)], "since": day()}
        customers.append(row | buckets("joined", row["since"]))
    for n in range(50):
        buyer = random.choice([*customers, {}])
        row = {"id": n, "customer_id": buyer.get("id"), "day": day()}
        row |= {"status": random.choice(STATUSES), "is_gift": random.choice((True, False, None))}
        row |= prefixed("buyer_", buyer, "id", "region", "since")
        orders.append(row | buckets("ordered", row["day"]))
    for n in range(120):
        order = random.choice(orders[:45])
        price = Decimal(random.randrange(-500, 9000)).scaleb(-2)
        row = {"id": n, "order_id": order["id"], "shipped_on": day(), "sku": random.choice(SKUS)}
        row |= {"quantity": random.choice((0, 1, 1, 2, 7, None))}
        row |= {"price": price if random.random() > 0.1 else None}
        row |= prefixed("parent_", order, "id", "customer_id", "day", "status", "is_gift")
        row |= {f"customer_{name}": order[f"buyer_{name}"] for name in ("id", "region", "since")}
        lines.append(row | buckets("ordered", order["day"]) | buckets("shipped", row["shipped_on"]))
    for n in range(70):
        row = {"id": n, "shelf": random.choice(SHELVES), "site": random.choice(SITES)}
        row |= {"day": day(step=6), "units": random.choice((*range(20), None))}
        stocks.append(row | buckets("counted", row["day"]))
    for row in lines:
        row |= {name: near_midnight(random, row["shipped_on"] or day()) for name in ZONES}
        row |= buckets("packed", local_day(row["packed_at"], "packed_at"))
        row |= {"currency": random.choice(CURRENCIES), "fee": random.randrange(900)}
    for row in stocks:
        row["opened_on"] = day(step=30)
        row |= buckets("opened", row["opened_on"])
    visits = []
    for n in range(90):
        at = near_midnight(random, day(step=2))
        row = {"id": n, "visitor": random.choice((*range(11), None)), "seen_at": at}
        row |= {"place": random.choice((*REGIONS, "Mars")), "kind": random.choice(KINDS)}
        row |= {"seconds": random.choice((*range(0, 600, 7), None))}
        visits.append(
            row | buckets("seen", at and at.replace(tzinfo=UTC).astimezone(SEEN_IN).date())
        )
    found = {"customers": customers, "orders": orders, "lines": lines, "stocks": stocks}
    found["visits"] = visits
    for mart, role in DEFAULT_ROLES.items():
        for row in found[mart]:
            row |= buckets("default", row[f"{role}_day"])
    return found


def load(execute: Callable[[str], object], dialect: str = "duckdb", naming=None) -> None:
    """Create the marts from `marts()`, and the rollups with the product's own SQL."""
    for statement in _statements(Context(world_ir(), naming or DefaultNaming()), dialect):
        execute(statement)


def _statements(context: Context, dialect_name: str) -> Iterator[str]:
    dialect = get_dialect(dialect_name)
    named = Embedding(dialect).relation
    yield f"CREATE SCHEMA IF NOT EXISTS {context.mart('lines').schema}"
    for mart in context.ir.marts:
        # Trino takes minutes to plan thousands of cells, so each row is one text, split only
        # after a DISTINCT that it cannot see through.
        cells = ([row[each.name] for each in mart.columns] for row in marts()[mart.name])
        rows = (["|".join("~" if cell is None else str(cell) for cell in row)] for row in cells)
        typed = {
            each.name: sql.cast(
                sql.op("nullif", sql.op("split_part", sql.column("line"), "|", n), "~"), each.type
            )
            for n, each in enumerate(mart.columns, 1)
        }
        lines = sql.select(sql.columns(["line"]), sql.rows_of(rows, "given", ["line"]))
        query = sql.select(typed, sql.derived(lines.distinct(), "lines"))
        yield f"CREATE TABLE {named(context.mart(mart.name))} AS {dialect.render(query)}"
    for rollup in lower_rollups(context):
        yield f"CREATE TABLE {named(rollup.name)} AS {dialect.render(rollup.query)}"
