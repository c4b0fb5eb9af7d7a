"""A metric's value over all of its rows, before and after an edit."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from bloomery_core.base.errors import GuardrailError, PlannerError
from bloomery_core.base.naming import NamingPolicy
from bloomery_core.ir.metrics import Metric, measures_behind, metrics_behind
from bloomery_core.ir.project import ProjectIR
from bloomery_core.lower.blueprint import Own
from bloomery_core.lower.context import Context
from bloomery_core.metrics.planner.errors import PersonalDataWithheld
from bloomery_core.metrics.planner.hydration import LruManifestHydrator
from bloomery_core.metrics.planner.planner import MetricFlowPlanner
from bloomery_core.metrics.planner.request import MetricRequest
from bloomery_core.warehouse import Warehouse

Group = tuple[tuple[str, Any], ...]
WITHHELD = "withheld: it would reveal personal data"
_PERIOD = "month"


@dataclass(frozen=True)
class MetricChange:
    metric: str
    group: Mapping[str, Any]
    """Empty for the total. Else a currency, or the last month of a metric that needs a period."""
    before: Any
    after: Any
    note: str | None = None
    """Why a value is missing."""
    format: str | None = None


@dataclass(frozen=True)
class Figures:
    values: Mapping[Group, Any] = field(default_factory=dict)
    note: str | None = None


@dataclass(frozen=True)
class Questions:
    """Of one version of the specs. The marts answer them, so no rollup need be built."""

    ir: ProjectIR
    naming: NamingPolicy

    @cached_property
    def marts(self) -> dict[str, set[Own]]:
        """By each of the project's own metrics."""
        context, named = Context(self.ir, self.naming), self.ir.metric_named
        return {
            metric.name: {
                context.mart(mart.name) for m in metrics_behind(metric, named) for mart in m.marts
            }
            for metric in self.ir.metrics
            if not metric.is_builtin
        }

    def answer(self, name: str, warehouse: Warehouse) -> Figures:
        metric = self.ir.metric_named[name]
        try:
            by, query = self._query(metric, warehouse.dialect.name)
        except PersonalDataWithheld:
            return Figures(note=WITHHELD)
        except (PlannerError, GuardrailError) as error:
            return Figures(note=error.message)
        rows = warehouse.fetch(query)
        return Figures({tuple(zip(by, group, strict=True)): value for *group, value in rows})

    def _query(self, metric: Metric, dialect: str) -> tuple[tuple[str, ...], str]:
        def planned(*by: str) -> tuple[tuple[str, ...], str]:
            request = MetricRequest((metric.name,), by)
            return by, self._planner.plan(self._bare, request, dialect=dialect, allow_pii=False).sql

        measures = measures_behind(metric, self.ir.metric_named).values()
        currencies = dict.fromkeys(name for each in measures for name in each.currency_columns)
        try:
            return planned(*currencies)
        except PlannerError:
            with suppress(PlannerError):
                return planned(_PERIOD, *currencies)
            raise

    @cached_property
    def _bare(self) -> ProjectIR:
        return replace(self.ir, rollups=())

    @cached_property
    def _planner(self) -> MetricFlowPlanner:
        return MetricFlowPlanner(LruManifestHydrator(self.naming))


def metric_changes(metric: Metric, before: Figures, after: Figures) -> Iterator[MetricChange]:
    if WITHHELD in (before.note, after.note):  # the edit may be the one that classifies it
        before = after = Figures(note=WITHHELD)
    groups = sorted({*before.values, *after.values}, key=str) or [()]
    # The last month that both have is the fairest to compare.
    common = before.values.keys() & after.values.keys() or groups
    last = max(filter(None, (dict(each).get(_PERIOD) for each in common)), default=None)
    for group in (each for each in groups if dict(each).get(_PERIOD, last) == last):
        values = before.values.get(group), after.values.get(group)
        note = after.note or before.note
        yield MetricChange(metric.name, dict(group), *values, note, metric.format)
