"""A story is one entity's specs and source rows on each of several days, made from a seed."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from random import Random

import yaml

START = datetime(2024, 1, 10)


@dataclass(frozen=True)
class Rules:
    """The choices that make a spec. A disposition of None leaves the rule out."""

    metadata: str  # "none", "time" or "all"
    incremental: bool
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


@dataclass(frozen=True)
class Row:
    source: int
    seq: int
    k: str | None
    n: str | None
    tag: str | None
    parent: str | None
    rev: int
    day: date
    gone: bool
    ingested_at: datetime


@dataclass(frozen=True)
class Day:
    rules: Rules
    rows: tuple[Row, ...]
    parents: tuple[str, ...]
    replay: bool


@dataclass(frozen=True)
class Story:
    name: str
    days: tuple[Day, ...]
    append_only: bool


def make_story(seed, length=4):
    random = Random(seed)
    rules, append_only = _rules(random), random.random() < 0.35
    source, days = _Source(random, rules), []
    for number in range(length):
        edited = number > 0 and not append_only and random.random() < 0.3
        if edited:
            rules = replace(rules, lowest=random.choice([-9, 0, 4]))
        if number > 0 and not append_only:
            source.change()
        source.deliver(number)
        parents = tuple(name for name in "pqr" if random.random() < 0.7)
        days.append(Day(rules, tuple(source.rows), parents, edited and random.random() < 0.7))
    return Story(f"s{seed}", tuple(days), append_only)


def _rules(random):
    quarantine = random.random() < 0.8
    outcomes = [None, "flag", *["quarantine"] * 2 * quarantine]
    incremental = random.random() < 0.7
    return Rules(
        metadata=random.choice(["none", "time", "all", "all"]),
        incremental=incremental,
        partitioned=incremental and random.random() < 0.3,
        dedupe=random.random() < 0.55,
        quarantine=quarantine,
        exclude=random.random() < 0.4,
        history=random.choice([None, None, None, "observed", "close", "dated"]),
        sources=random.choice([1, 1, 1, 2]),
        lowest=0,
        too_low=random.choice([*outcomes, *outcomes[1:], "fail"]),
        repeated_tag=random.choice([None, None, *outcomes]),
        orphan=random.choice([None, None, "unknown_member", *outcomes]),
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
        elif not rules.incremental or rules.history == "close":
            keys = [key for key in keys if all(row.k != key for row in self.rows)]
        for key in keys:
            self.count += 1
            late = random.choices([0, 1, 2, 6], [6, 2, 2, 0.5 * (rules.metadata == "all")])[0]
            row = Row(
                source=ord(key) % rules.sources if random.random() < 0.99 else 0,
                seq=self.count,
                k=None if random.random() < self.dirt / 2 else key,
                n=self._amount(),
                tag=random.choice([None, *"tuvwxyz"]),
                parent=random.choice([None, *"pqr"]),
                rev=random.randint(0, 3),
                day=date(2024, random.randint(1, 3), 1),
                gone=random.random() < 0.15,
                ingested_at=START + timedelta(days=day - late, minutes=random.randint(0, 2)),
            )
            is_copied = rules.dedupe and rules.metadata != "all" and random.random() < 0.1
            self.rows += [row] * (1 + is_copied)

    def change(self):
        random = self.random
        if random.random() < 0.15:
            self.rows = []
        edits = [
            lambda row: replace(row, n=self._amount()),
            lambda row: replace(row, gone=not row.gone),
            lambda row: replace(row, tag=None),
            lambda row: replace(row, k=row.k and row.k.upper()),
        ]
        kept = [row for row in self.rows if random.random() < 0.85]
        self.rows = [
            random.choice(edits)(row) if random.random() < 0.25 and kept.count(row) == 1 else row
            for row in kept
        ]

    def _amount(self):
        if self.random.random() < self.dirt:
            return "3.7"
        lowest = -1 if self.rules.too_low == "fail" else -4
        return self.random.choice([None, *map(str, range(lowest, 16))])


def specs(name, rules):
    """The story's entity, the parent that it refers to, and their mappings."""
    entity = {
        "grain": "one row per key",
        "key": ["k"],
        "materialization": "incremental_by_key" if rules.incremental else "full",
        "fields": dict(k="string", n="int", tag="string", parent="string")  # noqa: C408
        | {"rev": "int", "seq": "int", "day": "date"},
    }
    if rules.partitioned:
        entity |= {"partition_by": ["months(day)"], "materialization": "incremental_by_partition"}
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
    supplied = {
        "none": [],
        "time": ["$._ingested_at"],
        "all": ["$._ingested_at", "$._source_row_id"],
    }
    mapping = {"mapping_version": 1, "source": f"{name}_{number}", "target": name}
    mapping |= {"key": {"k": {"from": "$.k"}}, "fields": fields}
    mapping["unmapped"] = supplied[rules.metadata]
    if rules.exclude:
        mapping["exclude"] = [{"from": "$.gone", "op": "eq", "values": [True]}]
    return mapping


_COLUMNS = {
    **dict.fromkeys(("k", "n", "tag", "parent"), "varchar"),
    "rev": "bigint",
    "seq": "bigint",
    "day": "date",
    "gone": "boolean",
    "_ingested_at": "timestamp(6)",
    "_source_row_id": "varchar",
}


def loading(name, day):
    """Statements, for any engine, that leave the source tables as they are on that day."""
    for number in range(day.rules.sources):
        rows = [
            (r.k, r.n, r.tag, r.parent, r.rev, r.seq, r.day, r.gone, r.ingested_at, f"r{r.seq}")
            for r in day.rows
            if r.source == number
        ]
        yield from _load(f"bronze.{name}_{number}", _COLUMNS, rows)
    if day.rules.orphan:
        yield from _load(f"bronze.{name}_parents", {"id": "varchar"}, [(p,) for p in day.parents])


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
