"""A rollout, spelled as each host's commands."""

from collections.abc import Iterable, Iterator

from bloomery.targets.hosts import BUILD_COMMANDS
from bloomery_core.analysis.changes.rollout import Rollout
from bloomery_core.lower.blueprint import ALLOW_LOSS, Own


def instructions(rollout: Rollout, host: str) -> list[str]:
    """Lines for a shell: commands to run in order, and comments."""
    return list(_on_dbt(rollout) if host == "dbt" else _on_sqlmesh(rollout))


def _on_dbt(rollout: Rollout) -> Iterator[str]:
    # A bare --full-refresh would also rebuild the ledgers that are right as they stand.
    for position, wave in enumerate(rollout.rebuilds):
        waiting = (ledger for later in rollout.rebuilds[position:] for ledger in later)
        yield f"dbt build --exclude {' '.join(f'{_entity(ledger)}+' for ledger in waiting)}"
        yield from _loss(rollout, wave)
        refresh = f"dbt run --full-refresh --select {' '.join(map(_entity, wave))}"
        yield _allowing(rollout, wave) + refresh
    yield BUILD_COMMANDS["dbt"]
    if rollout.replays:
        yield from _replays(rollout)
        yield BUILD_COMMANDS["dbt"]
    if rollout.leftovers:
        tables = ", ".join(map(str, rollout.leftovers))
        yield f"# dbt never drops a table. No longer built: {tables}"


def _on_sqlmesh(rollout: Rollout) -> Iterator[str]:
    # A restatement ignores local edits, so it comes after the plan that has to succeed first.
    at_once = rollout.misfits
    yield from _loss(rollout, at_once)
    switch = f"BLOOMERY_REBUILD={','.join(map(str, at_once))} " if at_once else ""
    yield switch + BUILD_COMMANDS["sqlmesh"]
    if stale := [ledger for wave in rollout.rebuilds for ledger in wave if ledger not in at_once]:
        # A restatement reaches every model downstream.
        yield from _loss(rollout, [*stale, *rollout.ledgers_below])
        yield _allowing(rollout, stale) + _restate(stale)
    yield from _replays(rollout)
    if rollout.replay_readers:
        yield _restate(rollout.replay_readers)


def _loss(rollout: Rollout, ledgers: Iterable[Own]) -> Iterator[str]:
    forgetful = (ledger for ledger in ledgers if ledger in rollout.forgetful)
    if entities := ",".join(map(_entity, forgetful)):
        yield f"# Rows that have left the source stop this. To drop them: {ALLOW_LOSS}={entities}"


def _allowing(rollout: Rollout, ledgers: Iterable[Own]) -> str:
    """Only a rebuild that may lose rows applies an edit to closed versions."""
    entities = ",".join(_entity(ledger) for ledger in ledgers if ledger not in rollout.misfits)
    return f"{ALLOW_LOSS}={entities} " if entities else ""


def _entity(ledger: Own) -> str:
    """On dbt it also selects the helpers. A published table must be rebuilt with its ledger."""
    return ledger.name.rpartition("__")[0]


def _restate(relations: Iterable[Own]) -> str:
    return " ".join([BUILD_COMMANDS["sqlmesh"], *(f"--restate-model {each}" for each in relations)])


def _replays(rollout: Rollout) -> Iterator[str]:
    return (f"bloomery replay {entity}" for entity in rollout.replays)
