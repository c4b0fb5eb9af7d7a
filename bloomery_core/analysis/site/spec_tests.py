"""The project's tests, by what they are about. Their rows may be real ones, and are left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bloomery_core.analysis.site.catalogue import Card
from bloomery_core.spec import Project
from bloomery_core.spec.tests import BuildSpec, SpecTest


@dataclass(frozen=True)
class Summary:
    name: str
    description: str | None
    place: str
    given: list[str]
    expects: list[str]
    cards: list[str]
    """The ids of those that it expects something of, or whose rule it expects to block."""


def summaries(project: Project, cards: Sequence[Card]) -> Iterator[Summary]:
    for name, test in project.tests.items():
        at = test.key_at()
        yield Summary(
            name,
            test.description,
            f"{at.file}:{at.line}",
            list(dict.fromkeys(table for build in test.builds for table in build.given_)),
            list(dict.fromkeys(said for build in test.builds for said in _expected(build))),
            _about(test, cards),
        )


def _expected(build: BuildSpec) -> Iterator[str]:
    yield from (f"the rows of {table}" for table in build.expect)
    for request in build.metrics:
        yield ", ".join(request.metrics) + (f" by {', '.join(request.by)}" if request.by else "")
    yield from (f"a build that {check} blocks" for check in build.blocked)


def _about(test: SpecTest, cards: Sequence[Card]) -> list[str]:
    subjects, blocking = test.subjects, {name for build in test.builds for name in build.blocked}
    return [
        card.id
        for card in cards
        if (card.name in subjects and card.kind not in ("source", "exposure"))
        or any(rule.name in blocking for rule in card.rules)
    ]
