import pytest

from integration_tests.harness import Project


@pytest.fixture
def host():
    return "dbt"


@pytest.fixture
def on_duckdb(tmp_path):
    """Far from UTC, like the sessions on the servers."""
    return Project.create(tmp_path, "dbt", env={"TZ": "Asia/Tokyo"})
