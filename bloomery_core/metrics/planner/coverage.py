"""Chooses the marts that answer a request, or refuses it. No SQL exists yet."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import islice, product, takewhile
from typing import NamedTuple

from bloomery_core.base import types
from bloomery_core.base.errors import PlannerError
from bloomery_core.ir.calendar import GRAINS
from bloomery_core.ir.dimensions import role_of
from bloomery_core.ir.marts import Mart, MartColumn
from bloomery_core.ir.metric_kinds import Conversion, Formula, Measure, Running
from bloomery_core.ir.metrics import Metric, Unreachable, counted_by, inputs_of, metrics_behind
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import mart_of
from bloomery_core.ir.row_sets import disagreeing_operands
from bloomery_core.ir.shared_dimensions import equivalents, names_on
from bloomery_core.metrics.planner.days import by_day, with_periods
from bloomery_core.metrics.planner.dimensions import Dimension, Dimensions, unknown
from bloomery_core.metrics.planner.errors import (
    AmbiguousDimension,
    InvalidRequest,
    MartCoverage,
    UnreachableAtGrain,
)
from bloomery_core.metrics.planner.request import Op, Predicate, TimeGrain, refuse_repeats
from bloomery_core.resolve.conditions import is_date

_MAX_ATTEMPTS = 256
MAX_VALUES = 1000

Ignored = frozenset[tuple[str, str]]
"""The marts' columns that an input is totalled over."""


class Comparison(NamedTuple):
    """A predicate without its values."""

    dimension: str
    op: Op
    has_dates: bool
    has_others: bool

    @classmethod
    def of(cls, predicate: Predicate) -> "Comparison":
        dates = {isinstance(v, str | date) and is_date(str(v)) for v in predicate.values}
        return cls(predicate.dimension, predicate.op, True in dates, False in dates)


@dataclass(frozen=True)
class Shape:
    """A request without the values of its filters. Requests of one shape share their SQL."""

    metrics: tuple[str, ...]
    dimensions: tuple[str, ...]
    time_grain: TimeGrain | None
    clauses: tuple[tuple[Comparison, ...], ...]
    """A policy is the first."""
    has_policy: bool
    fill: bool = False
    lists_rows: bool = False
    allows_pii: bool = True

    def bounding(self, positions: Iterable[int], *, is_last: bool) -> tuple[int, ...]:
        """Those of some clauses that set a last value, or a first."""
        ops = (Op.EQ, Op.IN, *((Op.LT, Op.LTE) if is_last else (Op.GT, Op.GTE)))
        return tuple(n for n in positions if all(each.op in ops for each in self.clauses[n]))


@dataclass(frozen=True)
class Omitted:
    """The positions of the request's dimensions and clauses that an input ignores."""

    groups: frozenset[int] = frozenset()
    clauses: frozenset[int] = frozenset()
    is_mixed: bool = False
    """Under `mixed_inputs`, its rows make a group in which the other inputs are 0."""

    @property
    def adds_groups(self) -> bool:
        """A total over some of the request's dimensions has no group of its own to add."""
        return not self or (self.is_mixed and not self.groups)

    def __bool__(self) -> bool:
        return bool(self.groups or self.clauses)


NOTHING = Omitted()


@dataclass(frozen=True)
class Coverage:
    shape: Shape
    metrics: tuple[Metric, ...]
    carriers: dict[str, Mart]
    """The mart that each measure, and the start of each conversion, is read from."""
    dimensions: tuple[Dimension, ...]
    clauses: tuple[tuple[Dimension, ...], ...]

    def omitted(self, ignored: Ignored, metric: str = "") -> Omitted:
        """A filter goes with its dimension, so that a filtered share equals its group's.

        No input ever ignores the policy.
        """
        mart = self.carriers.get(metric)

        def is_dropped(each: Dimension) -> bool:
            return each.is_among(ignored) or bool(
                ignored and mart and mart.name not in each.columns
            )

        groups = frozenset(n for n, each in enumerate(self.dimensions) if is_dropped(each))
        clauses = set()
        for position, clause in [*enumerate(self.clauses)][self.shape.has_policy :]:
            dropped = [each.name for each in clause if is_dropped(each)]
            if 0 < len(dropped) < len(clause):
                raise InvalidRequest(
                    f"an input ignores '{dropped[0]}', so one OR cannot hold a filter on that "
                    "and one on another dimension",
                    hint="make two requests",
                )
            clauses |= {position} if dropped else set()
        return Omitted(groups, frozenset(clauses))

    def groups_on(self, mart: Mart, omitted: Omitted) -> dict[int, MartColumn]:
        kept = ((n, each) for n, each in enumerate(self.dimensions) if n not in omitted.groups)
        return {n: each.columns[mart.name] for n, each in kept}

    def clauses_on(self, mart: Mart, omitted: Omitted) -> dict[int, tuple[MartColumn, ...]]:
        kept = ((n, one) for n, one in enumerate(self.clauses) if n not in omitted.clauses)
        return {n: tuple(each.columns[mart.name] for each in one) for n, one in kept}


def cover(ir: ProjectIR, shape: Shape) -> Coverage:
    metrics = tuple(_metric(ir, name) for name in shape.metrics)
    behind = {each.name: each for one in metrics for each in metrics_behind(one, ir.metric_named)}
    for metric in behind.values():
        _check_answerable(ir, metric)
    read = [*readings(ir, metrics)]
    refusals = []
    for carriers in _assignments(ir, [*{each.name: each for each, _ in read}.values()]):
        try:
            for metric in behind.values():
                _check_composable(ir, metric, carriers)
            is_over_time = shape.fill or any(map(_runs_over_time, behind.values()))
            coverage = _on_marts(shape, metrics, _Finder(ir, carriers, read), is_over_time)
        except PlannerError as refusal:
            refusals.append(refusal)
            continue
        shifts = (each for pair in carriers.items() for each in _shifted_names(ir, shape, *pair))
        if not (shift := next(shifts, None)):
            return coverage
        refusals.insert(0, shift)  # these marts came closest to an answer
    raise refusals[0]


def readings(ir: ProjectIR, metrics: Iterable[Metric]) -> Iterator[tuple[Metric, Ignored]]:
    """The measures and conversions that `metrics` come down to, with what each ignores."""
    found: list[tuple[str, Ignored]] = [(each.name, frozenset()) for each in metrics]
    seen = set(found)
    for name, ignored in found:
        metric = ir.metric_named[name]
        if not isinstance(metric.definition, Formula):
            yield metric, ignored
            continue
        for each in metric.definition.inputs:
            if (reading := (each.metric, ignored.union(each.ignored_columns))) not in seen:
                seen.add(reading)
                found.append(reading)
        if len(found) > MAX_VALUES:
            raise too_many_values()


def too_many_values() -> InvalidRequest:
    return InvalidRequest(
        f"the request needs more than {MAX_VALUES:,} values in each row",
        hint="ask for fewer metrics, or nest fewer offsets",
    )


def _runs_over_time(metric: Metric) -> bool:
    return isinstance(metric.definition, Running) or any(each.offset for each in inputs_of(metric))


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
    measures = [_as_measure(ir, each) for each in measures]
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


def _as_measure(ir: ProjectIR, metric: Metric) -> Metric:
    """A conversion is carried by those marts of its first input that have its `by`."""
    if not isinstance(metric.definition, Conversion):
        return metric
    start, able = counted_by(metric, ir.metric_named), dict(metric.definition.things)
    return replace(metric, grain=start.grain, marts=tuple(m for m in start.marts if m.name in able))


def _carrying(measures: Sequence[Metric]) -> list[str]:
    first, *others = measures
    return [mart.name for mart in first.marts if all(mart in other.marts for other in others)]


def _cost(ir: ProjectIR, marts: Sequence[str]) -> int:
    return sum(mart_of(ir, name).cost_hint for name in set(marts))


def _shifted_names(
    ir: ProjectIR, shape: Shape, metric: str, chosen: Mart
) -> Iterator[PlannerError]:
    """A name means what it does on the first of a measure's marts that has it.

    Otherwise one more dimension, which only another mart has, would change the numbers.
    """

    def column_on(mart: Mart, name: str) -> MartColumn | None:
        with suppress(PlannerError):
            return Dimensions(ir, [mart], ()).find(name).columns[mart.name]
        return None

    measure = _as_measure(ir, ir.metric_named[metric])
    marts = (mart_of(ir, each.name) for each in measure.marts)
    preferred = [*takewhile(lambda mart: mart.name != chosen.name, marts)]
    names = [*shape.dimensions, *(each.dimension for one in shape.clauses for each in one)]
    names += ["day"] * isinstance(measure.definition, Conversion)
    for name in names if preferred else ():
        found = ((mart, column) for mart in preferred if (column := column_on(mart, name)))
        (first, meant), ours = next(found, (chosen, None)), column_on(chosen, name)
        if meant and ours and ours not in equivalents(ir, meant, first, chosen):
            yield AmbiguousDimension(
                f"for '{metric}', '{name}' is {meant.name} of the mart {first.name}; this "
                f"request needs the mart {chosen.name}, whose {ours.name} is something else",
                hint=f"ask for '{ours.name}' by name, or give both marts one default role"
                if ours.name != meant.name
                else "define it alike on both marts, or rename one",
            )


def _check_composable(ir: ProjectIR, metric: Metric, carriers: dict[str, Mart]) -> None:
    """A formula across marts is computed once, over their join, from each mart's own numbers."""

    def marts_behind(name: str) -> set[str]:
        return {carriers[each.name].name for each, _ in readings(ir, [ir.metric_named[name]])}

    formula = metric.definition
    if not isinstance(formula, Formula) or formula.has_mixed_inputs:
        return
    if len(marts_behind(metric.name)) == 1:
        return
    for each in inputs_of(metric):
        if each.offset or len(marts_behind(each.metric)) > 1:
            trouble = "is read at an offset" if each.offset else "spans marts itself"
            raise UnreachableAtGrain(
                f"'{metric.name}' spans the marts {', '.join(sorted(marts_behind(metric.name)))}, "
                f"and its input '{each.metric}' {trouble}",
                hint="derive it straight from measures, put the measures on one mart, "
                "or say `mixed_inputs: true`",
                covering_marts=_covering(carriers),
            )


@dataclass(frozen=True)
class _Finder:
    """Finds each name on the marts that need it."""

    ir: ProjectIR
    carriers: dict[str, Mart]
    read: Sequence[tuple[Metric, Ignored]]

    @cached_property
    def marts(self) -> dict[str, Mart]:
        """With those that conversions end in."""
        kinds = (metric.definition for metric, _ in self.read)
        ends = (mart_of(self.ir, each.to_mart) for each in kinds if isinstance(each, Conversion))
        return {mart.name: mart for mart in (*self.carriers.values(), *ends)}

    def for_policy(self, name: str) -> Dimension:
        """One policy serves every request, so it may use another mart's name for a field."""
        marts = [self.marts[each] for each in sorted(self.marts)]
        is_here = name in (*GRAINS, "date") or any(
            name in names_on(self.ir, mart) for mart in marts
        )
        if not is_here:
            owners = [mart for mart in self.ir.marts if name in mart.column_named]
            with suppress(PlannerError):
                found = Dimensions(self.ir, [*owners, *marts], ()).find(name)
                return replace(found, columns={each: found.columns[each] for each in self.marts})
        return self._on(self.marts, name, "row policy on", None)

    def find(self, name: str, use: str, grain: str | None = None) -> Dimension:
        every = {mart.name for mart in self.carriers.values()}
        try:
            return self._on(every, name, use, grain)
        except (UnreachableAtGrain, AmbiguousDimension):
            strict = {self.carriers[each.name].name for each, ignored in self.read if not ignored}
            if not strict or strict == every:
                raise
        found = self._on(strict, name, use, grain)
        heeding = set(strict)
        for metric, ignored in (each for each in self.read if not found.is_among(each[1])):
            mart = self.carriers[metric.name].name
            try:
                self._on({*strict, mart}, name, use, grain)
                heeding.add(mart)
            except UnreachableAtGrain:
                # A cohort's size that has no month of activity has no year of it either.
                if not self._ignores_its_role(found, ignored):
                    raise
        return self._on(heeding, name, use, grain)

    def _ignores_its_role(self, found: Dimension, ignored: Ignored) -> bool:
        roles = ((mart, role_of(each)) for mart, each in found.columns.items())
        return any((mart, f"{role}_day") in ignored for mart, role in roles if role)

    def _on(self, names: Iterable[str], name: str, use: str, grain: str | None) -> Dimension:
        marts = [self.marts[each] for each in sorted(names)]
        return Dimensions(self.ir, marts, _covering(self.carriers)).find(name, use, grain)


def _on_marts(
    shape: Shape, metrics: tuple[Metric, ...], finder: _Finder, is_over_time: bool
) -> Coverage:
    dimensions = tuple(
        finder.find(name, "dimension", shape.time_grain) for name in shape.dimensions
    )
    refuse_repeats((*shape.metrics, *(each.name for each in dimensions)), "the result")
    for dimension in dimensions:
        if any(column.type == types.VARIANT for column in dimension.columns.values()):
            raise InvalidRequest(
                f"cannot group by '{dimension.name}', which is a variant",
                hint="map the part that you need to a field of its own",
            )
    policy, filters = shape.clauses[: shape.has_policy], shape.clauses[shape.has_policy :]
    clauses = [tuple(finder.for_policy(each.dimension) for each in one) for one in policy]
    clauses += (tuple(finder.find(each.dimension, "filter on") for each in one) for one in filters)
    used = [*dimensions, *(each for clause in clauses for each in clause)]
    dated = tuple(
        # What a policy lets through must not depend on the question.
        tuple(_dated(tests, found, finder.marts, [] if n < len(policy) else used))
        for n, (tests, found) in enumerate(zip(shape.clauses, clauses, strict=True))
    )
    if is_over_time:
        dimensions = tuple(with_periods(dimensions, finder.marts))
    return Coverage(shape, metrics, finder.carriers, dimensions, dated)


def _dated(
    clause: Sequence[Comparison],
    dimensions: Sequence[Dimension],
    marts: dict[str, Mart],
    used: Sequence[Dimension],
) -> Iterator[Dimension]:
    """What a clause tests. A column that it compares with dates gives way to its role's day."""
    by_date = {each.dimension for each in clause if each.has_dates}
    for test, dimension in zip(clause, dimensions, strict=True):
        is_bucket = any(map(role_of, dimension.columns.values()))
        if is_bucket or test.dimension not in by_date:
            yield dimension
        elif test.op == Op.IS_NULL or not test.has_others:
            yield by_day(dimension, marts, used)
        else:
            yield replace(dimension, zone=by_day(dimension, marts, used).zone)


def _covering(carriers: dict[str, Mart]) -> tuple[MartCoverage, ...]:
    found = sorted((mart.name, metric, mart.grain) for metric, mart in carriers.items())
    return tuple(MartCoverage(*each) for each in found)
