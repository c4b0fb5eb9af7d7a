"""A ratio or a derived metric as SQL, for the planner and the semantic layers alike."""

from collections.abc import Callable

from sqlglot import exp

from bloomery_core.ir.metric_kinds import Formula
from bloomery_core.ir.terms import Ref, walk
from bloomery_core.lower import sql
from bloomery_core.lower.terms import inline


def formula_sql(formula: Formula, read: Callable[[str], exp.Expr]) -> exp.Expr:
    """`read` gives the value of an input, by its alias."""
    beside = {each.alias: each.zero_beside for each in formula.inputs}
    typed = {each.name: each.type for each in walk(formula.value) if isinstance(each, Ref)}

    def value(alias: str) -> exp.Expr:
        if not beside[alias]:
            return read(alias)
        has_rows = sql.any_of(sql.not_null(read(other)) for other in beside[alias])
        return sql.coalesce(read(alias), sql.when(has_rows, sql.cast(0, typed[alias])))

    return inline(formula.value, value)
