"""Keeps the cycle collector out of the way of work that mostly builds."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


@contextmanager
def collection_paused() -> Iterator[None]:
    """At the usual rate, searching for garbage doubles a large compile's time.

    The pause does end now and then, so that cycles such as SQL trees cannot fill the memory.
    """
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def kept_from_collection() -> Iterator[None]:
    """For work whose result lives on: the collector skips it from now on, in forks too.

    Each use hands back what the last one kept, so a server that reloads does not leak.
    """
    if gc.get_freeze_count():
        gc.unfreeze()
        gc.collect()
    with collection_paused():
        yield
        gc.freeze()
