"""The project's calendar: on which days its weeks and its fiscal periods start."""

from dataclasses import dataclass
from datetime import date, timedelta
from itertools import accumulate

from bloomery_core.ir.node import Node

BUCKETS = ("day", "week", "month", "quarter", "year")
FISCAL_BUCKETS = ("fiscal_month", "fiscal_quarter", "fiscal_year")
GRAINS = (
    "day",
    "week",
    "month",
    "fiscal_month",
    "quarter",
    "fiscal_quarter",
    "year",
    "fiscal_year",
)
"""From the shortest to the longest."""
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
MIDWEEK = 3
"""A whole week belongs to the year that holds its middle day, this many days after its first."""


def unit_of(grain: str) -> str:
    """`year`, for a fiscal year as for a calendar year."""
    return grain.removeprefix("fiscal_")


@dataclass(frozen=True, kw_only=True)
class Calendar(Node):
    week_start: str = "monday"
    fiscal_year_start: str | None = None
    pattern: tuple[int, ...] = ()
    """The weeks in each month of a fiscal quarter. Without it, fiscal months are the calendar's."""

    @property
    def grains(self) -> tuple[str, ...]:
        """Those of which each date role has a bucket."""
        return (*BUCKETS, *FISCAL_BUCKETS) if self.fiscal_year_start else BUCKETS

    def is_standard(self, grain: str) -> bool:
        """Whether the periods are those that SQL's DATE_TRUNC makes."""
        return grain in BUCKETS and (grain != "week" or self.week_start == "monday")

    def is_in_weeks(self, grain: str) -> bool:
        return grain == "week" or (grain in FISCAL_BUCKETS and bool(self.pattern))

    def months_late(self, grain: str) -> int:
        """How many months after the calendar's own periods those of `grain` are due to start."""
        if grain not in FISCAL_BUCKETS:
            return 0
        return MONTHS.index(self.fiscal_year_start or "january") % MONTHS_IN[unit_of(grain)]

    def openings(self, grain: str) -> list[int]:
        """The days from a year of whole weeks' start to that of each of its periods.

        Nothing opens after the last month, which so takes the 53rd week.
        """
        months = accumulate((7 * weeks for weeks in self.pattern * 4), initial=0)
        return [*months][: 12 : MONTHS_IN[unit_of(grain)]]

    def nests(self, fine: str, coarse: str) -> bool:
        """Whether each period of the first grain lies inside one of the second."""
        if "day" in (fine, coarse):
            return fine == "day"
        if self.is_in_weeks(fine) or self.is_in_weeks(coarse):
            are_both = self.is_in_weeks(fine) and self.is_in_weeks(coarse)
            return are_both and GRAINS.index(fine) <= GRAINS.index(coarse)
        length, lag = MONTHS_IN[unit_of(fine)], self.months_late(coarse) - self.months_late(fine)
        return MONTHS_IN[unit_of(coarse)] % length == 0 and lag % length == 0

    def start(self, day: date, grain: str) -> date:
        """The first day of the period that holds `day`. `lower/calendar.py` does this in SQL."""
        if grain == "day":
            return day
        if grain == "week":
            return day - timedelta((day.weekday() - WEEKDAYS.index(self.week_start)) % 7)
        if not self.is_in_weeks(grain):
            return self._first_of_month(day, grain)
        due = self._first_of_month(self.start(day, "week") + timedelta(MIDWEEK), "fiscal_year")
        year = self.start(due + timedelta(MIDWEEK), "week")
        return year + timedelta(max(n for n in self.openings(grain) if n <= (day - year).days))

    def _first_of_month(self, day: date, grain: str) -> date:
        month = day.year * 12 + day.month - 1
        month -= (month - self.months_late(grain)) % MONTHS_IN[unit_of(grain)]
        return date(month // 12, month % 12 + 1, 1)

    def describe(self, grain: str) -> str:
        """The grain in words, with just the settings that decide where its periods start."""
        settings = []
        if self.months_late(grain) or (grain != "week" and self.is_in_weeks(grain)):
            settings.append(f"years from {str(self.fiscal_year_start).title()}")
        if self.is_in_weeks(grain) and not self.is_standard(grain):
            settings.append(f"weeks from {self.week_start.title()}")
        if self.is_in_weeks(grain) and unit_of(grain) == "month":
            settings.append("-".join(map(str, self.pattern)))
        words = grain.replace("_", " ")
        return f"{words} ({', '.join(settings)})" if settings else words
