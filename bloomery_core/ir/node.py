"""What the nodes of the IR share."""

from dataclasses import dataclass, field
from enum import StrEnum

from bloomery_core.location import NOWHERE, Location


@dataclass(frozen=True, kw_only=True)
class Node:
    at: Location = field(default=NOWHERE, compare=False, repr=False)
    """Left out of equality and of the fingerprint: moving a line changes no meaning."""


class Materialization(StrEnum):
    FULL = "full"
    INCREMENTAL_BY_KEY = "incremental_by_key"
    INCREMENTAL_BY_PARTITION = "incremental_by_partition"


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
