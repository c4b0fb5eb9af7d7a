import pytest

from integration_tests.harness import Project
from integration_tests.harness.cases import play, read_cases


@pytest.mark.parametrize(
    ("case", "host"),
    [
        pytest.param(case, host, id=f"{name}-{host}")
        for name, case in read_cases().items()
        for host in case.hosts
    ],
)
def test_case(case, host, tmp_path):
    play(case, Project.create(tmp_path, host))
