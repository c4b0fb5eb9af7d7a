"""The hashes that stored rows carry, to say which specs they were read under.

A stamp is a stored format: if it changes while the specs do not, users' rows look stale. So its
text is spelled out here, and owes nothing to how the IR's classes happen to print. This is
version 1. What the language gains is added to the text only where a spec uses it.
"""

import hashlib
from collections.abc import Iterable

from bloomery_core.base.types import DecimalType, LogicalType
from bloomery_core.ir.entities import Entity, FieldMapping, Mapping, Rule, Source
from bloomery_core.ir.macros import MacroCall
from bloomery_core.ir.terms import Call, Const, Read, Ref, SourcePath, Term, names_in


def reading_stamp(entity: Entity) -> str:
    """Changes with anything that could give a source row other values or another verdict."""
    return _hashed(_list(map(_mapping, entity.mappings)))


def ranking_stamp(entity: Entity, habits: Iterable[str]) -> str:
    """Changes with how rows are compared with each other. `habits` names the ways in use."""
    dedupe = entity.dedupe and _record("Dedupe", order=_texts(entity.dedupe.order))
    return _hashed(_tuple([_texts(entity.version_key), dedupe or "None", *map(repr, habits)]))


def shape_stamp(columns: Iterable[tuple[str, LogicalType]]) -> str:
    """Changes with the names and types of the fields."""
    return _hashed(_list(_tuple([repr(name), _type(of)]) for name, of in columns))


def spec_stamp(entity: Entity) -> str:
    """Changes with any edit that could change which rows the entity has."""
    rules = (_rule(rule) for each in entity.mappings for rule in each.rules if rule.spans_rows)
    habits = [*rules, *["removes deletes"] * entity.removes_deletes]
    return _hashed(reading_stamp(entity) + ranking_stamp(entity, habits))


def identity_stamp(entity: Entity) -> str:
    """Changes with the paths that are read. Without a row id, a hash of those identifies a row."""
    read = (
        sorted(
            {
                *map(str, each.paths_read),
                str(each.each),
                *(f"{name} {path}" for name, path in each.ingestion),
            }
        )
        for each in entity.mappings
    )
    return _hashed(_list(map(_texts, read)))


def key_stamp(entity: Entity) -> str:
    """Changes with how the key is read, and the time of a version; not with their names."""

    def read(mapping: Mapping, name: str) -> str:
        filled = mapping.field_named.get(name)
        through = (read(mapping, each) for each in names_in(filled.value)) if filled else ()
        return _hashed(_tuple([_term(filled.value if filled else None), *through]))

    keys = {_tuple(read(each, name) for name in entity.version_key) for each in entity.mappings}
    return _hashed(_list(sorted(keys)))


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[-16:]


def _mapping(mapping: Mapping) -> str:
    parts = [
        _source(mapping.source),
        _tuple(map(_field, mapping.fields)),
        _list(_rule(rule) for rule in mapping.rules if not rule.spans_rows),
        _tuple(map(_term, mapping.exclude)),
        _path(mapping.each),
    ]
    if mapping.before_dedupe:
        parts.append(_tuple(map(_term, mapping.before_dedupe)))
    return _tuple(parts)


def _source(source: Source) -> str:
    return _record(
        "Source",
        name=repr(source.name),
        schema=repr(source.schema or source.declared_in),
        catalog=repr(source.catalog),
        is_ref=repr(source.is_ref),
    )


def _field(filled: FieldMapping) -> str:
    return _record(
        "FieldMapping",
        field=repr(filled.field),
        value=_term(filled.value),
        recipe=repr(filled.recipe),
        operands=_tuple(_tuple([_path(path), repr(name)]) for path, name in filled.operands),
        direct=_term(filled.direct),
        zone_in=repr(filled.zone_in),
        currency=repr(filled.currency),
    )


def _rule(rule: Rule) -> str:
    disposition = rule.disposition.value
    return _record(
        "Rule",
        name=repr(rule.name),
        kind=repr(rule.kind),
        disposition=f"<Disposition.{disposition.upper()}: {disposition!r}>",
        field=repr(rule.field),
        violation=_term(rule.violation),
        relationship=repr(rule.relationship),
        repair=_term(rule.repair),
        is_implicit=repr(rule.is_implicit),
        **({"span": repr(tuple(rule.span))} if rule.span else {}),
    )


def _term(term: Term | None) -> str:
    match term:
        case None:
            return "None"
        case Read():
            return _record("Read", path=_path(term.path), type=_type(term.type))
        case Ref():
            return _record("Ref", name=repr(term.name), type=_type(term.type))
        case Const():
            return _record("Const", value=repr(term.value), type=_type(term.type))
        case MacroCall():
            return _record(
                "MacroCall",
                **_call(term),
                use=repr(term.use),
                runtime_lock=repr(term.runtime_lock),
                names=_texts(term.names),
                body=_term(term.body),
            )
    return _record("Call", **_call(term))


def _call(call: Call) -> dict[str, str]:
    return {
        "op": repr(str(call.op)),
        "args": _tuple(map(_term, call.args)),
        "type": _type(call.type),
        "fallible": repr(call.fallible),
    }


def _path(path: SourcePath | None) -> str:
    if path is None:
        return "None"
    steps = _tuple(map(repr, path.steps))
    return _record(
        "SourcePath", column=repr(path.column), steps=steps, is_index=repr(path.is_index)
    )


def _type(of: LogicalType) -> str:
    if isinstance(of, DecimalType):
        return _record("DecimalType", precision=str(of.precision), scale=str(of.scale))
    return f"{of.kind.title()}Type()"


def _record(kind: str, /, **members: str) -> str:
    return f"{kind}({', '.join(f'{name}={text}' for name, text in members.items())})"


def _texts(texts: Iterable[str]) -> str:
    return _tuple(map(repr, texts))


def _tuple(items: Iterable[str]) -> str:
    texts = list(items)
    return f"({', '.join(texts)}{',' * (len(texts) == 1)})"


def _list(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"
