"""An exact percentile, from just the two values that it lies between."""

from decimal import Decimal
from functools import partial

from sqlglot import exp

from bloomery_core.base.location import NOWHERE
from bloomery_core.base.types import INT, UNKNOWN, LogicalType
from bloomery_core.base.values import number_type
from bloomery_core.ir.terms import Call, Const, Ref, Term
from bloomery_core.lower.aggregates import interpolated
from bloomery_core.lower.terms import inline
from bloomery_core.typecheck.operations import aggregate_type, call


def percentile(value: exp.Expr, of: LogicalType, share: Decimal) -> exp.Expr:
    op, one = partial(call, at=NOWHERE), Const(1, INT)
    p = Const(share, number_type(share))
    place = op("multiply", p, op("subtract", op("greatest", Ref("count", INT), one), one))
    fraction = op("modulo", place, one)

    def whole(rounding: str, number: Term) -> Term:
        return Call("cast", (op(rounding, number),), INT)

    pair = Call("neighbours", (Ref("value", of), whole("floor", place), p), UNKNOWN)
    low, high = (
        Call("element_at", (pair, n), of) for n in (Const(0, INT), whole("ceil", fraction))
    )
    result = interpolated(low, high, fraction, aggregate_type("percentile", of, NOWHERE))
    return inline(
        result, lambda name: exp.Count(this=value.copy()) if name == "count" else value.copy()
    )
