"""Lowers a whole project."""

from collections.abc import Iterable
from datetime import date

from sqlglot import exp

from bloomery_core import types
from bloomery_core.ir.marts import BUCKETS
from bloomery_core.ir.node import Metadata
from bloomery_core.ir.project import DateDimension, ProjectIR
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Blueprint, Column, Consumer, Relation
from bloomery_core.lower.context import Context
from bloomery_core.lower.cross_checks import evidence_table
from bloomery_core.lower.entity.layout import Layout
from bloomery_core.lower.entity.relations import lower_entity
from bloomery_core.lower.marts import lower_mart
from bloomery_core.lower.quality_mart import lower_quality_mart
from bloomery_core.lower.rollups import lower_rollups
from bloomery_core.lower.sources import source_tables
from bloomery_core.lower.terms import bucket
from bloomery_core.naming import NamingPolicy


def lower_project(ir: ProjectIR, naming: NamingPolicy) -> Blueprint:
    context = Context(ir, naming)
    layouts = [Layout(context, entity) for entity in context.entities if not entity.step]
    entities = [lower_entity(layout) for layout in layouts]
    relations = (
        *(relation for entity in entities for relation in entity.relations),
        *_steps(context),
        *(evidence_table(context, check) for check in context.ir.cross_checks),
        *(relation for mart in ir.marts for relation in lower_mart(context, mart)),
        *lower_rollups(context),
        *(lower_quality_mart(context, layouts) if layouts or ir.cross_checks else ()),
        *([_calendar(context, ir.date_dimension)] if ir.date_dimension else ()),
    )
    return Blueprint(
        relations=relations,
        sources=source_tables(context, relations),
        consumers=tuple(
            Consumer(exposure=exposure, reads=tuple(map(context.mart, ir.marts_behind(exposure))))
            for exposure in ir.exposures
        ),
        replays=tuple(entity.replay for entity in entities if entity.replay),
    )


def _steps(context: Context) -> Iterable[Relation]:
    if not context.ir.steps:
        return ()
    from bloomery_core.lower.steps import lower_steps  # most projects never pay for it

    return lower_steps(context)


def _calendar(context: Context, dimension: DateDimension) -> Relation:
    name = context.gold(dimension.name)
    first, last = date(dimension.start_year, 1, 1), date(dimension.end_year, 12, 31)
    days = sql.op("calendar", sql.literal(first, types.DATE), sql.literal(last, types.DATE))
    values = {
        f"date_{grain}": bucket(sql.column("date_day"), types.DATE, grain) for grain in BUCKETS
    }
    return Relation(
        name=name,
        subject=name.name,
        spec_file=dimension.at.file,
        columns=tuple(Column(each, types.DATE) for each in values),
        query=sql.select(values, exp.Alias(this=days, alias=sql.identifier("days"))),
        key=("date_day",),
        metadata=Metadata(description="A row for each day."),
    )
