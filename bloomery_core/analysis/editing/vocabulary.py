"""The things that a project's names stand for, as far as the compiler has got with it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from bloomery_core.analysis.editing.library import Shelf, Usable, library_of
from bloomery_core.base.location import Location
from bloomery_core.base.types import TIMESTAMP
from bloomery_core.compiler import Progress
from bloomery_core.facts.tables import Table
from bloomery_core.ir.entities import Entity
from bloomery_core.ir.marts import Flattened, Mart, MartColumn
from bloomery_core.ir.node import Node
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.terms import RUN_DATE, Ref
from bloomery_core.spec.reserved import VALIDITY_COLUMNS
from bloomery_core.typecheck import aggregates, window_functions
from bloomery_core.typecheck.functions import FUNCTIONS
from bloomery_core.typecheck.shorthands import SHORTHANDS

Kind = Literal[
    "entity",
    "mart",
    "rollup",
    "field",
    "column",
    "relationship",
    "metric",
    "canonical",
    "cte",
    Shelf,
]
_NAMED = ("entities", "relationships", "marts", "rollups", "metrics", "canonical_fields")


@dataclass(frozen=True)
class Thing:
    """Two are equal where going to the definition of either leads to one place."""

    kind: Kind
    name: str
    owner: str = ""
    """The table of a field or a column."""
    node: Node | None = field(default=None, compare=False)
    """None for what the compiler has not seen yet."""
    shown_as: tuple[Mart, MartColumn] | None = field(default=None, compare=False)
    """The column of a mart that it is met as."""

    @property
    def at(self) -> Location | None:
        return self.node.at if self.node and self.node.at.file else None


Names = Mapping[str, Thing]
Functions = Mapping[str, tuple[int, int]]
"""With the least and the most arguments that each takes."""

TODAY = {"run_date": Thing("field", "run_date", node=RUN_DATE)}
SCALARS: Functions = {
    **{name: (each.least, each.most) for name, each in (FUNCTIONS | SHORTHANDS).items()},
    **dict.fromkeys(("cast", "try_cast", "extract"), (1, 1)),
    "if": (2, 3),
}
_AGGREGATES = {k: v for k, v in aggregates.ARGUMENTS.items() if k != "count_distinct"}
WINDOWS: Functions = {
    **SCALARS,
    **window_functions.ARGUMENTS,
    **{name: each for name, each in _AGGREGATES.items() if name in window_functions.TOTALS},
}
OF_QUERIES: Functions = {**WINDOWS, **_AGGREGATES}


class Role(NamedTuple):
    """What the words in one place may stand for."""

    names: Names = MappingProxyType({})
    """A qualified name, such as `order.status`, is listed whole."""
    functions: Functions = MappingProxyType({})
    declares: bool = False
    fits: Callable[[Thing], bool] = bool
    """Picks those that the compiler would take here."""

    def find(self, name: str) -> Thing | None:
        folded = (thing for each, thing in self.names.items() if each.lower() == name.lower())
        return self.names.get(name) or next(folded, None)


@dataclass(frozen=True)
class Vocabulary:
    ir: ProjectIR = field(default_factory=ProjectIR)
    tables: Mapping[str, Table] = field(default_factory=dict)
    """The facts of each relation."""
    library: tuple[Usable, ...] = ()

    def after(self, progress: Progress) -> "Vocabulary":
        """While there are errors, what they have cost the IR is kept as it last was."""
        return (self if progress.error else Vocabulary()).with_all_of(progress)

    def with_all_of(self, progress: Progress) -> "Vocabulary":
        tables = progress.findings.tables if progress.findings else {}
        merged: dict[str, Any] = {
            kind: _latest("name", getattr(self.ir, kind), getattr(progress.ir, kind))
            for kind in _NAMED
        }
        steps = _latest("ref", self.ir.steps, progress.ir.steps)
        library = _latest("identity", self.library, library_of(progress))
        ir = replace(progress.ir, steps=steps, **merged)
        return Vocabulary(ir, {**self.tables, **tables}, library)

    @cached_property
    def entities(self) -> dict[str, Thing]:
        return _things("entity", self.ir.entities)

    @cached_property
    def marts(self) -> dict[str, Thing]:
        return _things("mart", self.ir.marts)

    @cached_property
    def rollups(self) -> dict[str, Thing]:
        return _things("rollup", self.ir.rollups)

    @cached_property
    def relationships(self) -> dict[str, Thing]:
        return _things("relationship", self.ir.relationships)

    @cached_property
    def metrics(self) -> dict[str, Thing]:
        return _things("metric", self.ir.metrics)

    @cached_property
    def canonical_fields(self) -> dict[str, Thing]:
        return _things("canonical", self.ir.canonical_fields)

    @cached_property
    def relations(self) -> dict[str, Thing]:
        """Entities, models and marts, by their tables' full names."""
        gold = {f"gold.{each.table}": self.marts[each.name] for each in self.ir.marts}
        return qualified("silver", self.entities) | gold

    @cached_property
    def all_fields(self) -> dict[str, Thing]:
        """Each table, and each of its columns as `table.column`."""
        found = self.marts | self.entities
        for name, table in [*found.items()]:
            found |= qualified(name, self.columns_of(table))
        return found

    def usable(self, kind: Shelf, owner: str = "") -> dict[str, Thing]:
        found = (each for each in self.library if (each.kind, each.owner) == (kind, owner))
        return _things(kind, found, owner)

    def fields(self, entity: str) -> dict[str, Thing]:
        found = self.ir.entity_named.get(entity)
        return _things("field", found.fields, entity) if found else {}

    def columns(self, mart: str) -> dict[str, Thing]:
        """A column that only shows a field, or one of the mart below, stands for that."""
        found = self.ir.mart_named.get(mart)
        return {each.name: self._column(found, each) for each in found.columns} if found else {}

    def columns_of(self, table: Thing | None) -> dict[str, Thing]:
        if table is None:
            return {}
        return self.columns(table.name) if table.kind == "mart" else self.fields(table.name)

    def stored_in(self, table: Thing | None) -> dict[str, Thing]:
        """What a query or a mapping may read of a table: with the bounds of a version, too."""
        found = self.columns_of(table)
        if table and isinstance(entity := table.node, Entity) and entity.history:
            for name in VALIDITY_COLUMNS:
                found[name] = Thing("field", name, entity.name, Ref(name, TIMESTAMP, at=entity.at))
        return found

    def _column(self, mart: Mart, column: MartColumn) -> Thing:
        thing = Thing("column", column.name, mart.name, column)
        if isinstance(origin := column.origin, Flattened):
            entity = self.ir.entity_named.get(origin.entity)
            node = entity.field_named.get(origin.field) if entity else None
            thing = Thing("field", origin.field, origin.entity, node)
        elif mart.below and column.inherited:
            thing = self._column(mart.below, mart.below.column_named[column.inherited])
        return replace(thing, shown_as=(mart, column))


def qualified(qualifier: str, names: Names) -> dict[str, Thing]:
    return {f"{qualifier}.{name}": thing for name, thing in names.items()}


def _things(kind: Kind, nodes: Iterable[Any], owner: str = "") -> dict[str, Thing]:
    return {each.name: Thing(kind, each.name, owner, each) for each in nodes}


def _latest(key: str, earlier: Iterable[Any], later: Iterable[Any]) -> tuple[Any, ...]:
    return tuple({getattr(each, key): each for each in (*earlier, *later)}.values())
