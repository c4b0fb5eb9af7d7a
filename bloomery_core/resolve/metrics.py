"""Metrics, each resolved after those that it reads."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations

from bloomery_core.base import types
from bloomery_core.base.errors import (
    Failures,
    GrainMismatch,
    GuardrailError,
    InvalidMetricShape,
    SpecWarning,
)
from bloomery_core.base.location import NOWHERE, Location
from bloomery_core.base.types import LogicalType
from bloomery_core.ir.marts import Mart
from bloomery_core.ir.metric_kinds import Derived, Formula, Kind, Mention, Ratio
from bloomery_core.ir.metrics import Metric, Unreachable
from bloomery_core.ir.node import Metadata
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.row_sets import disagreeing_operands
from bloomery_core.ir.shared_dimensions import shared_columns
from bloomery_core.resolve.conversions import resolve_conversion
from bloomery_core.resolve.formulas import Formulas
from bloomery_core.resolve.lookup import faulty_entities, find
from bloomery_core.resolve.measures import Scope, resolve_measure
from bloomery_core.resolve.metric_shapes import is_outline, shape_refusals
from bloomery_core.resolve.reachability import (
    BUILT_IN,
    declared_metrics,
    metrics_read,
    no_such_metric,
    place_of_key,
    unreachable_among,
)
from bloomery_core.resolve.rollups import resolve_rollups
from bloomery_core.resolve.shared_dimensions import resolve_dimensions
from bloomery_core.spec import Catalog, Project
from bloomery_core.spec.metrics import MetricSpec, RatioSpec
from bloomery_core.typecheck.operations import aggregate_type

MAX_NESTING = 64
_SHARE = aggregate_type("avg", types.INT, NOWHERE)

Place = Callable[[str], Location]
"""Where a metric's key is written, which may be on its template."""


def resolve_metrics(
    project: Project, catalog: Catalog | None, ir: ProjectIR, failures: Failures
) -> ProjectIR:
    """`ir` with its metrics and rollups. One that is refused is left out, as are its readers."""
    ir = replace(ir, shared_dimensions=tuple(resolve_dimensions(project, ir, failures)))
    resolver = _Resolver(project, project.catalog_or(catalog), ir, failures)
    with failures.gathering():
        resolver.resolve_all()
    metrics = tuple(resolver.resolved[name] for name in sorted(resolver.resolved))
    ir = replace(ir, metrics=metrics)
    rollups = tuple(resolve_rollups(project, ir, failures))
    return replace(ir, rollups=rollups, warnings=(*ir.warnings, *_warnings(ir)))


class _Resolver:
    def __init__(
        self, project: Project, catalog: Catalog | None, ir: ProjectIR, failures: Failures
    ) -> None:
        self.project, self.catalog, self.ir, self.failures = project, catalog, ir, failures
        is_empty = not (project.metrics or any(each.mappings for each in ir.entities))
        self.resolved = {} if is_empty else dict(BUILT_IN)
        canonical = catalog.canonical_fields if catalog else {}
        self._entity_of = {name: field.entity for name, field in canonical.items()}
        self._faulty = faulty_entities(project, ir)
        refused = [spec for name, spec in project.marts.items() if name not in ir.mart_named]
        self._on_refused_marts = {name for spec in refused for name in spec.measures}
        self._bases_of_refused_marts = {spec.base for spec in refused}
        self._scopes: dict[tuple[str, ...], Scope] = {}
        self._depths: dict[str, int] = {}
        self._listings: dict[str, list[Mention]] = {}
        self._marts_of: dict[str, list[Mart]] = {}
        for mart in ir.marts:
            self._marts_of.setdefault(mart.base, []).append(mart)
        for name, spec in sorted(project.marts.items(), key=lambda item: item[1].cost_hint):
            for position, measure in enumerate(spec.measures):
                at = spec.at("measures", position)
                if measure not in project.metrics:
                    failures.add(no_such_metric(measure, at, project.metrics))
                elif name in ir.mart_named:
                    self._listings.setdefault(measure, []).append(Mention(name, at=at))

    def resolve_all(self) -> None:
        declared = declared_metrics(self.project, self.catalog)
        unreachable = unreachable_among(declared, self.project)
        listed = {name for mart in self.project.marts.values() for name in mart.measures}
        for name, spec in declared.items():
            place = partial(place_of_key, spec, self.catalog)
            may_wait = name not in listed and is_outline(spec, self._grain(spec))
            faults = () if may_wait else shape_refusals(name, spec, place)
            if refusals := [*faults, *_reserved_name(name, spec)]:
                self.failures.add(*refusals)
            elif blocked := unreachable.get(name):
                self._add(name, spec, Unreachable(blocked.missing, blocked.via), types.UNKNOWN)
            elif may_wait:
                self._add(name, spec, Unreachable(()), types.UNKNOWN)
            elif outlines := self._outlines_read(spec):
                self._add(name, spec, Unreachable((), outlines), types.UNKNOWN)
            elif all(each in self.resolved for each in metrics_read(spec)):
                with self.failures.gathering():
                    self._resolve(name, spec, place)

    def _outlines_read(self, spec: MetricSpec) -> tuple[str, ...]:
        read = (self.resolved[name] for name in metrics_read(spec) if name in self.resolved)
        return tuple(each.name for each in read if isinstance(each.definition, Unreachable))

    def _resolve(self, name: str, spec: MetricSpec, place: Place) -> None:
        grain = self._grain(spec)
        if grain in self._faulty:
            return
        if grain:
            find("entity", grain, self.ir.entity_named, place("grain"))
        if spec.ratio or spec.derived or spec.conversion:
            self._add(name, spec, *self._composite(name, spec))
        elif grain is None:
            raise InvalidMetricShape(
                f"the metric '{name}' does not say whose rows it aggregates",
                at=spec.at(),
                hint="add `grain:` with the name of an entity",
            )
        elif scope := self._scope(name, grain):
            self.failures.add(*self._mixed_grains(name, spec, place("requires")))
            self._add(name, spec, *resolve_measure(spec, scope, place))

    def _add(
        self,
        name: str,
        spec: MetricSpec,
        definition: Kind | Unreachable,
        of_type: LogicalType,
    ) -> None:
        self.resolved[name] = Metric(
            name=name,
            additivity=spec.additivity or "",
            definition=definition,
            type=of_type,
            grain=self._grain(spec),
            id=spec.id,
            requires=tuple(sorted(set(spec.requires))),
            requires_metrics=metrics_read(spec),
            marts=tuple(self._listings.get(name, ())),
            label=spec.label,
            format=spec.format,
            metadata=Metadata(description=spec.description, owner=spec.owner),
            at=spec.at(),
            additivity_at=place_of_key(spec, self.catalog, "additivity"),
            format_at=place_of_key(spec, self.catalog, "format"),
        )

    def _grain(self, spec: MetricSpec) -> str | None:
        implied = spec.agg and spec.requires and self._entity_of[spec.requires[0]]
        return spec.grain or implied or None

    def _scope(self, name: str, grain: str) -> Scope | None:
        """None if a refused mart might have had the columns that the measure reads."""
        listed_on = sorted(mention.name for mention in self._listings.get(name, ()))
        named = self.ir.mart_named
        carriers = [named[each] for each in listed_on if named[each].base == grain]
        if name in self._on_refused_marts or (
            not carriers and grain in self._bases_of_refused_marts
        ):
            return None
        # Measures of the same marts share a scope, since building one takes a pass over columns.
        key = (grain, *(mart.name for mart in carriers))
        if key not in self._scopes:
            entity, marts = self.ir.entity_named[grain], carriers or self._marts_of.get(grain, [])
            found = [shared_columns(self.ir, mart) for mart in marts]
            shared = {
                name: column
                for name, column in next(iter(found), {}).items()
                if all(name in each and each[name].name == column.name for each in found)
            }
            self._scopes[key] = Scope(entity, marts, bool(carriers), self._entity_of, shared)
        return self._scopes[key]

    def _mixed_grains(self, name: str, spec: MetricSpec, at: Location) -> Iterator[GrainMismatch]:
        fields = {self._entity_of[each]: each for each in spec.requires}
        for first, second in combinations(fields, 2):
            if not self.ir.share_grain(first, second):
                yield GrainMismatch(
                    f"'{name}' mixes '{fields[first]}' of {first} with '{fields[second]}' of "
                    f"{second}, so one of them would be counted more than once",
                    at=at,
                    hint="aggregate each in a metric of its own, and combine those with `derived`",
                )

    def _composite(self, name: str, spec: MetricSpec) -> tuple[Kind, LogicalType]:
        if spec.conversion:
            return resolve_conversion(spec.conversion, self.ir, self.resolved), _SHARE
        written = spec.ratio or spec.derived
        assert written
        formulas, is_mixed = (
            Formulas(self.ir, self.resolved),
            spec.mixed_inputs or written.mixed_inputs,
        )
        if isinstance(written, RatioSpec):
            formula: Ratio | Derived = formulas.ratio(written, is_mixed)
        else:
            formula = formulas.derived(name, written, is_mixed)
        self._check_depth(name, formula)
        return formula, formula.value.type

    def _check_depth(self, name: str, formula: Formula) -> None:
        self._depths[name] = 1 + max(self._depths.get(each.metric, 0) for each in formula.inputs)
        if self._depths[name] > MAX_NESTING:
            raise InvalidMetricShape(
                f"'{name}' is derived through more than {MAX_NESTING} levels of metrics",
                at=formula.at,
                hint="write some of the levels as one expression",
            )


def _reserved_name(name: str, spec: MetricSpec) -> Iterator[GuardrailError]:
    if name in BUILT_IN or name == "metric_time":
        owner = "a built-in quality metric" if name in BUILT_IN else "MetricFlow's time dimension"
        yield GuardrailError(f"'{name}' is the name of {owner}", at=spec.at(), hint="rename it")


def _warnings(ir: ProjectIR) -> Iterator[SpecWarning]:
    for metric in ir.metrics:
        if isinstance(metric.definition, Unreachable):
            message = f"the metric '{metric.name}' is unreachable: {metric.definition.reason}"
            yield SpecWarning("UnreachableMetric", message, metric.at, metric.definition.remedy)
        elif not isinstance(metric.definition, Ratio) and (
            error := disagreeing_operands(ir, metric)
        ):
            message = f"{error.message}, so each request for it is refused"
            yield SpecWarning(error.code, message, metric.at, error.hint)
