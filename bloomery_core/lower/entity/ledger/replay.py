"""Judges an incremental entity's open rejects again, from their `raw`, and merges what passes."""

from sqlglot import exp

from bloomery_core.ir.entities import INGESTED_AT, LOAD_ID, SOURCE_ROW_ID, Mapping
from bloomery_core.lower import redaction, sql, statements
from bloomery_core.lower.blueprint import Relation, Replay, Upserted
from bloomery_core.lower.entity import rejects
from bloomery_core.lower.entity.judging import element_id, judge_rows
from bloomery_core.lower.entity.layout import (
    ROW,
    SOURCE,
    VALID_FROM,
    Layout,
    Outcome,
    outcome_is,
    supplies,
)
from bloomery_core.lower.entity.ledger import merge, table as ledger
from bloomery_core.lower.mapping.reading import Reading, read_rejects

_RAW, _STORED_AS = "_raw", "_quality_stored_as"


def replay(layout: Layout, stored: Relation, published: Relation, reject: Relation) -> Replay:
    """Each statement can be run again, so a replay that stops midway loses nothing."""
    changes = merge.replay_query(layout, _judged_rejects(layout))
    key = [*layout.entity.key, *[VALID_FROM] * bool(layout.entity.history)]
    follow = [statements.merge(published, key, published.query.copy()), *published.after]
    if not isinstance(published.storage, Upserted):
        follow.append(statements.delete_missing(published.name, key, published.query.copy()))
    return Replay(
        entity=layout.entity.name,
        statements=(
            # The reject table may have been left behind by a command that built only the ledger.
            statements.merge(reject, rejects.KEY, reject.query.copy()),
            statements.merge(stored, ledger.KEY, changes),
            *follow,
            statements.merge(reject, rejects.KEY, reject.query.copy()),
        ),
        readiness=sql.select(
            sql.columns(each.name for each in stored.columns), stored.name, where=exp.false()
        ),
        unresolved=sql.select({"unresolved": sql.count()}, reject.name, where=rejects.is_open()),
        incomplete=_incomplete(layout),
    )


def _incomplete(layout: Layout) -> exp.Query:
    def lacks_a_secret(mapping: Mapping) -> exp.Expr:
        ours = sql.eq(sql.column("source_relation"), str(mapping.source))
        return sql.all_of([ours, redaction.is_incomplete(layout.entity, mapping, "raw")])

    where = sql.all_of([rejects.is_open(), sql.any_of(map(lacks_a_secret, layout.entity.mappings))])
    return sql.select({"incomplete": sql.count()}, layout.helper("reject"), where=where)


def _judged_rejects(layout: Layout) -> dict[str, exp.Query]:
    # A copy or a version is stored under more than its row id.
    held = {
        "held_reject": rejects.reject_id(sql.column(SOURCE), sql.column(ROW)),
        _STORED_AS: sql.column(ROW),
    }
    selected: dict[str, exp.Query] = {
        "held": sql.select(held, layout.judged, where=outcome_is(Outcome.QUARANTINED))
    }

    def read(mapping: Mapping, prefix: str) -> Reading:
        # A replay is no sighting in the source, so it does not put off the row's expiry.
        carried = sql.columns([LOAD_ID, INGESTED_AT, SOURCE_ROW_ID, _STORED_AS])
        carried[ledger.SEEN_AT] = sql.column("last_seen")
        ours = sql.eq(sql.column("source_relation"), str(mapping.source))
        # A stored row has no `raw` if it was read before the rule that now quarantines it.
        has_raw = sql.all_present(["raw"])
        is_whole = sql.negate(redaction.is_incomplete(layout.entity, mapping, "raw"))
        name = f"{prefix}open_rejects"
        selected[name] = sql.select(
            {_RAW: sql.column("raw"), **carried},
            layout.helper("reject"),
            joins=[
                sql.join(
                    sql.table("held"), sql.eq(sql.column("held_reject"), sql.column("reject_id"))
                )
            ],
            where=sql.all_of([ours, rejects.is_open(), has_raw, is_whole]),
        )
        return read_rejects(layout.context, layout.entity, mapping, name, [*carried], prefix=prefix)

    def known(mapping: Mapping, reading: Reading) -> dict[str, exp.Expr]:
        position = reading.position() if supplies(mapping, SOURCE_ROW_ID) else None
        return sql.columns([ledger.SEEN_AT]) | {
            **{each.name: sql.null(each.type) for each in layout.unconverted},
            ROW: sql.coalesce(
                sql.column(_STORED_AS), element_id(sql.column(SOURCE_ROW_ID), position)
            ),
        }

    judged = judge_rows(layout, read, known)
    return selected | judged
