"""A whole query: its CTEs, its set operations, and the relations that it reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import cast

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.errors import ResolutionError, SpecWarning, StepError, TypeCheckError
from bloomery_core.base.location import Location
from bloomery_core.base.naming import unused
from bloomery_core.ir import queries
from bloomery_core.ir.queries import Compound, Cte, Named, Query, Select, Stored
from bloomery_core.ir.terms import Const
from bloomery_core.steps.bodies import Body, dotted_name
from bloomery_core.typecheck.arithmetic import QUOTIENT_SCALE
from bloomery_core.typecheck.queries import compounds, syntax
from bloomery_core.typecheck.queries.scopes import Scope, Shape
from bloomery_core.typecheck.queries.selects import CUTS, Selection
from bloomery_core.typecheck.queries.values import Values

_Part = tuple[queries.Body, Location]


@dataclass
class Statement:
    body: Body
    relation: Callable[[str, Location], Shape]
    """What a table stands for, by its name as written."""
    arguments: Mapping[str, Const] = field(default_factory=dict)
    keeps_unknown: bool = False
    """Whether the result is declared, so that it need not follow from the functions."""
    avoided: frozenset[str] = frozenset()
    """Names that no table may have as its alias."""
    hidden: set[str] = field(default_factory=set)
    """Aliases that are read where a nearer column has their name. Some engines would take
    `customer.id` for a member of that column."""
    warnings: list[SpecWarning] = field(default_factory=list)
    correlated_joins: list[Location] = field(default_factory=list)
    _recursions: list[Location] = field(default_factory=list)
    _ctes: list[Cte] = field(default_factory=list)
    _visible: dict[str, tuple[Named, Shape]] = field(default_factory=dict)
    _taken: set[str] = field(default_factory=set)

    def query(self) -> Query:
        try:
            body = self.rows(syntax.parse(self.body), Scope(), is_result=True)
        except RecursionError:
            message, hint = "this query nests too deep", "move its inner parts to CTEs"
            raise StepError(message, at=self.body.place(), hint=hint) from None
        if not self.hidden <= self.avoided:
            given = self.body, self.relation, self.arguments, self.keeps_unknown
            return Statement(*given, self.avoided | self.hidden).query()
        return Query(tuple(self._ctes), body, tuple(self.correlated_joins), tuple(self._recursions))

    def warn(self, code: str, message: str, at: Location, hint: str) -> None:
        self.warnings.append(SpecWarning(code, message, at, hint))

    def table(self, node: exp.Table) -> tuple[Stored | Named, Shape]:
        name = dotted_name(node)
        if name in self._visible:
            return self._visible[name]
        return Stored(name), self.relation(name, self.body.place(node.this))

    def rows(self, node: exp.Expr, outer: Scope, *, is_result: bool = False) -> queries.Body:
        around, clause = self._visible, node.args.get("with_")
        self._visible = dict(around)
        if clause:
            self._define(clause)
        if isinstance(node, exp.Select):
            body: queries.Body = self._select(node, outer, is_result)
        elif any(map(node.args.get, CUTS)):
            body = self._select(_selecting_from(node), outer, is_result)
        elif isinstance(node, exp.SetOperation):
            body = self._chain(node, outer, is_result)
        elif isinstance(node, exp.Values):
            body = self._listed(node, outer)
        elif isinstance(node, exp.Subquery):
            syntax.require_only(node, self.body, "this", "alias", "with_", "joins")
            body = self.rows(node.this, outer, is_result=is_result)
        else:
            raise syntax.unchecked(syntax.quoted(node), self.body.place(node))
        self._visible = around
        return body

    def _select(self, node: exp.Expr, outer: Scope, is_result: bool = False) -> Select:
        select = Selection(Values(self, Scope(outer)), node, is_result=is_result).select()
        sorted_by = {each.table for each in queries.columns_in(*select.order)}
        self.hidden |= sorted_by & {name.lower() for name, _ in select.columns}
        return select

    def _listed(self, node: exp.Values, outer: Scope) -> queries.Body:
        parts = []
        for row in node.expressions:
            cells = enumerate(row.expressions if isinstance(row, exp.Tuple) else [row])
            select = exp.Select(expressions=[exp.alias_(each, f"col{n}") for n, each in cells])
            parts.append((self._select(select, outer), self.body.place(row)))
        return compounds.combined("union", False, parts, outer) if parts[1:] else parts[0][0]

    def _chain(self, node: exp.Expr, outer: Scope, is_result: bool) -> queries.Body:
        """SQLGlot reads a chain from the left, and SQL does each INTERSECT first."""
        links = [node]
        while isinstance(first := links[-1].this, exp.SetOperation) and not any(
            map(first.args.get, (*CUTS, "with_"))
        ):
            links.append(first)
        runs = [[(links[-1], self._part(first, outer, is_result))]]
        for link in reversed(links):
            if link.args.get("by_name"):
                at, fix = self.body.place(link.expression), "list the columns in one order"
                raise syntax.unchecked("UNION BY NAME", at, fix)
            syntax.require_only(link, self.body, "this", "expression", "distinct", "with_")
            if not isinstance(link, exp.Intersect):
                runs.append([])
            runs[-1].append((link, self._part(link.expression, outer)))
        return _folded([(run[0][0], _folded(run, outer)) for run in runs], outer)[0]

    def _part(self, node: exp.Expr, outer: Scope, is_result: bool = False) -> _Part:
        return self.rows(node, outer, is_result=is_result), self.body.place(node)

    def _define(self, clause: exp.With) -> None:
        syntax.require_only(clause, self.body, "expressions", "recursive")
        written = set()
        for node in clause.expressions:
            syntax.require_only(node, self.body, "this", "alias", "materialized")
            name, at = node.alias.lower(), self.body.place(node.args["alias"])
            if name in written:
                raise ResolutionError(f"two CTEs are named '{name}'", at=at, hint="rename one")
            written.add(name)
            own = Named(unused(name, self._taken))
            self._taken.add(own.name)
            readings = [each for each in node.this.find_all(exp.Table) if dotted_name(each) == name]
            if is_recursive := bool(clause.args.get("recursive") and readings):
                body: queries.Body = self._recursive(node, own, readings)
                self._recursions.append(at)
            else:
                body = self._named(self.rows(node.this, Scope()), node)
            self._ctes.append(Cte(own.name, body, is_recursive))
            self._visible[name] = own, Shape.of(body)

    def _named(self, body: queries.Body, cte: exp.CTE) -> queries.Body:
        given = [each.lower() for each in cte.alias_column_names]
        names = [*given, *(name for name, _ in body.columns[len(given) :])]
        if len({each.lower() for each in names}) != len(body.columns):
            raise TypeCheckError(
                f"these do not name the {len(body.columns)} column(s) of '{cte.alias}'",
                at=self.body.place(cte.args["alias"]),
                hint="give each column one name of its own",
            )
        return compounds.renamed(body, names)

    def _recursive(self, cte: exp.CTE, own: Named, readings: Sequence[exp.Table]) -> Compound:
        union, scope, at = cte.this.unnest(), Scope(), self.body.place(readings[-1])
        step = union.expression.unnest() if isinstance(union, exp.Union) else None
        if len(readings) > 1 or readings[0].parent_select is not step or step is None:
            raise _bad_recursion(cte, at)
        syntax.require_only(union, self.body, "this", "expression", "distinct")
        start = self._named(self.rows(union.this, scope), cte)
        is_distinct, most_places = bool(union.args.get("distinct")), None
        while True:
            wanted, defined = [value.type for _, value in start.columns], len(self._ctes)
            self._visible[cte.alias.lower()] = own, Shape(columns=Shape.of(start).columns)
            next_rows = self._select(step, scope)
            if not _can_recur(next_rows, own):
                raise _bad_recursion(cte, at)
            found = compounds.combined("union", is_distinct, [(start, at), (next_rows, at)], scope)
            shared = [value.type for _, value in found.columns]
            wider = [_settled(*pair, most_places) for pair in zip(wanted, shared, strict=True)]
            if wider == wanted:
                parts = [(start, at), (compounds.retyped(next_rows, wanted, scope), at)]
                return compounds.combined("union", is_distinct, parts, scope)
            del self._ctes[defined:]
            if wider.count(types.UNKNOWN) == wanted.count(types.UNKNOWN):
                most_places = max(getattr(each, "scale", 0) for each in wider)
            start = compounds.retyped(start, wider, scope)


def _settled(
    before: types.LogicalType, after: types.LogicalType, most_places: int | None
) -> types.LogicalType:
    """A decimal that grows with each round gets all the room there is, and a quotient's places.

    Columns that read it then catch up with it, to `most_places`, and it grows no further.
    """
    if before == after or not isinstance(after, types.DecimalType):
        return after
    had, scale = getattr(before, "scale", 0), after.scale
    if most_places is not None:
        scale = had if had >= QUOTIENT_SCALE else min(scale, most_places)
    if after.scale > had and before != types.UNKNOWN:
        scale = max(scale, QUOTIENT_SCALE)
    return types.DecimalType(types.MAX_PRECISION, scale)


def _can_recur(step: Select, own: Named) -> bool:
    sides = [each.side for each in step.joins]
    place = next((n for n, each in enumerate(step.joins) if each.rows == own), None)
    if place is None or step.group is not None or step.is_cut:
        return False
    return sides[place] in ("inner", "right") and not {"right", "full"} & {*sides[place + 1 :]}


def _bad_recursion(cte: exp.CTE, at: Location) -> TypeCheckError:
    return TypeCheckError(
        f"not every engine can compute '{cte.alias}' from itself in this way",
        at=at,
        hint="write its first rows, UNION ALL, and one SELECT that reads it once: in its FROM "
        "clause, not as the optional side of a join, and with no GROUP BY or LIMIT",
    )


def _folded(parts: Sequence[tuple[exp.Expr, _Part]], scope: Scope) -> _Part:
    """Each part comes with the operator before it. A run of like operators is one compound."""
    result = parts[0][1]
    for (key, is_distinct), run in groupby(
        parts[1:], lambda each: (each[0].key, bool(each[0].args.get("distinct")))
    ):
        operands = [result, *(part for _, part in run)]
        operator = cast(compounds.Operator, key)
        result = compounds.combined(operator, is_distinct, operands, scope), result[1]
    return result


def _selecting_from(node: exp.Expr) -> exp.Select:
    """ORDER BY and LIMIT after a set operation or a bracket are those of a SELECT around it."""
    inner = node.copy()
    cuts = {key: inner.args.pop(key, None) for key in CUTS}
    for key in ("with_", "alias"):
        inner.args.pop(key, None)
    source = exp.Subquery(this=inner, alias=exp.TableAlias(this=exp.to_identifier("combined")))
    return exp.Select(expressions=[exp.Star()], from_=exp.From(this=source), **cuts)


def with_result(query: Query, names: Sequence[str], wanted: Sequence[types.LogicalType]) -> Query:
    body = compounds.retyped(compounds.renamed(query.body, names), wanted, Scope())
    return replace(query, body=body)
