"""Which metrics the specs declare, and which of them the mappings reach. It needs no IR."""

import graphlib
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bloomery_core.base.errors import (
    BloomeryError,
    CircularDerivation,
    Failures,
    MissingReference,
    suggest,
)
from bloomery_core.base.location import Location
from bloomery_core.ir.quality_metrics import QUALITY_METRICS
from bloomery_core.spec import Catalog, Project
from bloomery_core.spec.metrics import MetricSpec
from bloomery_core.typecheck.expressions import names_read

BUILT_IN = {metric.name: metric for metric in QUALITY_METRICS}


@dataclass(frozen=True)
class UnreachableMetric:
    name: str
    missing: tuple[str, ...]
    """The canonical fields that nothing maps."""
    via: tuple[str, ...] = ()
    """The metrics between this one and those fields."""


def declared_metrics(project: Project, catalog: Catalog | None) -> dict[str, MetricSpec]:
    """Each metric with its template's keys, after the metrics that it reads.

    `requires` then also lists the canonical fields that `expr` reads by their canonical names.
    """
    catalog, failures, merged = project.catalog_or(catalog), Failures(), {}
    for name, written in project.metrics.items():
        with failures.gathering():
            merged[name] = spec = _merged(written, catalog)
            failures.add(*_unknown_names(spec, project, catalog))
            if implied := _canonical_names_read(spec, project, catalog):
                complete = spec.model_copy(update={"requires": (*spec.requires, *implied)})
                merged[name] = complete.in_place_of(written)
    failures.raise_any()
    graph = {name: metrics_read(spec) for name, spec in merged.items()}
    try:
        order = list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        raise CircularDerivation(
            f"a metric is defined by itself: {' -> '.join(f'metric.{name}' for name in cycle)}",
            at=next(at for name, at in _mentions(merged[cycle[0]]) if name == cycle[1]),
            hint="define one of them from a mart's rows, with `agg` and `expr`",
        ) from None
    return {name: merged[name] for name in order if name in merged}


def metrics_read(spec: MetricSpec) -> tuple[str, ...]:
    return tuple(sorted({name for name, _ in _mentions(spec)}))


def unreachable_metrics(project: Project, catalog: Catalog | None) -> tuple[UnreachableMetric, ...]:
    found = unreachable_among(declared_metrics(project, catalog), project)
    return tuple(found[name] for name in sorted(found))


def unreachable_among(
    declared: Mapping[str, MetricSpec], project: Project
) -> dict[str, UnreachableMetric]:
    available = mapped_canonical_fields(project)
    found: dict[str, UnreachableMetric] = {}
    for name, spec in declared.items():
        blocked = [found[each] for each in metrics_read(spec) if each in found]
        missing = (set(spec.requires) - available).union(*(each.missing for each in blocked))
        via = {between for each in blocked for between in (each.name, *each.via)}
        if missing:
            found[name] = UnreachableMetric(name, tuple(sorted(missing)), tuple(sorted(via)))
    return found


def mapped_canonical_fields(project: Project) -> set[str]:
    links = (links for wiring in project.steps for links in wiring.canonical.values())
    available = {canonical for each in links for canonical in each.values()}
    for mapping in project.mappings:
        if entity := project.entities.get(mapping.target):
            available.update(filter(None, map(entity.canonical_by_field.get, mapping.field_names)))
    return available


def place_of_key(spec: MetricSpec, catalog: Catalog | None, key: str, *steps: int) -> Location:
    """Where a key's value is written: on the metric, or else on its template."""
    template = catalog.metric_templates.get(spec.template or "") if catalog else None
    is_inherited = template and template.given(key) and spec.key_at(key) == spec.at()
    return (template if template and is_inherited else spec).at(key, *steps)


def _merged(spec: MetricSpec, catalog: Catalog | None) -> MetricSpec:
    if spec.template is None:
        return spec
    templates = catalog.metric_templates if catalog else {}
    if spec.template not in templates:
        raise MissingReference(
            f"the catalog has no metric template '{spec.template}'",
            at=spec.at("template"),
            hint=suggest(spec.template, templates),
        )
    template = templates[spec.template]
    inherited = template.model_fields_set - spec.model_fields_set
    merged = spec.model_copy(update={key: getattr(template, key) for key in inherited})
    return merged.in_place_of(spec)


def _mentions(spec: MetricSpec) -> Iterator[tuple[str, Location]]:
    if ratio := spec.ratio:
        yield ratio.numerator, ratio.at("numerator")
        yield ratio.denominator.metric, ratio.denominator.at("metric")
    if conversion := spec.conversion:
        yield conversion.from_, conversion.at("from")
        yield conversion.to, conversion.at("to")
    if spec.derived:
        yield from ((each.metric, each.at("metric")) for each in spec.derived.inputs.values())
    for position, name in enumerate(spec.requires_metrics):
        yield name, spec.at("requires_metrics", position)


def _unknown_names(
    spec: MetricSpec, project: Project, catalog: Catalog | None
) -> Iterator[MissingReference]:
    canonical = catalog.canonical_fields if catalog else {}
    for position, name in enumerate(spec.requires):
        if name not in canonical:
            yield MissingReference(
                f"the catalog has no canonical field '{name}'",
                at=place_of_key(spec, catalog, "requires", position),
                hint=suggest(name, canonical),
            )
    for name, at in _mentions(spec):
        if name not in project.metrics and name not in BUILT_IN:
            yield no_such_metric(name, at, project.metrics)


def no_such_metric(name: str, at: Location, known: Iterable[str]) -> MissingReference:
    return MissingReference(f"there is no metric '{name}'", at=at, hint=suggest(name, known))


def _canonical_names_read(spec: MetricSpec, project: Project, catalog: Catalog | None) -> list[str]:
    entity = project.entities.get(spec.grain or "")
    if not (catalog and catalog.canonical_fields and entity and spec.expr):
        return []
    known, fields = catalog.canonical_fields, entity.canonical_by_field
    try:
        names = names_read(spec.expr, spec.at("expr"), ChainMap[str, Any](fields, known))
    except BloomeryError:  # the type check reports it
        return []
    return [
        name
        for name in names
        if name in known
        and name not in fields
        and name not in spec.requires
        and (known[name].entity == spec.grain or name in fields.values())
    ]
