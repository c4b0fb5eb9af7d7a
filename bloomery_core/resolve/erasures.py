"""The table of people to forget, read as a mapping of the fields that name them."""

from bloomery_core.base.errors import Failures
from bloomery_core.ir.entities import Entity, Erasure, FieldMapping, Mapping
from bloomery_core.ir.terms import Read
from bloomery_core.resolve.lookup import find_field, require_comparable
from bloomery_core.resolve.mappings import resolve_source
from bloomery_core.spec.entities import ErasuresSpec
from bloomery_core.typecheck.paths import parse_path


def resolve_erasures(entity: Entity, spec: ErasuresSpec, failures: Failures) -> Erasure:
    types, fields = {each.name: each.type for each in entity.fields}, []
    for name, text in spec.key.items():
        with failures.gathering():
            at = spec.key_at("key", name)
            of_type = find_field(entity.name, name, types, at)
            require_comparable(name, of_type, "a key", at)
            at = spec.at("key", name)
            read = Read(parse_path(text, at, in_each=False), of_type, at=at)
            fields.append(FieldMapping(field=name, value=read, at=at))
    requests = Mapping(source=resolve_source(spec), fields=tuple(fields), at=spec.at("source"))
    by = tuple(each.field for each in fields)
    return Erasure(entity=entity.name, by=by, requests=requests, at=spec.at())
