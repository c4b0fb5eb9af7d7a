"""A project as a flat list of subjects, each with traits that say what an edit to them means."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Any

from bloomery_core.analysis.changes.spelling import holds_all, partition
from bloomery_core.analysis.lineage.graph import Node
from bloomery_core.base.types import LogicalType
from bloomery_core.ir.node import Metadata, Partition


class ChangeClass(StrEnum):
    """From the mildest to the most severe."""

    ADDITIVE = "additive"
    WIDENING = "widening"
    RENAME = "rename"
    RESTATING = "restating"
    BREAKING = "breaking"

    @property
    def severity(self) -> int:
        return list(ChangeClass).index(self)


class Facet(StrEnum):
    GRAIN = "grain"
    FILTER = "filter"
    UNIT = "unit"
    INPUTS = "inputs"
    BODY = "body"
    ADDITIVITY = "additivity"
    QUALITY = "quality"
    STORAGE = "storage"
    RUNTIME = "runtime"
    METADATA = "metadata"
    ACCESS = "access"


class Effect(IntEnum):
    """How deep an edit goes. Each level includes those before it."""

    NONE = 0
    READERS = 1
    """Those who read the subject notice."""
    ROWS = 2
    """The next build writes other rows."""
    LEDGER = 3
    """Source rows have to be read again, which an incremental entity does only when told to."""


Verdict = tuple[ChangeClass, Effect]
Policy = Callable[[Any, Any], Verdict | None]
"""Judges a trait's old and new values, which differ. None is no change after all."""

HARMLESS = (ChangeClass.ADDITIVE, Effect.NONE)
ADDED = (ChangeClass.ADDITIVE, Effect.READERS)
REMOVED = (ChangeClass.BREAKING, Effect.READERS)


def always(verdict: Verdict) -> Policy:
    return lambda old, new: verdict


def optional(changed: Verdict, added: Verdict = ADDED, removed: Verdict = REMOVED) -> Policy:
    """For a trait that a subject may also gain or lose."""
    return lambda old, new: added if old is None else removed if new is None else changed


LABEL = always(HARMLESS)
MEANING = always((ChangeClass.RESTATING, Effect.READERS))
COMPUTATION = always((ChangeClass.RESTATING, Effect.ROWS))
READING = always((ChangeClass.RESTATING, Effect.LEDGER))
SHAPE = always((ChangeClass.BREAKING, Effect.ROWS))


def retyping(old: LogicalType, new: LogicalType) -> Verdict:
    if not holds_all(new, old):
        return ChangeClass.BREAKING, Effect.LEDGER
    rounds_less = getattr(new, "scale", 0) > getattr(old, "scale", 0)
    return ChangeClass.WIDENING, Effect.LEDGER if rounds_less else Effect.READERS


def reordering(old: tuple[str, ...], new: tuple[str, ...]) -> Verdict | None:
    shared = set(old) & set(new)
    kept = [[name for name in names if name in shared] for names in (old, new)]
    return None if kept[0] == kept[1] else HARMLESS


def _regranting(old: tuple[str, ...] | None, new: tuple[str, ...] | None) -> Verdict:
    return REMOVED if old and new is not None and set(old) - set(new) else HARMLESS


@dataclass(frozen=True)
class Trait:
    name: str
    value: object
    """None where the subject lacks the trait."""
    facet: Facet
    policy: Policy
    node: Node | None = None
    """The part of the subject that it describes, if not the whole."""

    @property
    def text(self) -> str | None:
        match self.value:
            case None:
                return None
            case bool():
                return str(self.value).lower()
            case tuple() | list():
                return ", ".join(map(str, self.value)) or "none"
        return str(self.value)


@dataclass(frozen=True)
class Subject:
    kind: str
    name: str
    traits: dict[str, Trait]
    node: Node | None = None
    entity: str | None = None
    on_added: Verdict = ADDED
    on_removed: Verdict = REMOVED
    summary: str | None = None

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}"


def by_name(*traits: Trait) -> dict[str, Trait]:
    return {trait.name: trait for trait in traits}


def metadata_traits(metadata: Metadata) -> Iterator[Trait]:
    yield Trait("description", metadata.description, Facet.METADATA, LABEL)
    yield Trait("owner", metadata.owner, Facet.METADATA, LABEL)
    yield Trait("tags", metadata.tags or None, Facet.METADATA, LABEL)
    yield grants_trait(metadata)


def grants_trait(metadata: Metadata) -> Trait:
    return Trait("grants", metadata.readers, Facet.ACCESS, _regranting)


def id_trait(stable_id: str | None) -> Trait:
    return Trait("id", stable_id, Facet.METADATA, optional(REMOVED, added=HARMLESS))


def cluster_trait(columns: Iterable[str], names: Callable[[str], str]) -> Trait:
    return Trait("cluster_by", tuple(map(names, columns)) or None, Facet.STORAGE, LABEL)


def partition_trait(partitions: Iterable[Partition], names: Callable[[str], str]) -> Trait:
    spelled = tuple(partition(each, names) for each in partitions)
    return Trait("partition_by", spelled or None, Facet.STORAGE, LABEL)
