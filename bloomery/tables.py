"""Tables that no spec describes: what the warehouse says about them, and plain SQL on them."""

import re
from collections.abc import Iterable

from sqlglot import exp

from bloomery_core import types
from bloomery_core.dialects import Embedding
from bloomery_core.lower.blueprint import External
from bloomery_core.naming import Layer
from bloomery_core.types import DecimalType, LogicalType
from bloomery_core.warehouse import Warehouse

_TYPE_PATTERNS = {
    r".*\[\d*\]|array.*|json.*|(struct|row|map)\(.*|variant": types.VARIANT,
    r"varchar.*|char.*|text": types.STRING,
    r"u?(tinyint|smallint|integer)|bigint": types.INT,
    r"double.*|real|float": types.FLOAT,
    r"boolean": types.BOOL,
    r"date": types.DATE,
    r"timestamp.*": types.TIMESTAMP,
}
_DECIMAL = re.compile(r"(?:decimal|numeric)\((\d+), ?(\d+)\)")
# PostgreSQL alone keeps a decimal's digits out of `data_type`.
_POSTGRES_TYPE = (
    "CASE WHEN data_type = 'numeric' AND numeric_precision IS NOT NULL "
    "THEN concat('numeric(', numeric_precision, ',', numeric_scale, ')') ELSE data_type END"
)


def in_bronze(warehouse: Warehouse, name: str) -> External:
    return External(None, *warehouse.naming.relation(name, Layer.BRONZE))


def qualified(warehouse: Warehouse, table: External) -> str:
    return Embedding(warehouse.dialect).relation(table)


def execute(warehouse: Warehouse, statements: Iterable[str]) -> None:
    """Run SQL as it is, in one transaction where the engine has them."""
    warehouse.run([exp.Var(this=statement) for statement in statements])


def tables_in(
    warehouse: Warehouse, schema: str, catalog: str | None = None
) -> dict[str, dict[str, LogicalType]]:
    """The columns of each table, in order. A type that specs do not have is `UNKNOWN`."""
    engine = warehouse.dialect.name
    view, conditions = "information_schema.columns", [f"lower(table_schema) = {text(schema)}"]
    if engine == "trino":
        # Its names are in lower case already, and it lists every schema unless told one exactly.
        conditions = [f"table_schema = {text(schema)}"]
        view = f"{warehouse.dialect.quote(catalog)}.{view}" if catalog else view
    else:
        conditions.append(f"table_catalog = {text(catalog) if catalog else 'current_database()'}")
    data_type = _POSTGRES_TYPE if engine == "postgres" else "data_type"
    rows = warehouse.fetch(
        f"SELECT table_name, column_name, {data_type} "
        f"FROM {view} WHERE {' AND '.join(conditions)} ORDER BY table_name, ordinal_position"
    )
    tables: dict[str, dict[str, LogicalType]] = {}
    for table, column, physical in rows:
        tables.setdefault(table, {})[column] = logical_type(physical)
    return tables


def logical_type(physical: str) -> LogicalType:
    physical = physical.lower()
    if (decimal := _DECIMAL.fullmatch(physical)) and int(decimal[1]) <= types.MAX_PRECISION:
        return DecimalType(int(decimal[1]), int(decimal[2]))
    found = (t for pattern, t in _TYPE_PATTERNS.items() if re.fullmatch(pattern, physical))
    return next(found, types.UNKNOWN)


def text(value: str) -> str:
    """A string literal, which the three engines spell alike."""
    return "'" + value.replace("'", "''") + "'"
