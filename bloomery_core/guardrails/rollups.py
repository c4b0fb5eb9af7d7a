"""A rollup is read in place of its mart, so it must give the same numbers."""

from collections.abc import Iterator

from bloomery_core import types
from bloomery_core.errors import AdditivityViolation, GuardrailError, UnprovableRollup, suggest
from bloomery_core.ir.metrics import REAGGREGATED_BY, Formula, Measure, Ratio, measures_behind
from bloomery_core.ir.project import ProjectIR


def kept_columns_exist(ir: ProjectIR) -> Iterator[GuardrailError]:
    for rollup in ir.rollups:
        columns = ir.mart_named[rollup.of].column_named
        for kept in rollup.keep:
            if kept.name not in columns:
                trouble, hint = f"is not on the mart {rollup.of}", suggest(kept.name, columns)
            elif columns[kept.name].type == types.VARIANT:
                trouble, hint = "is a variant", "keep a field that holds the part you need"
            elif kept in rollup.measures:
                trouble, hint = "is also the name of a measure", "rename the metric"
            else:
                continue
            message = f"the rollup '{rollup.name}' keeps '{kept.name}', which {trouble}"
            yield UnprovableRollup(message, at=kept.at, hint=hint)


def stored_measures_combine(ir: ProjectIR) -> Iterator[GuardrailError]:
    for rollup in ir.rollups:
        carried = ir.mart_named[rollup.of].measures
        stored = {each.name for each in rollup.measures}
        for listed in rollup.measures:
            metric = ir.metric_named[listed.name]
            definition = metric.definition
            start = f"the rollup '{rollup.name}' cannot store '{metric.name}'"
            operands = measures_behind(metric, ir.metric_named).keys()
            if isinstance(definition, Formula) and not (
                operands <= stored and listed.name in carried
            ):
                hint = f"list {' and '.join(operands)} instead; the planner computes it from them"
                message = f"{start}: it is computed after aggregation"
                yield UnprovableRollup(message, at=listed.at, hint=hint)
                if isinstance(definition, Ratio):
                    message = f"{start}: a stored ratio would be summed or averaged"
                    yield AdditivityViolation(message, at=listed.at, hint=hint)
            elif listed.name not in carried:
                yield UnprovableRollup(
                    f"{start}: the mart {rollup.of} does not carry it",
                    at=listed.at,
                    hint=f"add it to the `measures` of {rollup.of}",
                )
            elif isinstance(definition, Measure) and (reason := _obstacle(definition)):
                yield UnprovableRollup(
                    f"{start}: {reason}",
                    at=listed.at,
                    hint="leave it out; the planner then reads it from the mart",
                )


def _obstacle(measure: Measure) -> str | None:
    if measure.semi_additive:
        return f"its values cannot be summed over {measure.semi_additive.over}"
    if measure.cumulative:
        return "its windows overlap, so their values cannot be summed"
    if measure.agg not in REAGGREGATED_BY:
        return f"the {measure.agg} of a whole does not follow from that of its parts"
    return None
