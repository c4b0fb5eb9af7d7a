"""Seeded random requests that the marts of `world.yaml` can answer."""

from datetime import timedelta
from decimal import Decimal
from random import Random

from bloomery_core.metrics.planner.request import (
    AnyOf,
    MetricRequest,
    OrderSpec,
    Predicate,
    RowPolicy,
)
from tests.metrics import world
from tests.metrics.brute_force import BEHIND_ROLES, METRICS, SPANNING, Measure

ROLLED_UP = ("revenue", "line_count", "top_price", "eu_revenue", "odd_lines", "unit_price")
ROLLED_UP += ("unpaid_revenue", "early_revenue")
MONEY = ("fees", "mean_fee", "major_fees", "euro_fees", "fees_to_date", "fee_per_line")
PLAIN = (
    *ROLLED_UP,
    *("units_sold", "thirds", "priced_lines", "first_sku", "skus"),
    *("mean_price", "middle_price", "price_gap"),
    *("abroad_revenue", "late_revenue", "waiting_revenue"),
)
OVER_TIME = (
    *(
        name
        for name, each in METRICS.items()
        if getattr(each, "window", None) and name not in (*MONEY, *SPANNING)
    ),
    *("growth", "skus_last_week", "opening_revenue", "last_month_to_date", "earlier_growth"),
    "price_last_week",
)
SNAPSHOTS = tuple(name for name, m in METRICS.items() if isinstance(m, Measure) and m.rule)
_VALUES = {
    **dict.fromkeys(("region", "buyer_region", "customer_region", "area"), world.REGIONS),
    "kind": world.KINDS,
    **dict.fromkeys(("status", "parent_status"), world.STATUSES),
    "currency": world.CURRENCIES,
    "is_gift": (True, False),
    "sku": world.SKUS,
    "site": world.SITES,
    "shelf": world.SHELVES,
    "quantity": (0, 1, 2, 7),
    "price": (Decimal("20.005"), Decimal(0), 45),
}
_COLUMN_OF = {role: column for column, role in BEHIND_ROLES.items()}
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
    (SNAPSHOTS, SNAPSHOTS, "counted", ("site", "opened_month", "opened_on")),
    (PLAIN, PLAIN, "packed", ("packed_at", "scanned_at")),
    (("revenue", "line_count"), ("revenue", "line_count"), "packed", ("packed_at", "currency")),
    (OVER_TIME, PLAIN + OVER_TIME, "packed", ("scanned_at", "sku")),
    (OVER_TIME, OVER_TIME, "shipped", ("scanned_at",)),
    (("stock_change",), SNAPSHOTS, "counted", ("site", "shelf")),
)


def question(seed: int) -> tuple[MetricRequest, RowPolicy | None]:
    random = Random(seed)
    leading, others, role, plain = _KINDS[seed % len(_KINDS)]
    metrics = tuple(
        dict.fromkeys([random.choice(leading), *random.sample(others, random.randrange(3))])
    )
    dated = [f"{role}_{grain}" for grain in world.GRAINS] if role else []
    periods = random.sample(dated, random.choice((0, 1, 1, 1, 2))) if role else []
    filters = [_clause(random, plain) for _ in range(random.choice((0, 0, 1, 2)))]
    behind = "ordered_day" if metrics[0] == "order_count" else _COLUMN_OF.get(role)
    by_date = [*dated[:3], behind, behind] if role else []
    for _ in range(random.choice((0, 1)) if role else 0):
        filters.append(_clause(random, [*dated, *by_date], by_date=True))
    if not periods and (leading is OVER_TIME or "stock_change" in leading):
        filters.append(_predicate(random, random.choice(by_date), ["eq", "gte"], by_date=True))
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
    scope = _predicate(random, random.choice([*plain, *dated[:1], *by_date[-1:]]))
    return request, RowPolicy(scope.dimension, scope.op, scope.values) if seed % 5 == 0 else None


_OF_VISITS = ("visit_count", "looks", "buys", "slow_visit", "idle_looks")
_CONVERSIONS = ("look_to_buy", "visit_to_order", "join_to_buy", "conversion_lift")
_SHARES = ("area_share", "sku_share", "month_share", "low_price")
_ACROSS = ("revenue_per_visit", "home_per_buy", "order_value", "customer_count", *_OF_VISITS)
_EVER = ("revenue_ever", "skus_ever", "visits_ever", "slow_ever", "share_ever")
_MOVING = ("orders_over_visits_before", "share_before", "conversion_before", "slow_lately")
_MOVING += ("opening_visits", "fiscal_revenue", "growth", "orders_over_last_weeks_visits")
# As above, with the start of a period's name. With none, it is that of each mart's default role.
_SPANNING_KINDS = (
    (_ACROSS, _ACROSS + _SHARES, "", ("area",)),
    (_SHARES, _SHARES + PLAIN, "ordered_", ("area", "sku", "quantity")),
    (_CONVERSIONS, _CONVERSIONS + _ACROSS, "", ("area",)),
    (("look_to_buy", "conversion_lift", "idle_looks"), _OF_VISITS, "seen_", ("area", "kind")),
    (_EVER, _EVER + _ACROSS + _CONVERSIONS, "", ("area",)),
    (_MOVING, _MOVING + _EVER + _ACROSS + _SHARES, "", ("area",)),
    (("orders_each", "area_share"), ("orders_each", "order_value"), "ordered_", ("area",)),
)


def spanning_question(seed: int) -> tuple[MetricRequest, RowPolicy | None]:
    """Shared dimensions, default roles, fiscal periods, shares, conversions and `fill`."""
    random = Random(seed)
    leading, others, role, plain = _SPANNING_KINDS[seed % len(_SPANNING_KINDS)]
    metrics = [random.choice(leading), *random.sample(others, random.randrange(3))]
    dated = [role + grain for grain in world.ALL_GRAINS]
    periods = random.choice([[], [], dated[2:5:2], dated[3:8:4], *([each] for each in dated)])
    periods = periods or [dated[1]] * (leading is _MOVING)
    tested = random.sample([*plain, *plain, *dated[:4]], random.choice((0, 1, 1, 2)))
    request = MetricRequest(
        [*dict.fromkeys(metrics)],
        [*periods, *random.sample(plain, random.randrange(len(plain) + 1))],
        [_clause(random, [name]) for name in tested],
        fill=bool(periods) and random.random() < 0.4,
    )
    scope = _predicate(random, random.choice(["area", "area" if role else "week"]))
    return request, RowPolicy(scope.dimension, scope.op, scope.values) if seed % 4 == 0 else None


def question_about_money(seed: int) -> tuple[MetricRequest, RowPolicy | None]:
    """About half of these would mix currencies."""
    random = Random(seed)

    def predicate(dimension: str) -> Predicate:
        return _predicate(random, dimension, ["eq", "eq", "in", "ne", "not_in", "is_null"])

    first = predicate("currency")
    either = [AnyOf((first, each)) for each in (first, predicate("currency"), predicate("sku"))]
    filters = random.sample([predicate("currency"), first, *either], random.randrange(3))
    dimensions = ("packed_month", *["currency"] * (random.random() < 0.2))
    request = MetricRequest(random.sample(MONEY, random.choice((1, 1, 2))), dimensions, filters)
    scope = predicate("currency")
    return request, RowPolicy(scope.dimension, scope.op, scope.values) if seed % 3 == 0 else None


def _clause(random: Random, dimensions, by_date: bool = False):
    first, second = (_predicate(random, random.choice(dimensions), None, by_date) for _ in "12")
    return AnyOf((first, second)) if random.random() < 0.3 else first


def _predicate(random: Random, dimension: str, ops=None, by_date: bool = False) -> Predicate:
    days = [world.FIRST_DAY + timedelta(n) for n in range(world.DAY_COUNT)]
    grain = dimension if dimension in world.ALL_GRAINS else dimension.partition("_")[2]
    given = _VALUES.get(dimension) or days
    if grain in world.ALL_GRAINS:
        given = [world.start_of(day, grain) for day in days]
    elif dimension in world.ZONES and not by_date:
        given = [*days, *(row[dimension] for row in world.marts()["lines"][:40])]
    values = [each for each in given if each is not None]
    usual = ["eq", "ne", "in", "not_in", "gt", "gte", "lt", "lte"]
    usual += ["is_null"] * (not by_date or dimension not in BEHIND_ROLES)
    op = random.choice(ops or usual + ["like", "ilike"] * isinstance(values[0], str))
    values = {"is_null": (True, False), "like": _PATTERNS, "ilike": _PATTERNS}.get(op, values)
    count = 2 if op in ("in", "not_in", "like", "ilike") else 1
    return Predicate(dimension, op, tuple(random.sample(values, count)))
