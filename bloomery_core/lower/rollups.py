"""Rollups: a mart's measures, stored at a coarser grain."""

from collections.abc import Iterator

from sqlglot import exp

from bloomery_core.ir.metric_kinds import Measure
from bloomery_core.ir.metrics import Rollup
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Column, Relation
from bloomery_core.lower.context import Context
from bloomery_core.lower.marts import mart_column
from bloomery_core.lower.terms import aggregate, inline, percentile


def lower_rollups(context: Context) -> Iterator[Relation]:
    return (_rollup(context, rollup) for rollup in context.ir.rollups)


def own_filter(measure: Measure) -> exp.Expr:
    return sql.all_of(inline(each.condition) for each in measure.filters)


def counted_value(measure: Measure) -> exp.Expr:
    """What a row gives to a measure. Aggregates skip the NULL of a row that is filtered out."""
    value = inline(measure.value)
    return sql.when(own_filter(measure), value) if measure.filters else value


def aggregated(measure: Measure, value: exp.Expr) -> exp.Expr:
    if measure.p is not None:
        return percentile(value, measure.value.type, measure.p)
    return aggregate(measure.agg, value, measure.value.type)


def _rollup(context: Context, rollup: Rollup) -> Relation:
    name, mart = context.mart(rollup.name), context.ir.mart_named[rollup.of]
    kept = [each.name for each in rollup.keep]
    columns = [mart_column(context, mart, mart.column_named[each]) for each in kept]
    values = sql.columns(kept)
    for listed in rollup.measures:
        metric = context.ir.metric_named[listed.name]
        if isinstance(measure := metric.definition, Measure):
            about = metric.metadata.description
            columns.append(Column(metric.name, metric.type, False, about, metric.classification))
            values[metric.name] = aggregated(measure, counted_value(measure))
    return Relation(
        name=name,
        subject=name.name,
        spec_file=rollup.at.file,
        columns=tuple(columns),
        query=sql.select(values, context.mart(mart.name), group_by=sql.columns(kept).values()),
        partition_by=rollup.partition_by,
        metadata=rollup.metadata,
    )
