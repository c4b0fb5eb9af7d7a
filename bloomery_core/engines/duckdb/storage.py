"""DuckDB skips each block of rows whose least and greatest values rule it out."""

from bloomery_core.engines.base.storage import TableDesign, TableStorage
from bloomery_core.engines.base.syntax import Syntax
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Relation


def _design(syntax: Syntax, relation: Relation) -> TableDesign:
    query, order = relation.query, [*map(sql.column, relation.cluster_by)]
    return TableDesign(query.order_by(*order, append=False) if order else query)


STORAGE = TableStorage(
    design=_design, macro_files=("duckdb/storage.sql", "duckdb/swap.sql"), can_take_over=True
)
