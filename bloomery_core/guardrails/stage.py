"""Every guardrail."""

from collections.abc import Callable, Iterator

from bloomery_core.errors import BloomeryError
from bloomery_core.guardrails import (
    marts,
    metrics,
    names,
    privacy,
    quality,
    ratios,
    rollups,
    units,
    zones,
)
from bloomery_core.ir.project import ProjectIR

Guardrail = Callable[[ProjectIR], Iterator[BloomeryError]]

GUARDRAILS: tuple[Guardrail, ...] = (
    names.entities_are_not_reserved,
    names.relations_are_distinct,
    names.columns_are_distinct,
    quality.quarantine_has_retention,
    quality.ranking_values_convert,
    quality.redacted_paths_are_unread,
    quality.freshness_agrees,
    units.sums_agree,
    units.recipes_keep_their_grain,
    zones.clocks_have_zones,
    marts.grain_is_the_base,
    marts.no_fanout,
    marts.history_is_read_once,
    marts.current_readings_are_rebuilt,
    marts.measures_have_dates,
    privacy.secrets_stay_in_silver,
    privacy.audiences_do_not_widen,
    metrics.additivity_fits_the_aggregate,
    metrics.snapshots_are_not_summed,
    metrics.measures_have_their_marts_grain,
    metrics.formulas_are_not_fields,
    ratios.operands_agree,
    ratios.zero_rows_are_declared,
    rollups.kept_columns_exist,
    rollups.stored_measures_combine,
)


def refusals(ir: ProjectIR) -> Iterator[BloomeryError]:
    for guardrail in GUARDRAILS:
        yield from guardrail(ir)
