"""Chooses the marts that answer a request, or refuses it. No SQL exists yet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

from bloomery_core import types
from bloomery_core.errors import PlannerError
from bloomery_core.ir.marts import Mart
from bloomery_core.ir.metrics import (
    Formula,
    Measure,
    Metric,
    Unreachable,
    inputs_of,
    measures_behind,
    metrics_behind,
)
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import mart_of
from bloomery_core.ir.row_sets import disagreeing_operands
from bloomery_core.planner.dimensions import Dimension, Dimensions, unknown
from bloomery_core.planner.errors import InvalidRequest, MartCoverage, UnreachableAtGrain
from bloomery_core.planner.request import Op, TimeGrain, refuse_repeats

_MAX_ATTEMPTS = 256


@dataclass(frozen=True)
class Shape:
    """A request without the values of its filters. Requests of one shape share their SQL."""

    metrics: tuple[str, ...]
    dimensions: tuple[str, ...]
    time_grain: TimeGrain | None
    clauses: tuple[tuple[tuple[str, Op], ...], ...]
    """The dimensions and operators of each clause. A policy is the first."""
    has_policy: bool


@dataclass(frozen=True)
class Coverage:
    shape: Shape
    metrics: tuple[Metric, ...]
    carriers: dict[str, Mart]
    """The mart that each measure is read from."""
    dimensions: tuple[Dimension, ...]
    clauses: tuple[tuple[Dimension, ...], ...]


def cover(ir: ProjectIR, shape: Shape) -> Coverage:
    metrics = tuple(_metric(ir, name) for name in shape.metrics)
    behind = {each.name: each for one in metrics for each in metrics_behind(one, ir.metric_named)}
    for metric in behind.values():
        _check_answerable(ir, metric)
    measures = [metric for metric in behind.values() if isinstance(metric.definition, Measure)]
    refusals = []
    for carriers in _assignments(ir, measures):
        try:
            for metric in behind.values():
                _check_composable(ir, metric, carriers)
            return _on_marts(ir, shape, metrics, carriers)
        except PlannerError as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _metric(ir: ProjectIR, name: str) -> Metric:
    if name not in ir.metric_named:
        raise unknown(f"no metric '{name}'", name, list(ir.metric_named))
    return ir.metric_named[name]


def _check_answerable(ir: ProjectIR, metric: Metric) -> None:
    if isinstance(metric.definition, Unreachable):
        raise UnreachableAtGrain(
            f"the metric '{metric.name}' is unreachable: {metric.definition.reason}",
            hint=metric.definition.remedy,
        )
    if isinstance(metric.definition, Measure) and not metric.marts:
        raise UnreachableAtGrain(
            f"no mart carries the metric '{metric.name}'",
            hint=f"list it under `measures` of a mart whose grain is {metric.grain}",
        )
    if refusal := disagreeing_operands(ir, metric):
        raise refusal


def _assignments(ir: ProjectIR, measures: Sequence[Metric]) -> Iterator[dict[str, Mart]]:
    """A mart for each measure, cheapest first. Measures of one grain share a mart if they can."""
    by_grain: dict[str | None, list[Metric]] = {}
    for measure in measures:
        by_grain.setdefault(measure.grain, []).append(measure)
    together = [
        group
        for whole in by_grain.values()
        for group in ([whole] if _carrying(whole) else [[each] for each in whole])
    ]
    apart = [[measure] for measure in measures]
    for groups in [together, apart] if len(together) < len(apart) else [together]:
        choices = islice(product(*map(_carrying, groups)), _MAX_ATTEMPTS)
        for marts in sorted(choices, key=lambda names: _cost(ir, names)):
            yield {
                measure.name: mart_of(ir, mart)
                for group, mart in zip(groups, marts, strict=True)
                for measure in group
            }


def _carrying(measures: Sequence[Metric]) -> list[str]:
    first, *others = measures
    return [mart.name for mart in first.marts if all(mart in other.marts for other in others)]


def _cost(ir: ProjectIR, marts: Sequence[str]) -> int:
    return sum(mart_of(ir, name).cost_hint for name in set(marts))


def _check_composable(ir: ProjectIR, metric: Metric, carriers: dict[str, Mart]) -> None:
    """A formula across marts is computed once, over their join, from each mart's own numbers."""

    def marts_behind(name: str) -> set[str]:
        measures = measures_behind(ir.metric_named[name], ir.metric_named)
        return {carriers[measure].name for measure in measures}

    if not isinstance(metric.definition, Formula) or len(marts_behind(metric.name)) == 1:
        return
    for each in inputs_of(metric):
        if each.offset or len(marts_behind(each.metric)) > 1:
            trouble = "is read at an offset" if each.offset else "spans marts itself"
            raise UnreachableAtGrain(
                f"'{metric.name}' spans the marts {', '.join(sorted(marts_behind(metric.name)))}, "
                f"and its input '{each.metric}' {trouble}",
                hint="derive it straight from measures, or put the measures on one mart",
                covering_marts=_covering(carriers),
            )


def _on_marts(
    ir: ProjectIR, shape: Shape, metrics: tuple[Metric, ...], carriers: dict[str, Mart]
) -> Coverage:
    marts = {mart.name: mart for mart in carriers.values()}
    finder = Dimensions(ir, [marts[name] for name in sorted(marts)], _covering(carriers))
    dimensions = tuple(finder.find(name, grain=shape.time_grain) for name in shape.dimensions)
    refuse_repeats((*shape.metrics, *(each.name for each in dimensions)), "the result")
    for dimension in dimensions:
        if any(column.type == types.VARIANT for column in dimension.columns.values()):
            raise InvalidRequest(
                f"cannot group by '{dimension.name}', which is a variant",
                hint="map the part that you need to a field of its own",
            )
    clauses = []
    for position, clause in enumerate(shape.clauses):
        use = "row policy on" if shape.has_policy and position == 0 else "filter on"
        clauses.append(tuple(finder.find(name, use) for name, _ in clause))
    return Coverage(shape, metrics, carriers, dimensions, tuple(clauses))


def _covering(carriers: dict[str, Mart]) -> tuple[MartCoverage, ...]:
    found = sorted((mart.name, metric, mart.grain) for metric, mart in carriers.items())
    return tuple(MartCoverage(*each) for each in found)
