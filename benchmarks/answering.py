"""The planner's SQL for questions on TPC-H at scale 1, against SQL by hand on the same mart."""

import shutil
import time
from collections.abc import Iterator
from math import isclose
from pathlib import Path

import duckdb

import bloomery
from benchmarks.measuring import Result, new_project, run
from bloomery.planner import parse_filter_json

SPECS = Path(__file__).parents[1] / "examples/tpch/specs"
_ROUNDS = 15
_YEAR = "between date '1994-01-01' and date '1994-12-31'"
_NET = "price * (1 - discount)"
# For each: the metrics, the dimensions, the filters, and the SQL by hand.
QUESTIONS = {
    "Q1": (
        "quantity_sold base_price revenue charge "
        "average_quantity average_price average_discount line_count",
        "return_flag line_status",
        {"shipped_day": {"$lte": "1998-09-02"}},
        f"""select return_flag, line_status, sum(quantity), sum(price), sum({_NET}),
          sum({_NET} * (1 + tax)), avg(quantity), avg(price), avg(discount), count(*)
        from mart where ship_date <= date '1998-09-02' group by all order by all""",
    ),
    "Q5": (
        "local_revenue",
        "nation_name",
        {"region_name": "ASIA", "ordered_year": "1994-01-01"},
        f"""select nation_name, sum({_NET}) from mart
        where region_name = 'ASIA' and order_placed_on {_YEAR}
          and customer_nation_key = supplier_nation_key
        group by all order by all""",
    ),
    "Q6": (
        "discount_given",
        "",
        {
            "shipped_year": "1994-01-01",
            "discount": {"$gte": 0.05, "$lte": 0.07},
            "quantity": {"$lt": 24},
        },
        f"""select sum(price * discount) from mart
        where ship_date {_YEAR} and discount between 0.05 and 0.07 and quantity < 24""",
    ),
    "Q12": (
        "late_urgent_lines late_other_lines",
        "ship_mode",
        {"ship_mode": ["MAIL", "SHIP"], "received_year": "1994-01-01"},
        f"""select ship_mode, count_if(order_priority in ('1-URGENT', '2-HIGH')),
          count_if(order_priority not in ('1-URGENT', '2-HIGH'))
        from mart
        where ship_mode in ('MAIL', 'SHIP') and receipt_date {_YEAR}
          and ship_date < commit_date and commit_date < receipt_date
        group by all order by all""",
    ),
    "Q14": (
        "promotion_percent",
        "",
        {"shipped_month": "1995-09-01"},
        f"""select 100 * sum({_NET}) filter (part_type like 'PROMO%') / sum({_NET}) from mart
        where ship_date between date '1995-09-01' and date '1995-09-30'""",
    ),
    "a share of the total": (
        "revenue_share",
        "ship_mode",
        {},
        f"""select ship_mode, sum({_NET}) / sum(sum({_NET})) over () from mart
        group by ship_mode order by ship_mode""",
    ),
    "a running total": (
        "revenue_so_far",
        "shipped_month",
        {},
        f"""select shipped_month, sum(sum({_NET})) over (order by shipped_month) from mart
        group by shipped_month order by shipped_month""",
    ),
    "a percentile": (
        "high_price",
        "ship_mode",
        {},
        """select ship_mode, quantile_cont(price::decimal(18, 3), 0.9) from mart
        group by all order by all""",
    ),
}


def measure(scratch: Path, peer: Path) -> Iterator[Result]:
    yield from compare(build(scratch))


def build(folder: Path) -> Path:
    project = new_project(folder / "project")
    shutil.copytree(SPECS, project / "specs", dirs_exist_ok=True)
    run("tpchgen-cli", "parquet", "--scale-factor", "1", "--output-dir", folder / "data")
    with duckdb.connect(project / "warehouse.duckdb") as connection:
        connection.execute("set enable_progress_bar = false; create schema bronze")
        for file in (folder / "data").iterdir():
            connection.execute(f"create view bronze.{file.stem} as from '{file}'")
    run("dbt", "run", cwd=project)
    return project / "warehouse.duckdb"


def compare(warehouse: Path) -> Iterator[Result]:
    texts = {file.name: file.read_text() for file in SPECS.iterdir()}
    ir = bloomery.build_project_ir(bloomery.load_project(texts))
    planner = bloomery.MetricFlowPlanner(bloomery.LruManifestHydrator(bloomery.DefaultNaming()))
    with duckdb.connect(warehouse, read_only=True) as connection:
        connection.execute("set enable_progress_bar = false; set threads = 1")
        for name, (metrics, by, where, by_hand) in QUESTIONS.items():
            filters = parse_filter_json(where) if where else ()
            request = bloomery.MetricRequest(metrics.split(), by.split(), filters)
            ours = planner.plan(ir, request, dialect="duckdb").sql
            sides = ours, by_hand.replace("from mart", "from gold.mart_line_items")
            _assert_same(name, *(connection.execute(each).fetchall() for each in sides))
            rounds = [[_milliseconds(connection, each) for each in sides] for _ in range(_ROUNDS)]
            # The machine's speed drifts, so only the two times of one round can be compared.
            middle = sorted(rounds, key=lambda times: times[0] / times[1])[_ROUNDS // 2]
            yield Result(f"answer {name} on TPC-H, against SQL by hand", *middle, 1.1, "ms")


def _milliseconds(connection: duckdb.DuckDBPyConnection, query: str) -> float:
    start = time.process_time()
    connection.execute(query).fetchall()
    return (time.process_time() - start) * 1000


def _assert_same(name: str, ours: list[tuple], theirs: list[tuple]) -> None:
    """DuckDB's own averages and quotients are floats."""
    cells = zip(sum(ours, ()), sum(theirs, ()), strict=True)
    if not ours or not all(a == b or isclose(a, b, abs_tol=1e-8) for a, b in cells):
        raise SystemExit(f"the two sides disagree on {name}: {ours} and {theirs}")
