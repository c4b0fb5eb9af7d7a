"""Each entity's recent builds, from `gold.mart_data_quality_history`."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlglot import exp

from bloomery.targets.live_tables import LiveTables
from bloomery_core.base import types
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Own
from bloomery_core.lower.quality_history import BUILT_AT, RUN_ID
from bloomery_core.lower.quality_mart import WHOLE_ENTITY

RECENT_BUILDS = 30
_COUNTS = ("rows_evaluated", "rows_quarantined", "rows_deduped", "rows_excluded")


@dataclass(frozen=True)
class BuildCounts:
    """What one build made of an entity's source rows."""

    run_id: str
    built_at: datetime
    rows: int
    """Those that were kept."""
    rejects: int
    deduped: int
    excluded: int
    failed: Mapping[str, int]
    """By rule, the rows that broke it."""

    @property
    def evaluated(self) -> int:
        return self.rows + self.rejects

    @property
    def read(self) -> int:
        return self.evaluated + self.deduped + self.excluded


def recent_builds(tables: LiveTables, history: Own) -> dict[str, list[BuildCounts]]:
    """By entity, oldest first."""
    if not tables.column_types(history):
        return {}
    totals: dict[tuple[datetime, str, str], list[int]] = {}
    failures: dict[tuple[datetime, str, str], Counter[str]] = {}
    for built_at, run, entity, rule, failed, *counts in tables.run(_recent_rows(history)):
        by_rule = failures.setdefault((built_at, run, entity), Counter())
        if rule == WHOLE_ENTITY:
            totals[built_at, run, entity] = counts
        else:
            by_rule[rule] += failed
    builds: dict[str, list[BuildCounts]] = {}
    for (built_at, run, entity), (evaluated, rejects, deduped, excluded) in sorted(totals.items()):
        by_name = dict(sorted(failures[built_at, run, entity].items()))
        moment = built_at.replace(tzinfo=UTC)
        builds.setdefault(entity, []).append(
            BuildCounts(run, moment, evaluated - rejects, rejects, deduped, excluded, by_name)
        )
    return builds


def _recent_rows(history: Own) -> exp.Query:
    times = sql.select(sql.columns([BUILT_AT]), history).distinct()
    newest = sql.select({}, sql.derived(times, "times"), star=True)
    newest = newest.order_by(sql.descending(BUILT_AT, types.TIMESTAMP)).limit(RECENT_BUILDS)
    return sql.select(
        sql.columns([BUILT_AT, RUN_ID, "entity", "rule", "rows_failed", *_COUNTS]),
        history,
        where=sql.is_among([sql.column(BUILT_AT)], newest),
    )
