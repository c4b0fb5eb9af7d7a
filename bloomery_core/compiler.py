"""From specs to the IR: resolve, typecheck, derive facts, guard."""

from dataclasses import dataclass, replace
from enum import StrEnum

from bloomery_core.base.errors import BloomeryError, Failures, GuardrailError, batch
from bloomery_core.base.installation import require_plain_sqlglot
from bloomery_core.facts.derivation import derive_facts
from bloomery_core.facts.findings import Findings
from bloomery_core.guardrails.names import too_many_columns
from bloomery_core.guardrails.stage import refusals
from bloomery_core.guardrails.warnings import warnings
from bloomery_core.ir.project import ProjectIR
from bloomery_core.resolve.calendar import missing_fiscal_year, resolve_calendar
from bloomery_core.resolve.catalog import resolve_catalog
from bloomery_core.resolve.dependencies import require_no_cycle
from bloomery_core.resolve.entities import resolve_entities, with_outputs
from bloomery_core.resolve.exposures import resolve_exposures
from bloomery_core.resolve.fields import Definitions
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
    findings: Findings | None = None
    """The facts of each column, if the compiler got as far as them."""
    catalog: Catalog | None = None
    steps: StepRegistry = EMPTY_REGISTRY
    """With `catalog`, what the specs may use. The IR holds only what they do use."""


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


def run_stages(
    project: Project, catalog: Catalog | None = None, steps: StepRegistry = EMPTY_REGISTRY
) -> Progress:
    """Go as far as the specs allow. A refusal is returned, not raised."""
    require_plain_sqlglot()
    failures, references = Failures(), Failures()
    # First, because a wrong name costs a search through its entity's fields.
    for name, entity in project.entities.items():
        failures.add(*too_many_columns(name, len(entity.canonical_by_field), entity.at()))
    if failures.found:
        return Progress(Stage.RESOLVE, ProjectIR(), batch(failures.found))
    given, catalog = catalog, project.catalog or catalog
    ir = _with_entities(project, catalog, steps, failures)
    with references.gathering():
        outputs = (each.name for each in ir.entities if each.step)
        check_references(project, given, (*outputs, *ir.unresolved))
    failures.add(*references.found)
    is_guarded = all(isinstance(failure, GuardrailError) for failure in failures.found)
    has_entities = is_guarded and not ir.unresolved
    ir = _with_readers(project, catalog, steps, ir, failures)
    if not has_entities:
        # A rule or a mapping is missing from this IR, and guardrails would blame its absence.
        stage = Stage.RESOLVE if references.found else Stage.TYPECHECK
        return Progress(stage, ir, batch(failures.found), None, catalog, steps)
    try:
        ir, findings = derive_facts(ir)
    except GuardrailError as error:
        return Progress(Stage.GUARDRAILS, ir, batch([*failures.found, error]), None, catalog, steps)
    failures.add(*refusals(ir, findings))
    found = dict.fromkeys((*ir.warnings, *warnings(ir, findings)))
    ordered = sorted(found, key=lambda each: (each.at.file, each.at.line, each.at.column))
    ir = replace(ir, warnings=tuple(ordered))
    if failures.found:
        return Progress(Stage.GUARDRAILS, ir, batch(failures.found), findings, catalog, steps)
    return Progress(Stage.COMPLETE, ir, None, findings, catalog, steps)


def _with_entities(
    project: Project, catalog: Catalog | None, steps: StepRegistry, failures: Failures
) -> ProjectIR:
    ir = replace(resolve_catalog(project, catalog), calendar=resolve_calendar(project.calendar))
    entities = resolve_entities(project, Definitions(catalog, ir.fx_rates, steps), failures)
    if project.steps or steps:
        from bloomery_core.resolve.steps import output_entities

        entities = with_outputs(
            entities, output_entities(project, catalog, steps, failures), failures
        )
    ir = replace(ir, entities=entities)
    if steps.bare:
        from bloomery_core.resolve.models import with_models

        ir = with_models(project, steps.bare, ir, failures)
    return resolve_relationships(project, ir, failures)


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
    failures.add(*missing_columns(ir), *missing_fiscal_year(ir))
    with failures.gathering():
        require_no_cycle(ir)
    return ir
