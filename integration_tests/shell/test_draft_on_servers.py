"""The drafter asks the warehouse, so each engine must give it the same answers."""

import pytest

from integration_tests.harness import Project
from integration_tests.harness.engines import NOCASE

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


@pytest.mark.parametrize(("place", "host"), [("project", "sqlmesh"), ("on_postgres", "dbt")])
def test_a_collation_changes_no_draft(request, place, host):
    project = request.getfixturevalue(place)
    if place == "on_postgres":
        project.sql(NOCASE)
    drafts = []
    for text in ("text", "text collate nocase"):
        project.sql(f"""
            drop table if exists bronze.products; drop table if exists bronze.sales;
            create table bronze.products (product_id {text}, name {text});
            insert into bronze.products values ('ab', 'x'), ('AB', 'x'), ('cd', 'x');
            create table bronze.sales (sale_id int, product_id {text}, old_product_id {text});
            insert into bronze.sales values (1, 'ab', 'Ab'), (2, 'AB', 'aB'), (3, 'ab', 'CD')
        """)
        project.bloomery("draft").ok()
        files = [project.root / "specs" / f"{name}.yaml" for name in ("product", "sale")]
        drafts.append([each.read_text(encoding="utf-8") for each in files])
        for each in files:
            each.unlink()
    assert drafts[0] == drafts[1]
    assert "key: [product_id]" in drafts[1][0]
    assert "All 2 values of product_id" in drafts[1][1]
    assert "values of old_product_id" not in drafts[1][1]
