"""The marts of `world.yaml`, filled with seeded rows that are full of NULLs, gaps and odd text."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path
from random import Random

import yaml
from sqlglot import exp

from bloomery_core.compiler import build_project_ir
from bloomery_core.dialects import Embedding, get_dialect
from bloomery_core.lower import sql
from bloomery_core.lower.context import Context
from bloomery_core.lower.rollups import lower_rollups
from bloomery_core.naming import DefaultNaming
from bloomery_core.spec import load_project

SPECS = Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8")
GRAINS = ("day", "week", "month", "quarter", "year")
REGIONS = ("EU", "eu", "US", "Åland", None)
STATUSES = ("paid", "open", "100%", None)
SKUS = ("a", "B", "é", "{{ 7*7 }}", "it's\n  here", "49", "back\\slash", "", None)
SITES, SHELVES = ("north", "south", None), ("x", "y", "z", None)
FIRST_DAY, DAY_COUNT = date(2023, 12, 20), 110  # over a new year and a leap day


def compiled(specs: str):
    return build_project_ir(load_project({"specs.yaml": specs}))


@cache
def world_ir():
    return compiled(SPECS)


def specs_without(*names: str) -> str:
    entities, metrics, gold = yaml.safe_load_all(SPECS)
    metrics["metrics"] = {n: each for n, each in metrics["metrics"].items() if n not in names}
    for mart in gold["marts"].values():
        mart["measures"] = [name for name in mart["measures"] if name not in names]
    return yaml.safe_dump_all([entities, metrics, gold], sort_keys=False)


def start_of(day: date | None, grain: str) -> date | None:
    if day is None or grain == "day":
        return day
    if grain == "week":
        return day - timedelta(day.weekday())
    month = {"month": day.month, "quarter": day.month - (day.month - 1) % 3, "year": 1}[grain]
    return date(day.year, month, 1)


def buckets(role: str, day: date | None) -> dict:
    return {f"{role}_{grain}": start_of(day, grain) for grain in GRAINS}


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
    return {"customers": customers, "orders": orders, "lines": lines, "stocks": stocks}


def load(execute: Callable[[str], object], dialect: str = "duckdb", naming=None) -> None:
    """Create the marts from `marts()`, and the rollups with the product's own SQL."""
    for statement in _statements(Context(world_ir(), naming or DefaultNaming()), dialect):
        execute(statement)


def _statements(context: Context, dialect_name: str) -> Iterator[str]:
    dialect = get_dialect(dialect_name)
    named = Embedding(dialect).relation
    yield f"CREATE SCHEMA IF NOT EXISTS {context.mart('lines').schema}"
    for mart in context.ir.marts:
        # Trino takes minutes to plan a cast in every cell.
        cells = ([row[each.name] for each in mart.columns] for row in marts()[mart.name])
        rows = ([exp.Null() if cell is None else str(cell) for cell in row] for row in cells)
        typed = {each.name: sql.cast(sql.column(each.name), each.type) for each in mart.columns}
        query = sql.select(typed, sql.rows_of(rows, "given", typed))
        yield f"CREATE TABLE {named(context.mart(mart.name))} AS {dialect.render(query)}"
    for rollup in lower_rollups(context):
        yield f"CREATE TABLE {named(rollup.name)} AS {dialect.render(rollup.query)}"
