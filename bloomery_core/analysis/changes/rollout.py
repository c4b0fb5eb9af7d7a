"""What it takes, beyond an ordinary build, to bring a warehouse from one version to the next."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from bloomery_core.analysis.changes.differences import Comparison
from bloomery_core.analysis.changes.impact import Impact
from bloomery_core.analysis.changes.plan import Plan
from bloomery_core.base.graphs import closure
from bloomery_core.base.naming import NamingPolicy
from bloomery_core.ir.project import ProjectIR
from bloomery_core.lower.blueprint import Own
from bloomery_core.lower.context import Context
from bloomery_core.lower.entity.layout import Layout
from bloomery_core.lower.project import lower_project


@dataclass(frozen=True)
class Rollout:
    leftovers: tuple[Own, ...]
    """Published tables that the specs no longer describe."""
    rebuilds: tuple[tuple[Own, ...], ...] = ()
    """Ledgers to fill afresh from their sources, in waves. Each wave may read earlier ones."""
    misfits: tuple[Own, ...] = ()
    """Those of them on whose stored rows an ordinary build may fail."""
    ledgers_below: tuple[Own, ...] = ()
    """Ledgers that depend on those, and need no rebuild themselves."""
    forgetful: frozenset[Own] = frozenset()
    """The ledgers from which a rebuild drops departed rows. One that holds history keeps them."""
    replays: tuple[str, ...] = ()
    replay_readers: tuple[Own, ...] = ()
    """The first tables that read replayed rows, of those that can be rebuilt without loss."""


def rollout(plan: Plan, old: ProjectIR | None, new: ProjectIR, naming: NamingPolicy) -> Rollout:
    before, after = Context(old or ProjectIR(), naming), Context(new, naming)
    leftovers = _ordered(_published(before) - _published(after))
    ledgers = _ledgers(after)
    filled = ledgers.keys() & _ledgers(before).keys()
    impact = Impact(Comparison(before.ir, new))
    # An ordinary build applies an edit to every row in the source, except a closed version.
    dated = {each.name for each in after.entities if Layout(after, each).is_dated}
    misfits = filled & impact.misfit_entities() - dated
    stale = {ledgers[name] for name in misfits | filled & dated & impact.reread_entities()}
    if not stale and filled.isdisjoint(plan.replay_scope.entities):
        return Rollout(leftovers)

    blueprint = lower_project(new, naming)
    readers, inputs = defaultdict[Own, list[Own]](list), defaultdict[Own, list[Own]](list)
    for relation in blueprint.relations:
        for read in (each for each in relation.inputs if isinstance(each, Own)):
            readers[read].append(relation.name)
            inputs[relation.name].append(read)

    def below(relations: Iterable[Own]) -> set[Own]:
        return closure((each for name in relations for each in readers[name]), readers.__getitem__)

    waves, remaining = [], set(stale)
    while remaining:
        waves.append(_ordered(remaining - below(remaining)))
        remaining.difference_update(waves[-1])

    replayable = filled & {each.entity for each in blueprint.replays}
    replays = tuple(name for name in plan.replay_scope.entities if name in replayable)
    feeding_ledgers = closure(ledgers.values(), inputs.__getitem__)
    rebuildable = below(ledgers[name] for name in replays) - feeding_ledgers
    return Rollout(
        leftovers,
        rebuilds=tuple(waves),
        misfits=_ordered(ledgers[name] for name in misfits),
        ledgers_below=_ordered(below(stale).intersection(ledgers.values()) - stale),
        forgetful=frozenset(
            ledgers[each.name]
            for each in after.entities
            if not (each.removes_deletes or each.history)
        ),
        replays=replays,
        replay_readers=_ordered(rebuildable - below(rebuildable)),
    )


def _ledgers(context: Context) -> dict[str, Own]:
    layouts = (Layout(context, entity) for entity in context.entities)
    return {layout.entity.name: layout.judged for layout in layouts if layout.has_ledger}


def _published(context: Context) -> set[Own]:
    return {
        *(context.silver(entity.name) for entity in context.entities),
        *(context.mart(mart.name) for mart in context.ir.marts),
        *(context.mart(rollup.name) for rollup in context.ir.rollups),
    }


def _ordered(relations: Iterable[Own]) -> tuple[Own, ...]:
    return tuple(sorted(relations, key=str))
