"""Changes a table's columns and loses no value. SQLMesh would drop a column to retype it."""

from collections.abc import Mapping

from sqlglot import exp
from sqlmesh.core.engine_adapter.base import EngineAdapter
from sqlmesh.core.macros import MacroEvaluator, macro
from sqlmesh.utils.errors import MigrationNotSupportedError

Columns = Mapping[str, exp.DataType]


@macro()
def bloomery_not_null(evaluator: MacroEvaluator, *columns: exp.Expr) -> None:
    """DuckDB's table is new after each build. PostgreSQL's is not, and ALTER would lock it."""
    stages = ("creating", "evaluating") if evaluator.dialect == "duckdb" else ("creating",)
    if evaluator.locals["runtime_stage"] not in stages:
        return
    adapter = evaluator.engine_adapter
    table = evaluator.locals["this_model"].sql(adapter.dialect, comments=False)
    for column in columns:
        name = exp.to_identifier(column.name, quoted=True).sql(adapter.dialect)
        # As text, because SQLGlot logs a false warning each time that it prints this statement.
        adapter.execute(f"ALTER TABLE {table} ALTER COLUMN {name} SET NOT NULL")


def add_columns(adapter: EngineAdapter, table: str, wanted: Columns) -> None:
    present = adapter.columns(table)
    for name, of_type in wanted.items():
        if name not in present:
            _alter(adapter, table, exp.ColumnDef(this=exp.to_identifier(name), kind=of_type))


def retype_columns(adapter: EngineAdapter, table: str, wanted: Columns) -> None:
    present = adapter.columns(table)
    changed = retyped(adapter, table, present, wanted)
    if not changed:
        return
    if not adapter.HAS_VIEW_BINDING:
        columns = {**present, **changed}
        adapter.replace_query(table, converted(table, columns), target_columns_to_types=columns)
        return
    # The views that pin the old type go with the old column. The plan then creates them anew.
    spare = exp.column("_bloomery_retyped")
    for name, of_type in changed.items():
        old = exp.column(name, quoted=True)
        add_columns(adapter, table, {spare.name: of_type})
        adapter.update_table(table, {spare.name: exp.cast(old, of_type)})
        _alter(adapter, table, exp.Drop(this=old, kind="COLUMN", cascade=True))
        _alter(adapter, table, exp.RenameColumn(this=spare, to=old))


def retyped(adapter: EngineAdapter, table: str, present: Columns, wanted: Columns) -> Columns:
    """The columns whose type changes. It refuses a change that would alter a stored value."""
    changed = {name: new for name, new in wanted.items() if present.get(name, new) != new}
    for name, new in changed.items():
        old, value = present[name], exp.column(name, quoted=True)
        # PostgreSQL has no TRY_CAST, so there the engine's own error may come first.
        cast = exp.Cast if adapter.dialect == "postgres" else exp.TryCast
        back = cast(this=cast(this=value.copy(), to=new.copy()), to=old.copy())
        altered = (
            exp.select("COUNT(*)").from_(table).where(exp.NullSafeNEQ(this=back, expression=value))
        )
        [(count,)] = adapter.fetchall(altered, quote_identifiers=True)
        if count:
            raise MigrationNotSupportedError(
                f"Changing {name} from {old.sql(adapter.dialect)} to {new.sql(adapter.dialect)} "
                f"would alter {count:,} value(s) stored in {table}. "
                "Keep the type, or give the field a new name."
            )
    return changed


def converted(table: str, columns: Columns) -> exp.Select:
    values = (
        exp.cast(exp.column(name, quoted=True), of_type).as_(name, quoted=True)
        for name, of_type in columns.items()
    )
    return exp.select(*values).from_(exp.to_table(table))


def _alter(adapter: EngineAdapter, table: str, action: exp.Expr) -> None:
    adapter.execute(exp.Alter(this=exp.to_table(table), kind="TABLE", actions=[action.copy()]))
