"""The status of each entity: its builds, its freshness, and what needs attention."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Literal, get_args

from bloomery.health.history import BuildCounts, recent_builds
from bloomery.health.stops import failed_gate, failed_merge
from bloomery.health.unusual import Finding, in_words, unusual
from bloomery.targets.hosts import open_warehouse
from bloomery.targets.live_tables import LiveTables
from bloomery_core.base import types
from bloomery_core.ir.entities import INGESTED_AT
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import QUALITY_HISTORY, QUALITY_MART
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Own, Relation
from bloomery_core.lower.context import Context
from bloomery_core.lower.entity.layout import SOURCE, Layout
from bloomery_core.lower.project import lower_project
from bloomery_core.project.folder import read_folder
from bloomery_core.warehouse import Warehouse

Freshness = Literal["error", "warn", "fresh"]
Relations = Mapping[Own, Relation]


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
class ModelStatus:
    """A model, the output of a step, or a mart. No history is kept of these."""

    name: str
    rows: int | None
    """Those that it has now. None if it is not built."""
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Status:
    checked_at: datetime
    entities: tuple[EntityStatus, ...]
    needs_attention: bool
    models: tuple[ModelStatus, ...] = ()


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
    """It only reads."""
    now = now or datetime.now(UTC)
    context, tables = Context(ir, warehouse.naming), LiveTables(warehouse)
    tables.now = now.astimezone(UTC).replace(tzinfo=None)
    relations = {each.name: each for each in lower_project(ir, warehouse.naming).relations}
    progress("Reading the quality history")
    builds = recent_builds(tables, context.mart(QUALITY_HISTORY))
    entities = []
    for entity in (each for each in context.entities if not each.step):
        progress(f"Looking at {entity.name}")
        layout = Layout(context.around(entity), entity)
        entities.append(_status(layout, relations, builds.get(entity.name, ()), tables, now))
    models = []
    for relation in _models(context, relations):
        progress(f"Looking at {relation.name.name}")
        models.append(_model_status(relation, tables))
    is_troubled = any(each.findings for each in entities) or any(each.findings for each in models)
    return Status(now, tuple(entities), is_troubled, tuple(models))


def _status(
    layout: Layout,
    relations: Relations,
    builds: Sequence[BuildCounts],
    tables: LiveTables,
    now: datetime,
) -> EntityStatus:
    findings = [*islice(_blocked(layout, relations, builds, tables), 1), *unusual(builds, now)]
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
    layout: Layout, relations: Relations, builds: Sequence[BuildCounts], tables: LiveTables
) -> Iterator[Finding]:
    if tables.column_types(layout.judged):
        yield from failed_gate(relations[layout.published], tables, builds)
        if layout.has_ledger:
            yield from failed_merge(relations[layout.judged], tables, builds)


def _models(context: Context, relations: Relations) -> Iterator[Relation]:
    names = [context.silver(each.name) for each in context.entities if each.step]
    yield from (relations[each] for each in (*names, *map(context.mart, context.ir.mart_named)))
    # Its gate has every blocking `reconcile` and `coverage`, even where no mart does.
    if (quality := relations.get(context.mart(QUALITY_MART.name))) and quality.gate:
        yield quality


def _model_status(relation: Relation, tables: LiveTables) -> ModelStatus:
    name, findings = relation.name, tuple(failed_gate(relation, tables))
    if tables.column_types(name):
        return ModelStatus(name.name, tables.run(sql.unnamed([sql.count()], name))[0][0], findings)
    blocked = tuple(each for each in findings if each.kind == "blocked")
    return ModelStatus(name.name, None, blocked or (Finding("unbuilt", "it is not built yet"),))
