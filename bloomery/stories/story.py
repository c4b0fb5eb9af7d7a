"""One key's story. Each value is the engine's text of it, None for NULL, or `Withheld`."""

from dataclasses import dataclass
from typing import Literal

from bloomery_core.base.location import Location


@dataclass(frozen=True)
class Withheld:
    withheld: Literal["pii", "secret", "redacted", "erased"]


Values = dict[str, str | Withheld | None]


@dataclass(frozen=True)
class Reason:
    message: str
    at: Location | None = None
    """The line of the specs that decided it."""


@dataclass(frozen=True, kw_only=True)
class StoryRow:
    number: int
    source: str
    outcome: str
    """`kept`, `excluded`, `deduped`, `quarantined`, `expired`, `resolved` or `blocked`; or
    `pending`, where no build has stored the row as it is now."""
    is_in_source: bool
    raw: Values
    """By each path that the mapping reads. Empty where only the converted values are left."""
    values: Values
    failed_rules: tuple[str, ...]
    lost_to: int | None
    """The number of the row that took its place."""
    reasons: tuple[Reason, ...]


@dataclass(frozen=True, kw_only=True)
class KeyStory:
    entity: str
    key: Values
    rows: tuple[StoryRow, ...]
    versions: tuple[Values, ...]
    """What readers see: the key's row, or each of its versions from the oldest."""
    notes: tuple[Reason, ...]
