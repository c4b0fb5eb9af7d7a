"""`mart_data_quality_history`: the quality mart's rows, of each build. It is a stored format."""

from dataclasses import replace
from datetime import timedelta

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.ir.node import Metadata
from bloomery_core.ir.quality_metrics import QUALITY_HISTORY
from bloomery_core.lower import sql, statements
from bloomery_core.lower.blueprint import Column, Relation, Stored, Upserted
from bloomery_core.lower.context import Context
from bloomery_core.lower.entity.layout import earlier_by

RUN_ID, BUILT_AT = "run_id", "built_at"
PARTIAL_RUN = "(partial)"
"""The `run_id` of counts that were taken from a sample of the sources, or from no rows."""

_KEY = (RUN_ID, "entity", "mapping", "rule")
_LONGEST_BUILD = timedelta(hours=12)


def lower_quality_history(context: Context, mart: Relation) -> Relation:
    """It asks the mart which run that was, since an orchestrator may give each model its own."""
    name = context.mart(QUALITY_HISTORY)
    columns = (
        *(replace(each, required=each.name in _KEY) for each in mart.columns),
        Column(BUILT_AT, types.TIMESTAMP, True, "When the build ended, in UTC."),
    )
    is_kept = sql.exists(
        sql.table(Stored(name, columns), "kept"), sql.same([RUN_ID], "kept", "latest")
    )
    cutoff = earlier_by(sql.op("run_time"), context.ir.quality_history)
    is_news = [
        sql.ne(sql.column(RUN_ID), PARTIAL_RUN),
        sql.binary(exp.GTE, sql.column("run_date"), sql.cast(cutoff.copy(), types.DATE)),
        sql.negate(is_kept),
    ]
    return Relation(
        name=name,
        subject=mart.subject,
        spec_file="",
        columns=columns,
        query=sql.select(
            sql.columns(each.name for each in mart.columns) | {BUILT_AT: _end_of_build()},
            sql.table(mart.name, "latest"),
            where=sql.all_of(is_news),
        ),
        storage=Upserted(_KEY, is_permanent=True),
        metadata=Metadata(description="What each build made of each entity's source rows."),
        after=(statements.delete(name, sql.binary(exp.LT, sql.column(BUILT_AT), cutoff)),),
    )


def _end_of_build() -> exp.Expr:
    """A host may round its time to the minute. One that was told another day is believed."""
    earliest = earlier_by(sql.op("utc_now"), _LONGEST_BUILD)
    is_today = exp.Between(this=sql.op("run_time"), low=earliest, high=sql.op("utc_now"))
    moment = sql.case((is_today, sql.op("utc_now")), otherwise=sql.op("run_time"))
    return sql.cast(moment, types.TIMESTAMP)
