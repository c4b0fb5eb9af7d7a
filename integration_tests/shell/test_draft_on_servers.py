"""The drafter asks the warehouse, so each engine must give it the same answers."""

import pytest

from integration_tests.harness import Project

pytestmark = pytest.mark.engines

LINES = """Order No;Дата;Currency;Qty;Total;Fee;Password
7;20.01.25;EUR;1;1.200,50 €;n/a;a
7;20.01.25;EUR;2;1.200,50 €;0,50;b
8;21.01.25;EUR;4;80,00 €;1,25;c
"""


def drafted(project):
    project.write("till_lines.csv", LINES)
    project.bloomery("load", "till_lines.csv", "--replace").ok()
    project.bloomery("draft", "till_lines").ok()
    return (project.root / "specs" / "till_line.yaml").read_text(encoding="utf-8")


@pytest.mark.parametrize(("engine", "host"), [("postgres", "dbt"), ("trino", "dbt")])
def test_a_draft_is_the_same_on_each_engine(request, engine, host, tmp_path_factory):
    text = drafted(request.getfixturevalue(f"on_{engine}"))
    assert text == drafted(Project.create(tmp_path_factory.mktemp("duck"), host, template="empty"))
    assert "# REVIEW: total is not summed" in text
    assert "\n  total_fee:" in text
