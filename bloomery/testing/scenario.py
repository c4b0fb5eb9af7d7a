"""A test, once all that it names has been found."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from bloomery_core.base.location import Location
from bloomery_core.base.types import LogicalType
from bloomery_core.lower.blueprint import Own
from bloomery_core.spec.written import Written

Cells = dict[str, Written]
"""A source's row, by its columns in lower case."""


@dataclass(frozen=True)
class Row:
    values: dict[str, Any]
    """Only of the columns that it names."""
    at: Location


@dataclass(frozen=True, kw_only=True)
class Expectation:
    subject: str
    at: Location
    columns: dict[str, LogicalType]
    """Those that are fetched, and shown if rows differ."""
    rows: list[Row]
    reads: tuple[Own, ...]
    query: str | None = None
    """That of a request for metrics. Otherwise the rows are those of the one table read."""


@dataclass(frozen=True, kw_only=True)
class Build:
    at: Location
    sources: dict[str, list[Cells]]
    stand_ins: dict[Own, list[Row]]
    expectations: list[Expectation]
    blocked: dict[str, Location]
    run_date: date | None


@dataclass(frozen=True, kw_only=True)
class Scenario:
    name: str
    at: Location
    builds: list[Build]
