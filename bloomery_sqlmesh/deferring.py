"""Keeps a model's SQL as text until something renders it.

In every command SQLMesh unpickles, hashes and renders the tree of each model, in the project and in
its state, to learn what a generated model can simply declare. The hooks here skip that work and
nothing else: fingerprints, diffs and the stored SQL are the same without them.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

from sqlglot import exp
from sqlmesh.core.dialect import normalize_model_name
from sqlmesh.core.model import Model, SqlModel
from sqlmesh.core.model.cache import OptimizedQueryCache
from sqlmesh.core.model.common import ParsableSql
from sqlmesh.core.snapshot.evaluator import MaterializableStrategy

_STATEMENTS = ("pre_statements_", "post_statements_", "on_virtual_update_")


def deferred(model: Model) -> Model:
    """The same model, checked, and declaring all that SQLMesh would look for in its query."""
    if not isinstance(model, SqlModel) or model.columns_to_types_ is None:
        return model
    super(SqlModel, model).validate_definition()  # the rest asks only that the query be a SELECT
    return model.copy(
        update={
            "depends_on_": {*(model.depends_on_ or ()), *_tables_named(model)},
            "extract_dependencies_from_query": False,
            "column_descriptions_": model.column_descriptions_ or {},
        }
    )


def _tables_named(model: SqlModel) -> Iterator[str]:
    """Its own among them. SQLMesh would first expand each macro, which is most of a cold start."""
    for table in model.query.find_all(exp.Table):
        if table.db:
            yield normalize_model_name(table, model.default_catalog, model.dialect)


def _is_deferred(model: Model) -> bool:
    """Told from fields that SQLMesh stores, so that it holds for a model from the state too."""
    return (
        isinstance(model, SqlModel)
        and not model.extract_dependencies_from_query
        and model.optimize_query is False
        and model.columns_to_types_ is not None
    )


@cache
def install_hooks() -> None:
    """A subclass would not do: the state forgets it, and a change of class counts as breaking."""
    _pickle_as_text()
    _check_without_parsing()
    for name in ("_entry_name", "get_or_create_entry", "put", "with_optimized_query"):
        _bypass_query_cache(name)
    _create_without_rendering()


def _pickle_as_text() -> None:
    usual = SqlModel.__getstate__

    def state_of(model: SqlModel) -> dict[Any, Any]:
        state = usual(model)
        if _is_deferred(model):
            fields = state["__dict__"]
            fields["query_"] = _unparsed(model.query_)
            for name in _STATEMENTS:
                fields[name] = fields[name] and [*map(_unparsed, fields[name])]
            fields["audit_definitions"] = {
                name: audit.copy(update={"query_": _unparsed(audit.query_)})
                for name, audit in model.audit_definitions.items()
            }
        return state

    SqlModel.__getstate__ = state_of  # type: ignore[method-assign, assignment]


def _check_without_parsing() -> None:
    validate, pass_on_schema = SqlModel.validate_definition, SqlModel._on_mapping_schema_set

    def validate_once(model: SqlModel) -> None:
        if not _is_deferred(model):
            validate(model)

    def pass_on_schema_lazily(model: SqlModel) -> None:
        # Making a renderer parses the query. One that is made later starts with the new schema.
        if not _is_deferred(model) or "_query_renderer" in vars(model):
            pass_on_schema(model)

    SqlModel.validate_definition = validate_once  # type: ignore[method-assign, assignment]
    SqlModel._on_mapping_schema_set = pass_on_schema_lazily  # type: ignore[method-assign, assignment]


def _bypass_query_cache(name: str) -> None:
    """It holds optimized queries, and ours are not optimized."""
    usual = getattr(OptimizedQueryCache, name)
    is_static = isinstance(vars(OptimizedQueryCache)[name], staticmethod)

    def method(*args: Any, **kwargs: Any) -> Any:
        return None if _is_deferred(args[0 if is_static else 1]) else usual(*args, **kwargs)

    setattr(OptimizedQueryCache, name, staticmethod(method) if is_static else method)


def _create_without_rendering() -> None:
    """To create a table SQLMesh renders its query for a dry run, even when it makes none."""
    usual = MaterializableStrategy.create

    def create(
        self: MaterializableStrategy,
        table_name: str,
        model: Model,
        is_table_deployable: bool,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        is_dry_run = kwargs.get("dry_run", True) or not is_table_deployable
        if _is_deferred(model) and model.annotated and not is_dry_run:
            model = model.copy(update={"query_": ParsableSql(sql="SELECT 1 AS unused")})
        usual(self, table_name, model, is_table_deployable, *args, **kwargs)

    MaterializableStrategy.create = create  # type: ignore[method-assign]


def _unparsed(text: ParsableSql) -> ParsableSql:
    return ParsableSql(sql=text.sql, transaction=text.transaction)
