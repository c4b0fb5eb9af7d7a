"""The warehouse, as the host's own connection reaches it. Each adapter implements this."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, Protocol

from sqlglot import exp

from bloomery_core.base.errors import BloomeryError
from bloomery_core.base.naming import NamingPolicy
from bloomery_core.engines import Dialect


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

    def cursor(self) -> AbstractContextManager[Any]:
        """The driver's own cursor, in one transaction, for what SQL alone cannot do: `COPY`."""
        ...


@contextmanager
def committing(commit: Callable[[], object], rollback: Callable[[], object]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with suppress(Exception):  # if the connection is lost, the first error is the one to show
            rollback()
        raise
    commit()


def explicit_transaction(execute: Callable[[str], object]) -> AbstractContextManager[None]:
    """For an engine that `needs_begin`."""
    execute("BEGIN")
    return committing(lambda: execute("COMMIT"), lambda: execute("ROLLBACK"))
