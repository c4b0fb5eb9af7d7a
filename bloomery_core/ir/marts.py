"""Marts: one row per base row, with related entities flattened in."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from bloomery_core.ir.entities import Relationship
from bloomery_core.ir.node import Disposition, Materialization, Metadata, Node, Partition
from bloomery_core.ir.terms import Const, Term
from bloomery_core.types import LogicalType

BUCKETS = ("day", "week", "month", "quarter", "year")
HAS_QUALITY_FLAGS = "has_quality_flags"


@dataclass(frozen=True, kw_only=True)
class Hop(Node):
    """A `via` step. Its `prefix` names it; the base's prefix is the empty string."""

    relationship: Relationship
    prefix: str
    origin: str
    """The prefix of the hop that this one starts from."""
    entity: str
    on: tuple[tuple[str, str], ...]
    """Pairs of a field of the origin's entity and a field of `entity`."""
    as_of: str | None = None
    """A column of the mart that comes from the base or an earlier step."""
    reads_current: bool = False


@dataclass(frozen=True, kw_only=True)
class Ascent(Node):
    """One step of a summary from a child entity to its parent."""

    relationship: Relationship
    child: str
    parent: str
    on: tuple[tuple[str, str], ...]
    """Pairs of a field of `child` and a field of `parent`."""


@dataclass(frozen=True, kw_only=True)
class Summary(Node):
    """A `summarize` step. Of a type2 entity on its path, it reads the current versions."""

    path: tuple[Ascent, ...]
    """From the summarized entity up to the base."""


@dataclass(frozen=True)
class Flattened:
    """A field of the base, or of the hop with this prefix."""

    prefix: str
    entity: str
    field: str


@dataclass(frozen=True)
class Bucket:
    """A date role's bucket of an earlier column of the mart."""

    column: str
    role: str
    grain: str
    zone: str | None = None


@dataclass(frozen=True)
class Aggregate:
    """A column of `Mart.summaries[summary]`. Its terms read the summarized entity's fields."""

    summary: int
    agg: str
    value: Term
    where: Term | None = None


@dataclass(frozen=True)
class QualityFlagged:
    """Whether the base row carries any flag."""


@dataclass(frozen=True, kw_only=True)
class MartColumn(Node):
    name: str
    type: LogicalType
    origin: Flattened | Bucket | Aggregate | QualityFlagged


@dataclass(frozen=True, kw_only=True)
class MartAssert(Node):
    name: str
    agg: Literal["avg", "count", "max", "min", "sum"]
    value: Term
    """Over the mart's columns."""
    by: tuple[str, ...]
    minimum: Const | None
    maximum: Const | None
    disposition: Disposition


@dataclass(frozen=True, kw_only=True)
class Mart(Node):
    name: str
    grain: str
    base: str
    columns: tuple[MartColumn, ...]
    """The base's fields, what each step adds in authored order, then `has_quality_flags`."""
    hops: tuple[Hop, ...] = ()
    summaries: tuple[Summary, ...] = ()
    measures: tuple[str, ...] = ()
    asserts: tuple[MartAssert, ...] = ()
    reads_current: bool = False
    materialization: Materialization = Materialization.FULL
    partition_by: tuple[Partition, ...] = ()
    cost_hint: int = 1
    metadata: Metadata = Metadata()

    @cached_property
    def column_named(self) -> dict[str, MartColumn]:
        return {column.name: column for column in self.columns}
