"""A part of the conformance table, and how its cases are put to an engine."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from sqlglot.errors import SqlglotError

from bloomery.doctor.session import Session
from bloomery_core.warehouse import WarehouseError

Case = TypeVar("Case")


@dataclass(frozen=True)
class Result:
    case: str
    expected: object
    found: object

    @property
    def differs(self) -> bool:
        return self.found != self.expected


def refusal(case: str, error: Exception) -> Result:
    """An engine's message goes on to quote the whole statement."""
    said = error.message if isinstance(error, WarehouseError) else repr(error)
    return Result(case, "an answer", "an error: " + said.strip().partition("\n")[0][:300])


@dataclass(frozen=True)
class Section(Generic[Case]):
    title: str
    cases: Sequence[Case]
    ask: Callable[[Session, Sequence[Case]], Iterable[Result]]
    """Runs some of the cases, in one query."""
    describe: Callable[[Case], str] = str
    per_query: int = 24

    def results(self, session: Session) -> Iterator[Result]:
        for start in range(0, len(self.cases), self.per_query):
            yield from self._results(session, self.cases[start : start + self.per_query])

    def _results(self, session: Session, cases: Sequence[Case]) -> list[Result]:
        """Where the engine refuses a query, halving finds the cases that it refuses."""
        try:
            return [*self.ask(session, cases)]
        # The others come of rows that are too few, or of the wrong types.
        except (WarehouseError, SqlglotError, ValueError, TypeError, LookupError) as error:
            if not (half := len(cases) // 2):
                return [refusal(self.describe(cases[0]), error)]
        return self._results(session, cases[:half]) + self._results(session, cases[half:])
