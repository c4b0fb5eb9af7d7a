import shutil
from pathlib import Path

from integration_tests.harness.cases import assert_rows

EXAMPLE = Path(__file__).parents[2] / "examples" / "identity"


def test_the_example_gives_the_customers_in_its_readme(project):
    for folder in ("specs", "steps", "data"):
        shutil.copytree(EXAMPLE / folder, project.root / folder, dirs_exist_ok=True)
    project.bloomery("load", *sorted(project.root.glob("data/*.csv"))).ok()
    project.build(dbt="run").ok()
    assert_rows(
        project.sql(
            "select customer_name, customer_accounts, sum(amount) from gold.mart_payments "
            "group by customer_customer_id, customer_name, customer_accounts"
        ),
        [
            ["Harbour Lights Bakery Ltd", 2, 155.50],
            ["Northgate Cycles", 2, 472.25],
            ["Fern & Finch Florists", 2, 18.00],
            ["Northgate Dental", 1, 240.00],
            ["Northgate Cycles", 1, 99.99],
        ],
    )
    project.bloomery("check", "--steps").ok()
