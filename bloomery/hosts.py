"""Which host a folder is a project of."""

import re
from pathlib import Path

SQLMESH_YAML_CONFIGS = ("config.yaml", "config.yml", "sqlmesh.yaml", "sqlmesh.yml")
BUILD_COMMANDS = {"dbt": "dbt build", "sqlmesh": "sqlmesh plan --auto-apply"}
HOSTS = tuple(BUILD_COMMANDS)

_SQLMESH_WORDS = re.compile(b"sqlmesh|model_defaults|gateways")


def host_of(root: Path) -> str | None:
    if (root / "dbt_project.yml").is_file():
        return "dbt"
    # Many programs have a config.py or a config.yaml.
    configs = (root / name for name in ("config.py", *SQLMESH_YAML_CONFIGS))
    texts = (config.read_bytes() for config in configs if config.is_file())
    return "sqlmesh" if any(map(_SQLMESH_WORDS.search, texts)) else None


def default_engine(root: Path) -> str:
    """That of a dbt project's default target, or DuckDB. SQLMesh's takes running its config."""
    if host_of(root) != "dbt":
        return "duckdb"
    from bloomery_dbt.profile import declared_engine

    return declared_engine(root) or "duckdb"
