"""Walks any graph that is given as a function from a node to its neighbours."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)


def closure(roots: Iterable[Item], neighbours: Callable[[Item], Iterable[Item]]) -> set[Item]:
    """The roots, and all that they lead to."""
    reached = set(roots)
    pending = list(reached)
    while pending:
        fresh = set(neighbours(pending.pop())) - reached
        reached |= fresh
        pending += fresh
    return reached
