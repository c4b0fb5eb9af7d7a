"""Gives each mart a count, and a sum of what plainly adds up. The rest is only offered."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import prod

from bloomery.onboarding.drafting.amounts import SUMMED, Role, role_of
from bloomery.onboarding.drafting.doubts import Doubts
from bloomery.onboarding.drafting.model import Entity, Field, Mart, Metric
from bloomery.onboarding.drafting.profiles import Profiler
from bloomery_core.base import types
from bloomery_core.base.naming import MAX_NAME_BYTES, unused
from bloomery_core.ir.marts import BUCKETS


def draft_metrics(marts: Mapping[Entity, Mart], taken: set[str], profiler: Profiler) -> None:
    """`taken` holds the names of the project's metrics."""
    found = {entity: list(_metrics(entity, profiler)) for entity, m in marts.items() if m.dates}
    repeats = Counter(name for metrics in found.values() for name in {m.name for m in metrics})
    taken = taken | {column for entity, mart in marts.items() for column in _columns(entity, mart)}
    for entity, metrics in found.items():
        others = set(taken)
        for metric in metrics:
            name = metric.name
            if not metric.agg.startswith("count") and (repeats[name] > 1 or name in others):
                name = name.replace("_", f"_{entity.name}_", 1)
            taken.add(name := unused(name[: MAX_NAME_BYTES - 4], taken))
            marts[entity].metrics.append(replace(metric, name=name))


def _columns(entity: Entity, mart: Mart) -> Iterator[str]:
    yield from (field.name for field in entity.fields)
    for reference, prefix in mart.joins.items():
        yield from (prefix + field.name for field in reference.parent.fields)
    yield from (f"{role}_{grain}" for role in mart.dates for grain in BUCKETS)


def _metrics(entity: Entity, profiler: Profiler) -> Iterator[Metric]:
    profiler.progress.begin(f"looking for what adds up in {entity.table}")
    if own := entity.repeated_id:
        evidence = f"Several rows share one {own.name}."
        yield Metric(f"{entity.name}_count", "count_distinct", own, evidence)
    yield Metric(f"{entity.name}_{'row_' * entity.has_lines}count", "count", entity.key[0])

    roles = {f: role for f in entity.fields if (role := role_of(f, entity)) != Role.LABEL}
    doubts = Doubts(entity, roles, profiler)
    for field, role in roles.items():
        if role == Role.PROPORTION and doubts.is_term_of_a_sum(field):
            roles[field] = role = Role.AMOUNT
        metric = _sum(entity, field, role)
        if role in (Role.PRICE, Role.RATE):
            doubt = f"{field.name} is {role.value}, which does not add up"
            yield Metric(f"average_{_noun(field, role)}", "avg", field, doubt=doubt)
        elif role not in SUMMED and not (metric.level_over and _is_complete(entity)):
            yield replace(metric, doubt=f"{field.name} is {role.value}")
        elif doubt := doubts.about(field) or "":
            yield replace(
                metric, doubt=f"{field.name} is not summed. It {doubt}", needs_review=True
            )
        else:
            yield metric


def _sum(entity: Entity, field: Field, role: Role) -> Metric:
    """With a date in the key, the rows may be snapshots, which must not be summed over time."""
    metric = Metric(f"total_{_noun(field, role)}", "sum", field)
    dates = [part for part in entity.key if isinstance(part.type, types.TEMPORAL)]
    if role == Role.LEVEL and dates:
        evidence = (
            "Named like a level, so a period shows its last date and not the sum of its dates."
        )
        return replace(metric, level_over=dates[0].name, evidence=evidence)
    if dates and len(entity.key) > 1:
        evidence = "Taken to be an amount per date. If it is a balance, make it semi_additive."
        return replace(metric, is_flow=True, evidence=evidence)
    return metric


def _is_complete(entity: Entity) -> bool:
    """Whether each date has a row for each thing, so that the last date holds every last value."""
    return prod(part.statistics.distinct for part in entity.key) == entity.rows


def _noun(field: Field, role: Role) -> str:
    """A metric's name takes no other scripts."""
    if field.name.isascii():
        return field.name
    return "value" if role == Role.UNKNOWN else role.name.lower()
