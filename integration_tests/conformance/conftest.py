import pytest

from bloomery_core.dialects import DIALECT_NAMES
from integration_tests.conformance.engines import connect

_ENGINES = [
    pytest.param(name, marks=[] if name == "duckdb" else [pytest.mark.engines])
    for name in DIALECT_NAMES
]


@pytest.fixture(scope="package", params=_ENGINES)
def engine(request):
    with connect(request.param) as connected:
        yield connected
