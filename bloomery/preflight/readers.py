"""Who reads each table that the project does not build, and which parts of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from bloomery_core.base.location import Location
from bloomery_core.ir.entities import Entity, Mapping
from bloomery_core.ir.hidden_paths import Steps, from_the_row, secret_paths
from bloomery_core.ir.node import SENSITIVE
from bloomery_core.ir.terms import Read, SourcePath, walk
from bloomery_core.lower.blueprint import External, HostModel, Input
from bloomery_core.lower.context import Context


@dataclass
class SourceUse:
    table: External | HostModel
    at: Location
    mappings: list[tuple[Entity, Mapping]] = field(default_factory=list)
    columns: dict[str, Location] = field(default_factory=dict)
    """Those that a build reads."""
    mentioned: dict[str, Location] = field(default_factory=dict)
    """Those that specs only list."""
    is_read_whole: bool = False
    """By a step that does not say which columns it takes."""
    private: list[Steps] = field(default_factory=list)
    """What any reader classifies or redacts."""


def source_uses(context: Context) -> list[SourceUse]:
    uses: dict[Input, SourceUse] = {}

    def use_of(table: Input, at: Location) -> list[SourceUse]:
        """None for a table of the project's own, whose columns the compiler has checked."""
        if not isinstance(table, External | HostModel):
            return []
        return [uses.setdefault(table, SourceUse(table, at))]

    rates = context.ir.fx_rates
    for entity in (each for each in context.entities if not each.step):
        for mapping in entity.readings:
            for use in use_of(context.source(mapping.source), mapping.source.at):
                _add_mapping(use, entity, mapping)
            if rates and any(filled.rate_lookups for filled in mapping.fields):
                names = (rates.from_currency, rates.to_currency, rates.rate)
                for use in use_of(context.supplied(rates.relation), rates.at):
                    use.columns |= dict.fromkeys(
                        (*names, rates.valid_from, rates.valid_to), rates.at
                    )
    for step in context.ir.steps:
        for each in step.inputs:
            at = each.source.at if each.source.at.file else step.at
            for use in use_of(context.step_input(each.source), at):
                declared = (column.name for column in each.columns or ())
                use.columns |= dict.fromkeys((*each.requires, *declared), at)
                use.is_read_whole |= each.columns is None
    return list(uses.values())


def placed_paths(mapping: Mapping) -> Iterator[tuple[SourcePath, Location]]:
    """Each path that a mapping reads, and where that is written."""
    values = ((term, each.at) for each in mapping.fields for term in (each.value, each.direct))
    for term, at in (*values, *((each, each.at) for each in mapping.exclude)):
        for part in walk(term) if term else ():
            if isinstance(part, Read):
                yield part.path, part.at if part.at.file else at
    others = (*(path for _, path in mapping.ingestion), mapping.each)
    yield from ((path, mapping.source.at) for path in others if path)


def _add_mapping(use: SourceUse, entity: Entity, mapping: Mapping) -> None:
    is_of_rows = mapping in entity.mappings  # and not of requests for erasure
    use.mappings += [(entity, mapping)] * is_of_rows
    for path, at in placed_paths(mapping):
        if path.column:
            use.columns.setdefault(path.column, at)
    redacted = entity.quarantine.redact if entity.quarantine else ()
    for path in mapping.unmapped:
        is_kept_in_rejects = entity.quarantine and path not in redacted
        if path.column:
            listed = use.columns if is_kept_in_rejects else use.mentioned
            listed.setdefault(path.column, mapping.source.at)
    hidden = (*redacted, *secret_paths(entity, mapping, SENSITIVE))
    use.private += (from_the_row(path, mapping) for path in hidden)
