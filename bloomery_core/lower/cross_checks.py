"""`reconcile` and `coverage`. Each keeps its evidence in a table, which the marts' gates read."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.values import number_type
from bloomery_core.ir.cross_checks import Coverage, Reconcile, ReconcileSide
from bloomery_core.ir.entities import Entity
from bloomery_core.ir.node import (
    Classification,
    Disposition,
    Metadata,
    common_readers,
    highest_class,
)
from bloomery_core.ir.terms import Const, Ref
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Check, Column, Own, Relation
from bloomery_core.lower.comparisons import compared
from bloomery_core.lower.context import Context
from bloomery_core.lower.entity.layout import column_of, is_current
from bloomery_core.lower.gates import breach
from bloomery_core.lower.joins import to_parent
from bloomery_core.lower.terms import aggregate, inline
from bloomery_core.typecheck.operations import aggregate_type, call

CrossCheck = Reconcile | Coverage


def evidence_table(context: Context, check: CrossCheck) -> Relation:
    name = _table_of(context, check)
    columns, query = (
        _compared(context, check) if isinstance(check, Reconcile) else _counted(context, check)
    )
    columns = [*_keys(context, check), *columns]
    if secrets := [each for each in columns if each.classification == "secret"]:
        # The verdict is reached on them, but a secret is stored only with its entity.
        blanked = {each.name: sql.null(each.type) for each in secrets}
        kept = sql.columns(each.name for each in columns)
        query = sql.select(kept | blanked, sql.derived(query, "evidence"))
    sides = (context.ir.entity_named[each].metadata for each in check.entities)
    about = f"The evidence of the check {check.name}, between {' and '.join(check.entities)}."
    return Relation(
        name=name,
        subject=name.name,
        spec_file=check.at.file,
        columns=tuple(columns),
        query=query,
        metadata=Metadata(description=about, readers=common_readers(sides)),
    )


def host_check(context: Context, check: CrossCheck) -> Check:
    return Check(
        name=_table_of(context, check).name,
        description=f"Every key passes {check.name}.",
        offenders=breaches_of(context, check),
        is_blocking=check.disposition == Disposition.FAIL,
    )


def breaches_of(context: Context, check: CrossCheck) -> exp.Select:
    label = f"{check.name} ({' against '.join(check.entities)})"
    fails = sql.negate(sql.column(_verdict(check)))
    return sql.select(breach(label, _keys(context, check)), _table_of(context, check), where=fails)


def blocking_breaches(context: Context, entities: Collection[str]) -> Iterator[exp.Query]:
    """Those that hold back a relation which reads any of `entities`."""
    for check in context.ir.cross_checks:
        if check.disposition == Disposition.FAIL and any(e in entities for e in check.entities):
            yield breaches_of(context, check)


def _table_of(context: Context, check: CrossCheck) -> Own:
    return context.silver(check.name, "reconcile" if isinstance(check, Reconcile) else "coverage")


def _verdict(check: CrossCheck) -> str:
    return "within_tolerance" if isinstance(check, Reconcile) else "is_covered"


def _keys(context: Context, check: CrossCheck) -> list[Column]:
    first, second = (context.ir.entity_named[name] for name in check.entities)
    if isinstance(check, Coverage):
        return [column_of(first.field_named[name]) for name in _parent_key(first, check)]
    pairs = zip(check.left.by, check.right.by, strict=True)
    # A value that either side hides stays hidden.
    sides = ((first.field_named[ours], second.field_named[theirs]) for ours, theirs in pairs)
    return [
        replace(
            column_of(left), classification=highest_class(f.classification for f in (left, right))
        )
        for left, right in sides
    ]


def _parent_key(parent: Entity, check: Coverage) -> tuple[str, ...]:
    return parent.key or tuple(name for _, name in check.via)


def _current_rows(entity: Entity, alias: str | None = None) -> exp.Expr | None:
    return is_current(alias) if entity.history else None


def _compared(context: Context, check: Reconcile) -> tuple[list[Column], exp.Query]:
    """Grouping the two sides together pairs NULL keys too, which a join would not."""
    sides = {"left_value": check.left, "right_value": check.right}
    values = [Ref(name, _side_type(context, side)) for name, side in sides.items()]
    keys = check.left.by

    def totals(name: str, side: ReconcileSide) -> exp.Query:
        entity = context.ir.entity_named[side.entity]
        by, value = [sql.column(field) for field in side.by], sql.column(side.field)
        if side.agg:
            value = aggregate(side.agg, value, entity.field_named[side.field].type)
        return sql.select(
            dict(zip(keys, by, strict=True))
            | {each.name: sql.null(each.type) for each in values}
            | {name: value},
            context.silver(entity.name),
            where=_current_rows(entity),
            group_by=[each.copy() for each in by if side.agg],
        )

    paired = sql.select(
        sql.columns(keys)
        | {name: sql.highest(sql.column(name)) for name in sides}
        | {"_quality_sides": sql.count()},
        "sides",
        group_by=sql.columns(keys).values(),
    )
    difference = call("abs", call("subtract", *values, at=check.at), at=check.at)
    tolerance = Const(check.tolerance, number_type(check.tolerance))
    is_close = compared("lte", (difference, inline(difference)), (tolerance, inline(tolerance)))
    both_null = sql.all_of(sql.is_null(sql.column(name)) for name in sides)
    agree = sql.all_of([sql.eq(sql.column("_quality_sides"), 2), sql.coalesce(is_close, both_null)])
    both = sql.union_all([totals(name, side) for name, side in sides.items()])
    results = {"difference": sql.cast(inline(difference), difference.type), _verdict(check): agree}
    classes = {name: _side_class(context, side) for name, side in sides.items()}
    columns = [
        *(Column(each.name, each.type, classification=classes[each.name]) for each in values),
        Column("difference", difference.type, classification=highest_class(classes.values())),
        Column(_verdict(check), types.BOOL),
    ]
    pipeline = sql.Pipeline({"sides": both, "paired": paired})
    return columns, pipeline.finish(sql.columns([*keys, *sides]) | results)


def _side_type(context: Context, side: ReconcileSide) -> types.LogicalType:
    of_type = context.ir.entity_named[side.entity].field_named[side.field].type
    return aggregate_type(side.agg, of_type, side.at) if side.agg else of_type


def _side_class(context: Context, side: ReconcileSide) -> Classification | None:
    field = context.ir.entity_named[side.entity].field_named[side.field]
    return None if (side.agg or "").startswith("count") else field.classification


def _counted(context: Context, check: Coverage) -> tuple[list[Column], exp.Query]:
    parent, child = (context.ir.entity_named[name] for name in check.entities)
    key = _parent_key(parent, check)
    on = [
        to_parent(check.relationship, check.via, "child", "parent"),
        *filter(None, [_current_rows(child, "child")]),
    ]
    children = exp.Count(this=sql.column(check.via[0][0], "child"))
    is_covered = sql.binary(exp.GTE, children.copy(), check.minimum)
    query = sql.select(
        sql.columns(key, "parent") | {"child_rows": children, _verdict(check): is_covered},
        sql.table(context.silver(parent.name), "parent"),
        joins=[sql.join(sql.table(context.silver(child.name), "child"), sql.all_of(on))],
        where=_current_rows(parent, "parent"),
        group_by=sql.columns(key, "parent").values(),
    )
    return [Column("child_rows", types.INT), Column(_verdict(check), types.BOOL)], query
