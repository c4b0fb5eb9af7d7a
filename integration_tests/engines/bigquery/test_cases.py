"""The scenarios that both hosts play on DuckDB, with every value from ZetaSQL."""

from pathlib import Path

import pytest

from integration_tests.engines.bigquery.mirrored import Mirrored
from integration_tests.harness.cases import Build, play, read_cases
from tests.support.engines import marks_for

pytestmark = [*marks_for("bigquery"), pytest.mark.long]

NATIVE_MODEL = """-- bloomery: dialect = bigquery
SELECT id, STRUCT(STRUCT('{{ x }}' AS b) AS a).a.b AS tag FROM latest WHERE id = 1 -- {% if
"""


def for_bigquery(case, host):
    if "steps/native.sql" in case.files:
        case = case.model_copy(update={"files": case.files | {"steps/native.sql": NATIVE_MODEL}})
    if host == "dbt" and any(Path(name).match("steps/*.py") for name in case.files):
        refused = Build(blocked=["dbt runs no Python models on bigquery"])
        case = case.model_copy(update={"builds": [refused]})
    return case


@pytest.mark.parametrize(
    ("case", "host"),
    [
        pytest.param(case, host, id=f"{name}-{host}")
        for name, case in read_cases().items()
        for host in case.hosts
    ],
)
def test_case(case, project, monkeypatch):
    if "steps/native.sql" in case.files:  # a step that is not checked stops in any other zone
        monkeypatch.setattr("tests.support.stand_ins.bigquery.zeta.ZONE", "UTC")
    play(for_bigquery(case, project.host), Mirrored(**vars(project)))
