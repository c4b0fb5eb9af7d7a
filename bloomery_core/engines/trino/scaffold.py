"""What a new project needs to reach Trino."""

from bloomery_core.engines.base.scaffold import Scaffold

SCAFFOLD = Scaffold(
    readme="The connection comes from `TRINO_HOST`, `TRINO_PORT`, `TRINO_USER` and "
    "`TRINO_CATALOG`.",
    dbt_target='''\
host: "{{ env_var('TRINO_HOST', 'localhost') }}"
port: "{{ env_var('TRINO_PORT', '8080') | as_number }}"
user: "{{ env_var('TRINO_USER') }}"
database: "{{ env_var('TRINO_CATALOG') }}"''',
    dbt_project="flags:\n  require_certificate_validation: true",
    user_variable="TRINO_USER",
    sqlmesh_imports="""\
import os
from pathlib import Path

from sqlmesh.core.config import Config, GatewayConfig, ModelDefaultsConfig
from sqlmesh.core.config.connection import DuckDBConnectionConfig, TrinoConnectionConfig""",
    sqlmesh_gateway="""\
connection=TrinoConnectionConfig(
    host=os.environ.get("TRINO_HOST", "localhost"),
    port=int(os.environ.get("TRINO_PORT", "8080")),
    http_scheme="http",
    user=os.environ["TRINO_USER"],
    catalog=os.environ["TRINO_CATALOG"],
),
# Trino cannot hold SQLMesh's state. A team should keep it in PostgreSQL instead.
state_connection=DuckDBConnectionConfig(database=str(Path(__file__).with_name("state.duckdb"))),""",
    ignored_with_sqlmesh=("state.duckdb*",),
)
