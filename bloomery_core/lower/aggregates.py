"""Aggregates and windows as SQL. Those that engines compute differently are built from simpler."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.location import NOWHERE
from bloomery_core.base.types import FLOAT, INT, DecimalType
from bloomery_core.ir.aggregates import Aggregate, Frame, Ordered, SortKey, Window
from bloomery_core.ir.terms import Call, Const, Ref, Term, rewritten
from bloomery_core.lower import sql
from bloomery_core.lower.scalars import as_partition, distinct_count, in_order, widest
from bloomery_core.typecheck.aggregates import SPREADS, reversed_key, sort_key
from bloomery_core.typecheck.conversions import as_decimal, convert
from bloomery_core.typecheck.operations import call

_ZERO, _ONE = Const(0, INT), Const(1, INT)
_LISTING = ("first", "string_agg", "values_in_order", "first_present", "last_present")
"""Those that some engine computes from an array of the values."""
_MOST_EXACT_PLACES = 4
"""Squares of numbers with more would leave too few of a decimal's digits for their sum."""


def hoisted(
    terms: Sequence[Term], prefix: str, kind: type[Ordered] = Window
) -> tuple[dict[str, Term], list[Term]]:
    """The bare windows (or aggregates) in `terms` by name, and `terms` over those names.

    Engines take neither inside a lambda or a subquery, where some scalar functions put an operand.
    """
    names: dict[Term, str] = {}

    def named(term: Term) -> Term | None:
        if not isinstance(term, kind):
            return None
        if simpler := expanded(term):
            return rewritten(simpler, named)
        return Ref(names.setdefault(term, f"{prefix}{len(names) + 1}"), term.type)

    rest = [rewritten(term, named) for term in terms]
    return {name: term for term, name in names.items()}, rest


def expanded(term: Ordered) -> Term | None:
    """`term` by simpler ones; None if the engines compute it alike."""
    if term.op == "avg":
        parts = (_total(term, term.args[0]), _like(term, "count", term.args[0], INT))
        return Call("divide", parts, term.type)
    if term.op in ("median", "percentile", "percentile_disc"):
        return _percentile(term)
    if term.op in SPREADS and term.args[0].type != FLOAT:
        return _spread(term)
    if term.op == "count_distinct" and isinstance(term, Window):
        return _distinct_in_partition(term)
    return None


def _like(term: Ordered, name: str, value: Term, result: types.LogicalType) -> Ordered:
    """Another function of one value, over the same rows."""
    return replace(term, op=name, args=(value, *term.args[1:]), type=result)


def _total(term: Ordered, value: Term) -> Term:
    wide = widest(value.type)
    return _like(term, "sum", Call("cast", (value,), wide) if value.type == INT else value, wide)


def _percentile(term: Ordered) -> Term:
    value, of = term.args[0], partial(call, at=term.at)
    share = term.args[1] if term.args[1:] else of("divide", _ONE, Const(2, INT))
    values = Aggregate("values_in_order", (value, sort_key(value, term.at)), types.UNKNOWN)
    count = Aggregate("count", (value,), INT)

    def element(rounding: str, place: Term) -> Term:
        whole = Call("cast", (of(rounding, of("greatest", place, _ZERO)),), INT)
        return Call("element_at", (values, whole), value.type)

    if term.op == "percentile_disc":
        return element("ceil", of("subtract", of("multiply", share, count), _ONE))
    place = of("multiply", share, of("subtract", count, _ONE))
    low, high = element("floor", place), element("ceil", place)
    return interpolated(low, high, of("modulo", place, _ONE), term.type)


def interpolated(low: Term, high: Term, fraction: Term, result: types.LogicalType) -> Term:
    of = partial(call, at=NOWHERE)
    if low.type == INT:  # their difference may not be one
        low, high = (Call("cast", (each,), as_decimal(each)) for each in (low, high))
    if isinstance(result, DecimalType):
        digits, places = as_decimal(low), as_decimal(fraction).scale
        needs_rounding = digits.scale + places >= result.scale
        if needs_rounding and digits.precision + places >= types.MAX_PRECISION:
            return _interpolated_in_parts(low, high, fraction, result)
    step = of("multiply", of("subtract", high, low), fraction)
    return Call("cast", (of("add", low, step),), result)


def _interpolated_in_parts(low: Term, high: Term, fraction: Term, result: DecimalType) -> Term:
    """The whole numbers apart from the rest, where no decimal holds all digits before rounding."""
    of = partial(call, at=NOWHERE)

    def cast(term: Term, to: types.LogicalType) -> Term:
        return Call("cast", (term,), to)

    def mixed(first: Term, second: Term) -> Term:
        kept = of("multiply", first, of("subtract", _ONE, fraction))
        return of("add", kept, of("multiply", second, fraction))

    rests = [of("modulo", each, _ONE) for each in (low, high)]
    wholes = (of("subtract", each, rest) for each, rest in zip((low, high), rests, strict=True))
    whole = mixed(*(cast(each, widest(INT)) for each in wholes))
    # Halves round away from zero, so the part that is rounded must have the sign of the total.
    lent = of("least", of("greatest", whole, Const(-1, INT)), _ONE)
    parts = of("subtract", whole, lent), of("add", lent, mixed(*rests))
    return cast(of("add", *(cast(each, result) for each in parts)), result)


def _spread(term: Ordered) -> Term:
    """From exact sums, since the last digits of a sum of floats depend on the order of rows."""
    value, of = term.args[0], partial(call, at=term.at)
    if getattr(value.type, "scale", 0) > _MOST_EXACT_PLACES:
        return _like(term, term.op, convert(value, FLOAT, term.at), FLOAT)
    value = convert(value, widest(value.type), term.at)
    count, total = _like(term, "count", value, INT), _total(term, value)
    squares = of("multiply", _total(term, of("multiply", value, value)), count)
    degrees = count if term.op.endswith("_pop") else of("subtract", count, _ONE)
    sides = of("subtract", squares, of("multiply", total, total)), of("multiply", count, degrees)
    variance = of("divide", *(convert(each, FLOAT, term.at) for each in sides))
    return variance if term.op.startswith("var") else of("sqrt", variance)


def _distinct_in_partition(term: Window) -> Term:
    """A value's ranks from both ends add up to one more than there are values, NULL included."""
    value, of = term.args[0], partial(call, at=term.at)
    ranks = (
        Window("dense_rank", (*term.partition, key), INT, value_count=0)
        for key in (sort_key(value, term.at), reversed_key(sort_key(value, term.at)))
    )
    extra = _like(term, "max", of("case", of("is_null", value), Const(2, INT), _ONE), INT)
    return of("subtract", of("add", *ranks), extra)


def build(term: Ordered | SortKey, args: Sequence[exp.Expr]) -> exp.Expr:
    """The tree of a term that is not `expanded`, given the trees of its arguments."""
    if isinstance(term, SortKey):
        direction = "DESC" if term.is_descending else "ASC"
        nulls = "FIRST" if term.nulls_first else "LAST"
        value, how = in_order(_typed(args[0], term), term.type), f"{direction} NULLS {nulls}"
        return sql.op("sort_key", value, how, operands=[term.type])
    sorted_from = len(args) - len(term.order)
    if term.op in _LISTING:
        args = [_typed(args[0], term), *args[1:]]
    if isinstance(term, Window):
        by = zip(args[term.value_count : sorted_from], term.partition, strict=True)
        partition = [as_partition(tree, key.type) for tree, key in by]
        over = partial(_over, term, partition, args[sorted_from:])
        return _function(term, args[: term.value_count], over)
    assert isinstance(term, Aggregate)
    values = list(args[:sorted_from])
    if term.op == "string_agg" and term.is_distinct:  # PostgreSQL sorts only by the very argument
        values[0] = in_order(values[0], types.STRING)
    if term.op == "count_distinct":
        return distinct_count(values[0])
    if term.is_distinct:
        values[0] = exp.Distinct(expressions=[values[0]])
    if term.order:
        name = {"first": "first_in_order", "string_agg": "joined_in_order"}.get(term.op, term.op)
        keys = sql.op("sort_keys", *args[sorted_from:])
        return sql.op_named(name, *values, keys, result=term.type)
    return _function(term, values, lambda function: function)


def _typed(tree: exp.Expr, term: Call) -> exp.Expr:
    """The first argument. DuckDB sorts by no bare literal, and PostgreSQL makes no array of one."""
    value = term.args[0]
    if not isinstance(value, Const):
        return tree
    return sql.cast(tree, INT if value.type == types.UNKNOWN else value.type)


def _function(
    term: Ordered, values: Sequence[exp.Expr], over: Callable[[exp.Expr], exp.Expr]
) -> exp.Expr:
    match term.op:
        case "count":
            return over(exp.Count(this=values[0] if values else exp.Star()))
        case "min" | "max" if term.type == types.BOOL:
            return over(sql.op("all_true" if term.op == "min" else "any_true", *values))
        case "min" | "max":
            values = [in_order(values[0], term.type)]
        case "first_present" | "last_present":
            return sql.op_named(term.op, values[0], over(exp.Var(this="")))
    found = over(exp.Anonymous(this=term.op.upper(), expressions=list(values)))
    return sql.cast(found, term.type) if term.op in ("sum", "ntile") else found


def _over(
    term: Window, partition: Sequence[exp.Expr], order: Sequence[exp.Expr], function: exp.Expr
) -> exp.Expr:
    if not order and (term.frame or term.op in ("lag", "lead")):
        order = [sql.null(INT)]  # Trino asks for an order, even where a partition has one row
    window = sql.over(function, partition, order)
    if frame := term.frame:
        bounds = _bound(frame, "start", frame.start) | _bound(frame, "end", frame.end)
        window.set("spec", exp.WindowSpec(kind=frame.kind.upper(), **bounds))
    return window


def _bound(frame: Frame, which: str, count: int | None) -> dict[str, object]:
    if count == 0:
        return {which: "CURRENT ROW"}
    is_before = which == "start" if count is None else count < 0
    size = "UNBOUNDED" if count is None else str(abs(count))
    if count and frame.unit:
        size = f"INTERVAL '{size}' {frame.unit.upper()}"
    return {which: size, f"{which}_side": "PRECEDING" if is_before else "FOLLOWING"}
