import subprocess

import pytest

from bloomery_core.project.folder import read_folder
from integration_tests.harness import BIN, Project
from integration_tests.harness.cases import Build, assert_state
from integration_tests.shell import exports

TILL = """Дата;Город;Количество;Цена;Валюта;Пароль
20.01.25;Тверь;1 500;10,50;RUB;a
21.01.25;Тверь;2;20,00;EUR;b
"""


def test_three_commands_give_a_number(host, tmp_path):
    project = Project(tmp_path, host)
    project.write("till.csv", TILL)
    project.bloomery("init", ".", "--host", host, "--from", *exports.FILES, "till.csv").ok()
    project.build().ok()
    assert_state(project, exports.EXPECTED)
    assert_state(project, Build(query={"--metrics total_quantity --by город": [["Тверь", 1502]]}))


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_the_draft_finds_the_schema_of_tpch(kind, tmp_path):
    generate = [BIN / "tpchgen-cli", kind, "--scale-factor", "0.01", "--output-dir", "data"]
    subprocess.run(generate, cwd=tmp_path, check=True, capture_output=True)
    Project(tmp_path, "dbt").bloomery("init", ".", "--from", "data").ok()

    ir = read_folder(tmp_path).build_ir()
    assert {entity.name: " ".join(entity.key) for entity in ir.entities} == {
        "customer": "c_custkey",
        "lineitem": "l_orderkey l_linenumber",
        "nation": "n_nationkey",
        "order": "o_orderkey",
        "part": "p_partkey",
        "partsupp": "ps_partkey ps_suppkey",
        "region": "r_regionkey",
        "supplier": "s_suppkey",
    }
    assert {" ".join(dict(each.via)): each.to_entity for each in ir.relationships} == {
        "c_nationkey": "nation",
        "l_orderkey": "order",
        "l_partkey": "part",
        "l_partkey l_suppkey": "partsupp",
        "l_suppkey": "supplier",
        "n_regionkey": "region",
        "o_custkey": "customer",
        "ps_partkey": "part",
        "ps_suppkey": "supplier",
        "s_nationkey": "nation",
    }
