"""The warehouse as dbt's own profile reaches it. No model is parsed and no spec is compiled."""

import os
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from dbt.adapters.factory import get_adapter_class_by_name
from dbt.config.runtime import load_profile
from dbt.flags import set_flags
from dbt_common.context import set_invocation_context
from dbt_common.events.event_manager_client import cleanup_event_logger
from sqlglot import exp

from bloomery_core.dialects import Dialect, get_dialect
from bloomery_core.folder import ProjectFolder
from bloomery_core.naming import NamingPolicy
from bloomery_core.warehouse import Warehouse, WarehouseError
from bloomery_dbt.profile import dbt_setting, profiles_folder


@dataclass
class _DbtWarehouse:
    dialect: Dialect
    naming: NamingPolicy
    handle: Any
    """The driver's connection. dbt's `execute` would rewrite the SQL and guess at result types."""

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self._transact([sql], returns_rows=True)

    def run(self, statements: Sequence[exp.Expr]) -> list[tuple[Any, ...]]:
        returns_rows = bool(statements) and isinstance(statements[-1], exp.Query)
        return self._transact([*map(self.dialect.render, statements)], returns_rows=returns_rows)

    def _transact(self, statements: list[str], *, returns_rows: bool) -> list[tuple[Any, ...]]:
        with _host_errors(), self._transaction() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return [*map(tuple, cursor.fetchall())] if returns_rows else []

    @contextmanager
    def _transaction(self) -> Iterator[Any]:
        cursor = self.handle.cursor()
        # psycopg2 begins by itself, and on Trino `commit` and `rollback` do nothing.
        session = cursor if self.dialect.name == "duckdb" else self.handle
        if self.dialect.name == "duckdb":
            session.begin()
        try:
            yield cursor
        except BaseException:
            with suppress(Exception):
                session.rollback()
            raise
        session.commit()


@contextmanager
def connect(folder: ProjectFolder, target: str | None = None) -> Iterator[Warehouse]:
    profiles = profiles_folder(folder.root)
    with chdir(folder.root):  # the profile's relative paths start there
        with _host_errors():
            profile = _load_profile(folder.root, profiles, target or dbt_setting("TARGET"))
        dialect = get_dialect(profile.credentials.type)
        config = SimpleNamespace(**vars(profile), flags={}, query_comment=None, quoting={})
        adapter_class: Any = get_adapter_class_by_name(dialect.name)
        adapter = adapter_class(config, get_context("spawn"))
        with _host_errors():
            handle = adapter.acquire_connection("bloomery").handle
    try:
        warehouse = _DbtWarehouse(dialect, folder.naming(profile.target_name), handle)
        dialect.check_version(warehouse.fetch(dialect.version_query)[0][0])
        yield warehouse
    finally:
        adapter.cleanup_connections()
        if dialect.name == "duckdb":
            adapter.connections.close_all_connections()  # or the file stays locked until exit


def _load_profile(root: Path, profiles: Path, target: str | None) -> Any:
    cleanup_event_logger()  # or dbt would log to stdout, among the results
    set_invocation_context(os.environ)
    flags = SimpleNamespace(PROFILES_DIR=str(profiles), LOG_CACHE_EVENTS=False)
    set_flags(flags)  # type: ignore[no-untyped-call]
    return load_profile(str(root), {}, dbt_setting("PROFILE"), target)


@contextmanager
def _host_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each driver has a family of its own
        raise WarehouseError(str(error).strip()) from error
