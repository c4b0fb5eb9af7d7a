"""Every guardrail."""

from collections.abc import Callable, Iterator

from bloomery_core.base.errors import BloomeryError
from bloomery_core.facts.findings import Findings
from bloomery_core.guardrails import (
    erasures,
    marts,
    metrics,
    names,
    privacy,
    quality,
    ratios,
    redaction,
    rollups,
    run_date,
    totals,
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
    redaction.redacted_paths_are_kept,
    redaction.redacted_paths_are_unread,
    redaction.secrets_name_no_rows,
    erasures.erasures_can_be_kept,
    erasures.erasures_orphan_no_rows,
    erasures.erasures_filter_no_rows,
    quality.freshness_agrees,
    units.sums_agree,
    units.recipes_keep_their_grain,
    zones.clocks_have_zones,
    marts.grain_is_the_base,
    marts.no_fanout,
    marts.joined_days_have_one_zone,
    marts.history_is_read_once,
    marts.current_readings_are_rebuilt,
    marts.views_block_nothing,
    marts.measures_have_one_where,
    marts.measures_have_dates,
    run_date.stored_values_stay_fresh,
    metrics.additivity_fits_the_aggregate,
    metrics.measures_have_their_marts_grain,
    metrics.formulas_are_not_fields,
    metrics.formats_fit,
    ratios.operands_agree,
    ratios.zero_rows_are_declared,
    rollups.kept_columns_exist,
    rollups.stored_measures_combine,
    rollups.currencies_are_kept,
)

OF_FACTS: tuple[Callable[[ProjectIR, Findings], Iterator[BloomeryError]], ...] = (
    metrics.snapshots_are_not_summed,
    totals.no_repeated_sums,
    totals.versions_are_not_summed,
    totals.sums_add_up,
    totals.totals_have_one_currency,
    totals.added_currencies_agree,
    privacy.copies_keep_their_class,
    privacy.secrets_stay_in_silver,
    privacy.audiences_do_not_widen,
    privacy.stacks_do_not_widen,
)
"""These read what the facts pass found, which is alike for every kind of relation."""


def refusals(ir: ProjectIR, findings: Findings) -> Iterator[BloomeryError]:
    for guardrail in GUARDRAILS:
        yield from guardrail(ir)
    for reader in OF_FACTS:
        yield from reader(ir, findings)
