"""Keeps the cycle collector out of the way of work that only builds."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collection_paused() -> Iterator[None]:
    """Searching a growing heap for garbage that is not there doubles a large compile's time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def kept_from_collection() -> Iterator[None]:
    """For work whose result lives on: the collector skips it from now on, in forks too.

    Each use hands back what the last one kept, so a server that reloads does not leak.
    """
    gc.unfreeze()
    gc.collect()
    with collection_paused():
        yield
        gc.freeze()
