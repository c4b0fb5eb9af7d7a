"""Finds the relation behind a step's input, and checks what the step expects of it."""

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from bloomery_core.base import types
from bloomery_core.base.errors import Failures, MissingReference, StepError, suggest
from bloomery_core.base.location import Location
from bloomery_core.ir.entities import Entity, Rule, Source
from bloomery_core.ir.node import Disposition
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.steps import StepColumn, StepInput
from bloomery_core.steps.definition import Input, Table

_RELATION = re.compile(r"\w+(\.\w+){0,2}")
GENERATED = re.compile(r"_.*|.*__direct")
_BOUNDS = (
    StepColumn(name="valid_from", type=types.TIMESTAMP, required=True),
    StepColumn(name="valid_to", type=types.TIMESTAMP),
)
_LIKELY_TYPO = 0.8
"""How alike `difflib` must find two names."""


@dataclass(frozen=True)
class Upstream:
    """All that steps may read."""

    ir: ProjectIR
    outputs: Mapping[str, Table]
    """What steps write, by entity."""
    moved: Mapping[str, str]
    """Where each output is built that its wiring puts in another schema."""

    def named(self, written: str, at: Location) -> Source:
        """The entity, step or source that an annotation or a query means by `written`."""
        if "." in written or not _RELATION.fullmatch(written):
            return _qualified(self.moved.get(written, written), at)
        meanings = list(self._sources.get(written, ()))
        if written in self.ir.entity_named:
            meanings.insert(0, Source(name=written, schema="silver"))
        if len(meanings) > 1:
            spelled = [str(each) if each.schema else f"bronze.{each}" for each in meanings]
            message = f"'{written}' names more than one relation"
            raise StepError(message, at=at, hint=f"write {' or '.join(spelled)}")
        if meanings:
            return replace(meanings[0], at=at)
        # Nothing declares a source, so any other name is one, unless it looks like a slip.
        if near := difflib.get_close_matches(written, self.ir.entity_named, 1, _LIKELY_TYPO):
            raise MissingReference(
                f"no entity, step or source is named '{written}'",
                at=at,
                hint=f"did you mean '{near[0]}'? For a source, write bronze.{written}",
            )
        return Source(name=written, at=at)

    def columns_of(self, entity: Entity) -> dict[str, StepColumn]:
        if entity.name in self.outputs:
            return {column.name: column for column in self.outputs[entity.name].columns}
        present = never_null(entity)
        fields = (
            StepColumn(name=each.name, type=each.type, required=each.name in present)
            for each in entity.fields
        )
        return {column.name: column for column in (*fields, *(_BOUNDS if entity.history else ()))}

    def read(self, name: str, source: Source, expected: Input) -> StepInput:
        entity, projection = self.ir.entity_in(source), expected.projection
        columns = projection.columns if projection else None
        order: tuple[str, ...] = ()
        if entity:
            present, failures = self.columns_of(entity), Failures()
            failures.add(*_misreadings(name, source, expected, present))
            failures.raise_any()
            order = (*entity.key, _BOUNDS[0].name) if entity.history else entity.key
            if expected.relation and not projection:
                columns = tuple(present.values())
        return StepInput(
            name=name,
            source=source,
            entity=entity.name if entity else None,
            requires=expected.requires,
            columns=columns and tuple(replace(each, description=None) for each in columns),
            order=order,
            at=source.at,
        )

    @cached_property
    def _sources(self) -> dict[str, dict[Source, None]]:
        """What mappings read from outside the project, by unqualified name."""
        found: dict[str, dict[Source, None]] = {}
        for entity in self.ir.entities:
            for mapping in () if entity.step else entity.mappings:
                if not self.ir.entity_in(mapping.source):
                    found.setdefault(mapping.source.name, {})[_plainest(mapping.source)] = None
        return found


def _qualified(written: str, at: Location) -> Source:
    if not _RELATION.fullmatch(written):
        hint = "write `name`, `schema.name` or `catalog.schema.name`"
        raise StepError(f"'{written}' is not the name of a relation", at=at, hint=hint)
    return _plainest(Source.named(written, at))


def is_generated(column: str) -> bool:
    """Whether an entity has such a column depends on its rules, so only a run can tell."""
    return bool(GENERATED.fullmatch(column))


def _plainest(source: Source) -> Source:
    is_bronze = source.schema == "bronze" and not source.catalog
    return replace(source, schema=None) if is_bronze else source


def never_null(entity: Entity) -> set[str]:
    if entity.step:
        return {field.name for field in entity.fields if field.required}
    if not entity.mappings:
        return {*entity.key, *(field.name for field in entity.fields if field.required)}
    refused = (
        {rule.field or "" for rule in mapping.rules if _removes_nulls(rule)}
        for mapping in entity.mappings
    )
    return {*entity.key, *set.intersection(*refused)}


def _removes_nulls(rule: Rule) -> bool:
    is_about_null = rule.kind == "not_null" or rule.name.endswith("_assert_not_null")
    return is_about_null and rule.disposition != Disposition.FLAG


def _misreadings(
    name: str, source: Source, expected: Input, present: Mapping[str, StepColumn]
) -> Iterator[StepError]:
    projected = expected.projection.columns if expected.projection else ()
    wanted = dict.fromkeys(expected.requires, source.at) | {c.name: c.at for c in projected}
    for column, at in wanted.items():
        if column not in present and not is_generated(column):
            yield StepError(
                f"the input '{name}' requires the column '{column}', which {source} does not have",
                at=at,
                hint=suggest(column, present),
            )
    for asked in projected:
        if (given := present.get(asked.name)) is None:
            continue
        subject = f"the input '{name}' projects '{asked.name}' as"
        if not _same_type(asked, given):
            yield StepError(
                f"{subject} {_spelled(asked)}, and in {source} it is {_spelled(given)}",
                at=asked.at,
                hint="declare the type that it has, and convert it in the step",
            )
        elif asked.required and not given.required:
            yield StepError(
                f"{subject} never NULL, and in {source} it may be NULL",
                at=asked.at,
                hint=f"write `{asked.arrow} | None`, or make it required in {source.name}",
            )


def _same_type(asked: StepColumn, given: StepColumn) -> bool:
    if types.UNKNOWN in (asked.type, given.type):
        return True
    if (asked.type, given.type) == (types.STRING, types.VARIANT):  # its JSON text
        return True
    return asked.type == given.type and given.arrow in (None, asked.arrow)


def _spelled(column: StepColumn) -> str:
    is_decimal = isinstance(column.type, types.DecimalType)
    return column.arrow if column.arrow and not is_decimal else str(column.type)
