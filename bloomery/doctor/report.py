"""The examination, and its report: versions and cases, and nothing of the user's."""

import platform
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version

from bloomery.doctor.scratch_session import ScratchSession
from bloomery.doctor.story import story_results
from bloomery.doctor.table import SECTIONS
from bloomery.doctor.table.section import Result
from bloomery_core import __version__
from bloomery_core.warehouse import Warehouse

_SHOWN = 20
"""Of one part's differences. One wrong spelling can make hundreds."""


@dataclass(frozen=True)
class Difference:
    case: str
    expected: str
    found: str


@dataclass(frozen=True)
class Part:
    title: str
    cases: int
    differences: tuple[Difference, ...]


@dataclass(frozen=True)
class Report:
    versions: dict[str, str]
    parts: tuple[Part, ...]

    @property
    def differences(self) -> int:
        return sum(len(part.differences) for part in self.parts)

    def lines(self) -> Iterator[str]:
        yield ", ".join(f"{name} {number}" for name, number in self.versions.items())
        yield ""
        width = max(len(part.title) for part in self.parts)
        for part in self.parts:
            verdict = f"{len(part.differences)} differ" if part.differences else "ok"
            yield f"{part.title:{width}}  {part.cases:4} cases  {verdict}"
        for part in self.parts:
            for each in part.differences[:_SHOWN]:
                yield f"\n{part.title}: {each.case}"
                yield f"  expected  {each.expected}\n  found     {each.found}"
            if more := len(part.differences[_SHOWN:]):
                yield f"\n{part.title}: {more} more, which `--format json` lists"


def examine(session: ScratchSession, host: str, begin: Callable[[str], object]) -> Report:
    """`begin` is told of each step."""
    parts, count = [], len(SECTIONS) + 1
    for number, section in enumerate(SECTIONS, start=1):
        begin(f"{number} of {count}: {section.title}")
        parts.append(_part(section.title, section.results(session)))
    days = story_results(session, lambda day: begin(f"{count} of {count}: builds, {day}"))
    parts.append(_part("builds", days))
    return Report(dict(_versions(session.warehouse, host)), tuple(parts))


def _part(title: str, results: Iterable[Result]) -> Part:
    listed = list(results)
    differing = (each for each in listed if each.differs)
    found = (Difference(each.case, ascii(each.expected), ascii(each.found)) for each in differing)
    return Part(title, len(listed), tuple(found))


def _versions(warehouse: Warehouse, host: str) -> Iterator[tuple[str, str]]:
    dialect = warehouse.dialect
    yield "bloomery", __version__
    yield dialect.title, str(warehouse.fetch(dialect.version_query)[0][0])
    of_host = ("dbt-core", f"dbt-{dialect.name}") if host == "dbt" else ("sqlmesh",)
    for package in (*of_host, "sqlglot"):
        with suppress(PackageNotFoundError):
            yield package, version(package)
    yield "Python", platform.python_version()
