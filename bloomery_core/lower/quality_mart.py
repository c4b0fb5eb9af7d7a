"""`mart_data_quality`: what became of each entity's source rows, and which rules they broke."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.ir.entities import Entity
from bloomery_core.ir.node import Metadata
from bloomery_core.ir.quality_metrics import QUALITY_MART
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Column, Lowered, Own, Relation
from bloomery_core.lower.calendar import period_start
from bloomery_core.lower.context import Context
from bloomery_core.lower.cross_checks import (
    CrossCheck,
    blocking_breaches,
    breaches_of,
    host_check,
)
from bloomery_core.lower.entity.layout import (
    FAILED,
    OUTCOME,
    REPAIRS,
    SOURCE,
    Layout,
    Outcome,
    outcome_is,
)
from bloomery_core.lower.entity.name_lists import has_name, joined
from bloomery_core.lower.entity.rejects import mapping_name
from bloomery_core.lower.gates import gate
from bloomery_core.lower.quality_history import PARTIAL_RUN, RUN_ID, lower_quality_history
from bloomery_core.lower.terms import bucket

WHOLE_ENTITY = "(entity)"
_LABELS = ("entity", "mapping", "rule", "disposition")
_EVALUATED = (Outcome.KEPT, Outcome.QUARANTINED, Outcome.EXPIRED)
_COUNTS = {
    "rows_evaluated": "On an entity's row: the rows that were judged, after dedupe.",
    "rows_failed": "On a rule's row: the rows that broke it.",
    "rows_quarantined": "On an entity's row: the rows that went to the reject table.",
    "rows_deduped": "On an entity's row: the rows that a later one outranked.",
    "rows_excluded": "On an entity's row: the rows that `exclude` or `each` left out.",
}
_TALLY_COLUMNS = (
    *(Column(name, types.STRING) for name in _LABELS),
    *(Column(name, types.INT, False, about) for name, about in _COUNTS.items()),
)
# Trino refuses a query of more than 150 stages, and each entity takes two.
_ENTITIES_A_QUERY = 50


def tally_tables(context: Context, layouts: Sequence[Layout]) -> dict[Own, Sequence[Layout]]:
    """Where one query cannot count all the entities: the tables that each count some."""
    starts = range(0, len(layouts), _ENTITIES_A_QUERY)
    groups = [layouts[start : start + _ENTITIES_A_QUERY] for start in starts]
    numbered = enumerate(groups if len(groups) > 1 else (), 1)
    return {context.mart(QUALITY_MART.name, f"part{n}"): group for n, group in numbered}


def lower_tally(name: Own, mart: Own, layouts: Sequence[Layout]) -> Lowered:
    return Lowered((_table(name, mart, _tally(layouts), layouts),))


def lower_quality_mart(context: Context, layouts: Sequence[Layout]) -> Iterator[Relation]:
    name = context.mart(QUALITY_MART.name)
    counts: list[exp.Expr] = [sql.table(each) for each in tally_tables(context, layouts)]
    if layouts and not counts:
        counts = [sql.derived(_tally(layouts), "entities")]
    names = [column.name for column in _TALLY_COLUMNS]
    rows: list[exp.Query] = [sql.select(sql.columns(names), source) for source in counts]
    rows += [_cross_check_row(context, check) for check in context.ir.cross_checks]

    today = bucket(sql.op("run_time"), types.TIMESTAMP, "day")
    pipeline = sql.Pipeline({"counted": sql.union_all(rows)})
    run = sql.case((sql.op("is_partial"), PARTIAL_RUN), otherwise=sql.op("run_id"))
    pipeline.extend("dated", {RUN_ID: sql.cast(run, types.STRING), "run_date": today})
    calendar = context.ir.calendar
    role = {
        f"run_{grain}": period_start(sql.column("run_date"), grain, calendar)
        for grain in calendar.grains
    }
    query = pipeline.finish(sql.columns([*names, RUN_ID, "run_date"]) | role)
    # A project with no other mart must fail on these checks too. Their tests are here, behind
    # the gate, so that it is the gate's fuller message that stops a build.
    breaches = list(blocking_breaches(context, context.ir.entity_named))
    mart = replace(
        _table(name, name, query, layouts),
        columns=(
            *_TALLY_COLUMNS,
            Column(RUN_ID, types.STRING),
            *(Column(each, types.DATE) for each in ("run_date", *role)),
        ),
        gate=gate(f"mart '{QUALITY_MART.name}'", breaches),
        checks=tuple(host_check(context, check) for check in context.ir.cross_checks),
    )
    yield from (mart, lower_quality_history(context, mart))


def _table(name: Own, mart: Own, query: exp.Query, layouts: Sequence[Layout]) -> Relation:
    return Relation(
        name=name,
        subject=mart.name,
        spec_file="",
        columns=_TALLY_COLUMNS,
        query=query,
        metadata=Metadata(description="What the latest build made of each entity's source rows."),
        waits_for=tuple(layout.published for layout in layouts),
    )


def _tally(layouts: Sequence[Layout]) -> exp.Query:
    def total(is_counted: exp.Expr, *outcomes: Outcome) -> exp.Expr:
        rows = sql.when(sql.all_of([is_counted, outcome_is(*outcomes)]), sql.column("row_count"))
        return sql.cast(sql.coalesce(exp.Sum(this=rows), 0), types.INT)

    is_whole = sql.eq(sql.column("rule"), WHOLE_ENTITY).copy
    is_broken = [
        sql.eq(sql.column("mapping"), sql.column("read_by")),
        has_name("broken", sql.column("rule")),
    ]
    constant = cache(exp.Literal.string)  # most labels repeat
    rules = ([*map(constant, row)] for layout in layouts for row in _labels(layout))
    labels = {label: sql.cast(sql.column(label), types.STRING) for label in _LABELS}
    query = sql.select(
        labels
        | {
            "rows_evaluated": total(is_whole(), *_EVALUATED),
            "rows_failed": total(sql.all_of(is_broken), *_EVALUATED),
            "rows_quarantined": total(is_whole(), Outcome.QUARANTINED, Outcome.EXPIRED),
            "rows_deduped": total(is_whole(), Outcome.DEDUPED),
            "rows_excluded": total(is_whole(), Outcome.EXCLUDED),
        },
        sql.rows_of(rules, "rules", _LABELS),
        joins=[
            sql.join(
                sql.table("outcomes"), sql.matching([("entity", "judged")], "rules", "outcomes")
            )
        ],
        group_by=sql.columns(_LABELS, "rules").values(),
    )
    return sql.with_ctes({"outcomes": sql.union_all([*map(_outcomes, layouts)])}, query)


def _labels(layout: Layout) -> Iterator[tuple[str, ...]]:
    entity = layout.entity
    yield entity.name, _all_mappings(entity), WHOLE_ENTITY, WHOLE_ENTITY
    for mapping in entity.mappings:
        for rule in mapping.rules:
            disposition = "repair" if rule.repair else str(rule.disposition)
            yield entity.name, f"{mapping.source}->{entity.name}", rule.name, disposition


def _all_mappings(entity: Entity) -> str:
    return f"{', '.join(str(mapping.source) for mapping in entity.mappings)}->{entity.name}"


def _outcomes(layout: Layout) -> exp.Query:
    """How many rows had each combination of an outcome and broken rules."""
    marks = sql.columns(name for name in (OUTCOME, FAILED, REPAIRS) if name in layout.marks)
    only = sql.cast(str(layout.entity.mappings[0].source), types.STRING)
    source = sql.column(SOURCE) if layout.is_merged else only
    return sql.select(
        {
            "judged": sql.cast(layout.entity.name, types.STRING),
            "read_by": mapping_name(source, layout.entity.name),
            OUTCOME: sql.column(OUTCOME) if OUTCOME in marks else sql.cast("kept", types.STRING),
            "broken": joined([sql.column(name) for name in marks if name != OUTCOME]),
            "row_count": sql.count(),
        },
        layout.judged,
        group_by=[*marks.values(), *[sql.column(SOURCE)] * layout.is_merged],
    )


def _cross_check_row(context: Context, check: CrossCheck) -> exp.Query:
    entity = context.ir.entity_named[check.entities[0]]
    labels = (entity.name, _all_mappings(entity), check.name, str(check.disposition))
    values = {
        name: sql.cast(text, types.STRING) for name, text in zip(_LABELS, labels, strict=True)
    }
    values |= {name: sql.cast(0, types.INT) for name in _COUNTS} | {"rows_failed": sql.count()}
    return sql.select(values, sql.derived(breaches_of(context, check), "breaches"))
