"""Metrics, and the rollups that store them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from bloomery_core.base.location import NOWHERE, Location
from bloomery_core.base.types import LogicalType
from bloomery_core.ir.metric_kinds import (
    Composite,
    Conversion,
    Kind,
    MeasureKind,
    Mention,
    MetricInput,
)
from bloomery_core.ir.node import Classification, Materialization, Metadata, Node, Partition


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
    definition: Kind | Unreachable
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
    label: str | None = None
    format: str | None = None
    """`number`, `percent` or the code of a currency."""
    metadata: Metadata = field(default_factory=Metadata)
    classification: Classification | None = None
    """The highest of those that its value reads."""
    currencies: tuple[str, ...] = ()
    """The codes that its value is known to be in. An empty one stands for a column's."""
    is_builtin: bool = False
    additivity_at: Location = field(default=NOWHERE, compare=False, repr=False)
    format_at: Location = field(default=NOWHERE, compare=False, repr=False)

    @property
    def kind(self) -> Kind:
        """The definition of a metric that is reachable."""
        assert not isinstance(self.definition, Unreachable)
        return self.definition


@dataclass(frozen=True, kw_only=True)
class SharedDimension(Node):
    """Fields that are declared to be one dimension."""

    name: str
    fields: tuple[tuple[str, str], ...]
    """Each an entity and its field, or a mart and a column that it computes."""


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


def measures_behind(metric: Metric, named: Mapping[str, Metric]) -> dict[str, MeasureKind]:
    """The measures that `metric` is computed from, by name. A measure is its own."""
    found: dict[str, MeasureKind] = {}
    for each in metrics_behind(metric, named):
        if isinstance(each.definition, MeasureKind):
            found[each.name] = each.definition
    return found


def metrics_behind(
    metric: Metric, named: Mapping[str, Metric], through: Callable[[Metric], bool] = bool
) -> list[Metric]:
    """`metric`, its inputs, their inputs and so on, each once. Only those are opened that pass
    `through`.
    """
    found, seen = [metric], {metric.name}
    for each in filter(through, found):
        for name in (one.metric for one in inputs_of(each) if one.metric not in seen):
            seen.add(name)
            found.append(named[name])
    return found


def counted_by(metric: Metric, named: Mapping[str, Metric]) -> Metric:
    """The metric whose rows a request groups and filters: a conversion's first input."""
    kind = metric.definition
    return named[kind.inputs[0].metric] if isinstance(kind, Conversion) else metric


def inputs_of(metric: Metric) -> tuple[MetricInput, ...]:
    return metric.definition.inputs if isinstance(metric.definition, Composite) else ()
