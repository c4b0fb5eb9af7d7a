"""Gives values names, and sorts them into as few CTEs as their dependencies allow."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from bloomery_core.base.naming import unused
from bloomery_core.base.types import INT
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Input, SourceColumn, find_all


@dataclass(frozen=True)
class Rows:
    """What the first layer picks from: a table, or a CTE by its name."""

    source: Input | str
    capitals: Mapping[str, str] = field(default_factory=dict)
    """See `Context.capitals`."""

    def spelled(self, column: str) -> str:
        return self.capitals.get(column.lower(), column)

    def column(self, name: str) -> SourceColumn:
        assert not isinstance(self.source, str)
        return SourceColumn(self.source, self.spelled(name))

    def select(self, values: Mapping[str, exp.Expr], where: exp.Expr | None = None) -> exp.Select:
        """Unqualified, a column that the source lacks could be read from an alias or the row."""
        for column in find_all(exp.Column, *values.values()):
            column.args = sql.column(self.spelled(column.name), "src").args
        return sql.select(values, sql.table(self.source, "src"), where=where)


@dataclass
class Layer:
    name: str | None
    """None to be named for its first value."""
    values: dict[str, exp.Expr] = field(default_factory=dict)
    joins: list[exp.Join] = field(default_factory=list)
    where: exp.Expr | None = None


class Layers:
    """The first layer picks from the source. Each later one keeps all columns, and adds some."""

    def __init__(self, prefix: str, first: str, taken: Iterable[str] = ()) -> None:
        self._prefix = prefix
        self._layers = [Layer(first)]
        self._depth: dict[str, int] = {}
        self._taken = {name.lower() for name in taken}
        self._floor = 1
        self._stage: str | None = "transformed"
        self.is_filtered = False
        """Whether later layers see fewer rows than the first."""

    def private(self, stem: str) -> str:
        """A name that no field and no other column has."""
        stem = _plain(stem)
        name = unused(f"__{stem}" if stem.startswith("quality") else f"_{stem}", self._taken)
        self._taken.add(name)
        return name

    def has(self, name: str) -> bool:
        return name in self._depth

    def pick(self, name: str, value: exp.Expr) -> exp.Expr:
        """Add a value over the source's own columns."""
        self._layers[0].values[name] = value
        self._depth[name] = 0
        return sql.column(name)

    def add(self, name: str, value: exp.Expr, join: exp.Join | None = None) -> exp.Expr:
        read = (column.name for column in find_all(exp.Column, value, join))
        depth = max([self._floor, *(self._depth.get(each, 0) + 1 for each in read)])
        if depth == len(self._layers):
            self._layers.append(Layer(self._stage))
            self._stage = None
        self._layers[depth].values[name] = value
        self._layers[depth].joins += [join] if join else []
        self._depth[name] = depth
        return sql.column(name)

    def begin(self, stage: str, where: exp.Expr | None = None) -> None:
        """What is added from now on comes after all that is there, and only for rows `where`."""
        self._floor, self._stage = len(self._layers), stage
        if where:
            self._layers.append(Layer(stage, where=where))
            self._stage, self.is_filtered = None, True

    def ctes(self, source: Rows) -> dict[str, exp.Query]:
        first, *rest = self._layers
        values = first.values or {self.private("row"): sql.literal(1, INT)}
        query, last = source.select(values), f"{self._prefix}{first.name}"
        if any(type(value) is sql.Reading for value in values.values()):
            read = (column.name for column in find_all(exp.Column, *values.values()))
            query.args["from_"].this.meta["fenced_columns"] = tuple(dict.fromkeys(read))
        ctes: dict[str, exp.Query] = {last: sql.fenced(query)}
        for layer in rest:
            star = last if layer.joins else True
            query = sql.select(layer.values, last, star=star, joins=layer.joins, where=layer.where)
            name = layer.name or f"with_{_plain(next(iter(layer.values)))}"
            last = unused(self._prefix + name, ctes)
            ctes[last] = sql.fenced(query)
        return ctes


def _plain(name: str) -> str:
    return re.sub("[^a-z0-9]+", "_", name.lower()).strip("_")
