import pytest

from tests.importing.fake_dbt import FakeDbt
from tests.support.engines import connect


@pytest.fixture
def dbt():
    with connect("duckdb") as engine:
        yield FakeDbt(engine)


@pytest.fixture(params=["duckdb", pytest.param("postgres", marks=pytest.mark.engines)])
def on_any_engine(request):
    with connect(request.param) as engine:
        yield FakeDbt(engine)
