"""Classified values reach no more readers than the entities that they come from allow."""

from collections.abc import Iterator
from dataclasses import dataclass

from bloomery_core.base.errors import (
    AudienceWidened,
    ClassificationLowered,
    GuardrailError,
    SecretPublished,
    SpecWarning,
)
from bloomery_core.base.location import Location
from bloomery_core.facts.columns import Holder, Privacy
from bloomery_core.facts.findings import Findings
from bloomery_core.facts.tables import Table
from bloomery_core.ir.entities import Entity
from bloomery_core.ir.marts import Flattened, Mart
from bloomery_core.ir.metrics import Rollup
from bloomery_core.ir.node import CLASSES, SENSITIVE
from bloomery_core.ir.project import ProjectIR


def copies_keep_their_class(ir: ProjectIR, findings: Findings) -> Iterator[GuardrailError]:
    for each in findings.statements:
        copied, holders = each.inherited.copied, each.inherited.holders
        if copied and CLASSES.index(each.stated) < CLASSES.index(copied):
            original = f"the {copied} field {holders[0]}" if holders else f"an {copied} value"
            yield ClassificationLowered(
                f"{each.holder} is called {each.stated}, and is a copy of {original}",
                at=each.at,
                hint="remove `classification`, or compute a value that hides it, as SHA256 does",
            )


def secrets_stay_in_silver(ir: ProjectIR, findings: Findings) -> Iterator[GuardrailError]:
    for mart in ir.marts:
        for column in (each for each in mart.columns if each.classification == "secret"):
            origin, *later = findings.gold(mart.name).column(column.name).privacy.holders
            through = f", which {later[-1]} reads" if later else ""
            yield SecretPublished(
                f"the mart '{mart.name}' would publish the secret {origin}{through}",
                at=column.at,
                hint="list the other fields under `fields`, on the mart or its `via` step"
                if isinstance(column.origin, Flattened)
                else "remove it, or hide the value: {expr: SHA256(...), classification: internal}",
            )


def audiences_do_not_widen(ir: ProjectIR, findings: Findings) -> Iterator[GuardrailError]:
    for grant in _private_grants(ir, findings):
        for holder, allowed in _audiences(grant.privacy, ir):
            if extra := [role for role in grant.readers if role not in allowed]:
                yield AudienceWidened(
                    f"'{grant.table}' shows the {grant.privacy.level} field {holder} "
                    f"to {', '.join(extra)}, who may not read {holder.entity}",
                    at=grant.at,
                    hint=f"remove the grant here, or add it to {holder.entity}",
                )
                break


def stacks_do_not_widen(ir: ProjectIR, findings: Findings) -> Iterator[GuardrailError]:
    """Where no entity says who may read a value, the marts that it comes through do."""
    for mart in (each for each in ir.marts if each.below and each.metadata.readers):
        shown = (each.privacy for each in findings.gold(mart.name).columns.values())
        unbounded = {h for p in shown if not any(_audiences(p, ir)) for h in p.holders}
        for lower in (each for each in mart.stack[:-1] if each.metadata.readers is not None):
            held = (h for h in findings.gold(lower.name).privacy.holders if h in unbounded)
            extra = sorted({*(mart.metadata.readers or ())} - {*(lower.metadata.readers or ())})
            if extra and (holder := next(held, None)):
                yield AudienceWidened(
                    f"'{mart.name}' shows the pii field {holder} to {', '.join(extra)}, "
                    f"who may not read the mart '{lower.name}'",
                    at=mart.place_of("grants"),
                    hint=f"remove the grant here, or say in {holder.entity} who may read it",
                )
                break


def unbounded_audiences(ir: ProjectIR, findings: Findings) -> Iterator[SpecWarning]:
    for grant in _private_grants(ir, findings):
        if not any(_audiences(grant.privacy, ir)):
            name = grant.privacy.holders[0].entity
            message = f"'{grant.table}' grants personal data from {name}, which has no `grants`"
            yield SpecWarning("UndeclaredAudience", message, grant.at, f"say who may read {name}")


def _audiences(privacy: Privacy, ir: ProjectIR) -> Iterator[tuple[Holder, tuple[str, ...]]]:
    for holder in privacy.holders:
        entity = ir.entity_named.get(holder.entity)
        if entity and entity.metadata.readers is not None:
            yield holder, entity.metadata.readers


@dataclass(frozen=True)
class _Grant:
    table: str
    readers: tuple[str, ...]
    privacy: Privacy
    at: Location


def _private_grants(ir: ProjectIR, findings: Findings) -> Iterator[_Grant]:
    """Each pii or secret column of a table that is granted to someone."""
    tables: list[tuple[Entity | Mart | Rollup, Table, Location]] = [
        *((each, findings.silver(each.name), each.at) for each in ir.entities if not each.step),
        *((each, findings.gold(each.name), each.place_of("grants")) for each in ir.marts),
        *((each, findings.gold(each.name), each.at) for each in ir.rollups),
    ]
    for owner, table, at in tables:
        if readers := owner.metadata.readers:
            shown = dict.fromkeys(each.privacy.computed() for each in table.columns.values())
            levels = SENSITIVE if isinstance(owner, Entity) else ("pii",)  # gold holds no secret
            yield from (_Grant(owner.name, readers, p, at) for p in shown if p.level in levels)
    for entity in ir.entities:
        if entity.quarantine and (readers := entity.metadata.readers):
            raw = findings.silver(name := f"{entity.name}__reject").column("raw").privacy
            in_fields = findings.silver(entity.name).privacy.holders
            if only_raw := tuple(each for each in raw.holders if each not in in_fields):
                yield _Grant(name, readers, raw._replace(holders=only_raw), entity.quarantine.at)
