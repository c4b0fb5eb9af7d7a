"""What came of a test."""

from dataclasses import dataclass
from typing import Literal

from bloomery_core.base.location import Location


@dataclass(frozen=True)
class DifferingRow:
    side: Literal["expected", "built"]
    cells: tuple[str, ...]
    """Blank for a column that an expected row does not name."""
    at: Location | None


@dataclass(frozen=True, kw_only=True)
class SpecTestFailure:
    message: str
    at: Location
    columns: tuple[str, ...] = ()
    rows: tuple[DifferingRow, ...] = ()
    hint: str | None = None


@dataclass(frozen=True, kw_only=True)
class SpecTestResult:
    name: str
    at: Location
    failures: tuple[SpecTestFailure, ...]
    """Those of the first build that had any."""
    seconds: float

    @property
    def passed(self) -> bool:
        return not self.failures
