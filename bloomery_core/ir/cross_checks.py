"""Checks that span entities. A failure holds back the marts that read them."""

from dataclasses import dataclass
from decimal import Decimal

from bloomery_core.ir.entities import Relationship
from bloomery_core.ir.node import Disposition, Node


@dataclass(frozen=True, kw_only=True)
class ReconcileSide(Node):
    entity: str
    field: str
    agg: str | None
    """None for `entity.field`, whose `by` is the entity's key."""
    by: tuple[str, ...]
    """Fields of `entity`, in the order that pairs them with the other side's."""


@dataclass(frozen=True, kw_only=True)
class Reconcile(Node):
    name: str
    left: ReconcileSide
    right: ReconcileSide
    tolerance: Decimal
    disposition: Disposition

    @property
    def entities(self) -> tuple[str, str]:
        return self.left.entity, self.right.entity


@dataclass(frozen=True, kw_only=True)
class Coverage(Node):
    name: str
    relationship: Relationship
    parent: str
    child: str
    via: tuple[tuple[str, str], ...]
    """Pairs of a field of `child` and a field of `parent`."""
    minimum: int
    disposition: Disposition

    @property
    def entities(self) -> tuple[str, str]:
        return self.parent, self.child
