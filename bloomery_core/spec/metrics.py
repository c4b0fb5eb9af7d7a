"""Metrics. Every key is optional here, because a template may supply it."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, WithJsonSchema

from bloomery_core.base.errors import SpecParseError
from bloomery_core.spec.calendar import CalendarSpec
from bloomery_core.spec.mappings import FilterOp
from bloomery_core.spec.model import Refusal, SpecModel
from bloomery_core.spec.rules import each_required, needs_one
from bloomery_core.spec.scalars import (
    NOT_EMPTY,
    ColumnName,
    Constant,
    Filled,
    Name,
    Names,
    Version,
    matching,
)
from bloomery_core.spec.written import Items, Keys, Text

_SHARE = r"0|0?\.[0-9]{1,9}|1(\.0{1,9})?"


def _share(value: object) -> Decimal:
    if not re.fullmatch(_SHARE, str(value)):
        raise Refusal(
            "`p` is a number from 0 to 1, with at most 9 places", "write 0.9 for the 90th"
        )
    return Decimal(str(value)).normalize()


Aggregation = Literal["sum", "count", "count_distinct", "min", "max", "avg", "median"]
PER_ROW_AGGREGATES = ("sum", "avg", "median", "count")
"""Those whose result changes when a value is repeated."""
Grain = Literal[
    "day", "week", "month", "quarter", "year", "fiscal_month", "fiscal_quarter", "fiscal_year"
]
Deadline = Annotated[
    str,
    matching(
        "[1-9][0-9]{0,4} (minute|hour|day|week|month|quarter|year)s?",
        "a window",
        'write a count and a unit from minute to year, such as "30 minutes" or "7 days"',
    ),
]
TrailingWindow = Annotated[
    str,
    matching(
        "all|[1-9][0-9]{0,4} (day|week|month|quarter|year)s?",
        "a window",
        'write `all`, or a count and a unit, such as "7 days" or "1 year"',
    ),
]
Share = Annotated[
    Decimal,
    PlainValidator(_share),
    WithJsonSchema(
        {"type": ["number", "string"], "minimum": 0, "maximum": 1, "pattern": f"^({_SHARE})$"}
    ),
]
QualifiedField = Annotated[
    str, matching(r"[^.\s]+\.[^.]+", "a field of an entity", "write it like signup.utm_source")
]
Format = Annotated[
    str,
    matching(
        "number|percent|[A-Z]{3}", "a format", "use number, percent, or a currency code such as EUR"
    ),
]
Distance = Annotated[
    str,
    matching(
        "[1-9][0-9]{0,4} (day|week|(fiscal[_ ])?(month|quarter|year))s?",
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


class OffsetSpec(SpecModel):
    noun = "an offset"

    window: Distance | None = None
    """How far back to read, such as "1 year" or "1 fiscal_year"."""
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
    ignore: Names = ()
    """Read its total over these dimensions, however a request groups or filters by them."""

    @classmethod
    def spelled_out(cls, value: Any) -> Any:
        if isinstance(value, Text):
            return Keys.standing_for(value, metric=value)
        return {"metric": value} if isinstance(value, str) else value

    @classmethod
    def json_schema_with(cls, keys: dict[str, Any]) -> dict[str, Any]:
        return {"anyOf": [{"type": "string"}, keys]}


class RatioSpec(SpecModel):
    noun = "`ratio`"

    numerator: str
    """A metric."""
    denominator: InputSpec
    """A metric, or `{metric, ignore}`. Where it is zero the ratio is NULL."""
    includes_zero_denominator: bool = False
    """Confirms that rows whose denominator is zero still count in the numerator."""
    mixed_inputs: bool = False
    """The same as `mixed_inputs` on the metric."""


class DerivedSpec(SpecModel):
    noun = "`derived`"

    expr: str
    """A SQL expression over the inputs, computed after aggregation."""
    inputs: Annotated[dict[Name, InputSpec], NOT_EMPTY]
    """The metrics that `expr` reads, by the names that it uses."""
    mixed_inputs: bool = False
    """The same as `mixed_inputs` on the metric."""


class ConversionSpec(SpecModel):
    noun = "`conversion`"

    from_: str
    """The metric whose rows start the clock."""
    to: str
    """The metric whose rows count as a conversion."""
    by: str
    """The dimension that says who converts, such as a user. Both marts have it."""
    window: Deadline
    """How long after a row of `from` a row of `to` still counts, such as "7 days"."""


class CumulativeSpec(SpecModel):
    noun = "`cumulative`"

    window: TrailingWindow | None = None
    """A trailing window, such as "7 days", or `all` to start at the first row."""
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
    label: Filled | None = None
    """Its name for people."""
    format: Format | None = None
    """How its values are shown: `number`, `percent`, or a currency's code such as `EUR`."""
    owner: str | None = None
    """Who answers for it."""
    requires: tuple[str, ...] = ()
    """Canonical fields that it needs. While one is unmapped, the metric is unreachable."""
    requires_metrics: tuple[str, ...] = ()
    """Metrics that it needs."""
    grain: str | None = None
    """The entity whose rows it aggregates."""
    agg: Literal[Aggregation, "percentile"] | None = None
    """The aggregate."""
    p: Share | None = None
    """Which percentile, from 0 to 1: 0.9 is the 90th."""
    expr: str | None = None
    """What to aggregate: a SQL expression over fields, canonical names or mart columns."""
    additivity: (
        Literal["additive", "semi_additive", "distinct_count", "ratio", "non_additive"] | None
    ) = None
    """How its values combine across rows and periods. The claim is checked."""
    flow: bool = False
    """Confirms that a sum over a dated key adds up across dates, as daily sales do."""
    per_row: bool = False
    """Confirms that a parent's value, or an average, is meant once for each row."""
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
    conversion: ConversionSpec | None = None
    """The share of things that go on from one event to another."""
    mixed_inputs: bool = False
    """Confirms that the inputs of a ratio or derived metric may have different filters, or be on
    different marts behind an offset. A missing sum or count is then 0 beside another input."""


class MetricSpec(TemplateSpec):
    noun = "a metric"

    template: str | None = None
    """A template of the catalog. The metric's own keys win."""
    id: Filled | None = None
    """Keeps the metric's identity through a rename."""


class DimensionSpec(SpecModel):
    noun = "a dimension"

    fields: Annotated[tuple[QualifiedField, ...], NOT_EMPTY]
    """The fields that hold it, each as `entity.field`."""

    @classmethod
    def spelled_out(cls, value: Any) -> Any:
        return Keys.standing_for(value, fields=value) if isinstance(value, Items) else value

    @classmethod
    def json_schema_with(cls, keys: dict[str, Any]) -> dict[str, Any]:
        return {"anyOf": [keys["properties"]["fields"], keys]}


class MetricDocument(SpecModel):
    """The numbers that people ask for."""

    noun = "a document of metrics"

    metrics_version: Version
    """Marks a document of metrics."""
    calendar: CalendarSpec | None = None
    """Where weeks and fiscal periods start. A project has one."""
    metrics: dict[Name, MetricSpec] = Field(default_factory=dict)
    """Metrics by name. A mart serves those that it lists as `measures`."""
    dimensions: dict[ColumnName, DimensionSpec] = Field(default_factory=dict)
    """Fields of several entities that are one dimension, by the name that requests use."""
