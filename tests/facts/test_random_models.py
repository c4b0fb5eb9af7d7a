"""Random joins and aggregates, each run over small tables that are full of ties and NULLs."""

import os
from random import Random

import duckdb

from bloomery_core.base.errors import BloomeryError
from bloomery_core.engines import get_dialect
from bloomery_core.lower.blueprint import Own
from bloomery_core.lower.sql_steps import body_of
from tests.steps.projects import compiled

MODELS = int(os.environ.get("BLOOMERY_MODELS", "120"))
KEYS = {"a": "x", "b": "x, y", "c": "z"}
SPECS = "spec_version: 1\nentities:\n" + "".join(
    f"  {name}: {{grain: g, key: [{key}], source: s, fields: {{x: int, y: int, z: int, v: int}}}}\n"
    for name, key in KEYS.items()
)
BASE = 10_000
"""Each row's `v` is another power of it, so a sum's digits say how often each was counted."""


def warehouse(random):
    connection = duckdb.connect(config={"threads": 1})
    connection.execute("create schema silver; use silver")
    for name, key in KEYS.items():
        rows = {}
        for _ in range(random.choice([0, 4, 8, 8, 8])):
            row = {c: random.choice([1, 2, 3] if c in key else [1, 1, 2, "NULL"]) for c in "xyz"}
            rows[tuple(row[c] for c in key.split(", "))] = "{x}, {y}, {z}".format(**row)
        connection.execute(f"create table {name} (x bigint, y bigint, z bigint, v bigint)")
        for place, row in enumerate([*rows.values()][:4]):
            connection.execute(f"insert into {name} values ({row}, {BASE**place})")
    return connection


def condition(random, ours, theirs):
    left, right = (f"{random.choice(side)}.{random.choice('xxyz')}" for side in (ours, theirs))
    other = [f"{left} = 1", f"{right} = 1", f"{left} < {right}", f"{right} IS NULL"]
    other += [f"{left} IS NOT DISTINCT FROM {right}", f"COALESCE({left}, 1) = {right}"]
    other += [f"({left} = {right} OR {left} = 2)"]
    return random.choice([f"{left} = {right}"] * 10 + other)


def query(random, depth):
    """Its columns are x, y, z and v, as the tables' are."""

    def table(alias):
        is_nested = depth and random.random() < 0.3
        rows = f"({query(random, depth - 1)})" if is_nested else random.choice([*KEYS])
        return f"{rows} AS {alias}"

    aliases, source = ["t0"], table("t0")
    for alias in ["t1", "t2"][: random.randrange(depth + 2)]:
        side = random.choice(["", "", "LEFT", "LEFT", "RIGHT", "FULL"])
        on = [condition(random, aliases, [alias]) for _ in range(random.choice([1, 1, 2]))]
        if side == "FULL":  # which must read both sides
            on.append(f"({alias}.x = {aliases[0]}.x OR {on[0]})")
        source += f" {side} JOIN {table(alias)} ON {' AND '.join(on)}"
        aliases.append(alias)
    if random.random() < 0.3:
        source += f" WHERE {condition(random, aliases, aliases)}"
    columns = [f"{alias}.{name}" for alias in aliases for name in "xyz"]
    chosen = random.sample(columns, random.choice([1, 2, 3]))
    if aliases[1:] and random.random() < 0.15:
        chosen[0] = f"COALESCE(t0.{random.choice('xz')}, t1.{random.choice('xz')})"
    named = zip([*chosen, "0", "0"], "xyz", strict=False)
    listed, value = ", ".join(f"{c} AS {n}" for c, n in named), f"{random.choice(aliases)}.v"
    every = ", ".join([*columns, *(f"{alias}.v" for alias in aliases)])
    number = f"ROW_NUMBER() OVER (PARTITION BY {chosen[0]} ORDER BY {every})"
    return random.choice(
        [
            *[f"SELECT {listed}, SUM({value}) AS v FROM {source} GROUP BY {', '.join(chosen)}"] * 3,
            *[f"SELECT {listed}, {value} AS v FROM {source}"] * 2,
            f"SELECT DISTINCT {listed}, {value} AS v FROM {source}",
            f"SELECT {listed}, {value} AS v FROM {source} QUALIFY {number} = 1",
        ]
    )


def test_an_inferred_key_is_never_repeated_and_an_accepted_sum_counts_no_row_twice():
    warehouses = [warehouse(Random(seed)) for seed in range(5)]
    keyed = summed = refused = 0
    for seed in range(MODELS):
        text = query(Random(seed), depth=1)
        try:
            (step,) = compiled(SPECS, {"made.sql": text}).steps
        except BloomeryError as error:
            assert {each.code for each in error.failures} == {"FanoutRisk"}, text  # noqa: PT017
            refused += 1
            continue
        body = step.query.body
        keyed, summed = keyed + bool(body.keys), summed + (body.group is not None)
        ours = get_dialect("duckdb").render(body_of(step, {n: Own("silver", n) for n in KEYS}))
        plain = warehouses[seed % len(warehouses)].execute(text).fetchall()
        for connection in warehouses:
            rows = connection.execute(ours).fetchall()
            if connection is warehouses[seed % len(warehouses)]:
                assert sorted(map(repr, rows)) == sorted(map(repr, plain)), text
            rows = [dict(zip("xyzv", row, strict=True)) for row in rows]
            for key in body.keys:
                assert len({tuple(row[n] for n in key) for row in rows}) == len(rows), (key, text)
            assert not any(row[n] is None for row in rows for n in body.required), text
            assert all(set(str(row["v"] or 0)) <= {"0", "1"} for row in rows), text
    assert min(keyed, summed, refused) > MODELS // 10
