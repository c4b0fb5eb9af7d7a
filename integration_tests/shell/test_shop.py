import shlex

from integration_tests.harness import Project
from integration_tests.harness.cases import assert_state
from integration_tests.shell.shop import EXPECTED


def test_the_shop_builds_and_its_readme_is_true(host, tmp_path):
    shop = Project.create(tmp_path, host, template="shop")
    shop.build().ok()
    assert_state(shop, EXPECTED)

    readme = (tmp_path / "README.md").read_text().splitlines()
    for line in (line for line in readme if line.startswith("bloomery ") and "--" in line):
        assert shop.run(*shlex.split(line)).ok().stdout

    shop.edit("two", "2", "seeds/shop_order_lines.csv")
    shop.build(day=1).ok()
    assert shop.sql("select quantity from silver.order_line where sku = 'TL-002' order by 1") == [
        (1,),
        (2,),
    ]
