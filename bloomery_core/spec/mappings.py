"""Mappings: how a source's rows become an entity's."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, Tag

from bloomery_core.errors import SpecParseError
from bloomery_core.spec.fields import FieldMappingSpec
from bloomery_core.spec.model import SpecModel
from bloomery_core.spec.scalars import (
    TEXT_OR_MAP,
    Constant,
    Duration,
    Name,
    Path,
    Version,
    matching,
)

FilterOp = Literal["eq", "ne", "in", "not_in", "gt", "gte", "lt", "lte", "is_null"]
TableName = Annotated[
    str,
    matching(
        r"[^.\x00-\x1f]+(\.[^.\x00-\x1f]+){0,2}",
        "a table",
        "write name, schema.table or catalog.schema.table",
    ),
]


class RefSource(SpecModel):
    noun = "a source"

    ref: Name
    """A hand-written model or seed of the host, by its unqualified name."""


SourceSpec = Annotated[
    Annotated[TableName, Tag("text")] | Annotated[RefSource, Tag("map")], TEXT_OR_MAP
]


class IngestionSpec(SpecModel):
    noun = "`ingestion`"

    ingested_at: Path | None = None
    """The path of the time at which the row was loaded."""
    load_id: Path | None = None
    """The path of the load's id."""
    row_id: Path | None = None
    """The path of an id that no other source row has."""


class FreshnessSpec(SpecModel):
    noun = "`freshness`"

    warn_after: Duration
    """Warn when the newest `_ingested_at` is older than this."""
    error_after: Duration
    """Fail when the newest `_ingested_at` is older than this."""

    def conflicts(self) -> Iterator[SpecParseError]:
        if self.error_after < self.warn_after:
            message = "the error would come before the warning"
            yield SpecParseError(message, at=self.at("error_after"), hint="swap the two durations")


class ExcludeSpec(SpecModel):
    noun = "an exclusion"

    from_: Path
    """The source path to test."""
    op: FilterOp
    """How to compare it."""
    values: tuple[Constant, ...] = ()
    """What to compare it with. The source value converts to the type of these."""


class ReadingSpec(SpecModel):
    """The keys that a mapping shares with an entity that carries its own."""

    each: Path | None = None
    """The path of an array. Each element makes a row, and `@.name` reads the element."""
    exclude: tuple[ExcludeSpec, ...] = ()
    """A source row is left out, and counted, when any of these is true."""
    unmapped: tuple[Path, ...] = ()
    """Source paths knowingly left out. Listing `$._ingested_at` says that the source has it."""
    ingestion: IngestionSpec | None = None
    """Where the source keeps its ingestion metadata, if under other names."""
    freshness: FreshnessSpec | None = None
    """How old the source's newest row may be."""


class MappingSpec(ReadingSpec):
    """How the rows of one source become rows of one entity."""

    noun = "a mapping"

    mapping_version: Version
    """Marks a mapping document."""
    source: SourceSpec
    """`name` in the bronze schema, `schema.table`, `catalog.schema.table` or `{ref: model}`."""
    target: str
    """The entity that this fills."""
    key: dict[str, FieldMappingSpec]
    """A mapping for each field of the entity's key."""
    fields: dict[str, FieldMappingSpec] = Field(default_factory=dict)
    """Mappings for its other fields."""

    @property
    def source_name(self) -> str:
        """The source as it is written, or the model that it refers to."""
        return self.source if isinstance(self.source, str) else self.source.ref

    @property
    def all_fields(self) -> dict[str, FieldMappingSpec]:
        return self.key | self.fields
