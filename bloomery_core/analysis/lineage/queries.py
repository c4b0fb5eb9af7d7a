"""Follows each column of a typed query back to the columns of the relations that it reads."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bloomery_core.ir.queries import (
    Body,
    Named,
    Periods,
    Query,
    Select,
    Stored,
    Subquery,
    TableColumn,
)
from bloomery_core.ir.terms import Call, Term

Origins = frozenset[tuple[str, str]]
"""Inputs by name, each with a column."""


class Trace(NamedTuple):
    values: dict[str, Origins]
    """What each column's value reads."""
    rows: Origins = frozenset()
    """What filters, joins, groups or cuts the rows."""


def trace(query: Query) -> Trace:
    ctes: dict[str, Trace] = {}
    for cte in query.ctes:
        found, ctes[cte.name] = None, Trace({name: frozenset() for name, _ in cte.body.columns})
        while found != ctes[cte.name] and (cte.is_recursive or not found):
            found, ctes[cte.name] = ctes[cte.name], _traced(cte.body, ctes, {})
    return _traced(query.body, ctes, {})


def _traced(body: Body, ctes: Mapping[str, Trace], outer: Mapping[str, Trace | str]) -> Trace:
    if isinstance(body, Select):
        return _select(body, ctes, dict(outer))
    branches = [_traced(each, ctes, outer) for each in body.branches]
    values = {name: _all(each.values[name] for each in branches) for name, _ in body.columns}
    compared = values.values() if body.is_distinct or body.operator != "union" else ()
    return Trace(values, _all([*(each.rows for each in branches), *compared]))


def _select(select: Select, ctes: Mapping[str, Trace], tables: dict[str, Trace | str]) -> Trace:
    def read(term: Term | None) -> Origins:
        if isinstance(term, TableColumn):
            table = tables[term.table]
            return (
                frozenset([(table, term.name)])
                if isinstance(table, str)
                else table.values[term.name]
            )
        if not isinstance(term, Call):
            return frozenset()
        if not isinstance(term, Subquery):
            return _all(map(read, term.args))
        inner = _traced(term.body, ctes, tables)
        return _all([*map(read, term.args), inner.rows, *inner.values.values()])

    rows = []
    for join in select.joins:
        match join.rows:
            case Stored(name):
                table: Trace | str = name
            case Named(name):
                table = ctes[name]
            case Periods(_, first, last, column):
                table = Trace({column: (bounds := read(first) | read(last))}, bounds)
            case body:
                table = _traced(body, ctes, tables)
        tables[join.alias] = table
        rows += [read(join.on), frozenset() if isinstance(table, str) else table.rows]
    values = {name: read(value) for name, value in select.columns}
    rows += map(read, (select.where, select.having, select.qualify))
    rows += map(read, (*(select.group or ()), *select.order))
    return Trace(values, _all([*rows, *(values.values() if select.is_distinct else ())]))


def _all(several: Iterable[Origins]) -> Origins:
    return frozenset().union(*several)
