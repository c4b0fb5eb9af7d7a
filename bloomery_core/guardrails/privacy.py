"""Classified fields reach no more readers than their entities allow."""

from collections.abc import Iterator
from dataclasses import dataclass

from bloomery_core.errors import AudienceWidened, GuardrailError, SecretPublished
from bloomery_core.ir.entities import Entity, Field
from bloomery_core.ir.marts import Mart, MartColumn
from bloomery_core.ir.metrics import Measure, Rollup
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import Ref
from bloomery_core.location import Location


def secrets_stay_in_silver(ir: ProjectIR) -> Iterator[GuardrailError]:
    for mart in ir.marts:
        for column in mart.columns:
            for entity, field in _classified("secret", ir, mart, column):
                yield SecretPublished(
                    f"the mart '{mart.name}' would publish the secret {entity.name}.{field.name}",
                    at=column.at,
                    hint="move the field to an entity that no mart reads",
                )


def audiences_do_not_widen(ir: ProjectIR) -> Iterator[GuardrailError]:
    for grant in personal_data_grants(ir):
        allowed = grant.entity.metadata.readers
        if allowed is not None and (extra := [r for r in grant.readers if r not in allowed]):
            yield AudienceWidened(
                f"'{grant.table}' shows the pii field {grant.entity.name}.{grant.field.name} "
                f"to {', '.join(extra)}, who may not read {grant.entity.name}",
                at=grant.at,
                hint=f"remove the grant here, or add it to {grant.entity.name}",
            )


@dataclass(frozen=True)
class PersonalDataGrant:
    table: str
    readers: tuple[str, ...]
    entity: Entity
    field: Field
    at: Location


def personal_data_grants(ir: ProjectIR) -> Iterator[PersonalDataGrant]:
    """Each pii field in a mart or rollup that is granted to someone."""
    shown = [(m.name, m.metadata.readers, m, m.columns, m.place_of("grants")) for m in ir.marts]
    for rollup in ir.rollups:
        mart, kept = ir.mart_named[rollup.of], set(_columns_shown(ir, rollup))
        columns = tuple(column for column in mart.columns if column.name in kept)
        shown.append((rollup.name, rollup.metadata.readers, mart, columns, rollup.at))
    for name, readers, mart, columns, at in shown:
        for column in columns if readers else ():
            for entity, field in _classified("pii", ir, mart, column):
                yield PersonalDataGrant(name, readers or (), entity, field, at)


def _columns_shown(ir: ProjectIR, rollup: Rollup) -> Iterator[str]:
    """Those that it keeps, and those whose least or greatest value it stores."""
    yield from (kept.name for kept in rollup.keep)
    for stored in rollup.measures:
        match ir.metric_named[stored.name].definition:
            case Measure(agg="min" | "max", value=Ref(name)):
                yield name


def _classified(
    level: str, ir: ProjectIR, mart: Mart, column: MartColumn
) -> Iterator[tuple[Entity, Field]]:
    for entity_name, field_name in mart.fields_behind(column):
        entity = ir.entity_named[entity_name]
        if (field := entity.field_named[field_name]).classification == level:
            yield entity, field
