from uuid import uuid4

import pytest

from integration_tests import servers
from integration_tests.harness import Project


@pytest.fixture
def host():
    return "dbt"


@pytest.fixture
def on_duckdb(tmp_path):
    return Project.create(tmp_path, "dbt", env={"TZ": "Asia/Tokyo"})


@pytest.fixture
def on_postgres(tmp_path):
    """A project with a database of its own."""
    name = f"dbt_{uuid4().hex}"
    with servers.postgres() as env:
        server = Project(tmp_path, "dbt", "postgres", env)
        server.sql(f"create database {name}")
        yield Project.create(tmp_path, "dbt", "postgres", env=env | {"PGDATABASE": name})
        server.sql(f"drop database {name} with (force)")


@pytest.fixture
def on_trino(tmp_path):
    """Tests share the catalog, so each keeps to schemas of its own."""
    with servers.trino() as env:
        yield Project.create(tmp_path, "dbt", "trino", env=env | {"TZ": "Asia/Tokyo"})
