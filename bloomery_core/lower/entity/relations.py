"""An entity's relations: its rows are judged once, checked, and only then published."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.ir.entities import INGESTED_AT, Mapping
from bloomery_core.lower import sql, statements
from bloomery_core.lower.blueprint import Column, Lowered, Relation, Stored, Upserted
from bloomery_core.lower.entity import losses, receipts
from bloomery_core.lower.entity.checks import entity_gate, host_checks, staged_breaches
from bloomery_core.lower.entity.erasure import erase, erased_rows, requests_table
from bloomery_core.lower.entity.history import BOUNDS, ObservedHistory, dated_versions
from bloomery_core.lower.entity.judging import JUDGED, judge_rows, judged_columns
from bloomery_core.lower.entity.layout import (
    BLOCKING,
    FAILED,
    FLAGS,
    OK,
    OUTCOME,
    RAW,
    REPAIRS,
    UNKNOWN_MEMBER,
    Layout,
    Outcome,
    outcome_is,
)
from bloomery_core.lower.entity.ledger import closed_versions, merge, table as ledger
from bloomery_core.lower.entity.ledger.replay import replay
from bloomery_core.lower.entity.ledger.retention import upkeep
from bloomery_core.lower.entity.name_lists import as_array, has_name
from bloomery_core.lower.entity.rejects import reject_table
from bloomery_core.lower.entity.routing import Router
from bloomery_core.lower.mapping.bounds import SINCE, bound
from bloomery_core.lower.mapping.reading import HORIZON, Reading, read_source


def lower_entity(layout: Layout) -> Lowered:
    gate = entity_gate(layout, [*_breaches(layout)])
    judged = _ledger(layout) if layout.has_ledger else _staged(layout, gate)
    published, *snapshots = _published(layout, gate)
    stated = (each for each in layout.entity.erasures if each.requests)
    relations = (*(requests_table(layout, each) for each in stated), judged, *snapshots, published)
    if not layout.has_rejects:
        return Lowered(relations)
    reject = reject_table(layout)
    again = replay(layout, judged, published, reject) if layout.has_ledger else None
    return Lowered((*relations, reject), again)


def _breaches(layout: Layout) -> Iterator[exp.Query]:
    """Of the judged rows. A ledger has made most of these checks before it stored them."""
    if not layout.has_ledger:
        yield from staged_breaches(layout)
        yield from losses.rejections(layout, layout.judged, None)
    if layout.entity.history and not layout.is_dated:
        after = ObservedHistory(layout, (), {}).current_count()
        yield from losses.shrinkage(layout, losses.published_count(layout), after)
        yield from losses.unkeyed_versions(layout)
    elif not layout.has_ledger:
        after = sql.count_of(layout.judged, layout.is_kept())
        yield from losses.shrinkage(layout, losses.published_count(layout), after)
    yield from losses.forgetting(
        layout,
        sql.any_of([ledger.is_in_source(), outcome_is(Outcome.KEPT)])
        if layout.has_ledger
        else None,
    )


def _staged(layout: Layout, gate: exp.Query | None) -> Relation:
    def read(mapping: Mapping, prefix: str) -> Reading:
        return read_source(layout.context, layout.entity, mapping, prefix=prefix)

    pipeline = sql.Pipeline(judge_rows(layout, read))
    erase(layout, pipeline, (column.name for column in judged_columns(layout)))
    verdict = Router(layout, pipeline).route()
    if layout.has_rejects and pipeline.last != JUDGED:
        sql.fenced(pipeline.ctes[JUDGED])  # or ranking would build each `raw` again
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
        query=_ending_in(pipeline, values),
        verdict=gate,
    )


def _ending_in(pipeline: sql.Pipeline, values: dict[str, exp.Expr]) -> exp.Query:
    """Where `values` only rename the judged columns, the last CTE is the query itself."""
    last = pipeline.ctes[pipeline.last]
    read = [value.name if isinstance(value, exp.Column) else None for value in values.values()]
    if not isinstance(last, exp.Select) or read != last.named_selects:
        return pipeline.finish(values)
    del pipeline.ctes[pipeline.last]
    computed = (each.unalias() for each in last.selects)
    last.set("expressions", sql.select(dict(zip(values, computed, strict=True))).expressions)
    return sql.with_ctes(pipeline.ctes, last)


def _ledger(layout: Layout) -> Relation:
    query = merge.build_query(layout)
    is_stale = sql.negate(ledger.is_judged(layout))
    counts = outcome_is(Outcome.KEPT, Outcome.QUARANTINED, Outcome.EXCLUDED)
    return layout.relation(
        layout.judged,
        f"Every source row of {layout.entity.name} seen so far, with its outcome.",
        columns=ledger.ledger_columns(layout),
        query=query,
        storage=merge.storage(layout, query),
        after=tuple(upkeep(layout)),
        erased_rows=erased_rows(layout),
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
        query=sql.select(values, layout.judged, where=_is_published(layout)),
        key=entity.key,
        partition_by=entity.partition_by,
        cluster_by=entity.cluster_by,
        metadata=replace(entity.metadata, description=entity.metadata.description or entity.grain),
        gate=gate,
        receipt=receipts.receipt(layout),
        checks=host_checks(layout),
        declares_not_null=True,
    )
    if layout.follows_ledger:
        return (_following_ledger(layout, table),)
    if entity.history is None:
        is_as_staged = layout.marks.keys() <= {BLOCKING} and not entity.cluster_by
        return (replace(table, takes_over=layout.judged if is_as_staged else None),)
    table = replace(table, columns=(*columns, *BOUNDS), key=(*entity.key, BOUNDS[0].name))
    if layout.is_dated:
        checks = (*table.checks, closed_versions.contradictions(layout))
        return (replace(table, query=dated_versions(layout, values), checks=checks),)
    history = ObservedHistory(layout, columns, values)
    return replace(table, query=history.versions()), history.snapshot(gate)


def _is_published(layout: Layout) -> exp.Expr | None:
    """Ranking has shuffled the staged rows, so their order is not worth keeping."""
    if layout.has_ledger or not (layout.entity.dedupe or layout.has_any_row_id):
        return layout.is_kept()
    return sql.op("equals_in_any_order", sql.column(OUTCOME), str(Outcome.KEPT))


def _following_ledger(layout: Layout, table: Relation) -> Relation:
    """Take only the rows that the ledger has written since the entity's newest one."""
    newest = sql.coalesce(sql.highest(sql.column(INGESTED_AT)), ledger.earliest_time())
    horizon = sql.select({SINCE: newest}, Stored(table.name, table.columns))
    is_recent = sql.binary(exp.GTE, sql.column(ledger.PROGRESS), bound(HORIZON))
    changes = sql.all_of([outcome_is(Outcome.KEPT), is_recent])
    kept = sql.select(sql.columns(table.key), layout.judged, where=layout.is_kept())
    rows = sql.select(_published_values(layout), layout.judged, where=changes)
    partitions = layout.columns(*(each.column for each in table.partition_by))
    times = (each.name for each in partitions if each.type in (types.DATE, types.TIMESTAMP))
    return replace(
        table,
        query=sql.with_ctes({HORIZON: horizon}, rows),
        storage=Upserted(
            table.key, is_derived=True, bounds=(HORIZON,), pruned_by=next(times, None)
        ),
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
        lenient.update(name for each in entity.erasures for name in each.fields)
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
