"""What can be asked of a project."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bloomery_core.base import types
from bloomery_core.base.errors import GuardrailError, PlannerError
from bloomery_core.ir.marts import Mart
from bloomery_core.ir.metric_kinds import Mention, Total
from bloomery_core.ir.metrics import Metric, measures_behind, metrics_behind
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import QUALITY_MART, mart_of
from bloomery_core.ir.shared_dimensions import names_on
from bloomery_core.ir.terms import Const
from bloomery_core.metrics.planner.coverage import Comparison, Shape, cover
from bloomery_core.metrics.planner.dimensions import Dimensions, unknown
from bloomery_core.metrics.planner.errors import UnknownMember, UnreachableAtGrain
from bloomery_core.metrics.planner.privacy import is_personal, refuse_personal_data
from bloomery_core.metrics.planner.request import RowPolicy


@dataclass(frozen=True)
class Offering:
    metric: str
    description: str | None
    dimensions: tuple[str, ...]
    refusal: str | None = None
    """Why no request for it can be answered."""
    currencies: tuple[str, ...] = ()
    """The columns that a request must group by, or filter to one value."""
    label: str | None = None
    format: str | None = None


@dataclass(frozen=True)
class Reader:
    """Someone who asks, under the terms that `MetricFlowPlanner.plan` takes."""

    ir: ProjectIR
    policy: RowPolicy | None = None
    allow_pii: bool = True

    def offerings(self) -> Iterator[Offering]:
        return map(self.offering, sorted(self.ir.metrics, key=lambda each: each.is_builtin))

    def offering(self, metric: Metric) -> Offering:
        about = metric.metadata.description
        offering = Offering(metric.name, about, (), label=metric.label, format=metric.format)
        try:
            self._check(metric)
        except (PlannerError, GuardrailError) as error:
            return replace(offering, refusal=error.message)
        measures = measures_behind(metric, self.ir.metric_named).values()
        currencies = dict.fromkeys(name for each in measures for name in each.currency_columns)
        return replace(offering, dimensions=(*self._dimensions(metric),), currencies=(*currencies,))

    def marts_with(self, dimension: str, metrics: Iterable[Metric]) -> list[Mart]:
        """Those behind `metrics` that have a dimension, less any that the policy does not reach."""
        marts = self._marts_behind(metrics)
        having = [each for each in marts if self._has(each, dimension)]
        if not having:
            known = sorted({name for mart in marts for name in names_on(self.ir, mart)})
            raise unknown(f"no dimension '{dimension}'", dimension, known)
        having = [each for each in having if each.name != QUALITY_MART.name] or having
        policy = self.policy
        return [each for each in having if policy and self._has(each, policy.dimension)] or having

    @property
    def has_personal_policy(self) -> bool:
        """Whether the policy's own values must be kept from this reader."""
        if not self.policy or self.allow_pii:
            return False
        for mart in self.ir.marts:
            with suppress(PlannerError):
                found = Dimensions(self.ir, [mart], ()).find(self.policy.dimension)
                if is_personal(found.columns[mart.name]):
                    return True
        return False

    def _dimensions(self, metric: Metric) -> Iterator[str]:
        marts = self._marts_behind([metric])
        names = [name for mart in marts for name in names_on(self.ir, mart)]
        # Across marts, the default roles' periods may be all that lines them up in time.
        names += self.ir.calendar.grains if len({each.grain for each in marts}) > 1 else ()
        for name in dict.fromkeys(names):
            with suppress(PlannerError):
                self._check(metric, name)
                yield name

    def _marts_behind(self, metrics: Iterable[Metric]) -> list[Mart]:
        behind = (each for one in metrics for each in metrics_behind(one, self.ir.metric_named))
        names = dict.fromkeys(mart.name for each in behind for mart in each.marts)
        return [mart_of(self.ir, name) for name in names]

    def _has(self, mart: Mart, name: str) -> bool:
        try:
            Dimensions(self.ir, [mart], ()).find(name)
        except PlannerError as error:
            return not isinstance(error, UnknownMember | UnreachableAtGrain)
        return True

    def _check(self, metric: Metric, *dimensions: str) -> None:
        clauses = ((Comparison.of(self.policy.as_clause()),),) if self.policy else ()
        shape = Shape((metric.name,), dimensions, None, clauses, has_policy=bool(clauses))
        coverage = cover(self.ir, shape)
        if not self.allow_pii:
            refuse_personal_data(self.ir, coverage)


def counting_rows(ir: ProjectIR, marts: Sequence[Mart]) -> ProjectIR:
    """The project with other metrics: a count of each mart's rows, which no filter thins out."""
    counts = (
        Metric(
            name=f"rows of {mart.name}",
            additivity="additive",
            definition=Total(agg="count", value=Const(1, types.INT), text="1"),
            type=types.INT,
            grain=mart.grain,
            marts=(Mention(mart.name),),
        )
        for mart in marts
    )
    return replace(ir, metrics=tuple(counts), rollups=())
