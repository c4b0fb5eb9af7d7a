"""The whole project, resolved and typed. Everything after the resolver reads only this."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

from bloomery_core.errors import SpecWarning
from bloomery_core.ir.cross_checks import Coverage, Reconcile
from bloomery_core.ir.entities import Entity, Relationship
from bloomery_core.ir.marts import Mart
from bloomery_core.ir.node import Node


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
    exposures: tuple[Exposure, ...] = ()
    date_dimension: DateDimension | None = None
    fx_rates: FxRates | None = None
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

    def marts_behind(self, exposure: Exposure) -> tuple[str, ...]:
        """The marts that an exposure reads, directly or through its metrics."""
        carriers = (mart.name for mart in self.marts if set(mart.measures) & set(exposure.metrics))
        return tuple(sorted({*exposure.marts, *carriers}))


def fingerprint(value: object) -> str:
    """A content hash. The IR holds no set and no address, so its `repr` is canonical."""
    return "blm1:" + hashlib.sha256(repr(value).encode()).hexdigest()
