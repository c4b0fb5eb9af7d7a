"""Trees in, one engine's SQL out."""

from importlib import import_module

from bloomery_core.dialects.base import Dialect, Embedding
from bloomery_core.errors import UnsupportedByTarget

__all__ = ["DIALECT_NAMES", "Dialect", "Embedding", "get_dialect"]

DIALECT_NAMES = ("duckdb", "postgres", "trino")


def get_dialect(name: str) -> Dialect:
    if name not in DIALECT_NAMES:
        raise UnsupportedByTarget(
            f"bloomery has no dialect for the engine '{name}'",
            hint=f"use one of {', '.join(DIALECT_NAMES)}",
        )
    dialect: Dialect = import_module(f"{__name__}.{name}").DIALECT
    return dialect
