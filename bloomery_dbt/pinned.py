"""The settings that decide which rows a node holds and where. Only the specs may choose them."""

from typing import Any

PINNED: dict[str, Any] = {
    "materialized": "snapshot",
    "schema": None,
    "target_schema": None,
    "target_database": None,
    "contract": {"enforced": False},
    "full_refresh": None,
    "unique_key": None,
    "strategy": None,
    "check_cols": None,
    "updated_at": None,
    "hard_deletes": None,
    "invalidate_hard_deletes": None,
    "dbt_valid_to_current": None,
    "snapshot_meta_column_names": {},
    "on_table_exists": "rename",
}
"""Each with its value where a node's properties do not state one."""


def pinned_keys(settings: dict[str, Any]) -> list[str]:
    """Those that one level of `dbt_project.yml` sets."""
    given = {str(key).removeprefix("+"): value for key, value in settings.items()}
    # `+full_refresh: false` only protects rows, so it stands.
    return [key for key in PINNED if given.get(key, False) is not False]
