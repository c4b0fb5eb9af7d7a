"""Trees in, one engine's SQL out. A folder here that defines `ENGINE` is an engine."""

from importlib import import_module

from bloomery_core.base.engine_names import DIALECT_NAMES
from bloomery_core.base.errors import UnsupportedByTarget
from bloomery_core.engines.base.embedding import Embedding
from bloomery_core.engines.base.engine import Engine

__all__ = ["DIALECT_NAMES", "Dialect", "Embedding", "Engine", "get_dialect"]

Dialect = Engine


def get_dialect(name: str) -> Engine:
    if name not in DIALECT_NAMES:
        raise UnsupportedByTarget(
            f"bloomery has no dialect for the engine '{name}'",
            hint=f"use one of {', '.join(DIALECT_NAMES)}",
        )
    engine: Engine = import_module(f"{__name__}.{name}").ENGINE
    return engine
