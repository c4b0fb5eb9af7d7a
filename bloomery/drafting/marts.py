"""Picks the facts, and gives each a mart with its parents, its date roles and its metrics."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bloomery.drafting import vocabulary
from bloomery.drafting.model import Entity, Field, Mart, Metric, Reference
from bloomery.drafting.profiles import Profiler
from bloomery.names import plural, unused
from bloomery_core import types
from bloomery_core.ir.entities import INGESTED_AT
from bloomery_core.ir.marts import BUCKETS
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.quality_metrics import QUALITY_MART
from bloomery_core.naming import MAX_NAME_BYTES


def draft_marts(
    entities: Sequence[Entity], ir: ProjectIR, profiler: Profiler
) -> dict[Entity, Mart]:
    referred_to = {each.parent for entity in entities for each in entity.parents}
    names = {QUALITY_MART.name, *ir.mart_named, *(rollup.name for rollup in ir.rollups)}
    marts, columns = {}, set[str]()
    for entity in entities:
        if entity.is_new and (evidence := _why_a_fact(entity, entity in referred_to)):
            names.add(name := unused(plural(entity.name), names))
            marts[entity] = _mart(name, evidence, entity, profiler)
            columns.update(field.name for field in entity.fields)

    summed = {entity: _summable(entity) for entity in marts}
    repeats = Counter(field.name for fields in summed.values() for field in fields)
    taken = columns | {metric.name for metric in ir.metrics}
    for entity, mart in marts.items():
        if not mart.dates:
            continue
        taken.add(name := unused(f"{entity.name}_count", taken))
        mart.metrics.append(Metric(name, "count", entity.key[0]))
        for field in summed[entity]:
            name = f"total_{field.name}"
            if repeats[field.name] > 1 or name in taken:
                name = f"total_{entity.name}_{field.name}"
            taken.add(name := unused(name, taken))
            mart.metrics.append(_sum(Metric(name, "sum", field), entity))
    return marts


def _why_a_fact(entity: Entity, is_referred_to: bool) -> str | None:
    if _dates(entity) or any(field.choices for field in entity.fields):
        return "its rows are dated" if _dates(entity) else "its rows seem to be dated"
    if not is_referred_to:
        return "nothing refers to it"
    has_dated_parent = any(_dates(each.parent) for each in entity.parents)
    return "it has amounts and a dated parent" if has_dated_parent and _summable(entity) else None


def _mart(name: str, evidence: str, entity: Entity, profiler: Profiler) -> Mart:
    columns = {field.name for field in entity.fields}
    joins = dict(_joins(entity, columns))
    prefixes = {reference.name: prefix for reference, prefix in joins.items()}
    sources = [("", entity), *((prefix, each.parent) for each, prefix in joins.items())]
    # A parent that is an event itself dates its children better than a person's signing up.
    sources[1:] = sorted(sources[1:], key=lambda each: bool(vocabulary.PERSON.search(each[1].name)))
    prefix, dated = next((each for each in sources if _dates(each[1])), ("", entity))

    dates: dict[str, str] = {}
    why = (
        ""
        if dated is entity
        else f"It has no date of its own, so it takes that of its {dated.name}."
    )
    if not _dates(dated) and entity.has_ingestion:
        loaded = profiler.field(unused("loaded_at", columns), INGESTED_AT, types.TIMESTAMP)
        entity.fields.append(loaded)
        dates[_role(loaded, entity, columns)] = loaded.name
        why = "Metrics need a date, and the only sure one is when the rows were loaded."
    elif not _dates(dated):
        why = "Metrics need a date. Add a date role, and then some metrics."
    for field in _dates(dated):
        dates[_role(field, dated, columns)] = prefix + field.name
    return Mart(name, evidence, prefixes, dates, why)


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
        if columns.isdisjoint(added) and max(map(len, added)) <= MAX_NAME_BYTES:
            return prefix
    return None


def _dates(entity: Entity) -> list[Field]:
    return [
        field
        for field in entity.fields
        if isinstance(field.type, types.TEMPORAL)
        and not field.is_personal
        and field.path.column != INGESTED_AT
    ]


def _role(field: Field, owner: Entity, columns: set[str]) -> str:
    wanted = vocabulary.event(field.word)
    wanted = wanted if wanted[:1].isalpha() and wanted not in ("day", "time") else owner.name
    taken = {name.rpartition("_")[0] for name in columns if name.endswith(BUCKETS)}
    role = unused(field.name if wanted in taken else wanted, taken)
    columns.update(f"{role}_{grain}" for grain in BUCKETS)
    return role


def _summable(entity: Entity) -> list[Field]:
    identifying = {*entity.key, *(field for each in entity.parents for field in each.fields)}
    not_amounts = (
        vocabulary.IDENTIFIER,
        vocabulary.POSITION,
        vocabulary.CODE,
        vocabulary.NOT_SUMMABLE,
    )
    return [
        field
        for field in entity.fields
        if isinstance(field.type, types.NUMERIC)
        and field not in identifying
        and not (field.question or "%" in field.evidence)
        and not any(pattern.search(field.word) for pattern in not_amounts)
        and not (vocabulary.PROPORTION.search(field.word) and _is_fraction(field))
    ]


def _is_fraction(field: Field) -> bool:
    return field.statistics.highest is not None and 0 < field.statistics.highest < 1


def _sum(metric: Metric, entity: Entity) -> Metric:
    """With a date in the key, the rows may be snapshots, which must not be summed over time."""
    dates = [field for field in entity.key if isinstance(field.type, types.TEMPORAL)]
    if dates and vocabulary.LEVEL.search(metric.field.word):
        evidence = (
            "Named like a level, so a period shows its last date and not the sum of its dates."
        )
        return replace(metric, level_over=dates[0].name, evidence=evidence)
    if dates and len(entity.key) > 1:
        evidence = "Taken to be an amount per date. If it is a balance, make it semi_additive."
        return replace(metric, is_flow=True, evidence=evidence)
    return metric
