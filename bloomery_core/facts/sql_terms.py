"""A step's SQL as untyped terms, so that its facts follow the rules of an `expr`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from bloomery_core.base.location import Location
from bloomery_core.base.types import BOOL, DATE, UNKNOWN
from bloomery_core.facts.columns import Facts
from bloomery_core.ir.terms import Call, Const, Ref, Term
from bloomery_core.typecheck.queries.values import UNLISTED_AGGREGATES

SUBTOTALS = (exp.Rollup, exp.Cube, exp.GroupingSets)
OF_ONE_ROW = (
    *(exp.Lag, exp.Lead, exp.NthValue, exp.Ntile),
    *(exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist),
)
"""The window functions that SQLGlot counts among the aggregates, and that total nothing."""

_NULL = Const(None, UNKNOWN)
_OPS = {
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "intdiv": "divide",
    "mod": "modulo",
    "neg": "negate",
    "nullsafeeq": "eq",
    "trycast": "cast",
}
"""By SQLGlot's key, where ours is another."""
_AGGREGATES = {
    **UNLISTED_AGGREGATES,
    **dict.fromkeys(("avg", "mean"), "avg"),
    "median": "median",
    **dict.fromkeys(("quantile", "approxquantile"), "percentile"),
    **dict.fromkeys(("percentilecont", "percentiledisc"), "percentile"),
    **dict.fromkeys(("count", "countif"), "count"),
    "approxdistinct": "count_distinct",
    **dict.fromkeys(("stddev", "stddevpop", "stddevsamp", "variance", "variancepop"), "spread"),
}


@dataclass(frozen=True, kw_only=True)
class Known(Ref):
    """A column, an aggregate or a subquery, whose facts its query has worked out."""

    facts: Facts = field(repr=False)


@dataclass(frozen=True)
class AggregateCall:
    function: exp.Expr
    agg: str
    arguments: Sequence[exp.Expr]
    where: exp.Expr | None
    is_distinct: bool


def term_of(
    root: exp.Expr,
    known: Callable[[exp.Expr], Facts | None],
    place: Callable[[exp.Expr], Location],
) -> Term:
    def term(node: exp.Expr | None) -> Term:
        if node is None:
            return _NULL
        if facts := known(node):
            name = node.name if isinstance(node, exp.Column) else f"{node.key}(...)"
            return Known(name, UNKNOWN, facts=facts, at=place(node))
        match node:
            case exp.Paren():
                return term(node.this)
            case exp.Literal():
                return Const(node.name if node.is_string else None, UNKNOWN)
            case exp.Is(expression=exp.Null()) if not node.args.get("negate"):
                return Call("is_null", (term(node.this),), BOOL)
            case exp.Cast():
                to_date = node.to.is_type("date")
                return Call("cast", (term(node.this),), DATE if to_date else UNKNOWN)
            case exp.Case() | exp.If():
                ifs = node.args.get("ifs") or [node]
                subject = [node.this] if isinstance(node, exp.Case) and node.this else []
                parts = [part for each in ifs for part in (each.this, each.args["true"])]
                otherwise = node.args.get("default") or node.args.get("false")
                args = tuple(map(term, (*subject, *parts, otherwise)))
                return Call("switch" if subject else "case", args, UNKNOWN)
            case exp.EQ(this=exp.Tuple() as left, expression=exp.Tuple() as right):
                pairs = zip(left.expressions, right.expressions, strict=False)
                return Call("and", tuple(Call("eq", (*map(term, p),), BOOL) for p in pairs), BOOL)
            case exp.In() if len(node.expressions) != 1:
                return Call("in_any", tuple(map(term, node.iter_expressions())), BOOL)
        is_condition = isinstance(node, exp.Predicate | exp.Connector | exp.Not)
        inside = node.flatten() if isinstance(node, exp.Connector) else _operands(node)
        if not (args := tuple(map(term, inside))):
            return _NULL
        op = _OPS.get(node.key, node.key)
        at = place(node) if op in ("add", "subtract") else args[0].at
        return Call(op, args, BOOL if is_condition else UNKNOWN, at=at)

    return term(root)


def _operands(node: exp.Expr) -> list[exp.Expr]:
    """In the order of the function's parameters, whatever order they were parsed in."""
    place = {key: position for position, key in enumerate(node.arg_types)}
    return sorted(node.iter_expressions(), key=lambda each: place.get(each.arg_key or "", 0))


def either(terms: Sequence[Term]) -> Term:
    return Call("coalesce", (*terms, _NULL), UNKNOWN)


def aggregate_in(node: exp.Expr) -> AggregateCall | None:
    """The aggregate that `node` is, with its FILTER, DISTINCT and WITHIN GROUP taken apart."""
    where, ordered = None, None
    while isinstance(node, exp.Filter | exp.WithinGroup | exp.IgnoreNulls | exp.RespectNulls):
        if isinstance(node, exp.Filter):
            where = node.expression.this
        elif isinstance(node, exp.WithinGroup):
            ordered = [each.this for each in node.expression.expressions]
        node = node.this
    name = node.name.lower() if isinstance(node, exp.Anonymous) else node.key
    if not (isinstance(node, exp.AggFunc) or name in _AGGREGATES):
        return None
    agg, arguments, is_distinct = _AGGREGATES.get(name, name), [], False
    for argument in _operands(node):
        while isinstance(argument, exp.Order | exp.IgnoreNulls | exp.RespectNulls):
            argument = argument.this
        is_distinct = is_distinct or isinstance(argument, exp.Distinct)
        arguments += argument.expressions if isinstance(argument, exp.Distinct) else [argument]
    if ordered and not any(each.find(exp.Column) for each in arguments):
        arguments = ordered
    if agg == "count":
        agg = "count_distinct" if is_distinct else agg
        arguments = [each for each in arguments if not each.is_star]
    return AggregateCall(node, agg, arguments, where, is_distinct)


def has_aggregate(node: exp.Expr) -> bool:
    """Not one of a subquery, and not the function of a window."""
    if isinstance(node, exp.Query):
        return False
    if isinstance(node, exp.Window):
        call = aggregate_in(node.this)
        inside = [each for each in node.iter_expressions() if each is not node.this]
        return any(map(has_aggregate, [*inside, *(call.arguments if call else ())]))
    return bool(aggregate_in(node)) or any(map(has_aggregate, node.iter_expressions()))


def slides(window: exp.Window) -> bool:
    """Whether the rows of a partition have different frames."""
    if frame := window.args.get("spec"):
        return not frame.text("start").upper() == frame.text("end").upper() == "UNBOUNDED"
    return bool(window.args.get("order"))
