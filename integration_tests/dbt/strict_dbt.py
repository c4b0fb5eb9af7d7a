"""dbt, validating YAML as strictly as it does for the cloud adapters."""

from dbt.cli.main import cli
from dbt.jsonschemas import jsonschemas

jsonschemas._JSONSCHEMA_SUPPORTED_ADAPTERS.add("duckdb")
cli()
