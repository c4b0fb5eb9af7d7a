"""Metrics, and the rollups that store them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bloomery_core.ir.node import Materialization, Metadata, Node, Partition
from bloomery_core.ir.terms import Term
from bloomery_core.location import NOWHERE, Location
from bloomery_core.types import LogicalType
from bloomery_core.values import Value

REAGGREGATED_BY = {"sum": "sum", "count": "sum", "min": "min", "max": "max"}
"""The aggregates whose partial results combine, and what combines them."""


@dataclass(frozen=True)
class Mention(Node):
    """A name in a list, with its place there."""

    name: str


@dataclass(frozen=True)
class Span:
    """A length of calendar time, such as 7 days."""

    count: int
    grain: str

    def __str__(self) -> str:
        return f"{self.count} {self.grain}{'s' if self.count != 1 else ''}"


@dataclass(frozen=True)
class StartOf:
    """Back to the start of the enclosing week, month, ..."""

    grain: str


Reach = Span | StartOf
"""How far a window or an offset looks back."""


@dataclass(frozen=True, kw_only=True)
class MetricFilter(Node):
    dimension: str
    op: str
    values: tuple[Value, ...] = ()
    column: str | None = None
    condition: Term


@dataclass(frozen=True, kw_only=True)
class SemiAdditive(Node):
    over: str
    rule: str
    per: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Cumulative(Node):
    window: Reach
    period_agg: str = "last"


@dataclass(frozen=True, kw_only=True)
class Measure(Node):
    """An aggregate of rows. Its terms read columns that each mart carrying it has."""

    agg: str
    value: Term
    text: str = field(compare=False)
    """`expr` as it was written."""
    filters: tuple[MetricFilter, ...] = ()
    semi_additive: SemiAdditive | None = None
    cumulative: Cumulative | None = None
    is_flow: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether a group's value comes from all of that group's rows, and from no others."""
        return not (self.semi_additive or self.cumulative)


@dataclass(frozen=True, kw_only=True)
class MetricInput(Node):
    alias: str
    metric: str
    offset: Reach | None = None


@dataclass(frozen=True, kw_only=True)
class Formula(Node):
    """Computed after aggregation. `value` reads the inputs by their aliases."""

    value: Term
    text: str = field(compare=False)
    inputs: tuple[MetricInput, ...]


@dataclass(frozen=True, kw_only=True)
class Ratio(Formula):
    """Its inputs are the numerator, then the denominator."""

    includes_zero_denominator: bool = False


@dataclass(frozen=True)
class Unreachable:
    missing: tuple[str, ...]
    """The canonical fields that nothing maps. With none, the metric rests on an outline."""
    via: tuple[str, ...] = ()
    """The metrics between this one and those fields, or that outline."""

    @property
    def reason(self) -> str:
        if self.missing:
            return f"nothing maps {', '.join(self.missing)}"
        if self.via:
            return f"it reads {', '.join(self.via)}, which cannot be computed"
        return "it needs all of `grain`, `agg` and `expr`"

    @property
    def remedy(self) -> str:
        if self.missing:
            return "`bloomery resolve` shows the edit that would reach it"
        return "complete the measure, then list it on a mart"


@dataclass(frozen=True, kw_only=True)
class Metric(Node):
    name: str
    additivity: str
    definition: Measure | Formula | Unreachable
    type: LogicalType
    grain: str | None = None
    """An entity. Every `Measure` has one."""
    id: str | None = None
    requires: tuple[str, ...] = ()
    """Canonical fields: those listed, and those that `expr` reads by their canonical name."""
    requires_metrics: tuple[str, ...] = ()
    """Those listed, and the inputs of a formula."""
    marts: tuple[Mention, ...] = ()
    """The marts that list it as a measure, cheapest first."""
    metadata: Metadata = field(default_factory=Metadata)
    is_builtin: bool = False
    additivity_at: Location = field(default=NOWHERE, compare=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class Rollup(Node):
    """Measures of a mart, stored at the grain of some of its columns."""

    name: str
    of: str
    keep: tuple[Mention, ...]
    measures: tuple[Mention, ...]
    """A formula among them has no column: it is computed from its inputs, which are stored."""
    materialization: Materialization = Materialization.FULL
    partition_by: tuple[Partition, ...] = ()
    metadata: Metadata = field(default_factory=Metadata)


def measures_behind(metric: Metric, named: Mapping[str, Metric]) -> dict[str, Measure]:
    """The measures that `metric` is computed from, by name. A measure is its own."""
    found: dict[str, Measure] = {}
    for each in metrics_behind(metric, named):
        if isinstance(each.definition, Measure):
            found[each.name] = each.definition
    return found


def metrics_behind(metric: Metric, named: Mapping[str, Metric]) -> list[Metric]:
    """`metric`, its inputs, their inputs and so on, each once."""
    found, seen = [metric], {metric.name}
    for each in found:
        for name in (one.metric for one in inputs_of(each) if one.metric not in seen):
            seen.add(name)
            found.append(named[name])
    return found


def inputs_of(metric: Metric) -> tuple[MetricInput, ...]:
    return metric.definition.inputs if isinstance(metric.definition, Formula) else ()
