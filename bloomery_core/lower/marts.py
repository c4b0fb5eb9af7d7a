"""Marts. Each build makes them afresh, so a change in any joined entity reaches every row."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from bloomery_core.ir.marts import Aggregate, Bucket, Flattened, Mart, MartAssert, MartColumn
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.terms import Ref
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Check, Column, Own, Relation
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
        subject=name.name,
        spec_file=mart.at.file,
        columns=columns,
        query=Flattening(context, mart).query(),
        metadata=mart.metadata,
        gate=gate(f"mart '{mart.name}'", breaches),
    )
    blocking = [each for each in mart.asserts if each.disposition == Disposition.FAIL]
    if blocking:
        staged = context.mart(mart.name, "staged")
        about = replace(mart.metadata, description=f"{name.name}, before its asserts are checked.")
        yield replace(table, name=staged, metadata=about)
        table = replace(
            table,
            query=sql.select(sql.columns(mart.column_named), staged),
            gate=gate(
                f"mart '{mart.name}'", [_out_of_bounds(a, staged, columns) for a in blocking]
            ),
        )
    checks = (
        Check(
            name=f"{name.name}__{each.name}",
            description=f"The {each.agg} stays within its bounds in each group.",
            offenders=_out_of_bounds(each, name, columns),
            is_blocking=each in blocking,
        )
        for each in mart.asserts
    )
    key = context.ir.entity_named[mart.base].key
    yield replace(table, key=key, partition_by=mart.partition_by, checks=tuple(checks))


def mart_column(context: Context, mart: Mart, column: MartColumn) -> Column:
    entities = context.ir.entity_named
    behind = [entities[entity].field_named[name] for entity, name in mart.fields_behind(column)]
    match column.origin:
        case Flattened():
            return column_of(behind[0], column.name)
        case Bucket(of, _, grain, zone):
            about = f"The {grain} of {of}, in {zone or 'UTC'}."
        case Aggregate(summary, agg):
            about = f"The {agg} over {mart.summaries[summary].path[0].child}."
        case _:
            about = f"Whether the {mart.base} breaks any rule."
    hidden = next((field.classification for field in behind if field.is_sensitive), None)
    return Column(column.name, column.type, False, about, hidden)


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
    joined = [(hop.relationship.name, hop.entity, hop.on) for hop in mart.hops]
    joined += [(a.relationship.name, a.parent, a.on) for s in mart.summaries for a in s.path]
    for relationship, name, on in dict.fromkeys(joined):
        entity, fields = context.ir.entity_named[name], [theirs for _, theirs in on]
        if entity.history and not set(fields) >= set(entity.key):
            start = sql.over(
                exp.Lead(this=sql.column(VALID_FROM)),
                sql.columns(fields).values(),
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
