"""Checks an `expr` against the names in scope, and gives its term."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace

from sqlglot import ErrorLevel, exp

from bloomery_core.base import types
from bloomery_core.base.errors import Failures, MissingReference, TypeCheckError, suggest
from bloomery_core.base.location import Location
from bloomery_core.base.values import Scalar
from bloomery_core.ir.terms import Call, Const, Ref, Term
from bloomery_core.typecheck import syntax
from bloomery_core.typecheck.conversions import constant, convert
from bloomery_core.typecheck.functions import DATE_PARTS, FUNCTIONS, SYNONYMS
from bloomery_core.typecheck.operations import call, comparable
from bloomery_core.typecheck.shorthands import SHORTHANDS

BINARY: dict[type[exp.Expr], str] = {
    exp.Add: "add",
    exp.Sub: "subtract",
    exp.Mul: "multiply",
    exp.Div: "divide",
    exp.Mod: "modulo",
    exp.EQ: "eq",
    exp.NEQ: "ne",
    exp.LT: "lt",
    exp.LTE: "lte",
    exp.GT: "gt",
    exp.GTE: "gte",
    exp.NullSafeNEQ: "is_distinct",
}
_LISTS: dict[type[exp.Expr], str] = {exp.And: "and", exp.Or: "or", exp.DPipe: "||"}
_CLOCKS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
UNREPEATABLE = {*_CLOCKS, "now", "today", "getdate", "random", "rand", "uuid", "gen_random_uuid"}
_AGGREGATES = {"sum", "count", "min", "max", "avg", "median", "any_value", "string_agg", "stddev"}
_FUNCTIONS = FUNCTIONS | SHORTHANDS
_TAKE_A_UNIT = {"date_add": 3, "date_diff": 3, "date_trunc": 2, "date_part": 2}
"""With the number of their arguments."""
_NULL = Const(None, types.UNKNOWN)


def check_expression(text: str, scope: Mapping[str, Term], at: Location) -> Term:
    """`scope` gives the term that each name stands for."""
    return Checker(scope, at).whole(syntax.parse(text, at))


def names_read(
    text: str, at: Location, scope: Container[str] = (), *, windows: bool = False
) -> tuple[str, ...]:
    """Each as `scope` spells it, or as written if it is not there."""
    tree = syntax.parse(text, at, windows=windows)
    return tuple(dict.fromkeys(_meant(node, scope) for node in _names(tree)))


def is_function(name: str) -> bool:
    return SYNONYMS.get(name, name) in _FUNCTIONS or name in ("if", "iff", "date", "date_sub")


def _meant(node: exp.Expr, scope: Container[str]) -> str:
    """A name without quotes may be written in capitals."""
    name = _written(node)
    folds = name not in scope and not _is_quoted(node) and name.lower() in scope
    return name.lower() if folds else name


def _is_quoted(node: exp.Expr) -> bool:
    return isinstance(node.this, exp.Identifier) and node.this.quoted


def _names(tree: exp.Expr) -> Iterator[exp.Expr]:
    for node in tree.find_all(exp.Column, exp.Placeholder, bfs=False):
        if not (_is_clock(node) or _is_unit(node)):
            yield node


def _written(name: exp.Expr) -> str:
    return ".".join(part.name for part in name.parts) if isinstance(name, exp.Column) else name.name


def _is_clock(node: exp.Expr) -> bool:
    is_bare = isinstance(node, exp.Column) and not _is_quoted(node)
    return is_bare and _written(node).lower() in _CLOCKS


def _is_unit(node: exp.Expr) -> bool:
    """As in DATEADD(day, 1, x). A unit is never computed, so this is no column."""
    function = node.parent
    if not (isinstance(function, exp.Anonymous) and isinstance(node, exp.Column)):
        return False
    name = SYNONYMS.get(function.name.lower(), function.name.lower())
    is_first = name in _TAKE_A_UNIT and (node.index, len(function.expressions)) == (
        0,
        _TAKE_A_UNIT[name],
    )
    is_placed = is_first or (name == "last_day" and node.index == 1)
    return is_placed and _written(node).lower().removesuffix("s") in (*DATE_PARTS, "epoch")


class Checker:
    """Gives the term of a scalar expression. Subclasses add windows, aggregates and subqueries."""

    def __init__(self, scope: Mapping[str, Term], at: Location) -> None:
        self.scope, self.at = scope, at

    def whole(self, tree: exp.Expr) -> Term:
        """Reports every unknown name at once."""
        failures = Failures()
        for node in _names(tree):
            with failures.gathering():
                self.name(node)
        failures.raise_any()
        return self.term(tree)

    def name(self, node: exp.Expr) -> Term:
        name, at = _meant(node, self.scope), self.place(node)
        if (found := self.scope.get(name)) is None:
            hint = suggest(name, self.scope)
            if _is_quoted(node) and not hint.startswith("did you"):
                hint = f"for text, use single quotes; for a name, {hint}"
            raise MissingReference(f"nothing here is named '{name}'", at=at, hint=hint)
        return replace(found, at=at) if isinstance(found, Ref) else found

    def term(self, node: exp.Expr) -> Term:
        if node.args.get("negate"):
            return call("not", self.affirmed(node), at=self.at)
        return self.affirmed(node)

    def affirmed(self, node: exp.Expr) -> Term:
        match node:
            case exp.Column() if _is_unit(node):
                return Const(node.name, types.STRING, at=self.place(node))
            case exp.Column() | exp.Placeholder():
                return self._function(node) if _is_clock(node) else self.name(node)
            case exp.Paren():
                return self.term(node.this)
            case exp.Null():
                return _NULL
            case exp.Boolean():
                return Const(node.this, types.BOOL, at=self.at)
            case exp.Literal():
                return self._literal(node)
            case exp.Neg(this=exp.Literal(is_string=False)):
                return self._literal(node.this, sign="-")
            case exp.Neg():
                return self._call("negate", node.this)
            case exp.Add() | exp.Sub() if any(map(_is_interval, node.iter_expressions())):
                return self._shifted(node.this, node.expression, is_back=isinstance(node, exp.Sub))
            case exp.Predicate() if type(node) in BINARY and _is_interval(node.expression):
                return self._elapsed(node)
            case exp.Binary() if type(node) in BINARY:
                return self._call(BINARY[type(node)], node.this, node.expression)
            case exp.Binary() if type(node) in _LISTS:
                return self._call(_LISTS[type(node)], *node.flatten(unnest=False))
            case exp.Case():
                return self._case(node)
            case exp.Cast():
                return self._cast(node)
            case exp.Anonymous():
                return self._function(node)
        return self._predicate(node) or self._keyword_function(node)

    def _predicate(self, node: exp.Expr) -> Term | None:
        match node:
            case exp.Not():
                return self._call("not", node.this)
            case exp.Is(expression=exp.Null()):
                return self._call("is_null", node.this)
            case exp.NullSafeEQ() | exp.Is(expression=exp.Boolean()):
                return call(
                    "not", self._call("is_distinct", node.this, node.expression), at=self.at
                )
            case exp.In() if node.expressions:
                return self._call("in", node.this, *node.expressions)
            case exp.Between() if not node.args.get("symmetric"):
                return self._call("between", node.this, node.args["low"], node.args["high"])
            case exp.Like() | exp.ILike():
                return self._call(node.key, node.this, node.expression)
            case exp.Escape(this=exp.Like() | exp.ILike() as like):
                matched = self._call(like.key, like.this, like.expression, node.expression)
                return call("not", matched, at=self.at) if like.args.get("negate") else matched
        return None

    def _keyword_function(self, node: exp.Expr) -> Term:
        """The functions whose arguments SQL separates with keywords."""
        parts = {key: part for key, part in node.args.items() if part}
        match node:
            case exp.Extract() if node.name.lower() == "epoch":
                return self._epoch(node.expression, self.at)
            case exp.Extract():
                return self._call("date_part", exp.Literal.string(node.name), node.expression)
            case exp.StrPosition() if parts.keys() == {"this", "substr"}:
                return self._call("strpos", node.this, parts["substr"])
            case exp.Substring() if parts.keys() <= {"this", "start", "length"}:
                return self._call("substring", *parts.values())
            case exp.Trim() if "collation" not in parts:
                name = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(parts.get("position", ""))
                return self._call(name or "trim", *filter(None, (node.this, node.expression)))
        return self.unknown_syntax(node)

    def unknown_syntax(self, node: exp.Expr) -> Term:
        raise TypeCheckError(
            f"an expression cannot hold {_described(node)}",
            at=self.place(node),
            hint="use arithmetic, comparisons, CASE, CAST and the portable functions",
        )

    def _call(self, op: str, *nodes: exp.Expr) -> Term:
        return call(op, *map(self.term, nodes), at=self.at)

    def _literal(self, node: exp.Expr, sign: str = "") -> Term:
        at = self.place(node)
        if node.is_string:
            return Const(node.name, types.STRING, at=at)
        return comparable(Scalar(sign + node.name), types.INT, at)

    def _case(self, node: exp.Case) -> Term:
        parts = [part for branch in node.args["ifs"] for part in (branch.this, branch.args["true"])]
        parts.append(node.args.get("default") or exp.Null())
        return self._call("switch", node.this, *parts) if node.this else self._call("case", *parts)

    def _cast(self, node: exp.Cast) -> Term:
        if any(node.args.get(key) for key in ("format", "default", "action")):
            return self._keyword_function(node)
        value = self.term(node.this)
        converted = convert(value, self.type_named(node.args["to"]), self.at)
        if isinstance(node, exp.TryCast) and converted is not value and isinstance(converted, Call):
            return replace(converted, fallible=False)
        return converted

    def type_named(self, node: exp.Expr) -> types.LogicalType:
        word, bracket, rest = node.sql().replace(" ", "").partition("(")
        kind = next((kind for kind, words in syntax.TYPE_WORDS.items() if word in words), None)
        if kind == "decimal" and re.fullmatch(r"[0-9]+\)", rest):
            rest = rest.replace(")", ",0)")
        return types.parse_type((kind or word.lower()) + bracket + rest, at=self.at)

    def _shifted(self, moment: exp.Expr, interval: exp.Expr, *, is_back: bool) -> Term:
        if not is_back and _is_interval(moment):
            moment, interval = interval, moment
        times = None
        if isinstance(interval := interval.unnest(), exp.Mul):
            times, interval = sorted(interval.iter_expressions(), key=_is_interval)
            interval = interval.unnest()
        if not (type(interval) is exp.Interval and interval.this and interval.args.get("unit")):
            raise TypeCheckError(
                "cannot read this interval", at=self.at, hint="write day + INTERVAL '3' DAY"
            )
        if isinstance(interval.this, exp.Literal):
            count: Term = constant(Scalar(interval.name), types.INT, self.at)
        else:
            count = self.term(interval.this)
        if times:
            count = call("multiply", self.term(times), count, at=self.at)
        if is_back:
            count = call("negate", count, at=self.at)
        unit = Const(interval.args["unit"].name, types.STRING, at=self.at)
        return call("date_add", unit, count, self.term(moment), at=self.at)

    def _elapsed(self, comparison: exp.Expr) -> Term:
        """`later - earlier > INTERVAL ...`, which is `later > earlier + INTERVAL ...`."""
        if not isinstance(gap := comparison.this.unnest(), exp.Sub):
            return self.unknown_syntax(comparison.expression.unnest())
        bound = self._shifted(gap.expression, comparison.expression, is_back=False)
        return call(BINARY[type(comparison)], self.term(gap.this), bound, at=self.at)

    def _epoch(self, node: exp.Expr, at: Location) -> Term:
        """Of a moment, or of the time between two."""
        gap = node.unnest()
        if isinstance(gap, exp.Sub) and not _is_interval(gap.expression):
            later, earlier = self.term(gap.this), self.term(gap.expression)
            if isinstance(earlier.type, types.TEMPORAL):
                return call("date_diff", Const("second", types.STRING), earlier, later, at=at)
        return self.function("epoch", [node], at)

    def _function(self, node: exp.Expr) -> Term:
        name, at = node.name.lower(), self.place(node)
        name = SYNONYMS.get(name, name)
        match name, node.expressions:
            case "date_add" | "date_sub", [moment, interval] if _is_interval(interval):
                return self._shifted(moment, interval, is_back=name == "date_sub")
            case "date_part", [unit, moment] if unit.name.lower() == "epoch":
                return self._epoch(moment, at)
            case "epoch", [moment]:
                return self._epoch(moment, at)
        if name in _FUNCTIONS:
            return self.function(name, node.expressions, at)
        if name in ("if", "iff") and len(node.expressions) == 3:
            return self._call("case", *node.expressions)
        if name == "date" and len(node.expressions) == 1:
            return convert(self.term(node.expressions[0]), types.DATE, at)
        if name in _AGGREGATES:
            reason, hint = "is an aggregate, and an expression sees one row", "use `agg:`"
        elif name in UNREPEATABLE:
            reason, hint = "would give each build other rows", "read the value from the source"
        else:
            return self.unknown_function(node, suggest(name, _FUNCTIONS))
        raise TypeCheckError(f"{name.upper()} {reason}", at=at, hint=hint)

    def function(self, name: str, arguments: Iterable[exp.Expr], at: Location) -> Term:
        return _FUNCTIONS[name].check(name, [*map(self.term, arguments)], at)

    def unknown_function(self, node: exp.Expr, hint: str) -> Term:
        message = f"{node.name.upper()} is not a portable function"
        raise TypeCheckError(message, at=self.place(node), hint=hint)

    def place(self, node: exp.Expr) -> Location:
        token = node.this if isinstance(node, exp.Column) else node
        start, end = token.meta.get("start"), token.meta.get("end")
        return self.at if start is None or end is None else self.at.within(start, end - start + 1)


def _is_interval(node: exp.Expr) -> bool:
    """Or a multiple of one."""
    inside = node.unnest()
    factors = inside.iter_expressions() if isinstance(inside, exp.Mul) else [inside]
    return any(isinstance(each.unnest(), exp.Interval) for each in factors)


def _described(node: exp.Expr) -> str:
    if isinstance(node, exp.Interval):
        return "an interval, unless it is added to a date or a timestamp"
    return f"'{node.sql(unsupported_level=ErrorLevel.IGNORE)}'"
