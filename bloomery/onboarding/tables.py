"""Tables that no spec describes: what the warehouse says about them, and plain SQL on them."""

from collections.abc import Iterable

from sqlglot import exp

from bloomery_core.base.naming import Layer, source_schema
from bloomery_core.base.types import LogicalType
from bloomery_core.engines import Embedding
from bloomery_core.lower.blueprint import External
from bloomery_core.warehouse import Warehouse


def in_bronze(warehouse: Warehouse, name: str) -> External:
    schema, table = warehouse.naming.relation(name, Layer.BRONZE)
    return External(*source_schema(warehouse.naming, schema), table)


def qualified(warehouse: Warehouse, table: External) -> str:
    return Embedding(warehouse.dialect).relation(table)


def execute(warehouse: Warehouse, statements: Iterable[str]) -> None:
    """Run SQL as it is, in one transaction where the engine has them."""
    warehouse.run([exp.Var(this=statement) for statement in statements])


def tables_in(
    warehouse: Warehouse, schema: str, catalog: str | None = None
) -> dict[str, dict[str, LogicalType]]:
    """The columns of each table, in order. A type that specs do not have is `UNKNOWN`."""
    client = warehouse.dialect.client
    tables: dict[str, dict[str, LogicalType]] = {}
    for table, column, reported in client.columns_in(warehouse.fetch, schema, catalog):
        tables.setdefault(table, {})[column] = client.logical_type(reported)
    return tables
