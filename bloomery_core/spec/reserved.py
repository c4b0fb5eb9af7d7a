"""Column names that the generated tables keep for themselves."""

VALIDITY_COLUMNS = ("valid_from", "valid_to")
"""Reserved only on a type2 entity."""
_RESERVED = frozenset(
    ("metric_time", "has_quality_flags", "_load_id", "_ingested_at", "_source_row_id", "_source")
)


def is_reserved(column: str) -> bool:
    return column.lower() in _RESERVED or column.lower().startswith("_quality_")
