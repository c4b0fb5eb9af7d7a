"""Follows each column that a SQL step returns back to the columns that its body reads."""

from collections.abc import Callable, Iterable

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.pushdown_projections import pushdown_projections
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import traverse_scope

from bloomery_core.analysis.lineage.queries import trace
from bloomery_core.ir.steps import Step
from bloomery_core.resolve.step_inputs import is_generated
from bloomery_core.steps.bodies import SYNTAX, Body, rename_tables

Origins = tuple[tuple[str, str], ...]
"""Relations as specs write them, each with a column."""


def traced(step: Step, columns_of: Callable[[str], Iterable[str]]) -> dict[str, Origins]:
    """What each column depends on: what its value reads, and what filters, joins or groups it.

    A column that SQLGlot cannot follow has no origins. `columns_of` is empty for a source.
    """
    if not (step.is_traced and isinstance(step.body, str)):
        return {}
    sources = {each.name: str(each.source) for each in step.inputs}
    if step.query:
        values, rows = trace(step.query)
        return {
            column: tuple(sorted((sources[each], name) for each, name in read | rows))
            for column, read in values.items()
        }
    query = Body(step.body, dialect=step.dialect).with_any_values()
    relations = {name: sources[written] for name, written in rename_tables(query).items()}
    generated = [each.name for each in query.find_all(exp.Column) if is_generated(each.name)]
    schema: dict[str, object] = {
        name: dict.fromkeys([*known, *generated], "UNKNOWN")
        for name, relation in relations.items()
        if (known := list(columns_of(relation)))
    }

    def origins(column: str) -> Origins:
        alone = exp.select(exp.column(column, quoted=True)).from_(query.subquery("body"))
        try:
            qualified = qualify(alone, schema=schema, dialect=SYNTAX, infer_schema=True)
            read = _columns_read(pushdown_projections(qualified, schema, dialect=SYNTAX))
        except SqlglotError:
            return ()
        return tuple(sorted({(relations[t], name) for t, name in read if t in relations}))

    return {column.name: origins(column.name) for column in step.outputs[0].columns}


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
