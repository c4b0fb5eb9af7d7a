"""Marts of every kind equal the model on each day. BLOOMERY_STORIES sets how many stories."""

import os
from contextlib import suppress
from dataclasses import replace
from random import Random

import pytest

from bloomery_core.lower.blueprint import Upserted
from integration_tests.days.mart_model import Shop
from tests.support.bare_host import BareHost, Killed

SEEDS = range(int(os.environ.get("BLOOMERY_STORIES", "6")))


def rows_of(host, query):
    cursor = host.connection.execute(query)
    _, *names = (each[0] for each in cursor.description)
    found = cursor.fetchall()
    assert len({key for key, *_ in found}) == len(found)
    return {key: dict(zip(names, values, strict=True)) for key, *values in found}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mart_equals_the_model_after_any_change(seed):
    shop, host = Shop(Random(seed)), BareHost()
    host.allows_loss = True
    for day in range(10):
        host.load(shop.shape.specs())
        host.fetch("; ".join(shop.loading()))
        if shop.random.random() < 0.2:
            with suppress(Killed):
                host.build(statements=shop.random.randint(10, 20))
            shop.next_day()
            continue
        host.build()
        assert rows_of(host, "from gold.mart_orders") == shop.orders(), f"on day {day}"
        assert rows_of(host, "from gold.mart_unpaid") == shop.unpaid(), f"on day {day}"
        shop.next_day()


@pytest.mark.parametrize("key_type", ["int", "string"])
@pytest.mark.parametrize("has_window", [False, True])
def test_a_build_writes_exactly_the_rows_that_changed(key_type, has_window):
    shop, host, written = Shop(Random(1)), BareHost(), 0
    host.allows_loss = True
    shape = replace(
        shop.shape,
        kind="incremental_by_key",
        has_assert=False,
        key_type=key_type,
        has_window=has_window,
    )
    host.load(shape.specs())
    [mart] = (each for each in host.blueprint.relations if each.name.name == "mart_orders")
    assert isinstance(mart.storage, Upserted)
    before = {}
    for _ in range(5):
        shop.shape = shape
        host.fetch("; ".join(shop.loading()))
        host.load(shape.specs().rpartition("---")[0])
        host.build()  # the entities alone
        after = shop.orders()
        changed = {key for key in {*before, *after} if before.get(key) != after.get(key)}
        assert {key for key, *_ in host.run(mart.query)} == changed
        written += len(changed) if before else 0
        host.load(shape.specs())
        host.build()
        before = after
        for _ in range(4):
            shop.next_day()
    assert written
