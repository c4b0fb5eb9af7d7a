"""Which host a folder is a project of."""

from pathlib import Path

SQLMESH_YAML_CONFIGS = ("config.yaml", "config.yml", "sqlmesh.yaml", "sqlmesh.yml")
BUILD_COMMANDS = {"dbt": "dbt build", "sqlmesh": "sqlmesh plan --auto-apply"}
HOSTS = tuple(BUILD_COMMANDS)


def host_of(root: Path) -> str | None:
    if (root / "dbt_project.yml").is_file():
        return "dbt"
    # Many programs have a config.py or a config.yaml. SQLMesh's must set the models' dialect.
    configs = (root / name for name in ("config.py", *SQLMESH_YAML_CONFIGS))
    texts = (config.read_bytes() for config in configs if config.is_file())
    is_sqlmesh = any(b"sqlmesh" in text or b"model_defaults" in text for text in texts)
    return "sqlmesh" if is_sqlmesh else None


def declared_engine(root: Path) -> str | None:
    """The engine of a dbt project's default target. SQLMesh's would take running its config."""
    if host_of(root) != "dbt":
        return None
    from bloomery_dbt import profile

    return profile.declared_engine(root)
