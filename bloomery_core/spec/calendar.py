"""The `calendar` of a document of metrics."""

from collections.abc import Iterator
from typing import Any, Literal

from bloomery_core.base.errors import SpecParseError
from bloomery_core.spec.model import SpecModel

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
Month = Literal[
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
]  # fmt: skip


class CalendarSpec(SpecModel):
    noun = "`calendar`"

    week_start: Weekday = "monday"
    """The first day of each week."""
    fiscal_year_start: Month | None = None
    """Gives each date role a `fiscal_year`, a `fiscal_quarter` and a `fiscal_month`."""
    pattern: Literal["4-5-4", "4-4-5", "5-4-4"] | None = None
    """Makes the fiscal periods of whole weeks: so many in each month of a quarter."""

    def conflicts(self) -> Iterator[SpecParseError]:
        if self.pattern and not self.fiscal_year_start:
            yield SpecParseError(
                "`pattern` divides a fiscal year, and the calendar does not say when that starts",
                at=self.at("pattern"),
                hint="add `fiscal_year_start`, such as `february` for the retail calendar",
            )

    @classmethod
    def json_schema_with(cls, keys: dict[str, Any]) -> dict[str, Any]:
        return keys | {"dependentRequired": {"pattern": ["fiscal_year_start"]}}
