"""What a new project needs to reach DuckDB."""

from bloomery_core.engines.base.scaffold import Scaffold

SCAFFOLD = Scaffold(
    readme="The data is in `warehouse.duckdb`.",
    dbt_target="path: warehouse.duckdb",
    sqlmesh_imports="""\
from pathlib import Path

from sqlmesh.core.config import Config, GatewayConfig, ModelDefaultsConfig
from sqlmesh.core.config.connection import DuckDBConnectionConfig""",
    sqlmesh_gateway="""\
connection=DuckDBConnectionConfig(database=str(Path(__file__).with_name("warehouse.duckdb"))),""",
    ignored=("warehouse.duckdb*",),
)
