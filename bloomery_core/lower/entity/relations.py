"""An entity's relations: its rows are judged once, checked, and only then published."""

from dataclasses import replace

from sqlglot import exp

from bloomery_core import types
from bloomery_core.ir.entities import INGESTED_AT, Mapping
from bloomery_core.lower import sql, statements
from bloomery_core.lower.blueprint import Column, Lowered, Relation, Stored, Upserted
from bloomery_core.lower.entity import ledger
from bloomery_core.lower.entity.checks import host_checks, staged_gate
from bloomery_core.lower.entity.history import BOUNDS, ObservedHistory, dated_versions
from bloomery_core.lower.entity.judging import judge_rows
from bloomery_core.lower.entity.layout import (
    FAILED,
    FLAGS,
    OK,
    RAW,
    REPAIRS,
    UNKNOWN_MEMBER,
    Layout,
    Outcome,
    outcome_is,
)
from bloomery_core.lower.entity.name_lists import as_array, has_name
from bloomery_core.lower.entity.rejects import reject_table
from bloomery_core.lower.entity.replay import replay
from bloomery_core.lower.entity.retention import upkeep
from bloomery_core.lower.entity.routing import Router
from bloomery_core.lower.mapping.reading import Reading, read_source


def lower_entity(layout: Layout) -> Lowered:
    gate = None if layout.has_ledger else staged_gate(layout)
    judged = _ledger(layout) if layout.has_ledger else _staged(layout, gate)
    published, *snapshots = _published(layout, gate)
    if not layout.has_rejects:
        return Lowered((judged, *snapshots, published))
    reject = reject_table(layout)
    again = replay(layout, judged, published, reject) if layout.has_ledger else None
    return Lowered((judged, *snapshots, published, reject), again)


def _staged(layout: Layout, gate: exp.Query | None) -> Relation:
    def read(mapping: Mapping, prefix: str) -> Reading:
        return read_source(layout.context, layout.entity, mapping, prefix=prefix)

    pipeline = sql.Pipeline(judge_rows(layout, read))
    verdict = Router(layout, pipeline).route()
    columns = (*layout.carried, *layout.marks.values())
    values = sql.columns(column.name for column in columns)
    if layout.has_rejects:
        pipeline.extend("routed", verdict)
        values[RAW] = sql.when(outcome_is(Outcome.QUARANTINED), values[RAW])
    else:
        values |= verdict
    return layout.relation(
        layout.judged,
        f"The source rows of {layout.entity.name}, as the latest build judged them.",
        columns=columns,
        query=pipeline.finish(values),
        verdict=gate,
    )


def _ledger(layout: Layout) -> Relation:
    is_stale = sql.binary(exp.NEQ, sql.column(ledger.SPEC), ledger.spec_version(layout))
    counts = outcome_is(Outcome.KEPT, Outcome.QUARANTINED, Outcome.EXCLUDED)
    return layout.relation(
        layout.judged,
        f"Every source row of {layout.entity.name} seen so far, with its outcome.",
        columns=ledger.ledger_columns(layout),
        query=ledger.build_query(layout),
        storage=Upserted(ledger.KEY, is_permanent=layout.is_dated),
        after=tuple(upkeep(layout)),
        stale_rows=sql.select(
            {"stale_rows": sql.count()}, layout.judged, where=sql.all_of([is_stale, counts])
        ),
    )


def _published(layout: Layout, gate: exp.Query | None) -> tuple[Relation, ...]:
    """The entity, and then its snapshot if it has one."""
    entity = layout.entity
    columns, values = _published_columns(layout), _published_values(layout)
    table = Relation(
        name=layout.published,
        subject=layout.published.name,
        spec_file=entity.at.file,
        columns=columns,
        query=sql.select(values, layout.judged, where=layout.is_kept()),
        key=entity.key,
        partition_by=entity.partition_by,
        metadata=replace(entity.metadata, description=entity.metadata.description or entity.grain),
        gate=gate,
        checks=host_checks(layout),
        declares_not_null=True,
    )
    if entity.history is None:
        follows_ledger = layout.has_ledger and layout.reads_recent_rows and not layout.rewritten
        return (_following_ledger(layout, table) if follows_ledger else table,)
    table = replace(table, columns=(*columns, *BOUNDS), key=(*entity.key, BOUNDS[0].name))
    if layout.is_dated:
        return (replace(table, query=dated_versions(layout, values)),)
    history = ObservedHistory(layout, columns, values)
    return replace(table, query=history.versions()), history.snapshot(gate)


def _following_ledger(layout: Layout, table: Relation) -> Relation:
    """Take only the rows that the ledger has written since the entity's newest one."""
    dawn = sql.literal(ledger.DAWN, types.TIMESTAMP)
    newest = sql.coalesce(sql.highest(sql.column(INGESTED_AT)), dawn)
    # A table that was `full` until now may have newer rows than some that the ledger has just read.
    is_just_read = sql.eq(sql.column(ledger.SEEN_AT), sql.op("run_time"))
    just_read = sql.select(
        {"since": sql.lowest(sql.column(ledger.PROGRESS))},
        layout.judged,
        where=sql.all_of([outcome_is(Outcome.KEPT), is_just_read]),
    )
    earliest = sql.op("least", newest, sql.scalar(just_read))
    since = sql.scalar(sql.select({"since": earliest}, Stored(table.name, table.columns)))
    is_recent = sql.binary(exp.GTE, sql.column(ledger.PROGRESS), since)
    changes = sql.all_of([outcome_is(Outcome.KEPT), is_recent])
    kept = sql.select(sql.columns(table.key), layout.judged, where=layout.is_kept())
    return replace(
        table,
        query=sql.select(_published_values(layout), layout.judged, where=changes),
        storage=Upserted(table.key, is_derived=True),
        after=(statements.delete_missing(table.name, table.key, kept),),
    )


def _published_columns(layout: Layout) -> tuple[Column, ...]:
    entity = layout.entity
    required = set(layout.entity.version_key)
    # A stored row may be older than the rule, and an explicit `not_null` may merely flag.
    if not (layout.has_ledger or entity.history):
        lenient = {
            r.field for r in layout.rules if r.kind == "not_null" and r.disposition == "flag"
        }
        required |= {field.name for field in entity.fields if field.required} - lenient
    repairs = Column(REPAIRS, types.NAME_LIST, True, "The rules whose repair this row needed.")
    return (
        *(replace(column, required=column.name in required) for column in layout.carried),
        Column(FLAGS, types.NAME_LIST, True, "The rules that this row breaks, sorted."),
        Column(OK, types.BOOL, True, "Whether it breaks none."),
        *[repairs] * layout.has_repairs,
    )


def _published_values(layout: Layout) -> dict[str, exp.Expr]:
    values = sql.columns(column.name for column in layout.carried)
    for rule, name in layout.rewritten.items():
        values[name] = sql.case((has_name(FAILED, rule), UNKNOWN_MEMBER), otherwise=values[name])
    if FAILED in layout.marks:
        values[FLAGS] = layout.failed_rules()
        values[OK] = sql.is_null(sql.column(FAILED))
    else:
        values |= {FLAGS: sql.op("name_list"), OK: exp.true()}
    if layout.has_repairs:
        values[REPAIRS] = as_array(REPAIRS)
    return values
