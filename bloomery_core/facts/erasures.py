"""An erasure follows the private values that it is for, into the relations that read them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from bloomery_core.base import types
from bloomery_core.facts.columns import Holder, Subject, Symbols
from bloomery_core.facts.findings import Findings
from bloomery_core.facts.tables import Table
from bloomery_core.ir.entities import Entity, Erasure
from bloomery_core.ir.node import SENSITIVE
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.steps import Step, StepColumn


def name_subjects(entity: Entity, table: Table) -> None:
    """Ties each private value to the fields by which the entity names people."""

    def symbols(names: Iterable[str]) -> tuple[Symbols, ...]:
        return tuple(frozenset((table.column(name).symbol,)) for name in names)

    for erasure in entity.erasures:
        key = entity.key if _follows_key(entity, erasure, table) else ()
        subject = Subject(entity.name, symbols(erasure.by), symbols(key))
        for name, facts in table.columns.items():
            if facts.privacy.level in SENSITIVE:
                privacy = facts.privacy._replace(subjects=(*facts.privacy.subjects, subject))
                table.columns[name] = facts._replace(privacy=privacy)


def with_erasures(entity: Entity, ir: ProjectIR, findings: Findings) -> Entity:
    """`entity` has the classes that its fields inherit."""
    private = tuple(each.name for each in entity.fields if each.is_sensitive)
    if not (private or entity.quarantine):
        return entity
    table, own = findings.silver(entity.name), []
    for each in entity.erasures:
        own.append(replace(each, fields=private, removes_rows=_is_personal(entity.key, table)))
        if _follows_key(entity, each, table):
            own.append(replace(own[-1], by=entity.key, is_by_key=True, number=1, requests=None))
    inherited = [*_inherited(entity, ir, findings)]
    if entity.step:  # it stores nothing, and is built again from inputs that are erased
        inherited = [replace(each, by=(), removes_rows=False) for each in inherited]
    untraced = tuple(each for each in inherited if not each.by)
    names = {n for e in untraced if not e.removes_rows for n in e.fields}.difference(entity.key)
    lenient = {n for n in names if entity.step or _is_null_only_if_erased(n, table, ir, entity)}
    return replace(
        _never_requiring(entity, lenient) if lenient else entity,
        erasures=(*own, *(each for each in inherited if each.by)),
        untraced_erasures=untraced,
    )


def with_lenient_columns(step: Step, findings: Findings) -> Step:
    """A column whose values may be erased is not required, unless a function counts on that."""

    def lenient(column: StepColumn, entity: str, is_kept: bool) -> StepColumn:
        is_erasable = findings.silver(entity).column(column.name).privacy.subjects
        return replace(column, required=False) if is_erasable and not is_kept else column

    inputs = (
        replace(i, columns=tuple(lenient(c, i.entity, bool(c.arrow)) for c in i.columns))
        if i.entity and i.columns
        else i
        for i in step.inputs
    )
    outputs = (
        replace(o, columns=tuple(lenient(c, o.entity, c.name in o.key) for c in o.columns))
        for o in step.outputs
    )
    return replace(step, inputs=tuple(inputs), outputs=tuple(outputs))


def with_erased_keys(step: Step, ir: ProjectIR, findings: Findings) -> Step:
    """A declared key is never NULL, so a model must know which erasures would make it so."""
    output = step.outputs[0]
    if not step.is_inferred or output.is_key_proven:
        return step

    def turns_null(holder: Holder) -> bool:
        entity = ir.entity_named.get(holder.entity)
        if not (entity and entity.erasures and holder.field in entity.field_named):
            return False
        return not _is_personal(entity.key, findings.silver(entity.name))

    def traced(column: StepColumn) -> StepColumn:
        holders = findings.silver(output.entity).column(column.name).privacy.holders
        return replace(column, erased_with=tuple(each for each in holders if turns_null(each)))

    columns = (traced(each) if each.name in output.key else each for each in output.columns)
    return replace(step, outputs=(replace(output, columns=tuple(columns)),))


def _is_personal(names: Iterable[str], table: Table) -> bool:
    return any(table.column(name).privacy.level in SENSITIVE for name in names)


def _follows_key(entity: Entity, erasure: Erasure, table: Table) -> bool:
    """A personal value changes, and is erased. The key finds the person's other rows."""
    return bool(entity.key) and (
        _is_personal(erasure.by, table) and not _is_personal(entity.key, table)
    )


def _is_null_only_if_erased(name: str, table: Table, ir: ProjectIR, entity: Entity) -> bool:
    holders = (each for each in table.column(name).privacy.holders if each.entity != entity.name)
    fields = (
        ir.entity_named[each.entity].field_named.get(each.field)
        for each in holders
        if each.entity in ir.entity_named and ir.entity_named[each.entity].erasures
    )
    return all(each and each.required for each in fields)


def _never_requiring(entity: Entity, names: set[str]) -> Entity:
    fields = (replace(f, required=False) if f.name in names else f for f in entity.fields)
    mappings = (
        replace(m, rules=tuple(r for r in m.rules if r.kind != "not_null" or r.field not in names))
        for m in entity.mappings
    )
    return replace(entity, fields=tuple(fields), mappings=tuple(mappings))


def _inherited(entity: Entity, ir: ProjectIR, findings: Findings) -> Iterator[Erasure]:
    """One for each way in which a row names a person, as by its buyer and by its seller."""
    table = findings.silver(entity.name)
    held: dict[tuple[str, tuple[str, ...], bool], dict[str, None]] = {}
    for field in (each for each in entity.fields if each.is_sensitive):
        for subject in table.column(field.name).privacy.subjects:
            if subject.entity != entity.name:
                for by, is_by_key in _names(subject, entity, table, ir):
                    held.setdefault((subject.entity, by, is_by_key), {})[field.name] = None
    if entity.quarantine:  # `raw` may hold a private value that no field does
        known = {entity.name, *(name for name, *_ in held)}
        for subject in findings.silver(f"{entity.name}__reject").column("raw").privacy.subjects:
            if subject.entity not in known:
                held |= {(subject.entity, *each): {} for each in _names(subject, entity, table, ir)}
    for number, ((name, by, is_by_key), fields) in enumerate(held.items()):
        upstream = ir.entity_named[name]
        yield Erasure(
            entity=name,
            by=by,
            fields=tuple(fields),
            removes_rows=_is_personal(upstream.key, findings.silver(name))
            or bool(by and not set(fields).isdisjoint(entity.key)),
            is_by_key=is_by_key,
            number=number,
            at=upstream.erasures[0].at,
        )


def _names(
    subject: Subject, entity: Entity, table: Table, ir: ProjectIR
) -> list[tuple[tuple[str, ...], bool]]:
    """The fields that name `subject`, or none, and whether they hold its key."""
    upstream = ir.entity_named[subject.entity]

    def copy(name: str, equals: Symbols) -> str | None:
        # Requests are matched by their text, which most conversions change.
        theirs = upstream.field_named[name].type
        alike = (theirs, types.STRING) if theirs == types.INT else (theirs,)
        fields = (each.name for each in entity.fields if each.type in alike)
        return next((each for each in fields if table.column(each).symbol in equals), None)

    def copies(names: Iterable[str], symbols: tuple[Symbols, ...]) -> tuple[str, ...]:
        found = [*map(copy, names, symbols)]
        return tuple(filter(None, found)) if all(found) else ()

    by = copies(upstream.erasures[0].by, subject.by)
    if not subject.key:
        return [(by, False)]
    key = copies(upstream.key, subject.key)
    return [(key, True), (by, False)] if key and by else [(key, True)]
