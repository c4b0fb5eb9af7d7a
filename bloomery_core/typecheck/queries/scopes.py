"""The names that a query can see."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from bloomery_core.base.errors import MissingReference, ResolutionError, suggest
from bloomery_core.base.location import Location
from bloomery_core.base.naming import unused
from bloomery_core.base.types import LogicalType
from bloomery_core.ir.queries import Body, Keys, TableColumn, columns_in
from bloomery_core.ir.terms import Term


@dataclass(frozen=True, kw_only=True)
class Shape:
    """What a query knows of a table that it reads."""

    columns: Mapping[str, LogicalType]
    keys: Keys = ()
    unique: Keys = ()
    """Keys of only those rows in which they hold no NULL."""
    required: tuple[str, ...] = ()
    generated: Mapping[str, LogicalType] = field(default_factory=dict)
    """Columns that can be named, and that a star leaves out."""
    versioned_by: tuple[str, ...] = ()
    """The key of a type2 entity, which has one version at any moment."""

    @classmethod
    def of(cls, body: Body) -> Self:
        columns = {name: value.type for name, value in body.columns}
        return cls(columns=columns, keys=body.keys, required=body.required)

    def read_as(self, alias: str) -> dict[str, TableColumn]:
        every = {**self.columns, **self.generated}
        return {name: TableColumn(name, of, table=alias) for name, of in every.items()}


@dataclass
class Table:
    alias: str
    columns: dict[str, TableColumn]
    """By the name that the query knows, in lower case."""
    starred: list[tuple[str, Term]]


@dataclass
class Scope:
    outer: "Scope | None" = None
    correlated: dict[TableColumn, None] = field(default_factory=dict)
    """What has been read through it, of the scopes around it."""
    tables: dict[str, Table] = field(default_factory=dict)
    """By the name that the query gives them, in lower case."""
    starred: list[tuple[str, Term]] = field(default_factory=list)
    """What `*` gives. A column of USING is there once."""

    def beside(self) -> "Scope":
        """For a table in the FROM clause that cannot see the others."""
        return Scope(self.outer, self.correlated)

    def unused_alias(self, name: str, avoided: Iterable[str] = ()) -> str:
        taken = (each.alias for scope in self._chain() for each in scope.tables.values())
        return unused(name, {*taken, *avoided})

    def hides(self, alias: str) -> bool:
        """Whether a column has this name, in a scope nearer than the table's."""
        for tables in (scope.tables.values() for scope in self._chain()):
            if any(each.alias == alias for each in tables):
                break
            if any(c.name.lower() == alias for each in tables for c in each.columns.values()):
                return True
        return False

    def add(self, name: str, table: Table, at: Location) -> None:
        if self.tables.setdefault(name, table) is not table:
            hint = "give one of them another name, with AS"
            raise ResolutionError(f"two tables here are named '{name}'", at=at, hint=hint)
        self.starred += table.starred

    def find(self, table: str, name: str, at: Location) -> Term | None:
        found = self.own(table, name, at)
        if found is None and table not in self.tables and self.outer:
            found = self.outer.find(table, name, at)
            self.correlated |= dict.fromkeys(replace(each, at=at) for each in columns_in(found))
        return found

    def own(self, table: str, name: str, at: Location) -> Term | None:
        if table:
            return self.tables[table].columns.get(name) if table in self.tables else None
        found = [value for each, value in self.starred if each.lower() == name]
        found = found or [t.columns[name] for t in self.tables.values() if name in t.columns]
        if len(found) > 1:
            choices = (f"{n}.{name}" for n, each in self.tables.items() if name in each.columns)
            message = f"more than one table here has a column '{name}'"
            raise ResolutionError(message, at=at, hint=f"write {' or '.join(choices)}")
        return found[0] if found else None

    def missing(self, table: str, name: str, at: Location) -> MissingReference:
        tables = {n: each for scope in [*self._chain()][::-1] for n, each in scope.tables.items()}
        if table and table not in tables:
            message = f"no table here is named '{table}'"
            return MissingReference(message, at=at, hint=suggest(table, tables))
        meant = [tables[table]] if table else tables.values()
        known = dict.fromkeys(name for each in meant for name, _ in each.starred)
        subject = f"'{table}' has no" if table else "nothing that this query reads has a"
        return MissingReference(f"{subject} column '{name}'", at=at, hint=suggest(name, known))

    def _chain(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer
