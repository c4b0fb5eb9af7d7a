import duckdb
import pytest

from bloomery import DefaultNaming, LruManifestHydrator, MetricFlowPlanner
from tests.metrics import world


@pytest.fixture(scope="session")
def warehouse():
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'Pacific/Kiritimati'; SET threads = 1")
        world.load(connection.execute)
        yield connection


@pytest.fixture(scope="session")
def planner():
    return MetricFlowPlanner(LruManifestHydrator(DefaultNaming()))
