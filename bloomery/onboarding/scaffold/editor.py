"""Completion and hover help in editors that run the YAML language server."""

import json

SCHEMAS_FOLDER = ".schemas"


def schema_hint(folder: str, kind: str) -> str:
    return f"# yaml-language-server: $schema={folder}/{kind}.json"


def schema_files() -> dict[str, str]:
    """The text of each kind's JSON Schema, by file name."""
    from bloomery_core.analysis.json_schema import all_spec_schemas

    return {
        f"{kind}.json": json.dumps(schema, indent=2, sort_keys=True) + "\n"
        for kind, schema in all_spec_schemas().items()
    }
