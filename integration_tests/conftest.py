from uuid import uuid4

import pytest

from integration_tests.harness import HOSTS, Project
from tests.support import servers


@pytest.fixture(params=HOSTS)
def host(request):
    return request.param


@pytest.fixture
def template():
    return "empty"


@pytest.fixture
def project(host, template, tmp_path):
    """A project on DuckDB, once for each host. Its path has a space and an accent."""
    return Project.create(tmp_path / "café project", host, template=template)


@pytest.fixture
def on_postgres(host, template, tmp_path):
    """A project with a database of its own."""
    name = f"{host}_{uuid4().hex}"
    with servers.postgres() as env:
        server = Project(tmp_path, host, "postgres", env)
        server.sql(f"create database {name}")
        own = env | {"PGDATABASE": name}
        yield Project.create(tmp_path, host, "postgres", env=own, template=template)
        server.sql(f"drop database {name} with (force)")


@pytest.fixture
def on_trino(host, template, tmp_path):
    """Tests share the catalog, so each must keep to schemas of its own."""
    with servers.trino() as env:
        far_from_utc = env | {"TZ": "Asia/Tokyo"}
        yield Project.create(tmp_path, host, "trino", env=far_from_utc, template=template)
