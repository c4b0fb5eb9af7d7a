"""Replaces a table's rows. It can keep NOT NULL, which CREATE TABLE AS cannot."""

from contextlib import nullcontext
from typing import Any

from sqlglot import exp
from sqlmesh import CustomKind, CustomMaterialization, Model
from sqlmesh.core.engine_adapter.base import EngineAdapter
from sqlmesh.core.engine_adapter.shared import InsertOverwriteStrategy

from bloomery_sqlmesh.runtime.tables import located, storage_of, tables_of


class Replace(CustomMaterialization[CustomKind]):
    NAME = "bloomery_replace"

    def insert(
        self,
        table_name: str,
        query_or_df: Any,
        model: Model,
        is_first_insert: bool,
        render_kwargs: dict[str, Any],
        **kwargs: Any,
    ) -> None:
        if not model.annotated and not self.adapter.table_exists(table_name):
            self.adapter.ctas(table_name, query_or_df.limit(0))  # to learn the columns' types
        set_partitions(self.adapter, table_name, model)
        with tables_of(self.adapter).in_utc() if setting(model, "in_utc") else nullcontext():
            replace_rows(self.adapter, table_name, query_or_df, model)


def setting(model: Model, name: str) -> Any:
    return model.custom_materialization_properties.get(name)


def set_partitions(adapter: EngineAdapter, table: str, model: Model) -> None:
    if partitions := setting(model, "partitions"):
        tables_of(adapter).set_partitions(located(adapter, table), partitions.split(","))


def replace_rows(adapter: EngineAdapter, table: str, query: exp.Query, model: Model) -> None:
    """The old rows stay until the query has succeeded. Columns that it lacks become NULL."""
    columns = adapter.columns(table)
    design: dict[str, Any] = {
        "table_description": model.description,
        "column_descriptions": model.column_descriptions,
        "table_format": model.table_format,
        "storage_format": model.storage_format,
        "partitioned_by": model.partitioned_by,
        "clustered_by": model.clustered_by,
        "table_properties": model.physical_properties,
    }
    if storage_of(adapter).overwrites_by_partition:
        design["insert_overwrite_strategy_override"] = InsertOverwriteStrategy.REPLACE_WHERE
    required = setting(model, "not_null")
    if storage_of(adapter).replaces_with_columns:
        _replace_with_columns(adapter, table, query, model, design)
        return
    if not required:
        adapter.replace_query(table, query, columns, source_columns=query.named_selects, **design)
        return

    constrained = {
        name: _as_written(f"{columns[name].sql(adapter.dialect)} NOT NULL")
        for name in required.split(",")
    }
    new, old = (beside(table, suffix) for suffix in ("__new", "__old"))
    for left_by_a_kill in (new, old):
        adapter.drop_table(left_by_a_kill)
    adapter.create_table(new, columns | constrained, **design)
    adapter.insert_append(new, query, columns, source_columns=query.named_selects)
    adapter.rename_table(table, old)
    adapter.rename_table(new, table)
    adapter.drop_table(old)


def _replace_with_columns(
    adapter: EngineAdapter, table: str, query: exp.Query, model: Model, design: dict[str, Any]
) -> None:
    """In one statement. SQLMesh's own would declare the columns only if one has a description."""
    names, required = query.named_selects, (setting(model, "not_null") or "").split(",")
    stated = model.columns_to_types_or_raise if model.annotated else {}
    types = {name: of.sql(adapter.dialect) for name, of in stated.items()}
    if not set(names) <= set(types):
        types = tables_of(adapter).columns(located(adapter, table)) | types
    # An array is stored empty in the place of NULL, and refuses NOT NULL.
    required = [name for name in required if not types.get(name, "").startswith("ARRAY")]
    columns = {
        name: _as_written(types[name] + " NOT NULL" * (name in required))
        for name in (types if query.is_star else names)
    }
    described = design.pop("column_descriptions")
    schema = adapter._build_schema_exp(exp.to_table(table), columns, described)
    adapter._create_table(schema, query, replace=True, **design)


def _as_written(of_type: str) -> exp.DataType:
    return exp.DataType(this=exp.DType.USERDEFINED, kind=of_type)


def beside(table: str, suffix: str) -> exp.Table:
    named = exp.to_table(table)
    return exp.table_(named.name + suffix, named.db, named.catalog or None, quoted=True)
