"""What the catalog says about fields, whichever source fills them."""

from dataclasses import dataclass

from bloomery_core.base.types import LogicalType
from bloomery_core.ir.node import Node


@dataclass(frozen=True, kw_only=True)
class CanonicalField(Node):
    name: str
    entity: str
    type: LogicalType
    id: str | None = None
    unit: str | None = None
    tax_basis: str | None = None
    currency: str | None = None
    description: str | None = None


@dataclass(frozen=True, kw_only=True)
class CanonicalRelationship(Node):
    from_entity: str
    to_entity: str
    via: str
    cardinality: str
