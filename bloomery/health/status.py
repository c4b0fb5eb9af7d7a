"""The status of each entity: its builds, its freshness, and what needs attention."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, get_args

from bloomery.health.history import BuildCounts, recent_builds
from bloomery.health.unusual import Finding, in_words, unusual
from bloomery.targets.hosts import open_warehouse
from bloomery.targets.live_tables import LiveTables, breaches_in
from bloomery_core.base import types
from bloomery_core.ir.entities import INGESTED_AT
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import QUALITY_HISTORY
from bloomery_core.lower import sql
from bloomery_core.lower.context import Context
from bloomery_core.lower.entity.layout import SOURCE, Layout
from bloomery_core.lower.entity.relations import lower_entity
from bloomery_core.project.folder import read_folder
from bloomery_core.warehouse import Warehouse, WarehouseError

Freshness = Literal["error", "warn", "fresh"]


@dataclass(frozen=True)
class EntityStatus:
    name: str
    builds: tuple[BuildCounts, ...]
    """The recent ones, oldest first."""
    newest_row: datetime | None
    """The latest `_ingested_at` that a build has read."""
    freshness: Freshness | None
    """By the limits of its stalest source. None where no source states any."""
    findings: tuple[Finding, ...]

    @property
    def last_build(self) -> BuildCounts | None:
        return self.builds[-1] if self.builds else None


@dataclass(frozen=True)
class Status:
    checked_at: datetime
    entities: tuple[EntityStatus, ...]
    needs_attention: bool


def project_status(path: Path | str = ".", *, target: str | None = None) -> Status:
    """The status of the project in a folder, through its host's connection."""
    folder = read_folder(Path(path))
    ir = folder.build_ir()
    with open_warehouse(folder, target) as warehouse:
        return read_status(ir, warehouse)


def read_status(
    ir: ProjectIR,
    warehouse: Warehouse,
    *,
    now: datetime | None = None,
    progress: Callable[[str], object] = lambda step: None,
) -> Status:
    """It only reads. The outputs of steps have no history, and are left out."""
    now = now or datetime.now(UTC)
    context, tables = Context(ir, warehouse.naming), LiveTables(warehouse)
    progress("Reading the quality history")
    builds = recent_builds(tables, context.mart(QUALITY_HISTORY))
    entities = []
    for entity in (each for each in context.entities if not each.step):
        progress(f"Looking at {entity.name}")
        layout = Layout(context.around(entity), entity)
        entities.append(_status(layout, builds.get(entity.name, ()), tables, now))
    return Status(now, tuple(entities), any(each.findings for each in entities))


def _status(
    layout: Layout, builds: Sequence[BuildCounts], tables: LiveTables, now: datetime
) -> EntityStatus:
    findings = [*_blocked(layout, builds, tables), *unusual(builds, now)]
    if not builds:
        findings.append(Finding("unbuilt", "no build of it is in the history yet"))
    newest, levels = _newest_rows(layout, tables), set()
    for mapping in layout.entity.mappings if builds else ():
        if not mapping.freshness:
            continue
        age = now - arrived if (arrived := newest.get(str(mapping.source))) else None
        passed = [each for each in mapping.freshness.limits if age is None or age > each[1]]
        levels |= {"fresh", *dict(passed)}
        for level, limit in passed[-1:]:
            found = "has no time" if age is None else f"is {in_words(age)} old"
            allowed = f"{level}_after is {in_words(limit)}"
            findings.append(
                Finding("stale", f"its last row of {mapping.source} {found}; {allowed}")
            )
    return EntityStatus(
        layout.entity.name,
        tuple(builds),
        max(newest.values(), default=None),
        next((each for each in get_args(Freshness) if each in levels), None),
        tuple(findings),
    )


def _newest_rows(layout: Layout, tables: LiveTables) -> dict[str, datetime]:
    """By source. Rows that were rejected or excluded count, since they did arrive."""
    if not (layout.has_any_time and tables.has_column(layout.judged, INGESTED_AT)):
        return {}
    by = sql.columns([SOURCE] * (layout.is_merged and tables.has_column(layout.judged, SOURCE)))
    only = sql.literal(str(layout.entity.mappings[0].source), types.STRING)
    values = {SOURCE: only, "newest": sql.highest(sql.column(INGESTED_AT))} | by
    found = tables.run(sql.select(values, layout.judged, group_by=by.values()))
    return {source: newest.replace(tzinfo=UTC) for source, newest in found if newest}


def _blocked(
    layout: Layout, builds: Sequence[BuildCounts], tables: LiveTables
) -> Iterator[Finding]:
    """A blocked build adds nothing to the history. But it leaves the rows that it staged."""
    if layout.has_ledger or not tables.column_types(layout.judged):
        return
    relations = lower_entity(layout).relations
    gate = next(each.gate for each in relations if each.name == layout.published)
    try:
        if gate:
            tables.run(gate)
    except WarehouseError as error:
        if not (reasons := breaches_in(error)):
            yield Finding("unbuilt", "today's checks cannot run on its tables; build it again")
        elif not (builds and _was_allowed(reasons, builds[-1])):
            yield Finding("blocked", f"the last attempt was not published: {reasons}")


def _was_allowed(reasons: str, build: BuildCounts) -> bool:
    """Rejects that were let through once are still too many."""
    failures = re.findall(r"(\S+) fails on (\d+) row", reasons)
    return failures == [("fail_above", str(build.rejects))]
