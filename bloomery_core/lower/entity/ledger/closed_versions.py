"""A closed version stays as it was, whatever the specs, the rates or the source say later.

Read again, its row is passed over. A row that says something else for its time is deduplicated.
"""

from collections.abc import Callable

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.ir.entities import INGESTED_AT, SOURCE_ROW_ID
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Check, Column
from bloomery_core.lower.entity.history import last_change
from bloomery_core.lower.entity.layout import (
    EXCLUDED,
    IS_CLOSED,
    Layout,
    Outcome,
    distinct_text,
    outcome_is,
)
from bloomery_core.lower.entity.ledger import table
from bloomery_core.lower.entity.ledger.state import (
    IS_READ,
    IS_SOUGHT,
    among,
    name_twins,
    with_twins,
)
from bloomery_core.lower.gates import breach
from bloomery_core.lower.mapping.amounts import rated_fields

IS_FROZEN = "_quality_is_frozen"
"""On the stored rows of a closed version, and on those just read that are the same rows again."""
_CONTENT = "_quality_content"


def is_closed(layout: Layout) -> exp.Expr:
    """Of a stored row. Only a new key, or a rebuild that may lose rows, opens a version again."""
    is_released = sql.all_of([sql.op("is_rebuild"), sql.op("may_lose", layout.entity.name)])
    is_protected = [
        table.is_keyed(layout),
        sql.negate(is_released),
        sql.negate(table.is_abandoned()),
    ]
    is_earlier = sql.binary(exp.LT, sql.column(layout.entity.version_key[-1]), last_change(layout))
    is_ended = sql.any_of(
        [sql.column(table.CLOSED), sql.all_of([outcome_is(Outcome.KEPT), is_earlier])]
    )
    return sql.is_true(sql.all_of([is_ended, *is_protected]))


def mark(layout: Layout, pipeline: sql.Pipeline) -> None:
    content, is_read = sql.column(_CONTENT).copy, sql.column(IS_READ).copy
    pipeline.extend(
        "described", {_CONTENT: distinct_text([*_said(layout), Column(EXCLUDED, types.BOOL)])}
    )
    is_stored = sql.all_of([sql.column(IS_SOUGHT), sql.negate(sql.column(table.DEPARTED))]).copy

    def agree(function: Callable[[exp.Expr], exp.Expr]) -> exp.Expr:
        sides = (sql.when(side(), content()) for side in (is_stored, is_read))
        return sql.eq(*(with_twins(function(side)) for side in sides))

    def is_held(*more: exp.Expr) -> exp.Expr:
        held = sql.count(sql.all_of([is_stored(), sql.column(IS_CLOSED), *more]))
        return sql.binary(exp.GT, with_twins(held), 0)

    # A row that earlier specs judged cannot be compared with what today's make of it.
    is_unedited = [
        is_held(sql.negate(_is_comparable(layout))),
        sql.all_of(map(agree, (sql.lowest, sql.highest))),
    ]
    is_frozen = [
        sql.any_of([is_read(), is_stored()]),
        is_held(),
        agree(lambda value: exp.Count(this=value)),
        sql.any_of(is_unedited),
    ]
    pipeline.extend("frozen", {IS_FROZEN: sql.is_true(sql.all_of(is_frozen))})
    name_twins(pipeline, *layout.entity.version_key, INGESTED_AT, SOURCE_ROW_ID)


def contradictions(layout: Layout) -> Check:
    """A warning, for the corrections that the source holds and the history does not show."""
    content = distinct_text(_said(layout)).copy
    is_held = sql.all_of([outcome_is(Outcome.KEPT), table.has_departed(), _is_comparable(layout)])
    versions = sql.select(
        {
            _CONTENT: content(),
            "held_as": among(sql.highest(sql.when(is_held, content())), *layout.entity.version_key),
            "last_change": last_change(layout),
        },
        layout.judged,
        star=True,
    )
    contradicts = [
        outcome_is(Outcome.DEDUPED),
        table.is_in_source(),
        sql.binary(exp.LT, sql.column(layout.entity.version_key[-1]), sql.column("last_change")),
        sql.binary(exp.NEQ, sql.column(_CONTENT), sql.column("held_as")),
    ]
    return Check(
        name=f"{layout.entity.name}__closed_version",
        description="The source has changed no version that is closed.",
        offenders=sql.select(
            breach("closed_version", layout.row_label),
            sql.derived(versions, "versions"),
            where=sql.all_of(contradicts),
        ),
        is_blocking=False,
    )


def _said(layout: Layout) -> list[Column]:
    """The values that owe nothing to a rate."""
    rated = {name for each in layout.entity.mappings for name in rated_fields(each)}
    return [*(each for each in layout.values if each.name not in rated), *layout.amounts]


def _is_comparable(layout: Layout) -> exp.Expr:
    has_amounts = [sql.all_present([each.name]) for each in layout.amounts]
    return sql.all_of([table.is_judged(layout), *[sql.any_of(has_amounts)] * bool(has_amounts)])
