"""Iceberg's partitioning and sort order."""

from collections.abc import Iterable

from bloomery_core.engines.base.storage import TableDesign, TableStorage
from bloomery_core.engines.base.syntax import Syntax
from bloomery_core.lower.blueprint import Relation


def _design(syntax: Syntax, relation: Relation) -> TableDesign:
    named = ((syntax.quote(each.column.lower()), each.transform) for each in relation.partition_by)
    partitions = tuple(f"{by.removesuffix('s')}({name})" if by else name for name, by in named)
    order = [syntax.quote(name.lower()) for name in relation.cluster_by]
    properties = {"sorted_by": _array(order)} if order else {}
    stated = ({"partitioning": _array(partitions)} if partitions else {}) | properties
    return TableDesign(
        relation.query,
        partitions=partitions,
        properties=properties,
        dbt_config={"properties": stated} if stated else {},
    )


def _array(fields: Iterable[str]) -> str:
    return "ARRAY[" + ", ".join(f"'{each}'" for each in fields) + "]"


STORAGE = TableStorage(
    design=_design, can_add_not_null=False, has_transactions=False, has_views=False
)
