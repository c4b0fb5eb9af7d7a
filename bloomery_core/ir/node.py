"""What the nodes of the IR share."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, get_args

from bloomery_core.base.location import NOWHERE, Location

Classification = Literal["public", "internal", "pii", "secret"]
CLASSES: tuple[Classification, ...] = get_args(Classification)
"""From the lowest to the highest."""
SENSITIVE = ("pii", "secret")


def highest_class(classes: Iterable[Classification | None]) -> Classification | None:
    return max(filter(None, classes), key=CLASSES.index, default=None)


@dataclass(frozen=True, kw_only=True)
class Node:
    at: Location = field(default=NOWHERE, compare=False, repr=False)
    """Left out of equality and of the fingerprint: moving a line changes no meaning."""


class Materialization(StrEnum):
    FULL = "full"
    INCREMENTAL_BY_KEY = "incremental_by_key"
    INCREMENTAL_BY_PARTITION = "incremental_by_partition"
    VIEW = "view"

    @property
    def is_incremental(self) -> bool:
        return self in (self.INCREMENTAL_BY_KEY, self.INCREMENTAL_BY_PARTITION)


class Disposition(StrEnum):
    FLAG = "flag"
    QUARANTINE = "quarantine"
    FAIL = "fail"
    UNKNOWN_MEMBER = "unknown_member"


@dataclass(frozen=True)
class Partition:
    column: str
    transform: str | None = None
    """`hours`, `days`, `months` or `years`; None partitions by the value itself."""


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """What the hosts show and grant. None of it changes a row."""

    description: str | None = None
    owner: str | None = None
    tags: tuple[str, ...] = ()
    readers: tuple[str, ...] | None = None
    """The roles under `grants.select`; None leaves grants alone, and () revokes them."""


def common_readers(tables: Iterable[Metadata]) -> tuple[str, ...] | None:
    """The roles that may read all of `tables`; None if none of them says who may."""
    stated = [each.readers for each in tables if each.readers is not None]
    return tuple(r for r in stated[0] if all(r in each for each in stated)) if stated else None
