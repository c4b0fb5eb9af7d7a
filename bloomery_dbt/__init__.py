"""The dbt host. Only `plugin`, `host_project` and `connection` need dbt to be installed."""

PACKAGE_NAME = "bloomery"
"""What dbt calls the generated package."""
