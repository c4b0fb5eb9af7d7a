"""Metrics. Every key is optional here, because a template may supply it."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from bloomery_core.errors import SpecParseError
from bloomery_core.spec.mappings import FilterOp
from bloomery_core.spec.model import SpecModel
from bloomery_core.spec.rules import each_required, needs_one
from bloomery_core.spec.scalars import NOT_EMPTY, Constant, Filled, Name, Version, matching

Aggregation = Literal["sum", "count", "count_distinct", "min", "max", "avg", "median"]
Grain = Literal["day", "week", "month", "quarter", "year"]
Window = Annotated[
    str,
    matching(
        "[1-9][0-9]{0,4} (day|week|month|quarter|year)s?",
        "a window",
        'write a count and a unit, such as "7 days" or "1 year"',
    ),
]


class FilterSpec(SpecModel):
    noun = "a filter"

    dimension: str
    """The column to test."""
    op: FilterOp
    """How to compare it."""
    values: tuple[Constant, ...] = ()
    """What to compare it with."""
    column: str | None = None
    """Another column to compare it with, in place of `values`."""


class SemiAdditiveSpec(SpecModel):
    noun = "`semi_additive`"

    over: str
    """The date along which the values cannot be summed."""
    rule: Literal["last", "first", "avg", "min", "max"]
    """How the dates' totals within a period become one value."""
    per: tuple[str, ...] = ()
    """Apply the rule to each combination of these fields, then sum the results."""


class RatioSpec(SpecModel):
    noun = "`ratio`"

    numerator: str
    """A metric."""
    denominator: str
    """A metric. Where it is zero the ratio is NULL."""
    includes_zero_denominator: bool = False
    """Confirms that rows whose denominator is zero still count in the numerator."""


class OffsetSpec(SpecModel):
    noun = "an offset"

    window: Window | None = None
    """How far back to read, such as "1 year"."""
    to_grain: Grain | None = None
    """Read at the start of the enclosing period."""

    def conflicts(self) -> Iterator[SpecParseError]:
        return needs_one(self, self.noun, "window", "to_grain")

    @classmethod
    def json_schema_with(cls, keys: dict[str, Any]) -> dict[str, Any]:
        return keys | {"oneOf": each_required("window", "to_grain")}


class InputSpec(SpecModel):
    noun = "an input"

    metric: str
    """The metric that this name stands for."""
    offset: OffsetSpec | None = None
    """Read it at an earlier time."""


class DerivedSpec(SpecModel):
    noun = "`derived`"

    expr: str
    """A SQL expression over the inputs, computed after aggregation."""
    inputs: Annotated[dict[Name, InputSpec], NOT_EMPTY]
    """The metrics that `expr` reads, by the names that it uses."""


class CumulativeSpec(SpecModel):
    noun = "`cumulative`"

    window: Window | None = None
    """A trailing window, such as "7 days"."""
    grain_to_date: Grain | None = None
    """Accumulate from the start of each such period."""
    period_agg: Literal["last", "first", "average"] = "last"
    """Which day's value stands for a longer period."""

    def conflicts(self) -> Iterator[SpecParseError]:
        return needs_one(self, self.noun, "window", "grain_to_date")

    @classmethod
    def json_schema_with(cls, keys: dict[str, Any]) -> dict[str, Any]:
        return keys | {"oneOf": each_required("window", "grain_to_date")}


class TemplateSpec(SpecModel):
    noun = "a metric template"

    description: str | None = None
    """Reaches the docs and the semantic layers."""
    owner: str | None = None
    """Who answers for it."""
    requires: tuple[str, ...] = ()
    """Canonical fields that it needs. While one is unmapped, the metric is unreachable."""
    requires_metrics: tuple[str, ...] = ()
    """Metrics that it needs."""
    grain: str | None = None
    """The entity whose rows it aggregates."""
    agg: Aggregation | None = None
    """The aggregate."""
    expr: str | None = None
    """What to aggregate: a SQL expression over fields, canonical names or mart columns."""
    additivity: (
        Literal["additive", "semi_additive", "distinct_count", "ratio", "non_additive"] | None
    ) = None
    """How its values combine across rows and periods. The claim is checked."""
    flow: bool = False
    """Confirms that a sum over a dated key adds up across dates, as daily sales do."""
    filter: tuple[FilterSpec, ...] = ()
    """Only rows that pass all of these count."""
    semi_additive: SemiAdditiveSpec | None = None
    """For balances and stock levels."""
    ratio: RatioSpec | None = None
    """One metric divided by another, after aggregation."""
    derived: DerivedSpec | None = None
    """An expression over other metrics."""
    cumulative: CumulativeSpec | None = None
    """A running total."""


class MetricSpec(TemplateSpec):
    noun = "a metric"

    template: str | None = None
    """A template of the catalog. The metric's own keys win."""
    id: Filled | None = None
    """Keeps the metric's identity through a rename."""


class MetricDocument(SpecModel):
    """The numbers that people ask for."""

    noun = "a document of metrics"

    metrics_version: Version
    """Marks a document of metrics."""
    metrics: dict[Name, MetricSpec]
    """Metrics by name. A mart serves those that it lists as `measures`."""
