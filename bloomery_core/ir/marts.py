"""Marts: one row per base row, with related entities flattened in."""

from dataclasses import dataclass, field
from functools import cached_property

from bloomery_core.ir.entities import Relationship
from bloomery_core.ir.node import Disposition, Materialization, Metadata, Node, Partition
from bloomery_core.ir.terms import Const, Term, names_in
from bloomery_core.location import Location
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
    is_reversed: bool = False
    """Whether it leads from the relationship's `to` back to its `from`."""

    @property
    def is_to_one(self) -> bool:
        many = "many_to_one" if self.is_reversed else "one_to_many"
        return self.relationship.cardinality != many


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
    agg: str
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
    metadata: Metadata = field(default_factory=Metadata)
    places: dict[str, Location] = field(default_factory=dict, compare=False, repr=False)
    """Where its keys were written."""

    def place_of(self, *keys: str) -> Location:
        """That of the first of `keys` that was written."""
        return next((self.places[key] for key in keys if key in self.places), self.at)

    @cached_property
    def column_named(self) -> dict[str, MartColumn]:
        return {column.name: column for column in self.columns}

    @property
    def entities_read(self) -> tuple[str, ...]:
        children = (ascent.child for summary in self.summaries for ascent in summary.path)
        return tuple(dict.fromkeys((self.base, *(hop.entity for hop in self.hops), *children)))

    def fields_behind(self, column: MartColumn) -> list[tuple[str, str]]:
        """The entities and fields whose values `column` shows. A count shows none."""
        match column.origin:
            case Flattened(_, entity, name):
                return [(entity, name)]
            case Bucket(of):
                return self.fields_behind(self.column_named[of])
            case Aggregate(summary, agg, value) if not agg.startswith("count"):
                return [(self.summaries[summary].path[0].child, name) for name in names_in(value)]
        return []
