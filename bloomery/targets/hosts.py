"""Which host a folder is a project of, and how that host reaches its warehouse."""

import re
from contextlib import AbstractContextManager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bloomery_core.base.engine_names import DEFAULT_ENGINE
from bloomery_core.base.errors import BloomeryError
from bloomery_core.base.naming import NamingPolicy
from bloomery_core.project.folder import ProjectFolder

if TYPE_CHECKING:
    from bloomery_core.warehouse import Warehouse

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


def open_warehouse(
    folder: ProjectFolder, target: str | None = None
) -> AbstractContextManager["Warehouse"]:
    """Connect as the project's host does, with its profile or gateway."""
    host = host_of(folder.root)
    if host is None:
        raise BloomeryError(
            f"'{folder.root}' is neither a dbt nor a SQLMesh project, so it has no warehouse",
            hint="start one with `bloomery init`, and move the specs into it",
        )
    connection: AbstractContextManager[Warehouse]
    connection = import_module(f"bloomery_{host}.connection").connect(folder, target)
    return connection


def default_engine(root: Path) -> str:
    """That of a dbt project's default target, or DuckDB. SQLMesh's takes running its config."""
    if host_of(root) != "dbt":
        return DEFAULT_ENGINE
    from bloomery_dbt.profile import declared_engine

    return declared_engine(root) or DEFAULT_ENGINE


def reader_naming(folder: ProjectFolder, target: str | None = None) -> NamingPolicy:
    """Where a target keeps its tables, for a command that needs no warehouse."""
    if host_of(folder.root) != "dbt" or not find_spec("dbt"):
        return folder.naming(target)
    from bloomery_dbt.parsed_naming import ParsedNaming, find_tables

    try:
        found = find_tables(folder, target)
    except BloomeryError as error:
        click.echo(f"note: these are the specs' own table names, as {error.message}", err=True)
        return folder.naming(target)
    return ParsedNaming(tables=lambda: found)
