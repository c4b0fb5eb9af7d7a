"""What a typed query's rows, and each of its columns, are made of.

Lineage takes the columns that they read from this, and `plan` what tells two versions apart.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from bloomery_core.ir.project import fingerprint
from bloomery_core.ir.queries import (
    Body,
    Cte,
    Join,
    Named,
    Periods,
    Query,
    Select,
    Stored,
    Subquery,
    TableColumn,
)
from bloomery_core.ir.terms import Call, Ref, Term, rewritten

Origins = frozenset[tuple[str, str]]
"""Inputs by name, each with a column."""


@dataclass(frozen=True)
class Derivation:
    """Its `repr` is its digest alone, so it can be a part of another's."""

    digest: str
    """Of its formula, and of those of the CTEs and subqueries under it."""
    reads: Origins = field(default=frozenset(), repr=False)
    terms: tuple[Term, ...] = field(default=(), repr=False)
    """A column's formula as people read it: one for each branch of a set operation."""

    @classmethod
    def of(cls, *parts: "Derivation", said: object = None) -> "Derivation":
        reads = frozenset().union(*(part.reads for part in parts))
        return cls(_digest([parts, said]), reads)


@dataclass(frozen=True)
class Trace:
    rows: Derivation
    """The tables, and what joins, filters, groups or cuts them."""
    columns: Mapping[str, Derivation]


def trace(query: Query) -> Trace:
    ctes: dict[str, Trace] = {}
    for cte in query.ctes:
        ctes[cte.name] = _recursive(cte, ctes) if cte.is_recursive else _body(cte.body, ctes, {})
    return _body(query.body, ctes, {})


def _recursive(cte: Cte, ctes: Mapping[str, Trace]) -> Trace:
    """Any column may feed any other, so an edit to one is an edit to the rows."""
    columns = {
        name: Derivation(name, terms=(Ref(f"{cte.name}.{name}", value.type),))
        for name, value in cte.body.columns
    }
    known, grown = None, Trace(Derivation(""), columns)
    while grown != known:
        known, found = grown, _body(cte.body, {**ctes, cte.name: grown}, {})
        grown = Trace(
            replace(known.rows, reads=found.rows.reads),
            {name: replace(columns[name], reads=found.columns[name].reads) for name in columns},
        )
    return replace(grown, rows=replace(grown.rows, digest=_digest(found)))


_Tables = Mapping[str, Trace | Stored]
"""By alias."""


def _body(body: Body, ctes: Mapping[str, Trace], outer: _Tables) -> Trace:
    if isinstance(body, Select):
        return _Scope(ctes, outer).select(body)
    branches = [_body(each, ctes, outer) for each in body.branches]
    columns = {}
    for name, _ in body.columns:
        parts = [each.columns[name] for each in branches]
        terms = tuple(term for part in parts for term in part.terms)
        columns[name] = replace(Derivation.of(*parts), terms=terms)
    compared = columns.values() if body.is_distinct or body.operator != "union" else ()
    rows = (each.rows for each in branches)
    return Trace(Derivation.of(*rows, *compared, said=[body.operator, body.is_distinct]), columns)


class _Scope:
    """The tables that one SELECT sees."""

    def __init__(self, ctes: Mapping[str, Trace], outer: _Tables) -> None:
        self._ctes, self._tables = ctes, dict(outer)

    def select(self, select: Select) -> Trace:
        joins = [self._join(each) for each in select.joins]
        clauses = (
            (select.where, select.having, select.qualify),
            select.order,
            select.group or (),
            select.values if select.is_distinct else (),
        )
        said = [select.group is None, select.limit, select.offset]
        rows = Derivation.of(*joins, *map(self._derived, clauses), said=said)
        return Trace(rows, {name: self._column(value) for name, value in select.columns})

    def _join(self, join: Join) -> Derivation:
        table: Trace | Stored
        match join.rows:
            case Stored():
                table = join.rows
            case Named(name):
                table = self._ctes[name]
            case Periods(unit, first, last, column):
                bounds = Derivation.of(self._derived([first, last]), said=unit)
                start = Derivation("", bounds.reads, (Ref(f"each {unit}", first.type),))
                table = Trace(bounds, {column: start})
            case body:
                table = _body(body, self._ctes, self._tables)
        self._tables[join.alias] = table
        rows = table.rows if isinstance(table, Trace) else Derivation(_plain_name(table))
        return Derivation.of(rows, self._derived([join.on]), said=[join.alias, join.side])

    def _column(self, value: Term) -> Derivation:
        derived = self._derived([value])
        if isinstance(value, TableColumn):
            return replace(derived, terms=self._origin(value).terms)
        return replace(derived, terms=(rewritten(value, self._named),))

    def _derived(self, terms: Iterable[Term | None]) -> Derivation:
        parts = []

        def digested(part: Term) -> Term | None:
            if isinstance(part, TableColumn):
                parts.append(origin := self._origin(part))
                return Ref(f"{part.table}.{origin.digest}", part.type)
            if not isinstance(part, Subquery):
                return None
            inner = _body(part.body, self._ctes, self._tables)
            said = [part.op, part.comparison]
            parts.append(whole := Derivation.of(inner.rows, *inner.columns.values(), said=said))
            args = tuple(rewritten(each, digested) for each in part.args)
            return Call(whole.digest, args, part.type)

        formulas = [each and rewritten(each, digested) for each in terms]
        return Derivation.of(*parts, said=formulas)

    def _origin(self, column: TableColumn) -> Derivation:
        table = self._tables[column.table]
        if isinstance(table, Trace):
            return table.columns[column.name]
        shown = Ref(f"{_plain_name(table)}.{column.name}", column.type)
        return Derivation(column.name, frozenset([(table.name, column.name)]), (shown,))

    def _named(self, part: Term) -> Term | None:
        if isinstance(part, TableColumn):
            table = self._tables[part.table]
            owner = _plain_name(table) if isinstance(table, Stored) else part.table
            return Ref(f"{owner}.{part.name}", part.type)
        return Ref("(subquery)", part.type) if isinstance(part, Subquery) else None


def _plain_name(table: Stored) -> str:
    return table.name.rpartition(".")[2]


def _digest(value: object) -> str:
    return fingerprint(value)[-12:]
