"""Where relations live in the warehouse."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

MAX_NAME_BYTES = 63
"""PostgreSQL cuts every name here, and says nothing."""


class Layer(StrEnum):
    BRONZE = "bronze"
    SILVER = "silver"
    GOLD = "gold"


class NamingPolicy(Protocol):
    def relation(self, entity: str, layer: Layer) -> tuple[str, str]:
        """The schema and the table name of a source, an entity or a mart."""
        ...


@dataclass(frozen=True)
class DefaultNaming:
    """`bronze.<source>`, `silver.<entity>` and `gold.mart_<name>`."""

    def relation(self, entity: str, layer: Layer) -> tuple[str, str]:
        return str(layer), f"mart_{entity}" if layer == Layer.GOLD else entity


@dataclass(frozen=True)
class PrefixNaming:
    """Every layer under a prefix, sources too: `acme_bronze`, `acme_silver`, `acme_gold`."""

    prefix: str

    def relation(self, entity: str, layer: Layer) -> tuple[str, str]:
        schema, name = DefaultNaming().relation(entity, layer)
        return f"{self.prefix}_{schema}", name


@dataclass(frozen=True)
class SchemaPrefixNaming:
    """What `schema_prefix` in `bloomery.yaml` means: built relations move, and sources stay."""

    prefix: str

    def relation(self, entity: str, layer: Layer) -> tuple[str, str]:
        policy = DefaultNaming() if layer == Layer.BRONZE else PrefixNaming(self.prefix)
        return policy.relation(entity, layer)
