"""The reject table: quarantined rows, from when they are first seen until their retention ends."""

from sqlglot import exp

from bloomery_core import types
from bloomery_core.ir.entities import INGESTED_AT, LOAD_ID, SOURCE_ROW_ID
from bloomery_core.lower import sql, statements
from bloomery_core.lower.blueprint import Column, Relation, Stored, Upserted
from bloomery_core.lower.entity.judging import copy_number
from bloomery_core.lower.entity.layout import RAW, ROW, SOURCE, Layout, Outcome, outcome_is
from bloomery_core.lower.entity.ledger import SEEN_AT
from bloomery_core.lower.entity.retention import is_past_retention
from bloomery_core.lower.terms import json_object

KEY = ("reject_id",)
COLUMNS = (
    Column("reject_id", types.STRING, True, "The same for a source row in every build."),
    Column("source_relation", types.STRING, True, "The source, as the spec writes it."),
    Column("mapping", types.STRING, True, "The source and the entity."),
    Column("mapping_version", types.INT, True, "The version of the mapping's format."),
    Column("failed_rules", types.NAME_LIST, True, "Every rule that the row broke."),
    Column("key_values", types.VARIANT, False, "The row's key, as far as it converted."),
    Column("raw", types.VARIANT, False, "The source columns, without the redacted paths."),
    Column(LOAD_ID, types.STRING),
    Column(INGESTED_AT, types.TIMESTAMP),
    Column(SOURCE_ROW_ID, types.STRING, True, "The source's row id, or else a hash of the row."),
    Column("first_seen", types.TIMESTAMP, True, "When the row was first quarantined."),
    Column("last_seen", types.TIMESTAMP, True, "When it was last seen; retention runs from here."),
    Column("resolved_at", types.TIMESTAMP, False, "When it passed, was superseded or left."),
)


def reject_table(layout: Layout) -> Relation:
    name = layout.helper("reject")
    return layout.relation(
        name,
        f"Rows that the rules of {layout.entity.name} quarantined.",
        columns=COLUMNS,
        query=reject_changes(layout),
        storage=Upserted(KEY, is_permanent=True),
        key=KEY,
        after=(statements.delete(name, is_past_retention(layout, "last_seen")),),
        waits_for=(layout.published,),
    )


def reject_changes(layout: Layout) -> exp.Query:
    """The rejects to open or renew, and those to resolve."""
    stored = Stored(layout.helper("reject"), COLUMNS)
    names = [column.name for column in COLUMNS]
    first_seen = sql.coalesce(sql.column("first_seen", "known"), sql.column("last_seen", "found"))
    renewed = sql.select(
        sql.columns(names, "found")
        | {"first_seen": first_seen, "resolved_at": sql.null(types.TIMESTAMP)},
        sql.table("quarantined", "found"),
        joins=[sql.join(sql.table(stored, "known"), sql.same(KEY, "found", "known"))],
        where=_is_news() if layout.has_ledger else None,
    )
    resolved = sql.select(
        sql.columns(names) | {"resolved_at": sql.op("run_time")},
        sql.table(stored, "known"),
        where=sql.all_of([is_open("known"), _is_resolved(layout)]),
    )
    return sql.with_ctes(_quarantined(layout), sql.union_all([renewed, resolved]))


def is_open(of: str | None = None) -> exp.Expr:
    return sql.is_null(sql.column("resolved_at", of))


def mapping_name(source: exp.Expr, entity: str) -> exp.Expr:
    return sql.op("concat", source, f"->{entity}")


def _reject_id(source: exp.Expr, row: exp.Expr) -> exp.Expr:
    return sql.op("md5", sql.op("concat", source, " ", row))


def _quarantined(layout: Layout) -> dict[str, exp.Query]:
    kept = {column.name for column in layout.kept_values}

    def origin(name: str) -> exp.Expr:
        return sql.column(name) if name in kept else sql.null(layout.column_named[name].type)

    row = sql.column(ROW if ROW in layout.marks else SOURCE_ROW_ID)
    if not (layout.has_ledger or layout.has_row_ids):
        hashed = copy_number(row.copy(), *[sql.column(SOURCE)] * layout.is_merged)
        row = sql.case((sql.is_null(origin(SOURCE_ROW_ID)), hashed), otherwise=row)
    key = {
        each.name: (sql.column(each.name), each.type) for each in layout.columns(*layout.entity.key)
    }
    identified = {
        "source_relation": layout.source_name(),
        "row_identity": row,
        "failed_rules": layout.failed_rules(),
        "key_values": json_object(key),
        "raw": sql.column(RAW),
        **{name: origin(name) for name in (LOAD_ID, INGESTED_AT, SOURCE_ROW_ID)},
        "last_seen": sql.column(SEEN_AT) if layout.has_ledger else sql.op("run_time"),
    }
    source, identity = sql.column("source_relation"), sql.column("row_identity")
    described = sql.columns(identified) | {
        "reject_id": _reject_id(source, identity),
        "mapping": mapping_name(source.copy(), layout.entity.name),
        "mapping_version": sql.cast(1, types.INT),
        SOURCE_ROW_ID: sql.coalesce(sql.column(SOURCE_ROW_ID), identity.copy()),
    }
    return {
        "identified": sql.select(identified, layout.judged, where=outcome_is(Outcome.QUARANTINED)),
        "quarantined": sql.select(described, "identified"),
    }


def _is_news() -> exp.Expr:
    """A ledger holds every open reject; most have not changed since the last build."""
    return sql.any_of(
        [
            sql.binary(exp.GTE, sql.column("last_seen", "found"), sql.op("run_time")),
            sql.negate(is_open("known")),
            sql.op("distinct_from", *(sql.column("failed_rules", of) for of in ("found", "known"))),
        ]
    )


def _is_resolved(layout: Layout) -> exp.Expr:
    if not layout.has_ledger:
        still = sql.exists(sql.table("quarantined", "found"), sql.same(KEY, "found", "known"))
        return sql.negate(still)
    # A reject that a rebuilt ledger no longer has stays open, and can be replayed.
    source, row = sql.column(SOURCE), sql.column(ROW)
    identity = {SOURCE_ROW_ID: row, "source_relation": source}
    if layout.has_elements:
        identity = {"reject_id": _reject_id(source, row)}
    is_settled = sql.negate(outcome_is(Outcome.QUARANTINED, Outcome.EXPIRED))
    settled = sql.select(identity, layout.judged, where=is_settled)
    return sql.is_among(sql.columns(identity, "known").values(), settled)
