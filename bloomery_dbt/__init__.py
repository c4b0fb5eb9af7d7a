"""The dbt host. The emitter, and all that it imports, works without dbt installed."""

PACKAGE_NAME = "bloomery"
"""What dbt calls the generated package."""

UNQUALIFIED = "is_unqualified"
"""In the `meta` of a source that the specs name without a schema."""

SEED = "seed"
"""In the `meta` of a source of committed output: the seed that its models read instead."""
