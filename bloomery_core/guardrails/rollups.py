"""A rollup is read in place of its mart, so it must give the same numbers."""

from collections.abc import Iterator

from bloomery_core.base import types
from bloomery_core.base.errors import (
    AdditivityViolation,
    CurrencyMismatch,
    GuardrailError,
    UnprovableRollup,
    suggest,
)
from bloomery_core.ir.metric_kinds import Formula, Measure, Ratio
from bloomery_core.ir.metrics import measures_behind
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
            elif isinstance(definition, Measure) and (reason := definition.rollup_obstacle):
                yield UnprovableRollup(
                    f"{start}: {reason}",
                    at=listed.at,
                    hint="leave it out; the planner then reads it from the mart",
                )


def currencies_are_kept(ir: ProjectIR) -> Iterator[GuardrailError]:
    for rollup in ir.rollups:
        kept = {each.name for each in rollup.keep}
        for listed in rollup.measures:
            measure = ir.metric_named[listed.name].definition
            for name in measure.currency_columns if isinstance(measure, Measure) else ():
                if name not in kept:
                    yield CurrencyMismatch(
                        f"the rollup '{rollup.name}' would mix currencies in '{listed.name}': "
                        f"each row's is in '{name}'",
                        at=listed.at,
                        hint=f"add {name} to `keep`, or `convert` the amount",
                    )
