"""Pairs the subjects of two versions, through their renames, and lists what differs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from bloomery_core.analysis.changes.spelling import Speller
from bloomery_core.analysis.changes.subjects import subjects_of
from bloomery_core.analysis.changes.traits import ChangeClass, Effect, Subject, Trait
from bloomery_core.analysis.lineage.graph import Node
from bloomery_core.ir.entities import Entity, Field
from bloomery_core.ir.project import ProjectIR


@dataclass(frozen=True)
class Difference:
    subject: Subject
    """As the new version has it, unless it is gone."""
    change_class: ChangeClass
    effect: Effect
    old: Trait | None = None
    new: Trait | None = None
    """With neither trait, the whole subject came or went."""
    is_removal: bool = False

    @property
    def trait(self) -> Trait | None:
        return self.new or self.old

    @property
    def texts(self) -> tuple[str | None, str | None]:
        if self.trait is None:
            return (self.subject.summary, None) if self.is_removal else (None, self.subject.summary)
        return self.old.text if self.old else None, self.new.text if self.new else None

    @property
    def node(self) -> Node | None:
        return (self.trait and self.trait.node) or self.subject.node


@dataclass(frozen=True)
class Comparison:
    old: ProjectIR
    new: ProjectIR

    @cached_property
    def entities(self) -> list[tuple[Entity, Entity]]:
        """Those that both versions have."""
        kept = (entity for entity in self.new.entities if entity.name in self.old.entity_named)
        return [(self.old.entity_named[entity.name], entity) for entity in kept]

    @cached_property
    def renames(self) -> dict[tuple[str, ...], str]:
        found: dict[tuple[str, ...], str] = {
            ("field", new.name, field.renamed_from): field.name
            for old, new in self.entities
            for field in new.fields
            if field.renamed_from in old.field_named and field.name not in old.field_named
        }
        before, after = _names_by_id(self.old), _names_by_id(self.new)
        for (kind, stable_id), name in after.items():
            if (former := before.get((kind, stable_id), name)) != name:
                found[kind, former] = name
        return found

    def renamed_columns(self) -> Iterator[tuple[str, str, str]]:
        """The mart, the old name and the new name of each column that follows a renamed field."""
        for mart in self.old.marts:
            now, names = self.new.mart_named.get(mart.name), self.spellers[0].columns(mart)
            for former in mart.column_named:
                if now and (name := names(former)) != former and name in now.column_named:
                    yield mart.name, former, name

    def successor(self, entity: str, field: Field) -> Field | None:
        """What an old field has become."""
        now = self.new.entity_named.get(entity)
        name = self.renames.get(("field", entity, field.name), field.name)
        return now.field_named.get(name) if now else None

    @cached_property
    def spellers(self) -> tuple[Speller, Speller]:
        retyped = {
            (old.name, now.name): (field.type, now.type)
            for old, _ in self.entities
            for field in old.fields
            if (now := self.successor(old.name, field)) and now.type != field.type
        }
        # Something else may have had the name that a rename takes.
        displaced = {(*key[:-1], name): f"{name} (former)" for key, name in self.renames.items()}
        speller = Speller(retyped=retyped, is_exact=not retyped)
        return replace(speller, renamed=displaced | self.renames), speller

    @cached_property
    def subjects(self) -> tuple[dict[tuple[str, str], Subject], ...]:
        return tuple(
            {(each.entity or "", str(each)): each for each in subjects_of(ir, speller)}
            for ir, speller in zip((self.old, self.new), self.spellers, strict=True)
        )

    @cached_property
    def differences(self) -> list[Difference]:
        before, after = self.subjects
        found: list[Difference] = []
        for key in sorted(before.keys() | after.keys()):
            old, new = before.get(key), after.get(key)
            if old and new:
                found.extend(_between(old, new))
            elif new and (not new.entity or new.entity in self.old.entity_named):
                found.append(Difference(new, *new.on_added))
            elif new and new.kind in ("entity", "field"):
                found.append(Difference(new, ChangeClass.ADDITIVE, Effect.NONE))
            elif old and (
                old.kind == "entity" or not old.entity or old.entity in self.new.entity_named
            ):
                found.append(Difference(old, *old.on_removed, is_removal=True))
        return found


def _between(old: Subject, new: Subject) -> Iterator[Difference]:
    for name in old.traits | new.traits:
        before, after = old.traits.get(name), new.traits.get(name)
        values = before and before.value, after and after.value
        trait = after or before
        if trait and values[0] != values[1] and (verdict := trait.policy(*values)):
            yield Difference(new, *verdict, before, after)


def _names_by_id(ir: ProjectIR) -> dict[tuple[str, str], str]:
    named: Iterable[tuple[str, str | None, str]] = (
        *(("metric", metric.id, metric.name) for metric in ir.metrics),
        *(("canonical", field.id, field.name) for field in ir.canonical_fields),
        *(("step", step.id, step.ref) for step in ir.steps),
    )
    return {(kind, stable_id): name for kind, stable_id, name in named if stable_id}
