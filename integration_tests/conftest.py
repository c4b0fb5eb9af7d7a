import pytest

from integration_tests.harness import HOSTS, Project


@pytest.fixture(params=HOSTS)
def host(request):
    return request.param


@pytest.fixture
def project(host, tmp_path):
    """An empty project on DuckDB, once for each host."""
    return Project.create(tmp_path / "project", host)
