import re
import shlex

import pytest

from integration_tests.harness import Project
from integration_tests.harness.cases import assert_state
from integration_tests.shell import samples, shop


def built_as_its_readme_says(root, host, template, expected):
    env = {"BLOOMERY_RUN_DATE": samples.RUN_DATE}
    project = Project.create(root, host, template=template, env=env)
    output = project.build().ok().output
    # The shop's data has faults on purpose, and the hosts report the rules that find them.
    assert not re.search(r"\wWarning:|warning\[" if template == "shop" else "(?i)warning", output)
    assert_state(project, expected)

    readme = (root / "README.md").read_text().splitlines()
    for line in (line for line in readme if line.startswith("bloomery ") and "--" in line):
        assert project.run(*shlex.split(line)).ok().stdout
    return project


@pytest.mark.parametrize("template", ["saas", "events"])
def test_a_sample_answers_as_plain_python_does(host, template, tmp_path):
    built_as_its_readme_says(tmp_path, host, template, getattr(samples, template)())


def test_the_shop_takes_a_mended_line_back(host, tmp_path):
    project = built_as_its_readme_says(tmp_path, host, "shop", shop.EXPECTED)
    project.edit("two", "2", "seeds/shop_order_lines.csv")
    project.build(day=1).ok()
    lines = project.sql("select quantity from silver.order_line where sku = 'TL-002' order by 1")
    assert lines == [(1,), (2,)]
