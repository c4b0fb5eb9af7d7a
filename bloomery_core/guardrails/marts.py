"""A mart has exactly one row for each row of its base."""

from collections.abc import Iterator

from bloomery_core.base import types
from bloomery_core.base.errors import (
    FanoutRisk,
    GrainViolation,
    GuardrailError,
    HistoricalFanout,
    MartMissingTimeDimension,
)
from bloomery_core.ir.dimensions import join_zones, row_filter
from bloomery_core.ir.entities import Entity
from bloomery_core.ir.marts import Bucket, Hop, Mart
from bloomery_core.ir.node import Disposition, Materialization
from bloomery_core.ir.project import ProjectIR


def grain_is_the_base(ir: ProjectIR) -> Iterator[GuardrailError]:
    for mart in ir.marts:
        if mart.grain != mart.base:
            yield GrainViolation(
                f"the mart '{mart.name}' has a row per {mart.base}, and claims '{mart.grain}'",
                at=mart.place_of("grain"),
                hint=f"write `grain: {mart.base}`, or choose another base",
            )


def no_fanout(ir: ProjectIR) -> Iterator[GuardrailError]:
    for mart in ir.marts:
        for hop in mart.own_hops:
            name = hop.relationship.name
            if not hop.is_to_one:
                yield FanoutRisk(
                    f"joining '{name}' would repeat each {mart.base} once per {hop.entity}",
                    at=hop.at,
                    hint=f"use `summarize: {name}`, or base the mart on {hop.entity}",
                )
            elif hop.relationship.cardinality == "one_to_many":
                yield FanoutRisk(
                    f"'{name}' is one_to_many, and a mart joins only to-one relationships",
                    at=hop.at,
                    hint=f"declare the many_to_one that leads to {hop.entity}, and flatten that",
                )


def joined_days_have_one_zone(ir: ProjectIR) -> Iterator[GuardrailError]:
    for mart in ir.marts:
        for hop in mart.own_hops:
            for ours, _ in (pair for pair in hop.on if pair in hop.relationship.by_day):
                if len(zones := join_zones(mart, hop, ours)) > 1:
                    yield GuardrailError(
                        f"'{hop.relationship.name}' joins on the day of '{ours}', "
                        f"which could be one in {' or in '.join(zones)}",
                        at=hop.at,
                        hint=f"give the roles of '{ours}' one zone, or join on a date field",
                    )


def history_is_read_once(ir: ProjectIR) -> Iterator[GuardrailError]:
    for mart in ir.marts:
        base = ir.entity_named[mart.base]
        if base.history and not (mart.reads_current or mart.below):
            yield HistoricalFanout(
                f"'{base.name}' has a row per version, so the mart would count versions",
                at=mart.place_of("base"),
                hint="add `reading: current` to the mart",
            )
        elif mart.reads_current and not base.history:
            message = f"'{base.name}' keeps no history, so it has no current version to choose"
            yield HistoricalFanout(message, at=mart.place_of("reading"), hint="remove `reading`")
        for hop in mart.own_hops:
            yield from _hop_readings(mart, hop, ir.entity_named[hop.entity])


def _hop_readings(mart: Mart, hop: Hop, entity: Entity) -> Iterator[GuardrailError]:
    if entity.history and not (hop.as_of or hop.reads_current):
        message = f"'{entity.name}' has a row per version, and this join would match them all"
        hint = f"add `as_of: {_some_date(mart)}`, or `reading: current`"
    elif not entity.history and (hop.as_of or hop.reads_current):
        message = f"'{entity.name}' keeps no history, so it has no version to choose"
        hint = f"remove `{'as_of' if hop.as_of else 'reading'}`, or declare it `scd: type2`"
    elif hop.as_of and hop.reads_current:
        message = f"a join reads one version: that at {hop.as_of}, or the current one"
        hint = "remove `as_of` or `reading`"
    else:
        return
    yield HistoricalFanout(message, at=hop.at, hint=hint)


def current_readings_are_rebuilt(ir: ProjectIR) -> Iterator[GuardrailError]:
    for mart in ir.marts:
        reads_current = mart.reads_current or any(hop.reads_current for hop in mart.own_hops)
        if reads_current and mart.materialization != Materialization.FULL:
            yield GuardrailError(
                f"the mart '{mart.name}' reads current versions, which change under old rows, "
                f"so it cannot be {mart.materialization}",
                at=mart.place_of("materialization", "partition_by"),
                hint="write `materialization: full`",
            )


def views_block_nothing(ir: ProjectIR) -> Iterator[GuardrailError]:
    """A view shows its inputs as they are now, so a failed check could hold nothing back."""
    for mart in (each for each in ir.marts if each.materialization == Materialization.VIEW):
        checks = [
            f"the assert '{each.name}'"
            for each in mart.asserts
            if each.disposition == Disposition.FAIL
        ]
        checks += (
            f"the check '{each.name}'"
            for each in ir.cross_checks
            if each.disposition == Disposition.FAIL and {*each.entities} & {*mart.entities_read}
        )
        checks += (
            f"the check that '{link}' finds one version of {entity}"
            for link, entity, fields in mart.claims
            if ir.entity_named[entity].history and not {*fields} >= {*ir.entity_named[entity].key}
        )
        if checks:
            yield GuardrailError(
                f"the mart '{mart.name}' is a view, which would show its rows "
                f"though {checks[0]} had failed",
                at=mart.place_of("materialization"),
                hint="write `materialization: full`",
            )


def measures_have_one_where(ir: ProjectIR) -> Iterator[GuardrailError]:
    """Otherwise a number would depend on which mart happens to answer."""
    for metric in (each for each in ir.metrics if each.marts[1:] and not each.is_builtin):
        first = ir.mart_named[metric.marts[0].name]
        for listing in metric.marts[1:]:
            if row_filter(other := ir.mart_named[listing.name]) != row_filter(first):
                ours, theirs = (
                    f"'{each.name}' has "
                    + (f"`where: {each.where_text}`" if each.where_text else "no `where`")
                    for each in (first, other)
                )
                if first.where_text == other.where_text:
                    theirs += " over columns that are made otherwise"
                yield GuardrailError(
                    f"two marts would give different numbers for '{metric.name}': "
                    f"{ours}, and {theirs}",
                    at=listing.at,
                    hint="give both the same `where`, or list another metric on one of them",
                )


def measures_have_dates(ir: ProjectIR) -> Iterator[GuardrailError]:
    for mart in ir.marts:
        if mart.measures and not any(isinstance(each.origin, Bucket) for each in mart.columns):
            yield MartMissingTimeDimension(
                f"the mart '{mart.name}' has measures, and no date to report them by",
                at=mart.place_of("measures"),
                hint=f"add `{{date: {_some_date(mart)}, role: <name>}}` under `flatten`",
            )


def _some_date(mart: Mart) -> str:
    dates = (column.name for column in mart.columns if isinstance(column.type, types.TEMPORAL))
    return next(dates, "<date field>")
