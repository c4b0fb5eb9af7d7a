"""A term as one SQL expression."""

from collections.abc import Callable, Sequence
from decimal import Decimal

from sqlglot import exp

from bloomery_core.base.errors import InvariantViolated
from bloomery_core.base.location import NOWHERE
from bloomery_core.base.types import STRING, LogicalType
from bloomery_core.base.values import number_type
from bloomery_core.ir.aggregates import Ordered, SortKey
from bloomery_core.ir.terms import Call, Const, Read, Ref, Term
from bloomery_core.lower import aggregates, calls, sql
from bloomery_core.lower.scalars import aggregate, as_text, bucket, json_object, parsed
from bloomery_core.lower.structs import source_json, struct_keys
from bloomery_core.typecheck.aggregates import aggregate as typed_aggregate

__all__ = ["aggregate", "as_text", "bucket", "inline", "is_present", "json_object", "read_inline"]


def inline(term: Term, resolve: Callable[[str], exp.Expr] = sql.column) -> exp.Expr:
    """`resolve` gives the tree of a name. With no rule here to fire, a failed CAST is an error."""
    match term:
        case Const(value, of):
            return sql.literal(value, of)
        case Ref(name):
            return resolve(name)
        case Read():
            return read_inline(term)
        case Ordered() if simpler := aggregates.expanded(term):
            return inline(simpler, resolve)
    args = [inline(arg, resolve) for arg in term.args]
    if isinstance(term, Ordered | SortKey):
        return aggregates.build(term, args)
    return _converted_or_raised(term, args) if term.fallible else calls.build(term, args)


def percentile(value: exp.Expr, of: LogicalType, share: Decimal) -> exp.Expr:
    """Interpolated, exact, and of the type that a median has."""
    arguments = (Ref("value", of), Const(share, number_type(share)))
    return inline(typed_aggregate("percentile", arguments, NOWHERE), lambda _: value.copy())


def read_inline(read: Read) -> exp.Expr:
    """A source value over the source's own columns; NULL where it does not convert."""
    if read.path.column is None:
        raise InvariantViolated("an element is read outside its mapping")
    column = sql.column(read.path.column)
    if read.path.steps:
        document = sql.op("checked_document", source_json(column, struct_keys(read.path)))
        return parsed(sql.op("json_text", document, *read.path.steps), read.type)
    return parsed(sql.op("source_text", column), read.type)


def is_present(value: exp.Expr, term: Term) -> exp.Expr:
    """Blank text is a missing value, and no failure."""
    return sql.op("has_text", value) if term.type == STRING else sql.not_null(value)


def _converted_or_raised(call: Call, args: Sequence[exp.Expr]) -> exp.Expr:
    is_simple = isinstance(args[0], exp.Column)

    def value() -> exp.Expr:
        return args[0].copy() if is_simple else sql.op("bound")

    # The message must depend on the row, or PostgreSQL raises as it plans; the value may be secret.
    message = sql.when(
        is_present(value(), call.args[0]), f"a value does not convert to {call.type}"
    )
    failure = sql.op("raise_as", message, result=call.type)
    checked = sql.coalesce(
        calls.build(call, [value(), *args[1:]]),
        sql.when(is_present(value(), call.args[0]), failure),
    )
    return checked if is_simple else sql.op("let", args[0], checked)
