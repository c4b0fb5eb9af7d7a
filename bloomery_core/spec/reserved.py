"""Names that lineage and the generated tables keep for themselves."""

RESERVED_ENTITIES = ("canonical", "metric", "source", "step", "mart", "exposure")
"""The ids of lineage nodes start with these."""
VALIDITY_COLUMNS = ("valid_from", "valid_to")
"""Reserved only on a type2 entity."""
RESERVED_COLUMNS = frozenset(
    ("metric_time", "has_quality_flags", "_load_id", "_ingested_at", "_source_row_id", "_source")
)


def is_reserved(column: str) -> bool:
    return column.lower() in RESERVED_COLUMNS or column.lower().startswith("_quality_")
