"""The rule `no_overlap`, in one sort of the rows instead of a join of each with all."""

from collections.abc import Sequence

from sqlglot import exp

from bloomery_core.ir.entities import Span
from bloomery_core.lower import sql


def overlaps(span: Span, conditions: Sequence[exp.Expr]) -> exp.Expr:
    """Whether a row's range meets another's, among the rows that pass `conditions`."""
    start, end = sql.column(span.start).copy, sql.column(span.end).copy

    def ends_after(moment: exp.Expr) -> exp.Expr:
        is_open = sql.all_of([sql.is_null(end()), sql.not_null(moment.copy())])
        return sql.any_of([is_open, sql.binary(exp.GT, end(), moment)])

    # An empty range meets nothing.
    is_placed = (sql.not_null(sql.column(name)) for name in span.per)
    has_range = sql.is_true(sql.all_of([*conditions, *is_placed, ends_after(start())])).copy

    def in_order(function: exp.Expr) -> exp.Expr:
        return sql.over(function, [*map(sql.column, span.per), has_range()], [start()])

    def before(function: exp.Expr) -> exp.Expr:
        window = in_order(function)
        frame = {"start": "UNBOUNDED", "start_side": "PRECEDING", "end_side": "PRECEDING"}
        window.set("spec", exp.WindowSpec(kind="ROWS", end=exp.Literal.number(1), **frame))
        return window

    # Rows that start together may stand in another order in each window.
    together = sql.over(sql.count(), [*map(sql.column, span.per), has_range(), start()])
    meets = [
        sql.binary(exp.GT, together, 1),
        sql.binary(exp.GT, before(sql.highest(end())), start()),
        sql.binary(exp.GT, before(sql.count(sql.is_null(end()))), 0),
        ends_after(in_order(exp.Lead(this=start()))),
    ]
    return sql.is_true(sql.all_of([has_range(), sql.any_of(meets)]))
