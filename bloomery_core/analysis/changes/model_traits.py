"""What a model's rows and each of its columns are made of, so that an edit touches only its own."""

from collections.abc import Mapping
from typing import NamedTuple

from bloomery_core.analysis.changes.spelling import Speller
from bloomery_core.ir.project import fingerprint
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
from bloomery_core.ir.terms import Call, Ref, Term, rewritten


class Formula(NamedTuple):
    text: str
    digest: str
    """Of the formula, and of those of the CTEs and subqueries under it."""


class Formulas(NamedTuple):
    rows: str
    """A digest of the tables, joins, filters and groups."""
    columns: Mapping[str, Formula]


_Tables = dict[str, Formulas | str]
"""By alias. A relation of the project is known by its name alone."""


def formulas_of(query: Query) -> Formulas:
    ctes: dict[str, Formulas] = {}
    for cte in query.ctes:
        if cte.is_recursive:  # any of its columns may feed any other
            unknown = {name: Formula(f"{cte.name}.{name}", name) for name, _ in cte.body.columns}
            ctes[cte.name] = Formulas("", unknown)
            ctes[cte.name] = Formulas(_digest(_of(cte.body, ctes, {})), unknown)
        else:
            ctes[cte.name] = _of(cte.body, ctes, {})
    return _of(query.body, ctes, {})


def _of(body: Body, ctes: Mapping[str, Formulas], outer: _Tables) -> Formulas:
    if isinstance(body, Select):
        return _of_select(body, ctes, dict(outer))
    branches = [_of(each, ctes, outer) for each in body.branches]
    columns = {}
    for name, _ in body.columns:
        texts, digests = zip(*(each.columns[name] for each in branches), strict=True)
        columns[name] = Formula(" | ".join([*dict.fromkeys(texts)][:5]), _digest(digests))
    compares = body.is_distinct or body.operator != "union"
    rows = [body.operator, body.is_distinct, [each.rows for each in branches], compares and columns]
    return Formulas(_digest(rows), columns)


def _of_select(select: Select, ctes: Mapping[str, Formulas], tables: _Tables) -> Formulas:
    def origin(column: TableColumn) -> Formula:
        table = tables[column.table]
        if isinstance(table, str):
            return Formula(f"{table}.{column.name}", column.name)
        return table.columns[column.name]

    def digested(part: Term) -> Term | None:
        if isinstance(part, TableColumn):
            return Ref(f"{part.table}.{origin(part).digest}", part.type)
        if not isinstance(part, Subquery):
            return None
        inner = _digest([part.op, part.comparison, _of(part.body, ctes, tables)])
        return Call(inner, tuple(rewritten(each, digested) for each in part.args), part.type)

    def named(part: Term) -> Term | None:
        if isinstance(part, TableColumn):
            table = tables[part.table]
            return Ref(f"{table if isinstance(table, str) else part.table}.{part.name}", part.type)
        return Ref("(subquery)", part.type) if isinstance(part, Subquery) else None

    def digest(*terms: Term | None) -> str:
        return _digest([each and rewritten(each, digested) for each in terms])

    def formula(term: Term) -> Formula:
        if isinstance(term, TableColumn):
            return Formula(origin(term).text, digest(term))
        return Formula(Speller().term(rewritten(term, named)), digest(term))

    rows: list[object] = []
    for join in select.joins:
        match join.rows:
            case Stored(name):
                table: Formulas | str = name.rpartition(".")[2]
            case Named(name):
                table = ctes[name]
            case Periods(unit, first, last, column):
                table = Formulas(unit + digest(first, last), {column: Formula(f"each {unit}", "")})
            case body:
                table = _of(body, ctes, tables)
        tables[join.alias] = table
        rows += [join.alias, join.side, getattr(table, "rows", table), digest(join.on)]
    rows += [digest(select.where, select.having, select.qualify), digest(*select.order)]
    rows += [select.group and digest(*select.group), select.is_distinct and digest(*select.values)]
    columns = {name: formula(value) for name, value in select.columns}
    return Formulas(_digest([*rows, select.limit, select.offset]), columns)


def _digest(value: object) -> str:
    return fingerprint(value)[-12:]
