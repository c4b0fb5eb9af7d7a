"""Picks the facts, and gives each a mart with its parents and its date roles."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from bloomery.onboarding.drafting import vocabulary
from bloomery.onboarding.drafting.amounts import SUMMED, role_of
from bloomery.onboarding.drafting.model import Entity, Field, Mart, Reference
from bloomery.onboarding.drafting.profiles import Profiler
from bloomery.onboarding.names import plural
from bloomery_core.base import types
from bloomery_core.base.naming import MAX_NAME_BYTES, unused
from bloomery_core.ir.entities import INGESTED_AT
from bloomery_core.ir.marts import BUCKETS
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import QUALITY_MART


def draft_marts(
    entities: Sequence[Entity], referred_to: set[Entity], ir: ProjectIR, profiler: Profiler
) -> dict[Entity, Mart]:
    names = {QUALITY_MART.name, *ir.mart_named, *(rollup.name for rollup in ir.rollups)}
    marts = {}
    for entity in entities:
        if evidence := _why_a_fact(entity, entity in referred_to):
            names.add(name := unused(plural(entity.name), names))
            marts[entity] = _mart(name, evidence, entity, profiler)
    return marts


def _why_a_fact(entity: Entity, is_referred_to: bool) -> str | None:
    choices = (choice for field in entity.fields for choice in field.choices)
    if entity.dates or any(isinstance(choice.type, types.TEMPORAL) for choice in choices):
        return "its rows are dated" if entity.dates else "its rows seem to be dated"
    if not is_referred_to:
        return "nothing refers to it"
    has_dated_parent = any(each.parent.dates for each in entity.parents)
    has_amounts = any(role_of(field, entity) in SUMMED for field in entity.fields)
    return "it has amounts and a dated parent" if has_dated_parent and has_amounts else None


def _mart(name: str, evidence: str, entity: Entity, profiler: Profiler) -> Mart:
    columns = {field.name for field in entity.fields}
    mart = Mart(name, evidence, dict(_joins(entity, columns)), {})
    # A parent that is an event itself dates its children better than a person's signing up.
    joins = sorted(mart.joins, key=lambda each: bool(vocabulary.PERSON.search(each.parent.name)))
    sources = [("", entity), *((mart.joins[each], each.parent) for each in joins)]
    prefix, dated = next((each for each in sources if each[1].dates), ("", entity))
    if dated is not entity:
        mart.date_evidence = f"It has no date of its own, so it takes that of its {dated.name}."
    dates = dated.dates or _load_time(entity, columns, profiler)
    if not dates:
        mart.question = "metrics need a date. Add a date role, and then some metrics"
    elif not dated.dates:
        mart.question = (
            "no column is surely a date, so the mart is dated by when its rows were loaded. "
            "A total by month or year says nothing until you give it a date of its own"
        )
    for field in dates:
        mart.dates[_role(field, dated, columns)] = prefix + field.name
    return mart


def _load_time(entity: Entity, columns: set[str], profiler: Profiler) -> list[Field]:
    if entity.has_ingestion:
        loaded = profiler.field(unused("loaded_at", columns), INGESTED_AT, types.TIMESTAMP)
        entity.fields.append(loaded)
        return [loaded]
    times = (field for field in entity.fields if isinstance(field.type, types.TEMPORAL))
    return [field for field in times if field.is_load_time and not field.classification][:1]


def _joins(base: Entity, columns: set[str]) -> Iterator[tuple[Reference, str]]:
    """Parents, then their parents, each with a prefix that tells the way to it."""
    seen, level = {base}, [(base, "")]
    while level:
        reached = []
        for child, way in level:
            for reference in child.parents:
                prefix = _prefix(f"{way}{reference.role}_", reference.parent, columns)
                if prefix and reference.parent not in seen:
                    reached.append((reference.parent, prefix))
                    columns.update(prefix + field.name for field in reference.parent.fields)
                    yield reference, prefix
        # From an entity that is there twice, a further join would not know where to start.
        times = Counter(parent for parent, _ in reached)
        seen.update(times)
        level = [(parent, way) for parent, way in reached if times[parent] == 1]


def _prefix(wanted: str, parent: Entity, columns: set[str]) -> str | None:
    if parent.is_historical:
        return None
    for prefix in (wanted, f"its_{wanted}"):
        added = [prefix + field.name for field in parent.fields]
        if (
            columns.isdisjoint(added)
            and max(len(name.encode()) for name in added) <= MAX_NAME_BYTES
        ):
            return prefix
    return None


def _role(field: Field, owner: Entity, columns: set[str]) -> str:
    wanted = vocabulary.event(field.word)
    is_usable = re.fullmatch("[a-z][a-z0-9_]{0,39}", wanted) and wanted not in ("day", "time")
    wanted = wanted if is_usable else owner.name
    taken = {name.rpartition("_")[0] for name in columns if name.endswith(BUCKETS)}
    role = unused(field.name if wanted in taken and field.name.isascii() else wanted, taken)
    columns.update(f"{role}_{grain}" for grain in BUCKETS)
    return role
