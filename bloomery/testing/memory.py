"""A warehouse that lives in this process, and needs no host."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from sqlglot import exp

from bloomery_core.base.engine_names import DEFAULT_ENGINE
from bloomery_core.base.naming import DefaultNaming, NamingPolicy
from bloomery_core.engines import get_dialect
from bloomery_core.warehouse import WarehouseError


class MemoryWarehouse:
    def __init__(self) -> None:
        self.dialect = get_dialect(DEFAULT_ENGINE)
        self.naming: NamingPolicy = DefaultNaming()
        self._driver = import_module(self.dialect.driver)
        # For a few rows, more threads cost more than they save.
        self.connection = self._driver.connect(config={"threads": 1})

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with self.cursor() as cursor:
            return list(cursor.execute(sql).fetchall())

    def run(self, statements: Sequence[exp.Expr]) -> list[tuple[Any, ...]]:
        results = [self.fetch(self.dialect.render(each)) for each in statements]
        return results[-1] if statements and isinstance(statements[-1], exp.Query) else []

    @contextmanager
    def cursor(self) -> Iterator[Any]:
        try:
            yield self.connection
        except self._driver.Error as error:
            raise WarehouseError(str(error).strip()) from error
