"""Rules, dedupe and rejects that would lose a row, or keep the wrong one."""

from collections.abc import Iterator

from bloomery_core.errors import (
    DedupeDispositionConflict,
    GuardrailError,
    QuarantineRetentionMissing,
    RedactionConflict,
)
from bloomery_core.ir.entities import Entity, Freshness, Mapping, Rule, Source
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import SourcePath

_Steps = tuple[str | int | None, ...]
"""A path from the row, in which None is any position."""
_Reads = dict[str | int | None, dict[SourcePath, _Steps]]


def quarantine_has_retention(ir: ProjectIR) -> Iterator[GuardrailError]:
    for entity in ir.entities:
        for rule in () if entity.quarantine else _rules(entity):
            if rule.disposition == Disposition.QUARANTINE:
                yield QuarantineRetentionMissing(
                    f"'{rule.name}' quarantines rows, and nothing says how long they are kept",
                    at=rule.at,
                    hint=f"add `quarantine: {{retention: 90d}}` to the entity '{entity.name}'",
                )
                break


def ranking_values_convert(ir: ProjectIR) -> Iterator[GuardrailError]:
    for entity in ir.entities:
        ranking = entity.dedupe.order if entity.dedupe else ()
        for rule in _rules(entity):
            ranks = rule.kind == "coercible" and rule.field in ranking
            if ranks and rule.disposition != Disposition.FAIL:
                yield DedupeDispositionConflict(
                    f"dedupe orders rows by '{rule.field}', so a value that does not convert "
                    "could let a stale row win",
                    at=rule.at,
                    hint="write `on_fail: fail`, or remove the rule",
                )


def _rules(entity: Entity) -> Iterator[Rule]:
    return (rule for mapping in entity.mappings for rule in mapping.rules)


def redacted_paths_are_unread(ir: ProjectIR) -> Iterator[GuardrailError]:
    for entity in ir.entities:
        if (quarantine := entity.quarantine) is None:
            continue
        for mapping in entity.mappings if quarantine.redact else ():
            reads = _reads_by_column(mapping)
            for hidden, at in zip(quarantine.redact, quarantine.places, strict=True):
                if read := _reader_of(hidden, mapping, reads):
                    yield RedactionConflict(
                        f"{hidden} is redacted, and the mapping from '{mapping.source}' reads "
                        f"{read}, so a reject could not be judged again",
                        at=at,
                        hint="stop redacting it, or stop reading it",
                    )


def _reads_by_column(mapping: Mapping) -> _Reads:
    reads: _Reads = {}
    for path in mapping.paths_read:
        if not path.is_index:
            steps = _from_the_row(path, mapping)
            reads.setdefault(steps[0], {})[path] = steps
    return reads


def _reader_of(hidden: SourcePath, mapping: Mapping, reads: _Reads) -> SourcePath | None:
    """A path that the mapping reads, and that holds `hidden` or lies inside it."""
    ours = _from_the_row(hidden, mapping)
    for path, theirs in reads.get(ours[0], {}).items():
        if _overlap(ours, theirs):
            return path
    element = _from_the_row(SourcePath(None), mapping)
    return mapping.each if len(ours) <= len(element) and _overlap(ours, element) else None


def _overlap(ours: _Steps, theirs: _Steps) -> bool:
    return all(a == b or None in (a, b) for a, b in zip(ours, theirs, strict=False))


def _from_the_row(path: SourcePath, mapping: Mapping) -> _Steps:
    """Columns are folded, as DuckDB and Trino fold even quoted names."""
    if path.column is not None:
        return (path.column.lower(), *path.steps)
    array = _from_the_row(mapping.each, mapping) if mapping.each else ("",)
    return (*array, None, *path.steps)


def freshness_agrees(ir: ProjectIR) -> Iterator[GuardrailError]:
    stated: dict[Source, Freshness] = {}
    for mapping in (mapping for entity in ir.entities for mapping in entity.mappings):
        ours = mapping.freshness
        if ours and (first := stated.setdefault(mapping.source, ours)) != ours:
            yield GuardrailError(
                f"two mappings ask for a different freshness of '{mapping.source}'",
                at=ours.at,
                hint=f"the other is at {first.at}; make them agree, or keep only one",
            )
