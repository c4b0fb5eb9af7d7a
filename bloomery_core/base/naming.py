"""Where relations live in the warehouse."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol

MAX_NAME_BYTES = 63
"""PostgreSQL cuts every name here, and says nothing."""
SYSTEM_COLUMNS = ("cmax", "cmin", "ctid", "tableoid", "xmax", "xmin")
"""PostgreSQL gives every table these."""


def cut_name(name: str, ending: str = "") -> str:
    """As much of `name` as every engine keeps, with `ending` after it."""
    return name.encode()[: MAX_NAME_BYTES - len(ending)].decode(errors="ignore") + ending


def unused(name: str, taken: Container[str] | Callable[[str], bool]) -> str:
    """`name`, with a number after it if that is taken. `taken` may be in lower case."""
    is_taken = taken if callable(taken) else lambda each: each in taken or each.lower() in taken
    free, number = cut_name(name), 2
    while is_taken(free):
        free, number = cut_name(name, f"_{number}"), number + 1
    return free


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


class Address(NamedTuple):
    catalog: str | None
    schema: str
    name: str


@dataclass(frozen=True)
class TargetNaming:
    """What `bloomery.yaml` says for one target or gateway. A host may know more, and extend it."""

    prefix: str = ""
    """Built relations move under it, and sources stay."""
    source_schemas: tuple[tuple[str, str], ...] = ()
    """A schema that specs name, and where it is: `schema` or `catalog.schema`."""

    def relation(self, entity: str, layer: Layer) -> tuple[str, str]:
        moves = self.prefix and layer != Layer.BRONZE
        return (PrefixNaming(self.prefix) if moves else DefaultNaming()).relation(entity, layer)

    def built(self, schema: str, name: str) -> tuple[str, str]:
        """Where the host puts a relation of the blueprint, helpers included."""
        return schema, name

    def source(self, table: Address) -> Address:
        """Where a table that specs read really is."""
        return table if table.catalog else Address(*source_schema(self, table.schema), table.name)

    def host_model(self, name: str, declared_in: str | None) -> Address | None:
        """Where the host keeps a model, or a source that it declares, if that is known yet."""
        return None


def source_schema(naming: NamingPolicy, schema: str) -> tuple[str | None, str]:
    """The catalog and the schema that stand for a schema that specs name."""
    moved = dict(naming.source_schemas) if isinstance(naming, TargetNaming) else {}
    if schema not in moved:
        return None, schema
    catalog, _, name = moved[schema].rpartition(".")
    return catalog or None, name
