"""Many stories, with no host in the way. BLOOMERY_STORIES sets how many."""

import os
from contextlib import suppress
from dataclasses import replace
from random import Random

import duckdb
import pytest

from integration_tests.days.compare import assert_agrees, counts
from integration_tests.days.model import Blocked, Model
from integration_tests.days.stories import CATALOG, loading, loading_rates, make_story, specs
from tests.support.bare_host import BareHost, Killed

SEEDS = range(int(os.environ.get("BLOOMERY_STORIES", "25")))


@pytest.mark.parametrize("seed", SEEDS)
def test_each_build_equals_the_model_or_leaves_the_last_good_tables(seed):
    story, model, host, random = make_story(seed), Model(), BareHost(), Random(seed)
    for number, day in enumerate(story.days):
        host.load(specs(story.name, day.rules) + f"---{CATALOG}" * day.rules.converts)
        for statement in (*loading(story.name, day), *loading_rates({story.name: day})):
            host.fetch(statement)
        host.is_refresh, host.allows_loss = day.is_refresh, day.allows_loss
        if random.random() < 0.4:
            with suppress(Killed, duckdb.InvalidInputException):
                host.build(statements=random.randint(1, 12))
        if _both(lambda day=day: model.build(day), lambda: host.build(apart=seed % 2)):
            assert counts(host.fetch)[story.name] == model.counts(), f"on day {number}"
            if day.replay and model.can_replay():
                host.is_refresh = False
                _replay(host, model, replace(day, is_refresh=False))
        if model.builds:
            assert_agrees(host.fetch, story.name, model)


def _replay(host, model, day):
    if _both(lambda: model.replay(day), host.replay):
        host.replay()
        if day.rules.history == "observed":  # a replay shows versions; the next build records them
            model.build(day)
            host.build()


def _both(in_model, on_host):
    """Whether both did their work. If the model is blocked, so is the host, for the same cause."""
    try:
        in_model()
    except Blocked as blocked:
        checks = blocked.args
    else:
        on_host()
        return True
    with pytest.raises(duckdb.InvalidInputException, match="is not published") as raised:
        on_host()
    assert any(check in str(raised.value) for check in checks), f"{checks}: {raised.value}"
    return False


def test_the_model_itself_keeps_the_promise_that_incremental_equals_full():
    compared = 0
    for story in map(make_story, range(1000)):
        last = story.days[-1]
        keeps_nothing = story.append_only or last.rules.removes
        if keeps_nothing and last.rules.history is None:
            stepwise, whole = Model(), Model()
            with suppress(Blocked):
                for day in story.days:
                    stepwise.build(replace(day, allows_loss=True))
                full = replace(last.rules, materialization="full")
                whole.build(replace(last, rules=full))
                # In a full build, a key's deliveries would repeat each other's tags.
                if last.rules.dedupe or last.rules.repeated_tag is None:
                    assert stepwise.entity() == whole.entity(), story.name
                    compared += 1
    assert compared > 50
