"""DuckDB."""

from bloomery_core.dialects.base import Dialect

DIALECT = Dialect(
    name="duckdb",
    type_names={"string": "TEXT", "int": "BIGINT", "decimal": "DECIMAL", "float": "DOUBLE", "bool": "BOOLEAN", "date": "DATE", "timestamp": "TIMESTAMP", "variant": "JSON", "name_list": "TEXT[]"},
    operations={"cast": "CAST({x} AS {type})", "when": "CASE WHEN {x} THEN {y} END", "raise": "ERROR({x})", "utc_now": "(CURRENT_TIMESTAMP AT TIME ZONE 'UTC')"},
    reserved_words=frozenset({"order", "user"}),
)
