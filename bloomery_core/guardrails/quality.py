"""Rules, dedupe and rejects that would lose a row, or keep the wrong one."""

from collections.abc import Iterator

from bloomery_core.base.errors import (
    DedupeDispositionConflict,
    GuardrailError,
    QuarantineRetentionMissing,
)
from bloomery_core.ir.entities import Entity, Freshness, Rule, Source
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.project import ProjectIR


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
