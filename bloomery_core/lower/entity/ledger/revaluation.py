"""Converts stored rows again at today's exchange rates, from the amounts that the ledger keeps."""

from dataclasses import replace

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.ir.entities import Mapping, Rule
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.terms import names_in
from bloomery_core.lower import sql
from bloomery_core.lower.entity.layout import (
    EXCLUDED,
    OWN_BLOCKING,
    OWN_FAILED,
    RECORDED,
    REFUSED,
    REPAIRS,
    SOURCE,
    Layout,
)
from bloomery_core.lower.entity.ledger.state import IS_REVALUED
from bloomery_core.lower.entity.name_lists import has_name, names_of
from bloomery_core.lower.mapping.amounts import amounts_of, from_amount, rated_fields
from bloomery_core.lower.mapping.reading import Reading, read_stored


def revalue(layout: Layout, pipeline: sql.Pipeline, names: list[str], may_change: exp.Expr) -> None:
    """Add CTEs that give the columns `names` of the last one again, and `IS_REVALUED`."""
    rows, branches, chosen = pipeline.last, [], []
    for number, mapping in enumerate(layout.entity.mappings, 1):
        if not (amounts := amounts_of(mapping)):
            continue
        prefix = f"revalued_{number}_" if layout.is_merged else "revalued_"
        is_ours = [
            may_change.copy(),
            sql.eq(sql.column(SOURCE), str(mapping.source)),
            sql.negate(sql.column(EXCLUDED)),
            sql.all_present(amounts),
        ]
        chosen.append(sql.all_of(is_ours))
        pipeline.ctes[f"{prefix}rows"] = sql.select({}, rows, star=True, where=chosen[-1].copy())
        branches.append(_converted(layout, mapping, pipeline, names, prefix))
    others = sql.negate(sql.is_true(sql.any_of(chosen)))
    branches.append(sql.select(sql.columns(names) | {IS_REVALUED: exp.false()}, rows, where=others))
    pipeline.ctes["revalued"] = sql.union_all(branches)


def _converted(
    layout: Layout, mapping: Mapping, pipeline: sql.Pipeline, names: list[str], prefix: str
) -> exp.Query:
    rated = rated_fields(mapping)
    rules = [rule for rule in mapping.rules if not rule.spans_rows]
    again = tuple(rule for rule in rules if _reads(rule, rated))
    partial = Mapping(
        source=mapping.source,
        fields=tuple(from_amount(each) for each in mapping.fields if each.field in rated),
        rules=again,
    )
    entity = replace(
        layout.entity,
        fields=tuple(each for each in layout.entity.fields if each.name in rated),
        quarantine=None,
    )
    earlier = {f"_quality_earlier_{n}": name for n, name in enumerate(rated, 1)}
    carried = {name: name for name in names if name not in rated} | earlier
    reading = read_stored(layout.context, entity, partial, pipeline.last, carried, prefix=prefix)
    pipeline.ctes |= reading.ctes
    verdict = _verdict(reading, rules, again)
    changes = [(sql.column(old), sql.column(name)) for old, name in earlier.items()]
    changes.append((sql.column(OWN_FAILED), verdict[OWN_FAILED].copy()))
    is_changed = sql.any_of(sql.op("distinct_from", *pair) for pair in changes)
    return sql.select(sql.columns(names) | verdict | {IS_REVALUED: is_changed}, pipeline.last)


def _reads(rule: Rule, fields: tuple[str, ...]) -> bool:
    read = names_in(rule.violation) if rule.violation else ()
    return any(name in fields for name in (rule.field, *read))


def _verdict(reading: Reading, rules: list[Rule], again: tuple[Rule, ...]) -> dict[str, exp.Expr]:
    """The rules that read no rate keep their stored verdicts."""

    def broken(*dispositions: Disposition) -> dict[str, exp.Expr]:
        stored = OWN_BLOCKING if Disposition.FAIL in dispositions else OWN_FAILED
        return {
            rule.name: reading.violated(rule) if rule in again else has_name(stored, rule.name)
            for rule in rules
            if rule.disposition in dispositions
        }

    repairs = {
        rule.name: reading.repaired(rule) if rule in again else has_name(REPAIRS, rule.name)
        for rule in rules
        if rule.repair
    }
    return {
        OWN_FAILED: names_of(broken(*RECORDED).items()),
        OWN_BLOCKING: names_of(broken(Disposition.FAIL).items()),
        REFUSED: sql.is_true(sql.any_of(broken(Disposition.QUARANTINE).values())),
        REPAIRS: names_of(repairs.items()) if repairs else sql.null(types.STRING),
    }
