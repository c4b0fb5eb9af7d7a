"""Reads a source by the types that its columns have as the model is built."""

from typing import TYPE_CHECKING

from sqlglot import exp
from sqlmesh.core.macros import MacroEvaluator, macro

from bloomery_sqlmesh.runtime.tables import as_sql, located, tables_of

if TYPE_CHECKING:
    from bloomery_core.engines.base.sources import SourceReader
    from bloomery_core.storage.tables import Table

_BUILDING = ("creating", "evaluating")


@macro()
def bloomery_read(
    evaluator: MacroEvaluator, table: exp.Expr, column: exp.Expr, wanted: exp.Expr, *args: exp.Expr
) -> exp.Expr:
    found, texts = _type_of(evaluator, table, column), (a.sql(evaluator.dialect) for a in args)
    return evaluator.parse_one(_reader(evaluator).read(wanted.name, found, *texts))


@macro()
def bloomery_fails(
    evaluator: MacroEvaluator, table: exp.Expr, column: exp.Expr, wanted: exp.Expr, *args: exp.Expr
) -> exp.Expr:
    found, texts = _type_of(evaluator, table, column), (a.sql(evaluator.dialect) for a in args)
    return evaluator.parse_one(_reader(evaluator).fails(wanted.name, found, *texts))


@macro()
def bloomery_in_any_case(evaluator: MacroEvaluator, table: exp.Expr) -> exp.Expr:
    """A source, where a name with small letters in quotes is another name."""
    rows = table.sql(evaluator.dialect)
    if evaluator.locals["runtime_stage"] in _BUILDING and (stored := _stored(evaluator, rows)):
        rows = tables_of(evaluator.engine_adapter).source_rows(stored, rows)
    return _from_item(evaluator, rows)


@macro()
def bloomery_uncollated(evaluator: MacroEvaluator, table: exp.Expr) -> exp.Expr:
    """The input of a SQL step."""
    from bloomery_core.storage.tables import witness_name

    rows = table.sql(evaluator.dialect)
    if evaluator.locals["runtime_stage"] not in _BUILDING:
        return _from_item(evaluator, rows)
    adapter, snapshot = evaluator.engine_adapter, evaluator.get_snapshot(rows)
    if snapshot and snapshot.is_embedded:
        witness = exp.to_table(evaluator.locals["this_model"], dialect=evaluator.dialect)
        witness.set("this", exp.to_identifier(witness_name()))
        query = as_sql(
            adapter, evaluator.resolve_tables(evaluator.parse_one(f"SELECT * FROM {rows}"))
        )
        rows = tables_of(adapter).uncollated_query(located(adapter, witness), query, rows)
    elif stored := _stored(evaluator, rows):
        rows = tables_of(adapter).uncollated_rows(stored, rows)
    return _from_item(evaluator, rows)


def _from_item(evaluator: MacroEvaluator, rows: str) -> exp.Expr:
    source: exp.Expr = evaluator.parse_one(f"FROM {rows}", into=exp.From).this
    return source.pop()


def _reader(evaluator: MacroEvaluator) -> "SourceReader":
    from bloomery_core.engines import get_dialect

    return get_dialect(str(evaluator.dialect)).reader


def _type_of(evaluator: MacroEvaluator, table: exp.Expr, column: exp.Expr) -> str:
    """Blank outside a build: a plan or a test needs no source to exist."""
    if evaluator.locals["runtime_stage"] not in _BUILDING:
        return ""
    known: dict[str, dict[str, str]] = evaluator.locals.setdefault("bloomery_source_types", {})
    if table.name not in known:
        stored, tables = _stored(evaluator, table.name), tables_of(evaluator.engine_adapter)
        known[table.name] = tables.column_types(stored) if stored else {}
    return known[table.name].get(column.name, "")


def _stored(evaluator: MacroEvaluator, name: str) -> "Table | None":
    adapter, snapshot = evaluator.engine_adapter, evaluator.get_snapshot(name)
    table = exp.to_table(evaluator.resolve_table(name), dialect=evaluator.dialect)
    exists = not (snapshot and snapshot.is_embedded) and adapter.table_exists(table)
    return located(adapter, table) if exists else None
