"""`evaluate`: all that can be known of the specs, refusals included, as one value."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from bloomery_core.analysis.resolution import FieldProvenance, resolve
from bloomery_core.base.errors import BloomeryError, InvariantViolated
from bloomery_core.compiler import Stage, project_fingerprint, run_stages
from bloomery_core.ir.marts import Mart
from bloomery_core.ir.node import Materialization
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import Call, walk
from bloomery_core.resolve.reachability import UnreachableMetric
from bloomery_core.spec import Catalog, Project
from bloomery_core.steps.registry import EMPTY_REGISTRY, StepRegistry


class Gap(StrEnum):
    UNLINKED = "unlinked"
    """No field carries the `canonical` link."""
    UNMAPPED = "unmapped"
    """A field does, and no mapping fills it."""


@dataclass(frozen=True)
class RecipeOption:
    id: str
    requires: tuple[str, ...]
    expr: str | None = None


@dataclass(frozen=True)
class OpenDecision:
    """A canonical field that metrics wait for, and where the one edit that supplies it goes."""

    canonical: str
    gap: Gap
    entity: str
    field: str | None
    options: tuple[RecipeOption, ...]
    """In the catalog's order."""
    blocks: tuple[str, ...]


@dataclass(frozen=True)
class MartSummary:
    name: str
    grain: str
    measures: tuple[str, ...]
    dimensions: tuple[str, ...]
    materialization: Materialization


@dataclass(frozen=True)
class CheckedSurfaces:
    """How much there was to check."""

    entities: int
    relationships: int
    measures: int
    marts: int
    rollups: int
    conversions: int
    temporal_joins: int


@dataclass(frozen=True)
class Advisory:
    """A warning: something that compiles, and is probably a mistake."""

    code: str
    message: str
    source_path: str | None = None


@dataclass(frozen=True)
class SpecEvidence:
    stage_reached: Stage
    """Read it first: a tuple is also empty when the stage that fills it did not run."""
    reachable: tuple[str, ...] = ()
    unreachable: tuple[UnreachableMetric, ...] = ()
    refusals: tuple[BloomeryError, ...] = ()
    marts: tuple[MartSummary, ...] = ()
    entities: tuple[str, ...] = ()
    fingerprint: str | None = None
    unresolved: tuple[OpenDecision, ...] = ()
    provenance: tuple[FieldProvenance, ...] = ()
    checked: CheckedSurfaces | None = None
    advisories: tuple[Advisory, ...] = ()


def evaluate(
    project: Project, *, catalog: Catalog | None = None, steps: StepRegistry = EMPTY_REGISTRY
) -> SpecEvidence:
    """Run every stage that can run. A refusal is returned, with all that was found before it."""
    progress = run_stages(project, catalog, steps)
    refusals = progress.error.failures if progress.error else ()
    try:
        resolution = resolve(project, catalog, steps=steps)
    except InvariantViolated:
        raise
    except BloomeryError as error:
        return SpecEvidence(Stage.RESOLVE, refusals=refusals or error.failures)
    unreachable = resolution.unreachable_metrics
    evidence = SpecEvidence(
        progress.stage,
        resolution.reachable_metrics,
        unreachable,
        refusals,
        unresolved=tuple(_open_decisions(project, project.catalog_or(catalog), unreachable)),
        provenance=resolution.provenance,
    )
    if progress.stage in (Stage.RESOLVE, Stage.TYPECHECK):
        return evidence
    ir = progress.ir
    return replace(
        evidence,
        marts=tuple(map(_summary, ir.marts)),
        entities=tuple(entity.name for entity in ir.entities),
        fingerprint=None if progress.error else project_fingerprint(ir),
        checked=_surfaces(ir, len(project.metrics)),
        advisories=tuple(Advisory(w.code, w.message, str(w.at)) for w in ir.warnings),
    )


def _open_decisions(
    project: Project, catalog: Catalog | None, unreachable: tuple[UnreachableMetric, ...]
) -> Iterator[OpenDecision]:
    if catalog is None:
        return
    waiting = defaultdict(list)
    for metric in unreachable:
        for name in metric.missing:
            waiting[name].append(metric.name)
    mappings = Counter(mapping.target for mapping in project.mappings)
    for name in sorted(waiting):
        canonical = catalog.canonical_fields[name]
        if mappings[canonical.entity] > 1:
            continue  # each mapping would need an edit of its own
        entity = project.entities.get(canonical.entity)
        fields = entity.fields if entity else {}
        field = next((each for each in fields if fields[each].canonical == name), None)
        yield OpenDecision(
            name,
            Gap.UNMAPPED if field else Gap.UNLINKED,
            canonical.entity,
            field,
            tuple(RecipeOption(each.id, each.requires, each.expr) for each in canonical.recipes),
            tuple(waiting[name]),
        )


def _summary(mart: Mart) -> MartSummary:
    measures, dimensions = tuple(sorted(mart.measures)), tuple(sorted(mart.column_named))
    return MartSummary(mart.name, mart.grain, measures, dimensions, mart.materialization)


def _surfaces(ir: ProjectIR, metrics: int) -> CheckedSurfaces:
    filled = (each for entity in ir.entities for m in entity.mappings for each in m.fields)
    terms = (term for each in filled for term in walk(each.value))
    return CheckedSurfaces(
        entities=len(ir.entities),
        relationships=len(ir.relationships),
        measures=metrics,
        marts=len(ir.marts),
        rollups=len(ir.rollups),
        conversions=sum(isinstance(term, Call) and term.op == "fx_rate" for term in terms),
        temporal_joins=sum(hop.as_of is not None for mart in ir.marts for hop in mart.hops),
    )
