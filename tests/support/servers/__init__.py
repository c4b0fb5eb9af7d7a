"""Real servers on 127.0.0.1. Each context manager gives the variables that a project connects by.

A server starts on first use, serves every later test of the run, and stops when the run ends.
Where `BLOOMERY_TEST_REUSE` is set, the servers are those that `PG*` and `TRINO_*` already name.
"""

import atexit
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache

from tests.support.servers import postgres_server, trino_server

Server = AbstractContextManager[dict[str, str]]

_running = ExitStack()
atexit.register(_running.close)


def postgres() -> Server:
    """Its sessions are not in UTC, and its user may create databases and roles."""
    return _shared("PG", postgres_server.started)


def trino(*, worker: bool = False) -> Server:
    """With an Iceberg catalog. With `worker`, a cluster of two nodes that stops with the block."""
    return trino_server.started(worker=True) if worker else _shared("TRINO_", trino_server.started)


@contextmanager
def _shared(prefix: str, start: Callable[[], Server]) -> Iterator[dict[str, str]]:
    if os.environ.get("BLOOMERY_TEST_REUSE"):
        yield {name: value for name, value in os.environ.items() if name.startswith(prefix)}
    else:
        yield dict(_started(start))


@cache
def _started(start: Callable[[], Server]) -> dict[str, str]:
    return _running.enter_context(start())
