import pytest


@pytest.fixture
def host():
    return "sqlmesh"
