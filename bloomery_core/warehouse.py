"""The warehouse, as the host's own connection reaches it. Each adapter implements this."""

from collections.abc import Sequence
from typing import Any, Protocol

from sqlglot import exp

from bloomery_core.dialects import Dialect
from bloomery_core.errors import BloomeryError
from bloomery_core.naming import NamingPolicy


class WarehouseError(BloomeryError):
    """The host could not connect, or the engine refused a statement."""


class Warehouse(Protocol):
    dialect: Dialect
    naming: NamingPolicy
    """Where the chosen target or environment shows the project's relations to readers."""

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        """The rows of a query, which is sent as it is. Decimals stay exact."""
        ...

    def run(self, statements: Sequence[exp.Expr]) -> list[tuple[Any, ...]]:
        """Run blueprint statements on the tables behind its relations, in one transaction
        where the engine has them. If the last is a query, return its rows."""
        ...
