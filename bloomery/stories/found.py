"""A row as `lookup` fetches it."""

from dataclasses import dataclass, field
from typing import Any

from bloomery.stories.story import Values
from bloomery_core.ir.entities import Mapping
from bloomery_core.ir.terms import Term
from bloomery_core.lower.entity.layout import OUTCOME, Outcome


@dataclass(kw_only=True)
class Found:
    """A row of any of the tables. Only the marks that its table has are set."""

    mapping: Mapping | None
    values: Values
    content: str
    """Equal for rows with equal fields, withheld ones too. It is never shown."""
    origin: str
    """Likewise for the ingestion columns, and the place in an array."""
    version: str
    """Likewise for the key, and the time of a dated version."""
    marks: dict[str, Any]
    raw: Values = field(default_factory=dict)
    exclusions: list[Term] = field(default_factory=list)
    """The conditions of `exclude` that it meets."""

    def names(self, *marks: str) -> list[str]:
        listed = (each for mark in marks for each in (self.marks.get(mark) or "").split(","))
        return sorted({*filter(None, listed)})

    @property
    def outcome(self) -> str:
        return str(self.marks.get(OUTCOME) or Outcome.KEPT)
