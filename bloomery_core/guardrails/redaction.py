"""What is hidden from rejects is really hidden, and is not needed to judge them again."""

from collections.abc import Iterator

from bloomery_core.base.errors import (
    BloomeryError,
    MissingReference,
    RedactionConflict,
    SecretPublished,
    suggest,
)
from bloomery_core.base.location import Location
from bloomery_core.ir.entities import Entity, Mapping
from bloomery_core.ir.hidden_paths import beyond, from_the_row, overlap, secret_paths
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import SourcePath, paths_in


def redacted_paths_are_kept(ir: ProjectIR) -> Iterator[BloomeryError]:
    """A misspelt path would hide nothing."""
    for entity, hidden, at in _redacted(ir):
        kept = {column for mapping in entity.mappings for column in _kept_columns(mapping)}
        if hidden.column and entity.mappings and hidden.column.lower() not in kept:
            yield MissingReference(
                f"{hidden} is redacted, and no reject would keep it: '{hidden.column}' is "
                "neither read nor listed in `unmapped`",
                at=at,
                hint=suggest(hidden.column, kept),
            )


def redacted_paths_are_unread(ir: ProjectIR) -> Iterator[BloomeryError]:
    for entity, hidden, at in _redacted(ir):
        for mapping in entity.mappings:
            if read := _reader_of(hidden, entity, mapping):
                yield RedactionConflict(
                    f"{hidden} is redacted, and the mapping from '{mapping.source}' reads "
                    f"{read}, so a reject could not be judged again",
                    at=at,
                    hint="stop redacting it, or stop reading it",
                )


def secrets_name_no_rows(ir: ProjectIR) -> Iterator[BloomeryError]:
    for entity in ir.entities:
        secret = {field.name for field in entity.fields if field.classification == "secret"}
        for mapping in entity.mappings if secret else ():
            for filled in (each for each in mapping.fields if each.field in secret):
                for column, path in mapping.ingestion:
                    if any(overlap(path, read, mapping) for read in paths_in(filled.value)):
                        yield SecretPublished(
                            f"{path} is the secret '{filled.field}', and {column} would show it",
                            at=filled.at,
                            hint="give `ingestion` another path, or classify the field as pii",
                        )


def _redacted(ir: ProjectIR) -> Iterator[tuple[Entity, SourcePath, Location]]:
    for entity in ir.entities:
        if quarantine := entity.quarantine:
            for hidden, at in zip(quarantine.redact, quarantine.places, strict=True):
                yield entity, hidden, at


def _kept_columns(mapping: Mapping) -> Iterator[str]:
    paths = (mapping.each, *mapping.paths_read, *mapping.unmapped)
    return (path.column.lower() for path in paths if path and path.column)


def _reader_of(hidden: SourcePath, entity: Entity, mapping: Mapping) -> SourcePath | None:
    """A path that a replay needs, and that holds `hidden` or lies inside it."""
    secret = secret_paths(entity, mapping)
    if any(from_the_row(hidden, mapping) == from_the_row(path, mapping) for path in secret):
        return None
    for path in mapping.paths_read:
        if overlap(hidden, path, mapping):
            return path
    element = from_the_row(SourcePath(None), mapping)
    return mapping.each if beyond(from_the_row(hidden, mapping), element) == () else None
