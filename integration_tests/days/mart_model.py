"""Random days of a small shop, and in plain Python the rows that its marts must then have."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from random import Random
from zoneinfo import ZoneInfo

_EDITED = {
    "regions": "id int, name text",
    "customers": "id int, region_id int, tier text",
    "orders": "id text, customer_id int, placed timestamp, status text",
    "payments": "id int, order_id text, method_id int, amount decimal(12,2)",
    "methods": "id int, kind text",
}
TABLES = _EDITED | {"requests": "id int, customer_id int"}
# Several keys share a block of the comparison, and several blocks have one key.
_ORDER_IDS = (-1025, -1, 0, 1, 2, 3, 1023, 1024, 5000, 5001, 2**40)
_CHOICES = {
    "kind": ("incremental_by_key",) * 5 + ("incremental_by_partition", "full", "view"),
    "hidden_status": ("test", "void"),
    "zone": ("UTC", "Asia/Tokyo"),
    "week_start": ("monday", "sunday"),
    "default": (0, -1),
    "has_window": (False, False, True),
    "has_assert": (False, True),
}


@dataclass(frozen=True)
class Shape:
    """What the specs say."""

    key_type: str
    kind: str
    hidden_status: str
    zone: str
    week_start: str
    default: int
    has_window: bool
    has_assert: bool

    def specs(self):
        window = "SUM(paid) OVER (PARTITION BY customer_id ORDER BY placed ROWS 1 PRECEDING)"
        recent = window if self.has_window else "paid + paid"
        bound = "{name: few, measure: id, agg: count, max: 99, on_fail: fail}"
        return f"""
spec_version: 1
entities:
  region: {{grain: a row, key: [id], source: regions, fields: {{id: int, name: string}}}}
  method: {{grain: a row, key: [id], source: methods, fields: {{id: int, kind: string}}}}
  customer:
    grain: a row
    key: [id]
    source: customers
    erasures: {{source: requests, key: {{id: $.customer_id}}}}
    fields: {{id: int, region_id: int, tier: {{type: string, classification: pii}}}}
  order:
    grain: a row
    key: [id]
    source: orders
    fields: {{id: {self.key_type}, customer_id: int, placed: timestamp, status: string}}
  payment:
    grain: a row
    key: [id]
    source: payments
    fields: {{id: int, order_id: {self.key_type}, method_id: int, amount: "decimal(12,2)"}}
relationships:
  - {{name: home, from: customer, to: region, via: {{region_id: id}}, cardinality: many_to_one}}
  - {{name: buyer, from: order, to: customer, via: {{customer_id: id}}, cardinality: many_to_one}}
  - {{name: pays, from: payment, to: order, via: {{order_id: id}}, cardinality: many_to_one}}
  - {{name: how, from: payment, to: method, via: {{method_id: id}}, cardinality: many_to_one}}
---
metrics_version: 1
calendar: {{week_start: {self.week_start}}}
metrics: {{}}
---
marts_version: 1
marts:
  orders:
    base: order
    materialization: {self.kind}
    where: status <> '{self.hidden_status}'
    flatten:
      - {{via: buyer, prefix: customer_}}
      - {{date: placed, role: sold, zone: {self.zone}}}
      - summarize: pays
        columns:
          paid: {{agg: sum, expr: amount, default: {self.default}}}
          last_kind: {{agg: last, expr: how.kind, order_by: [id]}}
    columns: {{recent: "{recent}"}}
    assert: [{bound if self.has_assert and self.kind != "view" else ""}]
  unpaid:
    base: orders
    materialization: incremental_by_key
    where: paid <= 0
    fields: [id, placed, recent]
    flatten: [{{via: home, prefix: region_, fields: [name]}}]
"""


@dataclass
class Shop:
    random: Random
    rows: dict = field(default_factory=lambda: {name: {} for name in TABLES})

    def __post_init__(self):
        chosen = {key: self.random.choice(among) for key, among in _CHOICES.items()}
        self.shape = Shape(self.random.choice(("int", "int", "string")), **chosen)
        for _ in range(40):
            self._put()

    def next_day(self):
        """A day may change no row, one or several, erase a person, or edit the specs."""
        for _ in range(self.random.choice((0, 1, 1, 1, 4))):
            self.random.choice((self._put, self._put, self._edit, self._trade, self._delete))()
        if self.random.random() < 0.1:
            self.rows["requests"][len(self.rows["requests"])] = (self.random.randint(1, 3),)
        if self.random.random() < 0.25:
            key = self.random.choice(list(_CHOICES))
            self.shape = replace(self.shape, **{key: self.random.choice(_CHOICES[key])})

    def loading(self):
        for name, columns in TABLES.items():
            yield f"create or replace table bronze.{name} ({columns})"
            for key, values in self.rows[name].items():
                texts = ("null" if each is None else f"'{each}'" for each in (key, *values))
                yield f"insert into bronze.{name} values ({', '.join(texts)})"

    def orders(self):
        """Each row of the mart `orders`, by its key."""
        shape, found = self.shape, {}
        for key, (customer, placed, status) in self.rows["orders"].items():
            if status in (None, shape.hidden_status):
                continue
            payments = [row for _, row in sorted(self.rows["payments"].items()) if row[0] == key]
            amounts = [amount for *_, amount in payments if amount is not None]
            region, tier = self.rows["customers"].get(customer, (None, None))
            tier = None if (customer,) in self.rows["requests"].values() else tier
            utc = placed and placed.replace(tzinfo=ZoneInfo("UTC"))
            day = utc and utc.astimezone(ZoneInfo(shape.zone)).date()
            into_week = day and (day.weekday() + (shape.week_start == "sunday")) % 7
            (kind,) = self.rows["methods"].get(payments[-1][1] if payments else None, (None,))
            found[key if shape.key_type == "int" else str(key)] = {
                "customer_id": customer,
                "placed": placed,
                "status": status,
                "customer_region_id": region,
                "customer_tier": tier,
                "sold_day": day,
                "sold_week": day and day - timedelta(into_week),
                "sold_month": day and day.replace(day=1),
                "sold_quarter": day and date(day.year, day.month - (day.month - 1) % 3, 1),
                "sold_year": day and date(day.year, 1, 1),
                "paid": sum(amounts) if amounts else shape.default,
                "last_kind": kind,
            }
        before = {}
        for key in sorted(found, key=lambda each: (found[each]["placed"] or datetime.max, each)):
            row = found[key]
            other = before.get(row["customer_id"], 0) if shape.has_window else row["paid"]
            row["recent"], before[row["customer_id"]] = row["paid"] + other, row["paid"]
        return found

    def unpaid(self):
        def name(region):
            return self.rows["regions"].get(region, (None,))[0]

        return {
            key: {
                "placed": row["placed"],
                "recent": row["recent"],
                "region_name": name(row["customer_region_id"]),
            }
            for key, row in self.orders().items()
            if row["paid"] <= 0
        }

    def _drawn(self, table):
        def one(*among):
            return self.random.choice((*among, *among, None))

        if table == "orders":
            placed = one(*(datetime(2023, 12, 30) + timedelta(hours=h) for h in (1, 20, 44, 900)))
            return self.random.choice(_ORDER_IDS), (
                one(1, 2, 3, 9),
                placed,
                one("ok", "ok", "test", "void"),
            )
        if table == "payments":
            amount = one(*map(Decimal, ("-0.01", "0", "5")))
            return self.random.randrange(14), (one(*_ORDER_IDS), one(1, 2, 9), amount)
        word = one("a", "b", "")
        return self.random.randint(1, 3), (one(1, 2, 9), word) if table == "customers" else (word,)

    def _table(self):
        return self.random.choice([*_EDITED, "orders", "orders", "payments"])

    def _put(self):
        key, values = self._drawn(table := self._table())
        self.rows[table][key] = values

    def _edit(self):
        key, new = self._drawn(table := self._table())
        if old := self.rows[table].get(key):
            place = self.random.randrange(len(old))
            self.rows[table][key] = (*old[:place], new[place], *old[place + 1 :])

    def _trade(self):
        """Two rows swap their values, which leaves each column's total as it was."""
        if len(rows := self.rows[self._table()]) > 1:
            first, second = self.random.sample(list(rows), 2)
            rows[first], rows[second] = rows[second], rows[first]

    def _delete(self):
        if len(rows := self.rows[self._table()]) > 1:
            del rows[self.random.choice(list(rows))]
