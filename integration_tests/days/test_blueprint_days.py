"""Many stories, with no host in the way. BLOOMERY_STORIES sets how many."""

import os
from contextlib import suppress
from dataclasses import replace
from random import Random

import duckdb
import pytest

from integration_tests.days.bare_host import BareHost, Killed
from integration_tests.days.compare import assert_agrees, counts
from integration_tests.days.model import Blocked, Model
from integration_tests.days.stories import loading, make_story, specs

SEEDS = range(int(os.environ.get("BLOOMERY_STORIES", "30")))


@pytest.mark.parametrize("seed", SEEDS)
def test_tables_follow_the_model_even_when_builds_are_killed(seed):
    story, model, host, random = make_story(seed), Model(), BareHost(), Random(seed)
    for day in story.days:
        host.load(specs(story.name, day.rules))
        for statement in loading(story.name, day):
            host.fetch(statement)
        if random.random() < 0.4:
            with suppress(Killed, duckdb.InvalidInputException):
                host.build(statements=random.randint(1, 8))
        if _both(lambda day=day: model.build(day), host.build):
            assert counts(host.fetch)[story.name] == model.counts()
            if day.replay and model.remembers and day.rules.quarantine:
                _replay(host, model, day)
        if model.builds:
            assert_agrees(host.fetch, story.name, model)


def _replay(host, model, day):
    if _both(lambda: model.replay(day), host.replay):
        host.replay()
        if day.rules.history == "observed":  # a replay shows versions; the next build records them
            model.build(day)
            host.build()


def _both(in_model, on_host):
    """Whether both did their work. If the model is blocked, so is the host, by the same checks."""
    try:
        in_model()
    except Blocked as blocked:
        checks = blocked.args
    else:
        on_host()
        return True
    with pytest.raises(duckdb.InvalidInputException, match="is not published") as raised:
        on_host()
    assert all(check in str(raised.value) for check in checks)
    return False


def test_the_model_itself_keeps_the_promise_that_incremental_equals_full():
    compared = 0
    for story in map(make_story, range(1500)):
        last = story.days[-1]
        if story.append_only and last.rules.history is None and last.rules.metadata != "all":
            stepwise, whole = Model(), Model()
            with suppress(Blocked):
                for day in story.days:
                    stepwise.build(day)
                whole.build(replace(last, rules=replace(last.rules, incremental=False)))
                # In a full build, a key's deliveries would repeat each other's tags.
                if last.rules.dedupe or last.rules.repeated_tag is None:
                    assert stepwise.entity() == whole.entity(), story.name
                    compared += 1
    assert compared > 50
