"""A story is one entity's specs and source rows on each of several days, made from a seed."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from operator import attrgetter
from random import Random

import yaml

START = datetime(2024, 1, 10)
MONTHS = [date(2024, month, 1) for month in (1, 2, 3)]


@dataclass(frozen=True)
class Rules:
    """The choices that make a spec. A disposition of None leaves the rule out."""

    metadata: str  # "none", "time" or "all"
    materialization: str | None
    deletes: str | None
    partitioned: bool
    dedupe: bool
    quarantine: bool
    exclude: bool
    history: str | None  # "observed", "close" or "dated"
    sources: int
    lowest: int
    too_low: str | None
    repeated_tag: str | None
    orphan: str | None
    converts: bool
    is_wider: bool = False
    """The mapping reads one more column."""

    @property
    def has_ledger(self):
        is_full = self.materialization == "full" or not (self.materialization or self.partitioned)
        return self.history == "dated" or not (is_full or self.history == "close")

    @property
    def removes(self):
        keeps = self.deletes == "ignore" or (self.materialization and not self.deletes)
        return self.history != "dated" and not (self.has_ledger and keeps)


@dataclass(frozen=True)
class Row:
    source: int
    id: str
    seq: int
    k: str | None
    n: str | None
    tag: str | None
    parent: str | None
    rev: int
    day: date
    gone: bool
    is_test: bool
    ingested_at: datetime


@dataclass(frozen=True)
class Day:
    rules: Rules
    rows: tuple[Row, ...]
    parents: tuple[str, ...]
    rates: tuple[tuple[date, int], ...]
    replay: bool
    is_refresh: bool
    allows_loss: bool


@dataclass(frozen=True)
class Story:
    name: str
    days: tuple[Day, ...]
    append_only: bool


def make_story(seed, length=5):
    random = Random(seed)
    rules, append_only = _rules(random), random.random() < 0.25
    source, days = _Source(random, rules), []
    for number in range(length):
        is_eventful = number > 0 and not append_only
        edited = is_eventful and random.random() < 0.35
        if edited:
            rules = source.rules = _edited(rules, random)
        if is_eventful:
            source.change(number)
        if not is_eventful or random.random() < 0.85:
            source.deliver(number)
        day = Day(
            rules,
            tuple(source.rows),
            parents=tuple(name for name in "pqr" if random.random() < 0.7),
            rates=tuple(
                (month, random.choice([2, 2, 3])) for month in MONTHS if random.random() < 0.9
            ),
            replay=edited and random.random() < 0.7,
            is_refresh=is_eventful and random.random() < 0.1,
            allows_loss=is_eventful and random.random() < 0.3,
        )
        days.append(day)
    return Story(f"s{seed}", tuple(days), append_only)


def _storage(random, history):
    materialization = random.choice(["full", None, *["incremental_by_key"] * 4])
    is_stated = materialization == "incremental_by_key" and not history and random.random() < 0.3
    return {"materialization": materialization, "deletes": "remove" if is_stated else None}


def _edited(rules, random):
    edits = [{"lowest": random.choice([-9, 0, 4])}, _storage(random, rules.history)]
    if not rules.history:
        edits.append({"is_wider": True})
    return replace(rules, **random.choice(edits))


def _rules(random):
    quarantine = random.random() < 0.8
    outcomes = [None, "flag", *["quarantine"] * 2 * quarantine]
    history = random.choice([None, None, None, "observed", "close", "dated"])
    return Rules(
        metadata=random.choice(["none", "time", "all", "all"]),
        **_storage(random, history),
        partitioned=random.random() < 0.4,
        dedupe=random.random() < 0.55,
        quarantine=quarantine,
        exclude=random.random() < 0.4,
        history=history,
        sources=random.choice([1, 1, 1, 2]),
        lowest=0,
        too_low=random.choice([*outcomes, *outcomes[1:], "fail"]),
        repeated_tag=random.choice([None, None, *outcomes]),
        orphan=random.choice([None, None, "unknown_member", *outcomes]),
        converts=quarantine and random.random() < 0.25,
    )


class _Source:
    def __init__(self, random, rules):
        self.random, self.rules, self.rows, self.count = random, rules, [], 0
        # Dirt that the rules cannot absorb blocks the build, so most stories have little of it.
        self.dirt = 0.15 if rules.quarantine else 0.01

    def deliver(self, day):
        random, rules = self.random, self.rules
        keys = random.sample("abcdefgh", random.randint(1, 5))
        if rules.dedupe or random.random() < 0.05:
            keys += random.choices(keys, k=2)
        elif not rules.has_ledger:
            keys = [key for key in keys if all(row.k != key for row in self.rows)]
        for key in keys:
            self.count += 1
            late = random.choices([0, 1, 2, 6, 30], [6, 2, 2, 1, 1])[0]
            is_reused = self.rows and random.random() < 0.015
            row = Row(
                source=ord(key) % rules.sources if random.random() < 0.99 else 0,
                id=random.choice(self.rows).id if is_reused else f"r{self.count}",
                seq=self.count,
                k=None if random.random() < self.dirt / 2 else key,
                n=self._amount(),
                tag=random.choice([None, *"tuvwxyz"]),
                parent=random.choice([None, *"pqr"]),
                rev=random.randint(0, 3),
                day=random.choice(MONTHS),
                gone=random.random() < 0.15,
                is_test=random.random() < 0.08,
                ingested_at=START + timedelta(days=day - late, minutes=random.randint(0, 2)),
            )
            is_copied = (rules.dedupe or rules.metadata == "all") and random.random() < 0.1
            self.rows += [row] * (1 + is_copied)
        if rules.metadata == "all" and self.rows and random.random() < 0.25:
            again = replace(random.choice(self.rows), ingested_at=_noon(day))
            # No copy, though its values are the same.
            is_respelt = again.n == "3.7" and again.seq % 2
            self.rows.append(replace(again, n="4.2") if is_respelt else again)

    def change(self, day):
        random = self.random
        if random.random() < 0.15:
            self.rows = []
        edits = [
            lambda row: replace(row, n=self._amount()),
            lambda row: replace(row, gone=not row.gone),
            lambda row: replace(row, tag=None),
            lambda row: replace(row, day=random.choice(MONTHS)),
            lambda row: replace(row, k=row.k and random.choice([row.k, row.k, row.k.upper()])),
        ]

        def edited(row):
            # All that is asked of a loader: it moves the time, unless the lag covers the row.
            may_stay = row.ingested_at >= START + timedelta(days=day - 2) and random.random() < 0.5
            return random.choice(edits)(row if may_stay else replace(row, ingested_at=_noon(day)))

        kept = [row for row in self.rows if random.random() < 0.85]
        copies = Counter(row.id for row in kept)
        self.rows = [
            edited(row) if random.random() < 0.2 and copies[row.id] == 1 else row for row in kept
        ]

    def _amount(self):
        if self.random.random() < self.dirt:
            return "3.7"
        lowest = -1 if self.rules.too_low == "fail" else -4
        return self.random.choice([None, *map(str, range(lowest, 16))])


def _noon(day):
    return START + timedelta(days=day, hours=12)


def specs(name, rules):
    """The story's entity, the parent that it refers to, and their mappings."""
    entity = {
        "grain": "one row per key",
        "key": ["k"],
        "materialization": rules.materialization,
        "deletes": rules.deletes,
        "fields": dict(k="string", n="int", tag="string", parent="string")  # noqa: C408
        | {"rev": "int", "seq": "int", "day": "date", "usd": "decimal(10,0)", "note": "string"},
    }
    if rules.partitioned:
        entity["partition_by"] = ["months(day)"]
    if rules.dedupe:
        entity["dedupe"] = {"keep": "latest_by", "field": "rev", "tie_break": ["seq"]}
    if rules.quarantine:
        entity["quarantine"] = {"retention": "90d"}
    if rules.history:
        histories = {"close": {"deletes": "close"}, "dated": {"changed_at": "day"}}
        entity |= {"scd": "type2", "history": histories.get(rules.history, {"deletes": "ignore"})}
    model = {"spec_version": 1, "entities": {name: entity}}
    if rules.orphan:
        link = f"{name}_link"
        entity["quality"] = [{"rule": "referential", "via": link, "on_missing": rules.orphan}]
        parent = {"grain": "one row per id", "key": ["id"], "fields": {"id": "string"}}
        parent["volume"] = {"max_loss": "100%"}
        model["entities"][f"{name}_parent"] = parent | {"source": f"{name}_parents"}
        ends = {"from": name, "to": f"{name}_parent", "via": {"parent": "id"}}
        model["relationships"] = [{"name": link, "cardinality": "many_to_one", **ends}]
    mappings = [_mapping(name, number, rules) for number in range(rules.sources)]
    return yaml.safe_dump_all([model, *mappings], sort_keys=False)


def _mapping(name, number, rules):
    fields = {each: {"from": f"$.{each}"} for each in ("n", "tag", "parent", "rev", "seq", "day")}
    if rules.too_low:
        fields["n"]["quality"] = [{"rule": "range", "min": rules.lowest, "on_fail": rules.too_low}]
    if rules.repeated_tag:
        fields["tag"]["quality"] = [{"rule": "unique", "on_fail": rules.repeated_tag}]
    if rules.converts:
        chain = [{"to_decimal": [10, 0]}, {"convert": [currency(name), "USD", "day"]}]
        fields["usd"] = {"from": "$.seq", "currency_in": currency(name), "transform": chain}
    else:
        fields["usd"] = {"expr": "NULLIF(seq, seq)"}
    fields["note"] = {"from": "$.note"} if rules.is_wider else {"value": "none"}
    supplied = {
        "none": [],
        "time": ["$._ingested_at"],
        "all": ["$._ingested_at", "$._source_row_id"],
    }
    mapping = {"mapping_version": 1, "source": f"{name}_{number}", "target": name}
    mapping |= {"key": {"k": {"from": "$.k"}}, "fields": fields}
    mapping["unmapped"] = supplied[rules.metadata]
    if rules.exclude:
        mapping["exclude"] = [
            {"from": "$.gone", "op": "eq", "values": [True]},
            {"from": "$.is_test", "op": "eq", "values": [True], "before_dedupe": True},
        ]
    return mapping


def currency(name):
    """Stories share a table of rates, and each has a currency of its own in it."""
    return "".join(chr(ord("A") + int(name[1:]) // 26**place % 26) for place in range(3))


CATALOG = """
catalog_version: 1
vertical: stories
fx_rates: {relation: rate, from: base, to: quote, rate: rate, valid_from: starts, valid_to: ends}
---
spec_version: 1
entities:
  rate:
    grain: one row per currency and month
    key: [base, starts]
    source: rates
    volume: {max_loss: 100%}
    fields: {base: string, quote: string, rate: int, starts: date, ends: date}
"""
_RATE_COLUMNS = {
    "base": "varchar",
    "quote": "varchar",
    "rate": "bigint",
    "starts": "date",
    "ends": "date",
}
_COLUMNS = {
    **dict.fromkeys(("k", "n", "tag", "parent"), "varchar"),
    "rev": "bigint",
    "seq": "bigint",
    "day": "date",
    "gone": "boolean",
    "is_test": "boolean",
    "note": "varchar",
    "_ingested_at": "timestamp(6)",
    "_source_row_id": "varchar",
}


def loading(name, day):
    """Statements, for any engine, that leave the source tables as they are on that day."""
    for number in range(day.rules.sources):
        rows = [
            (*attrgetter(*list(_COLUMNS)[:9])(r), "none", r.ingested_at, r.id)
            for r in day.rows
            if r.source == number
        ]
        yield from _load(f"bronze.{name}_{number}", _COLUMNS, rows)
    if day.rules.orphan:
        yield from _load(f"bronze.{name}_parents", {"id": "varchar"}, [(p,) for p in day.parents])


def loading_rates(days):
    """`days` has each story's day, by its name."""
    rows = [
        (currency(name), "USD", rate, month, month + timedelta(days=28))
        for name, day in days.items()
        for month, rate in day.rates
    ]
    return _load("bronze.rates", _RATE_COLUMNS, rows)


def _load(table, columns, rows):
    def literal(value, sql_type):
        return f"cast({'null' if value is None else repr(str(value))} as {sql_type})"

    tuples = [map(literal, row, columns.values()) for row in rows or [[None] * len(columns)]]
    values = ", ".join(f"({', '.join(each)})" for each in tuples)
    yield f"drop table if exists {table}"
    yield (
        f"create table {table} as select * from (values {values}) as t({', '.join(columns)})"
        f" where {bool(rows)}"
    )
