"""Refusals of metrics that would compile, and then give a wrong number."""

from collections.abc import Iterator

from bloomery_core.base import types
from bloomery_core.base.errors import (
    AdditivityViolation,
    CurrencyMismatch,
    FalseAdditivityClaim,
    GrainViolation,
    GuardrailError,
    InvalidMetricShape,
    MeasureRef,
    NonAdditiveWithoutComponents,
)
from bloomery_core.facts.findings import Findings
from bloomery_core.ir.metric_kinds import REAGGREGATED_BY, Conversion, Formula, Measure, Ratio
from bloomery_core.ir.metrics import Metric, metrics_behind
from bloomery_core.ir.project import ProjectIR

_ADDITIVITY_OF = {
    "avg": "non_additive",
    "median": "non_additive",
    "percentile": "non_additive",
    "count_distinct": "distinct_count",
}


def additivity_fits_the_aggregate(ir: ProjectIR) -> Iterator[GuardrailError]:
    for metric, measure in _measures(ir):
        claim = f"'{metric.name}' is called {metric.additivity}"
        actual = _ADDITIVITY_OF.get(measure.agg, "additive")
        if metric.additivity in (actual, "semi_additive"):
            continue
        if metric.additivity == "non_additive":
            yield NonAdditiveWithoutComponents(
                f"{claim}, and has nothing to be computed from",
                at=metric.additivity_at,
                hint=f"give it a `ratio` or `derived`, or call this {measure.agg} {actual}",
            )
        else:
            sums = "can" if measure.agg in REAGGREGATED_BY else "cannot"
            yield FalseAdditivityClaim(
                f"{claim}, but it is a {measure.agg}, whose results {sums} be combined",
                at=metric.additivity_at,
                hint=f"write `additivity: {actual}`",
            )


def snapshots_are_not_summed(ir: ProjectIR, findings: Findings) -> Iterator[GuardrailError]:
    for metric, measure in _measures(ir):
        if (metric.additivity, measure.agg) != ("additive", "sum") or measure.is_flow:
            continue
        entity = ir.entity_named[metric.grain or ""]
        if (dated := entity.snapshot_date) and metric.name not in findings.flows:
            yield FalseAdditivityClaim(
                f"'{metric.name}' is called additive, but {entity.name} has a row per "
                f"{' and '.join(entity.key)}: a balance would be counted once for each {dated}",
                at=metric.additivity_at,
                hint="say `flow: true` if the rows add up over time, as daily sales do; "
                f"otherwise use `semi_additive: {{over: {dated}, rule: last}}`",
            )


def measures_have_their_marts_grain(ir: ProjectIR) -> Iterator[GuardrailError]:
    for metric in ir.metrics:
        for listing in () if metric.is_builtin else metric.marts:
            mart = ir.mart_named[listing.name]
            if isinstance(metric.definition, Conversion) or (
                metric.grain is None and isinstance(metric.definition, Formula)
            ):
                yield AdditivityViolation(
                    f"the mart '{mart.name}' cannot store '{metric.name}', "
                    "which is computed after aggregation",
                    at=listing.at,
                    hint="list only its inputs under `measures`; it can be queried all the same",
                )
            elif metric.grain and metric.grain != mart.grain:
                yield GrainViolation(
                    f"the mart '{mart.name}' has a row per {mart.grain}, "
                    f"and its measure '{metric.name}' has the grain {metric.grain}",
                    at=listing.at,
                    hint=f"list it on a mart of {metric.grain}; one request can read both marts",
                    offending_measures=(MeasureRef(metric.name, metric.grain),),
                )


def formulas_are_not_fields(ir: ProjectIR) -> Iterator[GuardrailError]:
    """A numeric field with a formula's name is that formula stored, ready to be summed."""
    formulas = {each.name: each for each in ir.metrics if isinstance(each.definition, Formula)}
    for entity in ir.entities:
        for field in entity.fields:
            metric = formulas.get(field.name)
            if not metric or metric.is_builtin or not isinstance(field.type, types.NUMERIC):
                continue
            grains = {each.grain for each in metrics_behind(metric, ir.metric_named)}
            if isinstance(metric.definition, Ratio) or entity.name in grains:
                yield AdditivityViolation(
                    f"'{metric.name}' is computed after aggregation, "
                    f"but {entity.name} stores a field of that name ({field.at})",
                    at=metric.at,
                    hint="store its inputs instead, or rename the field or the metric",
                )


def formats_fit(ir: ProjectIR) -> Iterator[GuardrailError]:
    for metric in ir.metrics:
        if (
            metric.format
            and not isinstance(metric.type, types.NUMERIC)
            and metric.type != types.UNKNOWN
        ):
            yield InvalidMetricShape(
                f"the metric '{metric.name}' is {metric.type}, and a `format` is for a number",
                at=metric.format_at,
                hint="remove `format`",
            )
        elif metric.format and metric.format.isupper() and {*metric.currencies} - {metric.format}:
            held = " and ".join(
                sorted(each or "each row's own currency" for each in metric.currencies)
            )
            yield CurrencyMismatch(
                f"the metric '{metric.name}' would be shown in {metric.format}, and is in {held}",
                at=metric.format_at,
                hint="a `format` converts nothing: correct it, or `convert` the amounts",
            )


def _measures(ir: ProjectIR) -> Iterator[tuple[Metric, Measure]]:
    for metric in ir.metrics:
        if isinstance(metric.definition, Measure) and not metric.is_builtin:
            yield metric, metric.definition
