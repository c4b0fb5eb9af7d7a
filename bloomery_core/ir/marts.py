"""Marts: one row per base row, with related entities flattened in."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from bloomery_core.base.location import Location
from bloomery_core.base.types import LogicalType
from bloomery_core.ir.aggregates import Window
from bloomery_core.ir.calendar import BUCKETS as BUCKETS, Calendar
from bloomery_core.ir.entities import Relationship
from bloomery_core.ir.node import (
    Classification,
    Disposition,
    Materialization,
    Metadata,
    Node,
    Partition,
)
from bloomery_core.ir.terms import RUN_DATE, Const, Ref, Term, walk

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
    parents: tuple[Ascent, ...] = ()
    """Those of the summarized entity that its terms read, as `relationship.field`."""

    @property
    def joins(self) -> tuple[Ascent, ...]:
        return (*self.path, *self.parents)

    def field_of(self, name: str) -> tuple[str, str]:
        """The entity and the field that a name in its terms stands for."""
        relationship, _, field = name.rpartition(".")
        parents = (each.parent for each in self.parents if each.relationship.name == relationship)
        return next(parents, self.path[0].child), field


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
    calendar: Calendar = field(default_factory=Calendar)

    @property
    def period(self) -> str:
        """Its grain in words."""
        return self.calendar.describe(self.grain)


@dataclass(frozen=True)
class Aggregate:
    """A column of `Mart.summaries[summary]`. Its terms read the summarized entity's fields."""

    summary: int
    agg: str
    value: Term
    where: Term | None = None
    per_row: bool = False
    order: tuple[tuple[Term, bool], ...] = ()
    """Each term of `order_by`, and whether it descends."""
    parameter: Const | None = None
    """The `separator`, or `p`."""
    default: Const | None = None

    @property
    def terms(self) -> Iterator[Term]:
        yield from filter(None, (self.value, self.where, *(term for term, _ in self.order)))


@dataclass(frozen=True)
class Computed:
    """A value of `columns`. It reads the columns before it, hidden ones included."""

    value: Term
    stated: Classification | None = None


@dataclass(frozen=True)
class QualityFlagged:
    """Whether the base row carries any flag."""


@dataclass(frozen=True, kw_only=True)
class MartColumn(Node):
    name: str
    type: LogicalType
    origin: Flattened | Bucket | Aggregate | Computed | QualityFlagged
    inherited: str | None = None
    """Its name in the mart that this one is stacked on, which has computed it already."""
    description: str | None = None
    classification: Classification | None = None
    """The highest of those that its value reads."""

    @property
    def ref(self) -> Ref:
        return Ref(self.name, self.type)


@dataclass(frozen=True, kw_only=True)
class Where(Node):
    condition: Term
    text: str = field(compare=False)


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
    """One that is stacked on another has that one's base, hops and summaries before its own."""

    name: str
    grain: str
    base: str
    columns: tuple[MartColumn, ...]
    """The base's fields, what each step adds, `has_quality_flags`, then the computed ones."""
    hidden: tuple[MartColumn, ...] = ()
    """Those that `fields` leaves out, and that `where` or a computed column reads."""
    key: tuple[str, ...] = ()
    stacked_on: str | None = None
    below: "Mart | None" = field(default=None, compare=False, repr=False)
    """The mart that `stacked_on` names, as it was resolved."""
    where: Where | None = None
    default_role: str | None = None
    """The role marked `default`, here or in the mart below, or else the only role."""
    own_table: str | None = None
    """As `table` states it, unless that is the default."""
    hops: tuple[Hop, ...] = ()
    summaries: tuple[Summary, ...] = ()
    measures: tuple[str, ...] = ()
    asserts: tuple[MartAssert, ...] = ()
    reads_current: bool = False
    materialization: Materialization = Materialization.FULL
    partition_by: tuple[Partition, ...] = ()
    cluster_by: tuple[str, ...] = ()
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

    @cached_property
    def readable(self) -> dict[str, MartColumn]:
        """All that its terms may name."""
        return {column.name: column for column in (*self.hidden, *self.columns)}

    @property
    def table(self) -> str:
        """Its name in gold, as specs write it."""
        return self.own_table or f"mart_{self.name}"

    @property
    def stack(self) -> tuple["Mart", ...]:
        """The marts that it is stacked on, from the lowest, and then itself."""
        marts = [self]
        while below := marts[-1].below:
            marts.append(below)
        return tuple(reversed(marts))

    @property
    def where_text(self) -> str | None:
        """Its own condition, and those that it inherits."""
        texts = [each.where.text for each in self.stack if each.where]
        return " AND ".join(f"({text})" if texts[1:] else text for text in texts) or None

    @property
    def own_hops(self) -> tuple[Hop, ...]:
        return self.hops[len(self.below.hops) if self.below else 0 :]

    @property
    def own_summaries(self) -> dict[int, Summary]:
        """By their positions in `summaries`."""
        inherited = len(self.below.summaries) if self.below else 0
        return dict(enumerate(self.summaries[inherited:], inherited))

    @cached_property
    def computed(self) -> dict[str, Computed]:
        """Its own `columns`."""
        own = (each for each in self.columns if not each.inherited)
        return {each.name: each.origin for each in own if isinstance(each.origin, Computed)}

    @property
    def terms(self) -> Iterator[Term]:
        """Those over its columns: `where`, and each of `columns`."""
        yield from [self.where.condition] if self.where else []
        yield from (each.value for each in self.computed.values())

    @property
    def reads_run_date(self) -> bool:
        own = (each.origin for each in self.columns if not each.inherited)
        summarized = (term for each in own if isinstance(each, Aggregate) for term in each.terms)
        return any(RUN_DATE in walk(term) for term in (*self.terms, *summarized))

    @property
    def has_windows(self) -> bool:
        return any(isinstance(part, Window) for term in self.terms for part in walk(term))

    @property
    def entities_read(self) -> tuple[str, ...]:
        """Those that its own query reads."""
        read = [] if self.below else [self.base]
        read += (hop.entity for hop in self.own_hops)
        for summary in self.own_summaries.values():
            read += (ascent.child for ascent in summary.path)
            read += (ascent.parent for ascent in summary.parents)
        return tuple(dict.fromkeys(read))

    @property
    def claims(self) -> tuple[tuple[str, str, tuple[str, ...]], ...]:
        """For each join: its relationship, the entity on its to-one side, and that one's fields."""
        joins = [(hop.relationship.name, hop.entity, hop.on) for hop in self.own_hops]
        for summary in self.own_summaries.values():
            joins += ((each.relationship.name, each.parent, each.on) for each in summary.joins)
        found = ((link, entity, tuple(theirs for _, theirs in on)) for link, entity, on in joins)
        return tuple(dict.fromkeys(found))

    def column_of(self, prefix: str, field: str) -> MartColumn | None:
        """The column that shows a field of the base, or of the hop with this prefix."""
        for column in self.columns:
            origin = column.origin
            if isinstance(origin, Flattened) and (origin.prefix, origin.field) == (prefix, field):
                return column
        for hop in (each for each in self.hops if each.prefix == prefix):
            for ours, theirs in set(hop.on) - set(hop.relationship.by_day):
                joined = self.column_of(hop.origin, ours) if theirs == field else None
                if joined and joined.name == prefix + field:
                    return joined
        return None
