"""A FROM clause: its tables, and how they are joined."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.errors import TypeCheckError, suggest
from bloomery_core.ir.aggregates import Aggregate, Window
from bloomery_core.ir.queries import Join, Periods, Side, Subquery, TableColumn, columns_in
from bloomery_core.ir.terms import Call, Const, Term, conjuncts, walk
from bloomery_core.typecheck.conversions import convert
from bloomery_core.typecheck.functions import DATE_UNITS, literal_text, require_arguments
from bloomery_core.typecheck.operations import call
from bloomery_core.typecheck.queries.keys import Rows
from bloomery_core.typecheck.queries.scopes import Scope, Shape, Table
from bloomery_core.typecheck.queries.syntax import quoted, require_only, unchecked
from bloomery_core.typecheck.queries.values import Values, without

_TRUE = Const(True, types.BOOL)
_COMPARISONS = ("eq", "ne", "lt", "lte", "gt", "gte")


class From:
    def __init__(self, values: Values, select: exp.Expr) -> None:
        self.values, self.scope, self.body = values, values.names, values.statement.body
        self.rows = Rows()
        self.joins: list[Join] = []
        self.filters: list[Term] = []
        """The conditions of inner joins that only WHERE can hold on every engine."""
        self._has_comma = False
        if clause := select.args.get("from_"):
            first, joins = clause.this, list(select.args.get("joins") or ())
            while _is_bracketed(first) or first.args.get("joins"):
                joins[:0] = first.args.get("joins") or ()
                if not _is_bracketed(first):
                    break
                first = first.this
            self._add(first, None)
            for join in joins:
                self._add(join.this, join)

    def _add(self, node: exp.Expr, written: exp.Join | None) -> None:
        before, side = list(self.scope.starred), self._side(written)
        join, shape, table = self._table(node)
        on = self._condition(written, before, table, side) if written else None
        if join.lateral and (side in ("right", "full") or (side == "left" and on != _TRUE)):
            what = "an outer join with a condition, to a table that reads those before it,"
            raise unchecked(what, self.body.place(node), "join it with a comma, in a CTE")
        if on and side != "inner":
            _require_outer_condition(on, side, join.alias)
            subqueries = (each for each in walk(on) if isinstance(each, Subquery))
            correlated = (each.at for each in subqueries if each.args[bool(each.comparison) :])
            self.values.statement.correlated_joins += correlated
        join = replace(join, side=side, on=on)
        given = () if isinstance(join.rows, Periods) else join.lateral
        self.rows.join(Rows.of(join.alias, shape, given), join)
        if join.lateral and on and side == "inner":
            self.filters.append(on)
            join = replace(join, on=None)
        self.joins.append(join)

    def _side(self, join: exp.Join | None) -> Side:
        if join is None:
            return "inner"
        at = self.body.place(join.this)
        require_only(join, self.body, "this", "on", "using", "side", "kind", "method")
        if join.kind in ("SEMI", "ANTI"):
            raise unchecked(f"{join.kind} JOIN", at, "write WHERE EXISTS, or NOT EXISTS")
        if join.method not in ("", "NATURAL"):
            raise unchecked(f"{join.method} JOIN", at, "join on a range, and QUALIFY one row")
        if _is_bracketed(join.this) or join.this.args.get("joins"):
            raise unchecked("a join inside another", at, "move the inner one to a CTE")
        if join.side in ("RIGHT", "FULL") and (self._has_comma or self.filters):
            what = f"{join.side} JOIN after a comma or a lateral table"
            raise unchecked(what, at, "move the tables before it to a CTE")
        self._has_comma |= not any(join.args.get(k) for k in ("on", "using", "kind", "method"))
        return cast(Side, join.side.lower() or "inner")

    def _condition(
        self, join: exp.Join, before: list[tuple[str, Term]], table: Table, side: Side
    ) -> Term | None:
        at = self.body.place(join.this)
        if on := join.args.get("on"):
            return self.values.condition(on, "ON", Aggregate, Window)
        shared = {each.name.lower(): self.body.place(each) for each in join.args.get("using") or ()}
        if join.method:
            theirs = {name.lower() for name, _ in table.starred}
            shared = {name.lower(): at for name, _ in before if name.lower() in theirs}
        if not shared and (join.method or side != "inner"):
            raise TypeCheckError("this join has no condition", at=at, hint="add ON, or USING")
        left = Scope(tables={n: t for n, t in self.scope.tables.items() if t is not table})
        left.starred, merged, conditions = before, {}, []
        for name, at in shared.items():
            ours, other = left.own("", name, at), table.columns.get(name)
            if not (ours and other):
                raise (Scope(tables={"": table}) if ours else left).missing("", name, at)
            conditions.append(call("eq", ours, other, at=at))
            either = call("coalesce", ours, other, at=at)
            merged[name] = {"right": other, "full": either}.get(side, ours)
        self.scope.starred = [
            *((name, merged.get(name.lower(), value)) for name, value in before),
            *((name, value) for name, value in table.starred if name.lower() not in merged),
        ]
        return call("and", *conditions, at=at) if conditions else None

    def _table(self, node: exp.Expr) -> tuple[Join, Shape, Table]:
        statement, at = self.values.statement, self.body.place(node)
        inner = node.this if isinstance(node, exp.Lateral) else node
        require_only(node, self.body, "this", "alias", "db", "catalog", "joins", "expressions")
        named = node if node.args.get("alias") else inner
        names = [each.lower() for each in named.alias_column_names]
        function = inner.this if isinstance(inner, exp.Table) else inner
        written = (named.alias or (function.name if function is not inner else "")).lower()
        alias = self.scope.unused_alias(written or "derived", statement.avoided)
        if isinstance(function, exp.Anonymous) and function.name.lower() == "periods":
            join, shape = self._periods(function, alias, names[0] if names else "start")
        elif isinstance(inner, exp.Table) and isinstance(function, exp.Identifier):
            rows, shape = statement.table(inner)
            join = Join(rows, alias)
        elif isinstance(inner, exp.Query | exp.Values):
            through = Scope(self.scope if node is not inner else self.scope.beside())
            body = statement.rows(inner, through)
            join = Join(body, alias, lateral=self._own([*through.correlated]))
            shape = Shape.of(body)
        else:
            fix = "for a row for each day or month, write periods(first, last, 'day')"
            raise unchecked(quoted(function), at, fix)
        if len(names) > len(shape.columns) or len(set(names)) < len(names):
            message = f"these do not name the {len(shape.columns)} column(s) of '{written}'"
            raise TypeCheckError(message, at=at, hint="give each column one name of its own")
        columns = shape.read_as(alias)
        known = dict(zip([*names, *[*columns][len(names) :]], columns.values(), strict=True))
        starred = list[tuple[str, Term]](known.items())[: len(shape.columns)]
        table = Table(alias, {name.lower(): each for name, each in known.items()}, starred)
        self.scope.add(written or alias, table, at)
        return join, shape, table

    def _periods(self, node: exp.Expr, alias: str, column: str) -> tuple[Join, Shape]:
        at = self.body.place(node)
        require_arguments("periods", len(node.expressions), 3, 3, at)
        *moments, word = node.expressions
        terms = map(self.values.term, moments)
        bounds = [without(each, "periods", Aggregate, Window) for each in terms]
        is_bare = isinstance(word, exp.Column) and not word.table
        written = Const(word.name, types.STRING, at=at) if is_bare else self.values.term(word)
        unit = literal_text(written, "the period").lower().removesuffix("s")
        if unit not in DATE_UNITS:
            hint = suggest(unit, DATE_UNITS)
            raise TypeCheckError(f"unknown period '{unit}'", at=written.at, hint=hint)
        starts = (call("date_trunc", written, each, at=each.at) for each in bounds)
        first, last = (convert(each, types.DATE, at) for each in starts)
        rows = Periods(unit, first, last, column)
        shape = Shape(columns={column: types.DATE}, keys=((column,),), required=(column,))
        return Join(rows, alias, lateral=self._own(columns_in(first, last))), shape

    def _own(self, columns: Sequence[TableColumn]) -> tuple[TableColumn, ...]:
        return tuple(each for each in columns if each.table in self.rows.aliases)


def _require_outer_condition(on: Term, side: Side, alias: str) -> None:
    def sides(term: Term) -> set[bool]:
        return {each.table == alias for each in columns_in(term)}

    if side == "full" and len(sides(on)) == 1:
        raise unchecked("a FULL JOIN on one side's columns", on.at, "compare the two sides")
    for condition in conjuncts(on):
        is_filter = side == "left" and sides(condition) == {True}
        is_comparison = isinstance(condition, Call) and condition.op in _COMPARISONS
        operands = [*map(sides, getattr(condition, "args", ()))] if is_comparison else []
        if not (is_filter or operands in ([{True}, {False}], [{False}, {True}])):
            for part in (each for each in walk(condition) if isinstance(each, Subquery)):
                fix = "filter that table in a CTE, or join the subquery's value first"
                raise unchecked("this subquery, in the condition of an outer join,", part.at, fix)


def _is_bracketed(node: exp.Expr) -> bool:
    """As in `(a JOIN b ON ...)`."""
    if not isinstance(node, exp.Subquery) or node.alias:
        return False
    return isinstance(node.this, exp.Table) or bool(
        isinstance(node.this, exp.Subquery) and node.this.args.get("joins")
    )
