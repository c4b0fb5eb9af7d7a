"""The whole project, resolved and typed. Everything after the resolver reads only this."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

from bloomery_core.base.errors import SpecWarning
from bloomery_core.ir.calendar import Calendar
from bloomery_core.ir.catalog import CanonicalField, CanonicalRelationship
from bloomery_core.ir.cross_checks import Coverage, Reconcile
from bloomery_core.ir.entities import Entity, Relationship, Source
from bloomery_core.ir.marts import Mart
from bloomery_core.ir.metrics import Metric, Rollup, SharedDimension, metrics_behind
from bloomery_core.ir.node import Node
from bloomery_core.ir.steps import Step
from bloomery_core.spec.settings import KEPT_BUILDS


@dataclass(frozen=True, kw_only=True)
class Exposure(Node):
    name: str
    kind: str
    owner: str
    url: str | None
    metrics: tuple[str, ...]
    marts: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class DateDimension(Node):
    name: str = "dim_date"
    start_year: int = 1970
    end_year: int = 2069


@dataclass(frozen=True, kw_only=True)
class FxRates(Node):
    """The silver table of exchange rates, and its column names."""

    relation: str
    from_currency: str
    to_currency: str
    rate: str
    valid_from: str
    valid_to: str


@dataclass(frozen=True, kw_only=True)
class ProjectIR:
    """Each collection is sorted by name, so the order of files and keys leaves no trace."""

    entities: tuple[Entity, ...] = ()
    relationships: tuple[Relationship, ...] = ()
    reconcile: tuple[Reconcile, ...] = ()
    coverage: tuple[Coverage, ...] = ()
    marts: tuple[Mart, ...] = ()
    metrics: tuple[Metric, ...] = ()
    shared_dimensions: tuple[SharedDimension, ...] = ()
    rollups: tuple[Rollup, ...] = ()
    steps: tuple[Step, ...] = ()
    exposures: tuple[Exposure, ...] = ()
    canonical_fields: tuple[CanonicalField, ...] = ()
    canonical_relationships: tuple[CanonicalRelationship, ...] = ()
    calendar: Calendar = field(default_factory=Calendar)
    date_dimension: DateDimension | None = None
    fx_rates: FxRates | None = None
    quality_history: timedelta = field(default=KEPT_BUILDS, repr=False)
    """From `bloomery.yaml`. It is no part of what the specs mean."""
    unresolved: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """The models that were refused, or whose turn has not come."""
    warnings: tuple[SpecWarning, ...] = field(default=(), compare=False, repr=False)

    @cached_property
    def entity_named(self) -> dict[str, Entity]:
        return {entity.name: entity for entity in self.entities}

    @cached_property
    def relationship_named(self) -> dict[str, Relationship]:
        return {relationship.name: relationship for relationship in self.relationships}

    @cached_property
    def mart_named(self) -> dict[str, Mart]:
        return {mart.name: mart for mart in self.marts}

    @cached_property
    def metric_named(self) -> dict[str, Metric]:
        return {metric.name: metric for metric in self.metrics}

    @cached_property
    def shared_name_of(self) -> dict[Hashable, str]:
        """By each field that `dimensions` lists."""
        return {member: each.name for each in self.shared_dimensions for member in each.fields}

    @cached_property
    def canonical_named(self) -> dict[str, CanonicalField]:
        return {canonical.name: canonical for canonical in self.canonical_fields}

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self)

    @property
    def cross_checks(self) -> tuple[Reconcile | Coverage, ...]:
        return (*self.reconcile, *self.coverage)

    def entity_in(self, source: Source) -> Entity | None:
        """The entity whose table `source` names, if it is one of the project's."""
        is_silver = source.schema == "silver" and not source.catalog
        return self.entity_named.get(source.name) if is_silver else None

    def model_of(self, mart: Mart) -> str:
        """What dbt, which knows no schemas, calls it: its table, unless an entity has that name."""
        return f"mart_{mart.name}" if mart.table in self.entity_named else mart.table

    def canonical_of(self, entity: str, field: str) -> CanonicalField | None:
        linked = self.entity_named[entity].field_named.get(field)
        return self.canonical_named.get(linked.canonical or "") if linked else None

    def share_grain(self, first: str, second: str) -> bool:
        """Whether the specs say that two entities have a row for the same things."""
        return first == second or frozenset((first, second)) in self._one_to_one

    @cached_property
    def _one_to_one(self) -> set[frozenset[str]]:
        return {
            frozenset((link.from_entity, link.to_entity))
            for links in (self.relationships, self.canonical_relationships)
            for link in links
            if link.cardinality == "one_to_one"
        }

    def marts_behind(self, exposure: Exposure) -> tuple[str, ...]:
        """The marts that an exposure reads, directly or through its metrics."""
        named = self.metric_named
        shown = (named[name] for name in exposure.metrics if name in named)
        behind = (each for metric in shown for each in metrics_behind(metric, named))
        return tuple(sorted({*exposure.marts, *(mart.name for m in behind for mart in m.marts)}))


def fingerprint(value: object) -> str:
    """A content hash. The IR holds no set and no address, so its `repr` is canonical."""
    return "blm1:" + hashlib.sha256(repr(value).encode()).hexdigest()
