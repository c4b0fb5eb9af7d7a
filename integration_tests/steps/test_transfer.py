from decimal import Decimal

import pyarrow as pa
import pytest

from bloomery_core.base.errors import UnsupportedByTarget
from bloomery_core.engines import get_dialect
from bloomery_core.runtime.transfer import as_queries
from integration_tests.harness.engines import on_postgres
from tests.support import servers


@pytest.mark.engines
def test_a_large_table_arrives_whole_in_several_queries(tmp_path):
    rows = [
        (n, f"'{n}\\\"é", Decimal(n).scaleb(-9), float("inf") if n % 2 else None)
        for n in range(30_000)
    ]
    table = pa.table(
        [list(each) for each in zip(*rows, strict=True)], names=["n", "text", "exact", "ratio"]
    )
    queries = [query.sql("postgres") for query in as_queries(table, get_dialect("postgres"))]
    with servers.postgres() as env:
        arrived = [row for query in queries for row in on_postgres(query, tmp_path, env)]
    assert len(queries) > 1
    assert arrived == rows


def test_a_type_that_the_engine_cannot_take_is_refused():
    with pytest.raises(UnsupportedByTarget, match="'place' has the Arrow type struct"):
        next(as_queries(pa.table({"place": [{"x": 1}]}), get_dialect("trino")))
