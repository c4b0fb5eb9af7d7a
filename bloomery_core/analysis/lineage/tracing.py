"""Follows each column that a SQL step returns back to the columns that its body reads."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.pushdown_projections import pushdown_projections
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import traverse_scope

from bloomery_core.analysis.lineage.queries import Derivation, trace
from bloomery_core.ir.steps import Step
from bloomery_core.resolve.step_inputs import is_generated
from bloomery_core.steps.bodies import SYNTAX, Body, rename_tables

Origins = frozenset[tuple[str, str]]
"""Relations as specs write them, each with a column."""


class Traced(NamedTuple):
    values: dict[str, Origins]
    """What each column's value reads. One that cannot be followed has no origins."""
    rows: Origins = frozenset()
    """What filters, joins, groups or cuts the rows."""
    is_whole: bool = False
    """Nothing else that the step is handed has any effect."""


def traced(step: Step, columns_of: Callable[[str], Iterable[str]]) -> Traced:
    """`columns_of` is empty for a source."""
    if not (step.is_traced and isinstance(step.body, str)):
        return Traced({})
    sources = {each.name: str(each.source) for each in step.inputs}
    if not step.query:
        return _unchecked(step, step.body, sources, columns_of)

    def origins(part: Derivation) -> Origins:
        return frozenset((sources[each], name) for each, name in part.reads)

    found = trace(step.query)
    values, rows = (
        {name: origins(each) for name, each in found.columns.items()},
        origins(found.rows),
    )
    # A generated column has no node, and depends on all of the others.
    is_whole = not any(is_generated(name) for _, name in rows.union(*values.values()))
    return Traced(values, rows, is_whole)


def _unchecked(
    step: Step, body: str, sources: dict[str, str], columns_of: Callable[[str], Iterable[str]]
) -> Traced:
    """As far as SQLGlot can follow a query that has no types."""
    query = Body(body, dialect=step.dialect).with_any_values()
    relations = {name: sources[written] for name, written in rename_tables(query).items()}
    generated = [each.name for each in query.find_all(exp.Column) if is_generated(each.name)]
    schema: dict[str, object] = {
        name: dict.fromkeys([*known, *generated], "UNKNOWN")
        for name, relation in relations.items()
        if (known := list(columns_of(relation)))
    }

    def origins(column: str, *, of_value: bool) -> Origins:
        alone = exp.select(exp.column(column, quoted=True)).from_(query.subquery("body"))
        try:
            qualified = qualify(alone, schema=schema, dialect=SYNTAX, infer_schema=True)
            if of_value:
                _drop_row_clauses(qualified)
            read = _columns_read(pushdown_projections(qualified, schema, dialect=SYNTAX))
        except SqlglotError:
            return frozenset()
        return frozenset((relations[table], name) for table, name in read if table in relations)

    names = [column.name for column in step.outputs[0].columns]
    values = {name: origins(name, of_value=True) for name in names}
    others = (origins(name, of_value=False) - values[name] for name in names)
    return Traced(values, frozenset().union(*others))


def _drop_row_clauses(query: exp.Expr) -> None:
    """Those of a subquery in an expression are part of that value."""
    for scope in traverse_scope(query):
        if isinstance(select := scope.expression, exp.Select) and not scope.is_subquery:
            for clause in ("where", "group", "having", "qualify", "distinct", "order"):
                select.set(clause, None)
            for join in select.args.get("joins") or ():
                join.set("on", None)


def _columns_read(query: exp.Expr) -> list[tuple[str, str]]:
    """Nothing, if the query still reads columns that it does not name."""
    unnamed = query.find_all(exp.Star, exp.Columns, exp.Pivot, exp.TableColumn)
    is_natural = any(join.method == "NATURAL" for join in query.find_all(exp.Join))
    if is_natural or any(not isinstance(each.parent, exp.Count) for each in unnamed):
        return []
    return [
        (table.name, column.name)
        for scope in traverse_scope(query)
        for column in scope.columns
        if isinstance(table := scope.sources.get(column.table), exp.Table)
    ]
