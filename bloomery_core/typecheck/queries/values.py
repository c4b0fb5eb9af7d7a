"""The expressions of a SELECT: those of a mart's column, and aggregates and subqueries too."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlglot import ErrorLevel, exp

from bloomery_core.base import types
from bloomery_core.base.errors import StepDeterminismError, StepError, TypeCheckError
from bloomery_core.base.location import Location
from bloomery_core.base.values import Scalar
from bloomery_core.ir.aggregates import Aggregate, Window
from bloomery_core.ir.queries import Select, Subquery, Unchecked, columns_in
from bloomery_core.ir.terms import RUN_DATE, Call, Const, Ref, SourcePath, Term, walk
from bloomery_core.steps.bodies import SYNTAX, Body, is_volatile, placeholder_name
from bloomery_core.typecheck import window_functions
from bloomery_core.typecheck.arithmetic import quotient_type
from bloomery_core.typecheck.conversions import as_decimal, convert
from bloomery_core.typecheck.expressions import BINARY, UNREPEATABLE, is_function
from bloomery_core.typecheck.functions import expect
from bloomery_core.typecheck.operations import call, comparable
from bloomery_core.typecheck.queries import compounds
from bloomery_core.typecheck.queries.scopes import Scope
from bloomery_core.typecheck.queries.syntax import own_nodes, portable_way, quoted, unchecked
from bloomery_core.typecheck.windows import WindowChecker, Written, is_aggregate

if TYPE_CHECKING:
    from bloomery_core.typecheck.queries.statements import Statement

UNLISTED_AGGREGATES = {
    **dict.fromkeys(("fsum", "kahan_sum", "sumkahan"), "sum"),
    **dict.fromkeys(("favg", "geomean", "weighted_avg"), "avg"),
    "count_star": "count",
}
"""Those that SQLGlot does not know, each with the one that it is a kind of."""
_OPERANDS = (exp.Column, exp.Binary, exp.Anonymous, exp.Case, exp.Cast, exp.Paren, exp.Window)
_TYPED_ANYWAY = (exp.Column, exp.Paren, exp.And, exp.Or, exp.Not, exp.Is, exp.Window, exp.Query)


class Values(WindowChecker):
    def __init__(self, statement: "Statement", names: Scope) -> None:
        super().__init__({}, statement.body.place(), ties=())
        self.statement, self.names = statement, names
        self.aliases: dict[str, exp.Expr] = {}
        """The SELECT's own columns, which its other expressions may read."""
        self.grouped: set[Term] | None = None
        """The columns that its groups are made from, once it has groups."""
        self.ties_in_group: Sequence[Term] = ()
        self._selected: dict[int, Term] = {}
        self._open: list[exp.Expr] = []
        self._is_in_aggregate = False

    def place(self, node: exp.Expr) -> Location:
        return self.statement.body.place(node.this if isinstance(node, exp.Column) else node)

    def term(self, node: exp.Expr) -> Term:
        around, self.at = self.at, self.place(node)
        try:
            is_kept = self.statement.keeps_unknown and self._is_untyped(node)
            found = self._kept(node) if is_kept else super().term(node)
            return found if found.at.line else replace(found, at=self.at)
        finally:
            self.at = around

    def selected(self, node: exp.Expr) -> Term:
        """The value of one of the SELECT's columns, however often it is read."""
        if id(node) not in self._selected:
            self._open.append(node)
            self._selected[id(node)] = self.term(node)
            self._open.pop()
        return self._selected[id(node)]

    def condition(self, node: exp.Expr, clause: str, *banned: type[Call]) -> Term:
        term = expect(self.term(node), types.BOOL, clause, self.place(node))
        return without(term, clause, *banned)

    def name(self, node: exp.Expr) -> Term:
        at, name, table = self.place(node), node.name.lower(), node.text("table").lower()
        if parameter := placeholder_name(node):
            if parameter not in self.statement.arguments:
                hint = "write the value, or give the step a manifest with `parameters`"
                raise StepError(f"nothing fills ':{parameter}'", at=at, hint=hint)
            return replace(self.statement.arguments[parameter], at=at)
        if not isinstance(node.this, exp.Identifier):
            return self.unknown_syntax(node)
        alias = None if table else self.aliases.get(name)
        if any(alias is each for each in self._open):
            alias = None
        found = self.names.find(table, name, at)
        is_ungrouped = self.grouped is not None and not self.grouped.issuperset(columns_in(found))
        if alias and (not found or (is_ungrouped and not self._is_in_aggregate)):
            return self.selected(alias)
        if not found and (table, name) != ("", RUN_DATE.op):
            raise self.names.missing(table, name, at)
        self.statement.hidden.update(filter(self.names.hides, (c.table for c in columns_in(found))))
        return replace(found or RUN_DATE, at=at)

    def affirmed(self, node: exp.Expr) -> Term:
        if is_volatile(node) or (type(node) is exp.Anonymous and node.name.lower() in UNREPEATABLE):
            raise StepDeterminismError(
                f"{quoted(node)} gives another answer on each run",
                at=self.at,
                hint="for today's date, write run_date; derive anything else from a column",
            )
        match node:
            case exp.Exists():
                return self._subquery("exists", node.this)
            case exp.Query():
                return self._subquery("scalar", node)
            case exp.In() if node.args.get("query"):
                return self._subquery("any", node.args["query"], "eq", node.this)
            case exp.Predicate(expression=exp.Any() | exp.All() as rows) if type(node) in BINARY:
                if isinstance(rows.this, exp.Query) and not isinstance(node, exp.NullSafeNEQ):
                    return self._subquery(rows.key, rows.this, BINARY[type(node)], node.this)
            case exp.Cast() if node.to.sql() == "DECIMAL" and (number := self._exact(node.this)):
                return convert(number, as_decimal(number), self.at)
            case exp.JSONExtract() | exp.JSONExtractScalar() if path := _json_path(node):
                name = "json_extract" if type(node) is exp.JSONExtract else "json_extract_string"
                return self.function(name, [node.this, path], self.at)
            case exp.Window() if not _is_known(function := Written.of(node.this).function):
                return self.unknown_function(function, "")
        return super().affirmed(node)

    def group_total(self, written: Written) -> Term:
        around, self._is_in_aggregate = self._is_in_aggregate, True
        total = self.aggregate(written, self.ties_in_group)
        self._is_in_aggregate = around
        for value in total.args:
            without(value, "an aggregate", Aggregate, Window)
        read = columns_in(*total.values)
        if read and all(each in self.names.correlated for each in read):
            message = "this aggregate reads only columns of the query around its own"
            raise TypeCheckError(message, at=total.at, hint="compute it there, in a CTE")
        return total

    def type_named(self, node: exp.Expr) -> types.LogicalType:
        is_timestamp = node.sql() == "TIMESTAMPNTZ"
        return types.TIMESTAMP if is_timestamp else super().type_named(node)

    def unknown_syntax(self, node: exp.Expr) -> Term:
        raise unchecked(quoted(node), self.place(node), portable_way(node))

    def unknown_function(self, node: exp.Expr, hint: str) -> Term:
        what = f"{node.name.upper()} is not a portable function, so it"
        fix = hint.rstrip("?") if hint.startswith("did you") else ""
        fix = portable_way(node) or fix
        raise unchecked(what, self.place(node), fix)

    def _exact(self, node: exp.Expr) -> Term | None:
        """DECIMAL with no precision keeps the digits that a number has, or else nine places."""
        if node.is_string:
            return comparable(Scalar(node.name), types.INT, self.at)
        value = None if self.statement.keeps_unknown else self.term(node)
        if value and not isinstance(value.type, types.EXACT):
            return convert(value, quotient_type(types.INT), self.at)
        return value

    def _subquery(
        self, op: str, node: exp.Expr, comparison: str | None = None, left: exp.Expr | None = None
    ) -> Term:
        if isinstance(left, exp.Tuple):
            raise unchecked("IN over several columns", self.at, "write EXISTS")
        compared = [self.term(left)] if left else []
        inner = Scope(self.names)
        body = self.statement.rows(node, inner)
        if op == "exists":
            if isinstance(body, Select) and _is_one_total(body):
                return Const(True, types.BOOL, at=self.at)
            if isinstance(body, Select) and not body.is_distinct:
                body = replace(
                    body, columns=(("found", Const(1, types.INT)),), keys=(), required=()
                )
        elif len(body.columns) != 1:
            message = f"this subquery gives {len(body.columns)} columns, where one value is needed"
            raise TypeCheckError(message, at=self.at, hint="select one, or join it")
        if op == "scalar" and () not in body.keys:
            message = "this subquery may give several rows, and the build would then stop"
            hint = "aggregate it, add ORDER BY ... LIMIT 1, or match its table on a key"
            if not self.statement.keeps_unknown:
                raise TypeCheckError(message, at=self.at, hint=hint)
            self.statement.warn("SubqueryOfManyRows", message, self.at, hint)
        result = body.columns[0][1].type if op == "scalar" else types.BOOL
        if comparison:
            test = call(comparison, *compared, Ref("", body.columns[0][1].type), at=self.at)
            assert isinstance(test, Call)
            compared, body = [test.args[0]], compounds.retyped(body, [test.args[1].type], inner)
        args = (*compared, *inner.correlated)
        return Subquery(op, args, result, body=body, comparison=comparison, at=self.at)

    def _is_untyped(self, node: exp.Expr) -> bool:
        """Whether it calls a function that we do not know, or computes with what one gave."""

        def gives_unknown(part: exp.Expr) -> bool:
            if isinstance(part, exp.Column) and isinstance(part.this, exp.Identifier):
                table, name = part.text("table").lower(), part.name.lower()
                found = self.names.find(table, name, self.at)
                if not (found or table) and (alias := self.aliases.get(name)):
                    found = None if alias in self._open else self.selected(alias)
                return bool(found and found.type == types.UNKNOWN and not isinstance(found, Const))
            if isinstance(part, exp.Cast | exp.Predicate | exp.Connector | exp.Query):
                return False
            return not _is_known(part) or any(map(gives_unknown, part.iter_expressions()))

        if is_aggregate(node) or isinstance(node, _TYPED_ANYWAY):
            return False
        return not _is_known(node) or any(map(gives_unknown, node.iter_expressions()))

    def _kept(self, node: exp.Expr) -> Term:
        """`node` as it is written, around operands that are checked."""
        args: list[Term] = []
        copy = node.copy()
        pending = list(zip(node.iter_expressions(), copy.iter_expressions(), strict=True))
        for written, copied in pending:
            is_operand = isinstance(written, (*_OPERANDS, exp.Query)) or is_aggregate(written)
            if isinstance(written, exp.Lambda | exp.Order | exp.Distinct | exp.Star):
                return self.unknown_syntax(node)
            if is_operand:
                copied.replace(exp.column(f":a{len(args)}", quoted=False))
                args.append(self.term(written))
            else:
                pending += zip(written.iter_expressions(), copied.iter_expressions(), strict=True)
        kept = Body(copy.sql(SYNTAX, unsupported_level=ErrorLevel.IGNORE))
        if any(map(_is_no_scalar, kept.tree.walk())):
            return self.unknown_function(node, "")
        if not _is_known(node):
            message = f"{node.name.upper()} is not a portable function, so engines may differ on it"
            hint = "if this model is for one engine, say so with `-- bloomery: dialect = ENGINE`"
            self.statement.warn("UnknownFunction", message, self.at, hint)
        result: types.LogicalType = types.BOOL if isinstance(node, exp.Predicate) else types.UNKNOWN
        if isinstance(node, exp.Cast):
            result = self.type_named(node.to)
        found = Unchecked("unchecked", tuple(args), types.UNKNOWN, text=kept.text, at=self.at)
        return found if result == types.UNKNOWN else Call("cast", (found,), result, at=self.at)


def _is_one_total(select: Select) -> bool:
    """Whether it gives a row even from none."""
    return select.group == () and not (select.having or select.qualify or select.is_cut)


def _is_known(node: exp.Expr) -> bool:
    name = node.name.lower()
    if not isinstance(node, exp.Anonymous) or is_aggregate(node):
        return True
    return is_function(name) or name in window_functions.ARGUMENTS


def _json_path(node: exp.Expr) -> exp.Expr | None:
    """Of `->` or `->>`, if it has only keys and positions."""
    if not isinstance(path := node.expression, exp.JSONPath):
        return None
    steps = [each.this for each in path.expressions[1:]]
    is_plain = all(
        isinstance(each, exp.JSONPathKey | exp.JSONPathSubscript) for each in path.expressions[1:]
    )
    if not (is_plain and all(isinstance(each, str | int) for each in steps)):
        return None
    return exp.Literal.string(str(SourcePath("", tuple(steps))).replace("['']", "", 1))


def _is_no_scalar(node: exp.Expr) -> bool:
    """Whether it reads more than its arguments, or gives more than one value."""
    is_total = isinstance(node, exp.Anonymous) and node.name.lower() in UNLISTED_AGGREGATES
    kinds = (exp.AggFunc, exp.Explode, exp.Unnest, exp.Columns, exp.PositionalColumn)
    return is_total or isinstance(node, kinds) or is_volatile(node)


def has_aggregate(node: exp.Expr) -> bool:
    """Not one of a subquery, and not the function of a window."""
    windows = [each for each in own_nodes(node) if isinstance(each, exp.Window)]
    windowed = {id(Written.of(each.this).function) for each in windows}
    calls = (each for each in own_nodes(node) if isinstance(each, exp.Anonymous))
    return any(is_aggregate(each) and id(each) not in windowed for each in calls)


def without(term: Term, clause: str, *banned: type[Call]) -> Term:
    if found := next((part for part in walk(term) if isinstance(part, banned)), None):
        is_window = isinstance(found, Window)
        fix = "filter by it in QUALIFY" if is_window else "filter by it in HAVING"
        raise TypeCheckError(
            f"{clause} cannot hold {'a window' if is_window else 'an aggregate'}",
            at=found.at,
            hint=f"compute it in a CTE{f', or {fix}' if clause == 'WHERE' else ''}",
        )
    return term
