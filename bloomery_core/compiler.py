"""From specs to the IR: resolve, typecheck, guard."""

from dataclasses import dataclass, replace
from enum import StrEnum

from bloomery_core.errors import BloomeryError, Failures, GuardrailError, batch
from bloomery_core.guardrails.names import too_many_columns
from bloomery_core.guardrails.stage import refusals
from bloomery_core.guardrails.warnings import warnings
from bloomery_core.ir.project import ProjectIR
from bloomery_core.memory import collection_paused
from bloomery_core.resolve.catalog import resolve_catalog
from bloomery_core.resolve.dependencies import require_no_cycle
from bloomery_core.resolve.entities import resolve_entities, with_outputs
from bloomery_core.resolve.exposures import resolve_exposures
from bloomery_core.resolve.fields import Surroundings
from bloomery_core.resolve.marts import resolve_marts
from bloomery_core.resolve.metrics import resolve_metrics
from bloomery_core.resolve.own_sources import missing_columns
from bloomery_core.resolve.references import check_references
from bloomery_core.resolve.relationships import resolve_relationships
from bloomery_core.spec import Catalog, Project
from bloomery_core.steps.registry import EMPTY_REGISTRY, StepRegistry


class Stage(StrEnum):
    """Where the compiler stopped. Treat anything but `COMPLETE` as "early"."""

    RESOLVE = "resolve"
    TYPECHECK = "typecheck"
    LOWER = "lower"
    GUARDRAILS = "guardrails"
    COMPLETE = "complete"


@dataclass(frozen=True)
class Progress:
    stage: Stage
    ir: ProjectIR
    """All that resolved."""
    error: BloomeryError | None = None


def build_project_ir(
    project: Project, catalog: Catalog | None = None, *, steps: StepRegistry = EMPTY_REGISTRY
) -> ProjectIR:
    """The IR of specs that compile. Otherwise one error, which holds every failure."""
    progress = run_stages(project, catalog, steps)
    if progress.error:
        raise progress.error
    return progress.ir


def project_fingerprint(ir: ProjectIR) -> str:
    """A hash of what the specs mean. Their layout, order and comments do not move it."""
    return ir.fingerprint


@collection_paused()
def run_stages(
    project: Project, catalog: Catalog | None = None, steps: StepRegistry = EMPTY_REGISTRY
) -> Progress:
    """Go as far as the specs allow. A refusal is returned, not raised."""
    failures, references = Failures(), Failures()
    # First, because a wrong name costs a search through its entity's fields.
    for name, entity in project.entities.items():
        failures.add(*too_many_columns(name, len(entity.fields), entity.at()))
    if failures.found:
        return Progress(Stage.RESOLVE, ProjectIR(), batch(failures.found))
    given, catalog = catalog, project.catalog or catalog
    ir = _with_entities(project, catalog, steps, failures)
    with references.gathering():
        check_references(project, given, (each.name for each in ir.entities if each.step))
    failures.add(*references.found)
    has_entities = all(isinstance(failure, GuardrailError) for failure in failures.found)
    ir = _with_readers(project, catalog, steps, ir, failures)
    if not has_entities:
        # A rule or a mapping is missing from this IR, and guardrails would blame its absence.
        stage = Stage.RESOLVE if references.found else Stage.TYPECHECK
        return Progress(stage, ir, batch(failures.found))
    failures.add(*refusals(ir))
    found = dict.fromkeys((*ir.warnings, *warnings(ir)))
    ordered = sorted(found, key=lambda each: (each.at.file, each.at.line, each.at.column))
    ir = replace(ir, warnings=tuple(ordered))
    if failures.found:
        return Progress(Stage.GUARDRAILS, ir, batch(failures.found))
    return Progress(Stage.COMPLETE, ir)


def _with_entities(
    project: Project, catalog: Catalog | None, steps: StepRegistry, failures: Failures
) -> ProjectIR:
    ir = resolve_catalog(project, catalog)
    entities = resolve_entities(project, Surroundings(catalog, ir.fx_rates, steps), failures)
    if project.steps or steps:
        from bloomery_core.resolve.steps import output_entities

        entities = with_outputs(
            entities, output_entities(project, catalog, steps, failures), failures
        )
    return resolve_relationships(project, replace(ir, entities=entities), failures)


def _with_readers(
    project: Project,
    catalog: Catalog | None,
    steps: StepRegistry,
    ir: ProjectIR,
    failures: Failures,
) -> ProjectIR:
    """Adds all that reads entities: marts, metrics, steps and exposures."""
    ir = replace(
        ir,
        marts=resolve_marts(project, ir, failures),
        exposures=resolve_exposures(project, failures),
    )
    ir = resolve_metrics(project, catalog, ir, failures)
    if project.steps or steps:
        from bloomery_core.resolve.steps import resolve_steps

        ir = resolve_steps(project, steps, ir, failures)
    failures.add(*missing_columns(ir))
    with failures.gathering():
        require_no_cycle(ir)
    return ir
