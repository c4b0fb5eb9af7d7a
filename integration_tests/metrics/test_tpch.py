"""The commands in the example's README, against the benchmark's SQL on the same files."""

import csv
import os
import re
import shlex
import shutil
import subprocess
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

from integration_tests.harness import Project
from integration_tests.harness.commands import BIN

EXAMPLE = Path(__file__).parents[2] / "examples" / "tpch"
SCALE = os.environ.get("BLOOMERY_TPCH_SCALE", "0.01")
OFFICIAL = {"Q6": Decimal("123141078.23"), "Q14": Decimal("16.38")}
BENCHMARK = {
    "Q1": """
        select l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
          sum(l_extendedprice * (1 - l_discount)),
          sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
          avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        from lineitem where l_shipdate <= date '1998-12-01' - interval '90' day
        group by l_returnflag, l_linestatus order by l_returnflag, l_linestatus""",
    "Q5": """
        select n_name, sum(l_extendedprice * (1 - l_discount)) as revenue
        from customer, orders, lineitem, supplier, nation, region
        where c_custkey = o_custkey and l_orderkey = o_orderkey and l_suppkey = s_suppkey
          and c_nationkey = s_nationkey and s_nationkey = n_nationkey
          and n_regionkey = r_regionkey and r_name = 'ASIA' and o_orderdate >= date '1994-01-01'
          and o_orderdate < date '1994-01-01' + interval '1' year
        group by n_name order by revenue desc""",
    "Q6": """
        select sum(l_extendedprice * l_discount) from lineitem
        where l_shipdate >= date '1994-01-01' and l_shipdate < date '1994-01-01' + interval '1' year
          and l_discount between 0.06 - 0.01 and 0.06 + 0.01 and l_quantity < 24""",
    "Q12": """
        select l_shipmode,
          sum(case when o_orderpriority = '1-URGENT' or o_orderpriority = '2-HIGH'
            then 1 else 0 end),
          sum(case when o_orderpriority <> '1-URGENT' and o_orderpriority <> '2-HIGH'
            then 1 else 0 end)
        from orders, lineitem
        where o_orderkey = l_orderkey and l_shipmode in ('MAIL', 'SHIP')
          and l_commitdate < l_receiptdate and l_shipdate < l_commitdate
          and l_receiptdate >= date '1994-01-01'
          and l_receiptdate < date '1994-01-01' + interval '1' year
        group by l_shipmode order by l_shipmode""",
    "Q14": """
        select 100.00
          * sum(case when p_type like 'PROMO%' then l_extendedprice * (1 - l_discount) else 0 end)
          / sum(l_extendedprice * (1 - l_discount))
        from lineitem, part
        where l_partkey = p_partkey and l_shipdate >= date '1995-09-01'
          and l_shipdate < date '1995-09-01' + interval '1' month""",
}


@pytest.fixture(scope="module")
def tpch(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("tpch"), "dbt")
    shutil.copytree(EXAMPLE / "specs", project.root / "specs", dirs_exist_ok=True)
    generate = [BIN / "tpchgen-cli", "parquet", "-s", SCALE, "--output-dir", project.root / "data"]
    subprocess.run(generate, check=True, capture_output=True)
    project.bloomery("load", *sorted(project.root.glob("data/*.parquet"))).ok()
    project.build(dbt="run").ok()
    return project


@pytest.mark.parametrize("name", BENCHMARK)
def test_the_answer_is_the_benchmarks(tpch, name):
    readme = (EXAMPLE / "README.md").read_text(encoding="utf-8")
    command = re.search(f"## {name}:.*?```sh\nbloomery (.*?)```", readme, re.DOTALL)[1]
    with duckdb.connect() as connection:
        for file in tpch.root.glob("data/*.parquet"):
            connection.read_parquet(str(file)).create_view(file.stem)
        expected = connection.sql(BENCHMARK[name]).fetchall()

    printed = tpch.bloomery(*shlex.split(command.replace("\\\n", "")), "--format", "csv").ok()
    _, *rows = csv.reader(printed.stdout.splitlines())

    assert len(rows) == len(expected) > 0
    for row, wanted in zip(rows, expected, strict=True):
        # DuckDB's own averages and quotients are floats. Everything else is exact.
        close = [pytest.approx(v, abs=1e-8) if isinstance(v, float) else v for v in wanted]
        assert [type(v)(cell) for cell, v in zip(row, wanted, strict=True)] == close
    if SCALE == "1" and name in OFFICIAL:
        assert round(Decimal(rows[0][0]), 2) == OFFICIAL[name]
