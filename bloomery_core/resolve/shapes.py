"""The project's own relations, as a query sees them."""

from collections.abc import Iterator

from bloomery_core.base import types
from bloomery_core.ir.entities import Entity, Source
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.queries import Keys
from bloomery_core.resolve.lookup import require_built
from bloomery_core.resolve.step_inputs import never_null
from bloomery_core.spec import Project
from bloomery_core.spec.reserved import VALIDITY_COLUMNS
from bloomery_core.typecheck.queries.scopes import Shape


def shape_of(source: Source, project: Project, ir: ProjectIR) -> Shape | None:
    """None for a relation whose columns are not known."""
    if entity := ir.entity_in(source):
        return _entity_shape(require_built(entity, source.at), project, ir)
    if source.schema != "gold" or source.catalog:
        return None
    if mart := next((each for each in ir.marts if each.table == source.name), None):
        base = ir.entity_named[mart.base]
        return Shape(
            columns={each.name: each.type for each in mart.columns},
            keys=(base.key,),
            required=tuple(name for name in base.key if name in never_null(base)),
        )
    if ir.date_dimension and ir.date_dimension.name == source.name:
        columns = {f"date_{grain}": types.DATE for grain in ir.calendar.grains}
        return Shape(columns=columns, keys=(("date_day",),), required=tuple(columns))
    return None


def _entity_shape(entity: Entity, project: Project, ir: ProjectIR) -> Shape:
    columns = {each.name: each.type for each in entity.fields}
    may_be_erased = any(each.erasures for each in project.entities.values())
    required = [n for n in columns if n in never_null(entity)] if not may_be_erased else []
    required += never_null(entity).intersection(entity.key)
    direct = (each.field for m in entity.mappings for each in m.fields if each.direct)
    generated = {f"{name}__direct": columns[name] for name in direct}
    generated |= {} if entity.step else {"_quality_ok": types.BOOL}
    if entity.history:
        start, end = VALIDITY_COLUMNS
        return Shape(
            columns=columns | dict.fromkeys(VALIDITY_COLUMNS, types.TIMESTAMP),
            keys=((*entity.key, start), (*entity.key, end)),
            required=(*required, start),
            generated=generated,
            versioned_by=entity.key,
        )
    keys: Keys = (entity.key,) if entity.key else ()
    for step in ir.steps:
        if step.is_inferred and step.query and step.ref == entity.name:
            keys += step.query.body.keys
    return Shape(
        columns=columns | dict.fromkeys(entity.opaque_columns, types.UNKNOWN),
        keys=keys,
        unique=tuple(key for key in _unique(entity, project) if columns.keys() >= set(key)),
        required=tuple(required),
        generated=generated,
    )


def _unique(entity: Entity, project: Project) -> Iterator[tuple[str, ...]]:
    """What each build checks, of the rows in which it is not NULL."""
    rules = [rule for mapping in entity.mappings for rule in mapping.rules]
    if any(rule.disposition == Disposition.UNKNOWN_MEMBER for rule in rules):
        return  # its orphans share one value
    for link in project.relationships.values():
        if link.to == entity.name and link.cardinality != "one_to_many":
            yield tuple(link.via.values())
        if link.from_ == entity.name and link.cardinality != "many_to_one":
            yield tuple(link.via)
    yield from entity.ruled_unique
