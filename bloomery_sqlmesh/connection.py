"""The warehouse through the project's own gateway, as the `prod` environment shows it."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlglot import exp
from sqlmesh import Context
from sqlmesh.core.constants import PROD
from sqlmesh.core.dialect import normalize_model_name
from sqlmesh.core.snapshot import SnapshotTableInfo

from bloomery_core.base.errors import BloomeryError
from bloomery_core.base.naming import Address, NamingPolicy, TargetNaming
from bloomery_core.engines import Dialect, Embedding, get_dialect
from bloomery_core.lower.blueprint import HostModel, Input, Own, Published, input_of
from bloomery_core.project.folder import ProjectFolder
from bloomery_core.warehouse import Warehouse, WarehouseError, explicit_transaction
from bloomery_sqlmesh.runtime.pointers import TablePointers


@contextmanager
def connect(folder: ProjectFolder, target: str | None = None) -> Iterator[Warehouse]:
    """`target` is a gateway. The specs are not compiled, and nothing needs to be built yet."""
    with _reported("SQLMesh could not connect"):
        context = Context(paths=folder.root, gateway=target, load=False)
    try:
        with _reported("SQLMesh could not connect"):
            gateway = _Gateway(context, folder)
            [(version,)] = context.engine_adapter.fetchall(gateway.dialect.version_query)
        gateway.dialect.check_version(version)
        gateway.dialect.check_settings(gateway.fetch)
        yield gateway
    finally:
        context.close()
        context.engine_adapter.close()


class _Gateway:
    def __init__(self, context: Context, folder: ProjectFolder) -> None:
        self._context, self._adapter = context, context.engine_adapter
        self.dialect = get_dialect(self._adapter.dialect)
        self._own_cursor = self.dialect.client.own_cursor(
            self._adapter.connection, context.default_catalog, context.connection_config
        )
        written = folder.naming(context.selected_gateway)
        tables = _ProdTables(self.dialect, context)
        self.naming: NamingPolicy = _DeployedNaming(**vars(written), tables=tables)

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with _reported("the warehouse refused a query"), self._adapter.transaction():
            (self._own_cursor or self._adapter).execute(sql)
            return self.dialect.client.fetched(self._cursor)

    def run(self, statements: Sequence[exp.Expr]) -> list[tuple[Any, ...]]:
        tables = _ProdTables(self.dialect, self._context)
        texts = [self.dialect.render(statement, tables) for statement in statements]
        written = {input_of(s.this) for s in statements if isinstance(s.this, exp.Table)}
        rows: list[tuple[Any, ...]] = []
        with _reported("the warehouse refused a statement"), self._transaction():
            for statement, text in zip(statements, texts, strict=True):
                (self._own_cursor or self._adapter).execute(text)
                is_query = isinstance(statement, exp.Query)
                rows = self.dialect.client.fetched(self._cursor) if is_query else []
            for relation in written:
                if isinstance(relation, Own):
                    TablePointers(self._adapter, tables.snapshot(relation)).outdate_copy()
        return rows

    @contextmanager
    def cursor(self) -> Iterator[Any]:
        with _reported("the warehouse refused a statement"), self._transaction():
            yield self._cursor

    @property
    def _cursor(self) -> Any:
        return self._own_cursor or self._adapter.cursor

    def _transaction(self) -> AbstractContextManager[None]:
        if self.dialect.needs_begin:
            return explicit_transaction(self._adapter.execute)
        return self._adapter.transaction()


@dataclass(frozen=True, kw_only=True)
class _DeployedNaming(TargetNaming):
    tables: "_ProdTables"

    def host_model(self, name: str, declared_in: str | None) -> Address | None:
        return None if declared_in else self.tables.view_of(name)


class _ProdTables(Embedding):
    """What readers see are views. This names the tables behind them, which can be written."""

    def __init__(self, dialect: Dialect, context: Context) -> None:
        super().__init__(dialect)
        self._context = context

    def relation(self, source: Input) -> str:
        if isinstance(source, Published) and source.is_receipt:  # a view, and no model's
            return super().relation(source.name)
        if isinstance(source, HostModel):
            raise _not_built(source.name)  # or the naming would have found it
        if isinstance(source, Own):
            return self._quoted(self.snapshot(source).table_name())
        return super().relation(source)

    def snapshot(self, relation: Own) -> SnapshotTableInfo:
        name = normalize_model_name(
            super().relation(relation), self._context.default_catalog, self.dialect.name
        )
        if name not in self._deployed:
            raise _not_built(relation)
        return self._deployed[name]

    def view_of(self, model: str) -> Address | None:
        """Of a hand-written model, by its unqualified name."""
        for snapshot in self._deployed.values():
            view = exp.to_table(snapshot.name)
            if view.name.lower() == model.lower() and not snapshot.is_external:
                is_elsewhere = view.catalog != self._context.default_catalog
                return Address(view.catalog if is_elsewhere else None, view.db, view.name)
        return None

    @cached_property
    def _deployed(self) -> dict[str, SnapshotTableInfo]:
        with _reported("SQLMesh could not read its state"):
            prod = self._context.state_reader.get_environment(PROD)
        if prod and not prod.finalized_ts:
            raise WarehouseError(
                "the last plan for prod has not finished", hint="run `sqlmesh plan` again first"
            )
        return {snapshot.name: snapshot for snapshot in prod.snapshots} if prod else {}

    def _quoted(self, table: str) -> str:
        return exp.to_table(table).sql(self.dialect.name, identify=True)


def _not_built(name: object) -> WarehouseError:
    return WarehouseError(f"{name} is not built yet", hint="run `sqlmesh plan` first")


@contextmanager
def _reported(what: str) -> Iterator[None]:
    """Drivers share no base class, and `config.py` may raise anything."""
    try:
        yield
    except BloomeryError:
        raise
    except Exception as error:
        raise WarehouseError(f"{what}: {str(error).strip()}") from error
