"""Seeded random requests that the marts of `world.yaml` can answer."""

from datetime import timedelta
from decimal import Decimal
from random import Random

from bloomery_core.planner.request import AnyOf, MetricRequest, OrderSpec, Predicate, RowPolicy
from tests.metrics import world
from tests.metrics.brute_force import METRICS, Measure

ROLLED_UP = ("revenue", "line_count", "top_price", "eu_revenue", "odd_lines", "unit_price")
PLAIN = (
    *ROLLED_UP,
    *("units_sold", "thirds", "priced_lines", "first_sku", "skus"),
    *("mean_price", "middle_price", "price_gap"),
)
OVER_TIME = (
    *(name for name, each in METRICS.items() if isinstance(each, Measure) and each.window),
    *("growth", "skus_last_week", "opening_revenue", "last_month_to_date", "earlier_growth"),
)
SNAPSHOTS = tuple(name for name, m in METRICS.items() if isinstance(m, Measure) and m.rule)
_VALUES = {
    **dict.fromkeys(("region", "buyer_region", "customer_region"), world.REGIONS),
    **dict.fromkeys(("status", "parent_status"), world.STATUSES),
    "is_gift": (True, False),
    "sku": world.SKUS,
    "site": world.SITES,
    "shelf": world.SHELVES,
    "quantity": (0, 1, 2, 7),
    "price": (Decimal("20.005"), Decimal(0), 45),
}
_PATTERNS = ("%", "_", "e%", "%\\%", "%\\\\%", "{{%", "\\a", "%U")

# Metrics of which one is asked for, others that may join it, the date role, and other dimensions.
_KINDS = (
    (PLAIN, PLAIN, "ordered", ("customer_region", "sku", "quantity", "price", "shipped_week")),
    (ROLLED_UP, ROLLED_UP, "ordered", ("customer_region",)),
    (("order_value", "order_count"), PLAIN, "ordered", ("buyer_region", "status", "is_gift")),
    (("customer_count",), ("order_value", *PLAIN), None, ("region",)),
    (OVER_TIME, PLAIN + OVER_TIME, "ordered", ("parent_status", "sku")),
    (OVER_TIME, PLAIN + OVER_TIME, "shipped", ("customer_region", "quantity")),
    (SNAPSHOTS, SNAPSHOTS, "counted", ("site", "shelf")),
    (("stock_change",), SNAPSHOTS, "counted", ("site", "shelf")),
)


def question(seed: int) -> tuple[MetricRequest, RowPolicy | None]:
    random = Random(seed)
    leading, others, role, plain = _KINDS[seed % len(_KINDS)]
    metrics = tuple(dict.fromkeys([random.choice(leading), *random.sample(others, seed % 3)]))
    dated = [f"{role}_{grain}" for grain in world.GRAINS] if role else []
    periods = random.sample(dated, random.choice((0, 1, 1, 1, 2))) if role else []
    filters = [_clause(random, plain) for _ in range(random.choice((0, 0, 1, 2)))]
    filters += [_clause(random, dated) for _ in range(random.choice((0, 0, 1)) if role else 0)]
    if not periods and (leading is OVER_TIME or "stock_change" in leading):
        filters.append(_predicate(random, random.choice(dated[:3]), ["eq"]))
    dimensions = (*periods, *random.sample(plain, min(len(plain), random.choice((0, 1, 1, 2)))))
    members = (*metrics, *dimensions)
    order_by = [OrderSpec(random.choice(members), random.choice(("asc", "desc")))]
    request = MetricRequest(
        metrics,
        dimensions,
        tuple(filters),
        order_by=tuple(order_by * random.randrange(2)),
        limit=random.choice((None, None, None, 5)),
    )
    scope = _predicate(random, random.choice([*plain, *dated[:1]]))
    return request, RowPolicy(scope.dimension, scope.op, scope.values) if seed % 5 == 0 else None


def _clause(random: Random, dimensions):
    first, second = (_predicate(random, random.choice(dimensions)) for _ in range(2))
    return AnyOf((first, second)) if random.random() < 0.3 else first


def _predicate(random: Random, dimension: str, ops: list[str] | None = None) -> Predicate:
    days = (world.FIRST_DAY + timedelta(n) for n in range(world.DAY_COUNT))
    given = _VALUES.get(dimension) or [world.start_of(day, dimension.split("_")[1]) for day in days]
    values = [each for each in given if each is not None]
    usual = ["eq", "ne", "in", "not_in", "gt", "gte", "lt", "lte", "is_null"]
    op = random.choice(ops or usual + ["like", "ilike"] * isinstance(values[0], str))
    values = {"is_null": (True, False), "like": _PATTERNS, "ilike": _PATTERNS}.get(op, values)
    count = 2 if op in ("in", "not_in", "like", "ilike") else 1
    return Predicate(dimension, op, tuple(random.sample(values, count)))
