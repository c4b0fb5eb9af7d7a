"""What a new project needs to reach PostgreSQL."""

from bloomery_core.engines.base.scaffold import Scaffold

SCAFFOLD = Scaffold(
    readme="The connection comes from `PGHOST`, `PGPORT`, `PGUSER`, `PGPASSWORD` and `PGDATABASE`.",
    dbt_target='''\
host: "{{ env_var('PGHOST', 'localhost') }}"
port: "{{ env_var('PGPORT', '5432') | as_number }}"
user: "{{ env_var('PGUSER') }}"
password: "{{ env_var('PGPASSWORD', '') }}"
dbname: "{{ env_var('PGDATABASE') }}"''',
    user_variable="PGUSER",
    sqlmesh_imports="""\
import os

from sqlmesh.core.config import Config, GatewayConfig, ModelDefaultsConfig
from sqlmesh.core.config.connection import PostgresConnectionConfig""",
    sqlmesh_gateway="""\
connection=PostgresConnectionConfig(
    host=os.environ.get("PGHOST", "localhost"),
    port=int(os.environ.get("PGPORT", "5432")),
    user=os.environ["PGUSER"],
    password=os.environ.get("PGPASSWORD", ""),
    database=os.environ["PGDATABASE"],
),""",
    sqlmesh_config="""\
# SQLMesh's usual table names soon pass PostgreSQL's limit of 63 bytes.
physical_table_naming_convention="hash_md5",""",
)
