"""Stories on the real hosts, many to a project. BLOOMERY_HOST_STORIES sets how many."""

import os
from dataclasses import replace
from itertools import count, islice

from integration_tests.days.compare import assert_agrees, counts
from integration_tests.days.model import Blocked, Model
from integration_tests.days.stories import CATALOG, loading, loading_rates, make_story, specs


def unblocked_stories(how_many, length):
    """One blocked entity would hold back the others; the cases in cases/ cover blocking."""

    def is_never_blocked(story):
        model = Model()
        try:
            for day in story.days:
                model.build(day)
                if replays(model, day):
                    model.replay(day)
        except Blocked:
            return False
        return True

    stories = (unrefreshed(make_story(seed, length)) for seed in count(1000))
    return list(islice(filter(is_never_blocked, stories), how_many))


def unrefreshed(story):
    """A refresh is one command for the whole project; test_rebuilds.py covers it."""
    return replace(story, days=tuple(replace(day, is_refresh=False) for day in story.days))


def replays(model, day):
    return day.replay and model.can_replay() and day.rules.history != "observed"


def load(project, days):
    """`days` has each story's day, by its name."""
    for name, day in days.items():
        project.write(f"specs/{name}.yaml", specs(name, day.rules))
        project.sql(";\n".join(loading(name, day)))
    if any(day.rules.converts for day in days.values()):
        project.write("specs/catalog.yaml", CATALOG)
        project.sql(";\n".join(loading_rates(days)))
    project.env["BLOOMERY_ALLOW_LOSS"] = ",".join(n for n, day in days.items() if day.allows_loss)


def play_stories(project, stories):
    models = {story.name: Model() for story in stories}
    for number in range(len(stories[0].days)):
        today = {story.name: story.days[number] for story in stories}
        load(project, today)
        for name, day in today.items():
            models[name].build(day)
        project.build(number).ok()
        reported = counts(project.sql)
        for name, model in models.items():
            assert reported[name] == model.counts(), f"{name} on day {number}"
            if replays(model, today[name]):
                model.replay(today[name])
                project.bloomery("replay", name).ok()
            assert_agrees(project.sql, name, model)


def test_each_host_follows_the_model(project):
    play_stories(project, unblocked_stories(int(os.environ.get("BLOOMERY_HOST_STORIES", "4")), 3))
