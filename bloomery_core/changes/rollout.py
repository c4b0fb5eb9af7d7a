"""What it takes, beyond an ordinary build, to bring a warehouse from one version to the next."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from bloomery_core.changes.differences import Comparison
from bloomery_core.changes.flow import closure
from bloomery_core.changes.impact import Impact
from bloomery_core.changes.plan import Plan
from bloomery_core.ir.project import ProjectIR
from bloomery_core.lower.blueprint import Own, Upserted
from bloomery_core.lower.context import Context
from bloomery_core.lower.layout import Layout
from bloomery_core.lower.project import lower_project
from bloomery_core.naming import NamingPolicy


@dataclass(frozen=True)
class Rollout:
    rebuilds: tuple[tuple[Own, ...], ...]
    """Ledgers to fill afresh from their sources, in waves. Each wave may read earlier ones."""
    misfits: tuple[Own, ...]
    """Those of them on whose stored rows an ordinary build may fail."""
    ledgers_below: tuple[Own, ...]
    """Ledgers that depend on those, and need no rebuild themselves."""
    forgetful: frozenset[Own]
    """The ledgers that a rebuild empties first. One that holds history keeps its rows."""
    replays: tuple[str, ...]
    replay_readers: tuple[Own, ...]
    """The first tables that read replayed rows, of those that can be rebuilt without loss."""
    leftovers: tuple[Own, ...]
    """Tables that the specs no longer describe."""


def rollout(plan: Plan, old: ProjectIR | None, new: ProjectIR, naming: NamingPolicy) -> Rollout:
    blueprint = lower_project(new, naming)
    existing = {each.name for each in lower_project(old, naming).relations} if old else set()
    readers, inputs = defaultdict[Own, list[Own]](list), defaultdict[Own, list[Own]](list)
    for relation in blueprint.relations:
        for read in (each for each in relation.inputs if isinstance(each, Own)):
            readers[read].append(relation.name)
            inputs[relation.name].append(read)

    def below(relations: Iterable[Own]) -> set[Own]:
        return closure((each for name in relations for each in readers[name]), readers.__getitem__)

    context = Context(new, naming)
    layouts = {entity.name: Layout(context, entity) for entity in context.entities}
    ledgers = {name: each.judged for name, each in layouts.items() if each.has_ledger}
    impact = Impact(Comparison(old or ProjectIR(), new))
    stale, misfits = (
        {ledgers[name] for name in entities & ledgers.keys()} & existing
        for entities in (impact.reread_entities(), impact.misfit_entities())
    )
    waves, remaining = [], set(stale)
    while remaining:
        waves.append(_ordered(remaining - below(remaining)))
        remaining.difference_update(waves[-1])

    replayable = {each.entity for each in blueprint.replays if ledgers[each.entity] in existing}
    replays = tuple(name for name in plan.replay_scope.entities if name in replayable)
    feeding_ledgers = closure(ledgers.values(), inputs.__getitem__)
    rebuildable = below(ledgers[name] for name in replays) - feeding_ledgers
    return Rollout(
        rebuilds=tuple(waves),
        misfits=_ordered(misfits),
        ledgers_below=_ordered(below(stale).intersection(ledgers.values()) - stale),
        forgetful=frozenset(
            each.name
            for each in blueprint.relations
            if isinstance(each.storage, Upserted) and not each.storage.is_permanent
        ),
        replays=replays,
        replay_readers=_ordered(rebuildable - below(rebuildable)),
        leftovers=_ordered(existing - {each.name for each in blueprint.relations}),
    )


def _ordered(relations: Iterable[Own]) -> tuple[Own, ...]:
    return tuple(sorted(relations, key=str))
