"""Marts. However one is stored, a change in any joined entity reaches every row."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from bloomery_core.ir.dimensions import definition
from bloomery_core.ir.mart_storage import kept_as
from bloomery_core.ir.marts import (
    Aggregate,
    Bucket,
    Computed,
    Flattened,
    Mart,
    MartAssert,
    MartColumn,
)
from bloomery_core.ir.node import Disposition, Materialization
from bloomery_core.ir.terms import Ref
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import (
    Check,
    Column,
    Own,
    Rebuilt,
    Relation,
    Stored,
    Upserted,
    View,
)
from bloomery_core.lower.comparisons import compared
from bloomery_core.lower.context import Context
from bloomery_core.lower.cross_checks import blocking_breaches
from bloomery_core.lower.entity.layout import (
    OK,
    VALID_FROM,
    VALID_TO,
    Layout,
    column_of,
    is_current,
)
from bloomery_core.lower.flattening import Flattening
from bloomery_core.lower.gates import breach, gate
from bloomery_core.lower.scalars import as_partition
from bloomery_core.lower.terms import aggregate, inline
from bloomery_core.typecheck.operations import aggregate_type


def lower_mart(context: Context, mart: Mart) -> Iterator[Relation]:
    name = context.mart(mart.name)
    columns = tuple(mart_column(context, mart, column) for column in mart.columns)
    breaches = [
        *blocking_breaches(context, mart.entities_read),
        *_overlapping_versions(context, mart),
    ]
    table = Relation(
        name=name,
        subject=name.model,
        spec_file=mart.at.file,
        columns=columns,
        query=exp.Select(),
        metadata=mart.metadata,
        gate=gate(f"mart '{mart.name}'", breaches),
    )
    rows = Flattening(context, mart)
    blocking = [each for each in mart.asserts if each.disposition == Disposition.FAIL]
    if blocking:
        staged = context.mart(mart.name, "staged")
        about = replace(mart.metadata, description=f"{name.name}, before its asserts are checked.")
        yield _filled(replace(table, name=staged, metadata=about), rows, kept_as(mart, context.ir))
        out_of_bounds = [_out_of_bounds(each, staged, columns) for each in blocking]
        table = replace(table, gate=gate(f"mart '{mart.name}'", out_of_bounds))
        rows = Flattening(context, _copy_of(mart), staged)
    checks = (
        Check(
            name=f"{name.model}__{each.name}",
            description=f"The {each.agg} stays within its bounds in each group.",
            offenders=_out_of_bounds(each, name, columns),
            is_blocking=each in blocking,
        )
        for each in mart.asserts
    )
    yield replace(
        _filled(table, rows, kept_as(mart, context.ir)),
        key=mart.key,
        partition_by=mart.partition_by,
        cluster_by=mart.cluster_by,
        checks=tuple(checks),
    )


def _filled(table: Relation, rows: Flattening, kind: Materialization) -> Relation:
    if kind.is_incremental:
        from bloomery_core.lower.mart_changes import REMOVED, changed_rows

        upserted = Upserted(rows.mart.key, is_derived=True, tombstone=REMOVED)
        changes = changed_rows(rows, Stored(table.name, table.columns))
        return replace(table, query=changes, storage=upserted)
    storage = View() if kind == Materialization.VIEW else Rebuilt()
    return replace(table, query=rows.query(), storage=storage)


def _copy_of(mart: Mart) -> Mart:
    """A mart that is stacked on `mart`, and adds nothing."""
    columns = tuple(replace(each, inherited=each.name) for each in mart.columns)
    return replace(mart, below=mart, stacked_on=mart.name, columns=columns, hidden=(), where=None)


def mart_column(context: Context, mart: Mart, column: MartColumn) -> Column:
    _, defined = definition(mart, column)
    match defined.origin:
        case Computed():
            about = defined.description
        case Flattened(_, entity, field):
            about = context.ir.entity_named[entity].field_named[field].description
        case Bucket(of, _, _, zone) as bucket:
            about = f"The {bucket.period} of {of}, in {zone or 'UTC'}."
        case Aggregate(summary, agg):
            about = f"The {agg} over {mart.summaries[summary].path[0].child}."
        case _:
            about = f"Whether the {mart.base} breaks any rule."
    return Column(column.name, column.type, False, about, column.classification)


def _out_of_bounds(check: MartAssert, rows: Own, columns: tuple[Column, ...]) -> exp.Query:
    total = aggregate(check.agg, inline(check.value), check.value.type).copy
    typed = Ref(check.agg, aggregate_type(check.agg, check.value.type, check.at))
    bounds = (("lt", check.minimum), ("gt", check.maximum))
    beyond = (compared(op, (typed, total()), (end, inline(end))) for op, end in bounds if end)
    named = {column.name: column for column in columns}
    return sql.select(
        breach(check.name, [named[name] for name in check.by], sql.count()),
        rows,
        group_by=sql.columns(check.by).values(),
        having=sql.any_of(beyond),
    )


def _overlapping_versions(context: Context, mart: Mart) -> Iterator[exp.Query]:
    """A field that is unique on each day may still belong to two keys' versions at once."""
    for relationship, name, fields in mart.claims:
        entity = context.ir.entity_named[name]
        if entity.history and not set(fields) >= set(entity.key):
            start = sql.over(
                exp.Lead(this=sql.column(VALID_FROM)),
                (as_partition(sql.column(each), entity.field_named[each].type) for each in fields),
                [sql.column(VALID_FROM)],
            )
            overlaps = sql.any_of(
                [is_current(), sql.binary(exp.LT, start.copy(), sql.column(VALID_TO))]
            )
            values = sql.columns(fields) | {
                OK: sql.any_of([sql.is_null(start), sql.negate(overlaps)])
            }
            claimed = [sql.all_present(fields), *Layout(context, entity).known_members(fields)]
            versions = sql.select(values, context.silver(name), where=sql.all_of(claimed))
            yield sql.select(
                breach(
                    f"{relationship}_unique", (column_of(entity.field_named[f]) for f in fields)
                ),
                sql.derived(versions, "versions"),
                where=sql.negate(sql.column(OK)),
            )
