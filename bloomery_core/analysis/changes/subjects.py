"""Every subject of a project."""

from collections.abc import Iterator

from bloomery_core.analysis.changes import traits
from bloomery_core.analysis.changes.entity_traits import cross_entity_subjects, entity_subjects
from bloomery_core.analysis.changes.mart_traits import mart_subject, rollup_subject
from bloomery_core.analysis.changes.metric_traits import dimension_subject, metric_subject
from bloomery_core.analysis.changes.spelling import Speller
from bloomery_core.analysis.changes.traits import (
    COMPUTATION,
    HARMLESS,
    LABEL,
    READING,
    ChangeClass,
    Effect,
    Facet,
    Subject,
    Trait,
    Verdict,
    by_name,
)
from bloomery_core.analysis.lineage.columns import rate_columns
from bloomery_core.analysis.lineage.graph import RATES, canonical_node, exposure_node, step_node
from bloomery_core.analysis.lineage.queries import trace
from bloomery_core.ir.calendar import FISCAL_BUCKETS, Calendar
from bloomery_core.ir.metrics import Metric, Unreachable
from bloomery_core.ir.project import Exposure, ProjectIR, fingerprint
from bloomery_core.ir.steps import PythonBody, Step, StepColumn


def subjects_of(ir: ProjectIR, speller: Speller) -> Iterator[Subject]:
    for entity in ir.entities:
        yield from entity_subjects(entity, ir, speller)
    yield from cross_entity_subjects(ir, speller)
    yield from (step_subject(step, speller) for step in ir.steps)
    yield from (mart_subject(mart, speller) for mart in ir.marts)
    yield from (rollup_subject(rollup, ir, speller) for rollup in ir.rollups)
    yield from (metric_subject(metric, ir, speller) for metric in served_metrics(ir))
    yield from (dimension_subject(each, ir, speller) for each in ir.shared_dimensions)
    yield from (exposure_subject(exposure, speller) for exposure in ir.exposures)
    yield from _catalog_subjects(ir, speller)


def served_metrics(ir: ProjectIR) -> Iterator[Metric]:
    """The project's own metrics that are reachable."""
    own = (metric for metric in ir.metrics if not metric.is_builtin)
    return (metric for metric in own if not isinstance(metric.definition, Unreachable))


def step_subject(step: Step, speller: Speller) -> Subject:
    def digest(value: object) -> str:
        return fingerprint(value)[-12:]

    def typed(columns: tuple[StepColumn, ...] | None) -> str:
        spelled = (f"{c.name} {c.arrow or c.type}{' required' * c.required}" for c in columns or ())
        return f" ({', '.join(spelled)})" if columns else ""

    body = step.body
    # An edit to one column of a model is that field's own change.
    code = trace(step.query).rows.digest if step.query and step.is_inferred else digest(body)
    parameters = tuple(f"{name} = {speller.term(value)}" for name, value in step.parameters)
    inputs = tuple(f"{each.name} from {each.source}{typed(each.columns)}" for each in step.inputs)
    outputs = tuple(f"{each.name} to {each.entity}{typed(each.columns)}" for each in step.outputs)
    promises = [[each.requires for each in step.inputs], [each.references for each in step.outputs]]
    found = by_name(
        Trait("version", step.version, Facet.RUNTIME, COMPUTATION),
        Trait("runtime_lock", step.runtime_lock, Facet.RUNTIME, COMPUTATION),
        Trait(
            "entrypoint",
            body.entrypoint if isinstance(body, PythonBody) else None,
            Facet.BODY,
            COMPUTATION,
        ),
        Trait("code", code, Facet.BODY, COMPUTATION),
        Trait("parameters", parameters or None, Facet.BODY, COMPUTATION),
        Trait("seed", step.seed, Facet.RUNTIME, COMPUTATION),
        Trait("inputs", inputs or None, Facet.INPUTS, COMPUTATION),
        # A column that specs can use is also a field, whose own change says how grave this is.
        Trait("outputs", outputs, Facet.BODY, LABEL),
        Trait("contract", digest(promises), Facet.QUALITY, LABEL),
        traits.id_trait(step.id),
    )
    name = speller.name("step", step.ref)
    return Subject("step", name, found, step_node(name, step.id))


def exposure_subject(exposure: Exposure, speller: Speller) -> Subject:
    metrics = tuple(sorted(speller.name("metric", name) for name in exposure.metrics))
    found = by_name(
        Trait("kind", exposure.kind, Facet.METADATA, LABEL),
        Trait("owner", exposure.owner, Facet.METADATA, LABEL),
        Trait("url", exposure.url, Facet.METADATA, LABEL),
        Trait("metrics", metrics or None, Facet.INPUTS, LABEL),
        Trait("marts", exposure.marts or None, Facet.INPUTS, LABEL),
    )
    return Subject(
        "exposure", exposure.name, found, exposure_node(exposure.name), on_added=HARMLESS
    )


def _catalog_subjects(ir: ProjectIR, speller: Speller) -> Iterator[Subject]:
    for field in ir.canonical_fields:
        # A field that links to it reports the same edit, and how grave it is.
        facts = by_name(
            Trait("entity", field.entity, Facet.GRAIN, LABEL),
            *(
                Trait(key, getattr(field, key), Facet.UNIT, LABEL)
                for key in ("type", "unit", "tax_basis", "currency")
            ),
            Trait("description", field.description, Facet.METADATA, LABEL),
            traits.id_trait(field.id),
        )
        name = speller.name("canonical", field.name)
        yield Subject("canonical", name, facts, canonical_node(name, field.id))
    if calendar := ir.date_dimension:
        years = Trait("years", (calendar.start_year, calendar.end_year), Facet.GRAIN, _respanning)
        yield Subject("date_dimension", calendar.name, by_name(years, *_periods(ir.calendar)))
    if rates := ir.fx_rates:
        columns = ", ".join(rate_columns(rates))
        table = Trait("table", f"{rates.relation} ({columns})", Facet.INPUTS, READING)
        yield Subject("fx_rates", "fx_rates", by_name(table), RATES)


def _periods(calendar: Calendar) -> Iterator[Trait]:
    recomputing = traits.optional((ChangeClass.RESTATING, Effect.READERS))
    for grain in ("week", *FISCAL_BUCKETS):
        period = calendar.describe(grain) if grain in calendar.grains else None
        yield Trait(f"date_{grain}", period, Facet.GRAIN, recomputing)


def _respanning(old: tuple[int, int], new: tuple[int, int]) -> Verdict:
    return HARMLESS if new[0] <= old[0] and old[1] <= new[1] else traits.REMOVED
