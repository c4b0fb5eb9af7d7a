"""What the generated SQL costs, under dbt on DuckDB and on PostgreSQL."""

import os
import shutil
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from statistics import fmean

import duckdb

from benchmarks.measuring import Result, run
from benchmarks.warehouses import FILE, DuckDB, Postgres, postgres

HERE = Path(__file__).parent
# A tenth of the rows repeat a key, and one in twenty breaks a rule. A million land in ten days.
SALES = """
select
  case when i % 1000 <> 7 then 'S' || (i - (i % 10 = 9)::int) end as id,
  case when i % 50 = 3 then 'nobody' else ' Ab' || hash(i) % 90000 || '@Example.com' end as email,
  case when i % 100 = 11 then 'lost' else ['open', 'paid', 'void'][i % 3 + 1] end as status,
  case when i % 100 = 22 then '3.7' else (hash(i, 1) % 100)::text end as quantity,
  case when i % 100 = 33 then 'n/a'
    else (hash(i, 2) % 100000 / 100)::decimal(8, 2)::text end as amount,
  case when i % 100 = 44 then 'today'
    else (date '2020-01-01' + (i // 9000)::int)::text end as sold_on,
  'L' || i // 100000 as _load_id,
  timestamp '2024-01-01' + to_milliseconds(i * 864) as _ingested_at,
  'r' || i as _source_row_id
from range({0}, {1}) numbers(i)
"""
# Each sale has a customer, a product and a shop.
_WIDE_SALES = """
select
  i as id,
  (hash(i, 1) % 100000)::bigint as customer_id,
  (hash(i, 2) % 10000)::bigint as product_id,
  (hash(i, 3) % 500)::bigint as shop_id,
  timestamp '2020-01-01' + to_seconds(i * 10) as sold_at,
  ['open', 'paid', 'void'][i % 3 + 1] as status,
  (hash(i, 4) % 100)::bigint as quantity,
  (hash(i, 5) % 100000 / 100)::decimal(12, 2) as amount
from range({0}, {1}) numbers(i)
"""
_PARENTS = {
    "customers": "select i as id, 'Customer ' || hash(i) as name, 'C' || i % 40 as country,"
    " date '2015-01-01' + (i % 2000)::int as joined_on from range(100000) numbers(i)",
    "products": "select i as id, 'Product ' || hash(i, 1) as name, 'K' || i % 50 as category,"
    " (i % 900)::decimal(12, 2) as price from range(10000) numbers(i)",
    "shops": "select i as id, 'Shop ' || i as name, 'City ' || i % 60 as city"
    " from range(500) numbers(i)",
}


def measure(scratch: Path, peer: Path) -> Iterator[Result]:
    yield _dirty_rows(scratch / "dirty", DuckDB(), limit=1.1)
    yield _tpch(scratch / "tpch", DuckDB(), limit=1)
    with postgres() as server:
        yield _dirty_rows(scratch / "dirty_postgres", server, limit=1.2)
        yield _tpch(scratch / "tpch_postgres", server, limit=1.2, rounds=3)
    yield _incremental(scratch / "incremental")
    yield _incremental_mart(scratch / "mart")


def _dirty_rows(folder: Path, on: DuckDB | Postgres, limit: float, rounds: int = 7) -> Result:
    by_hand = _by_hand(on, folder, "dirty", f"dirty_{on.name}")
    projects = _with_specs(on, folder, HERE / "dirty_rows.yaml"), by_hand
    sizes = {"empty": 0, "full": 1_000_000}
    sources = [on.source(folder, name, sales=SALES.format(0, rows)) for name, rows in sizes.items()]
    our_start, their_start, ours, theirs = _costs(on, sources, projects, rounds)
    values = "id, email, status, quantity, amount, sold_on, _quality_flags"
    _assert_same(on, projects, f"select {on.checksum.format(values)} from {{}}sale", "silver.")
    _assert_same(on, projects, "select count(*) from {}sale__reject", "silver.")
    measured = f"build 1M dirty rows{on.said}, against SQL by hand"
    return Result(measured, ours - our_start, theirs - their_start, limit)


def _tpch(folder: Path, on: DuckDB | Postgres, limit: float, rounds: int = 5) -> Result:
    specs = sorted((HERE.parent / "examples/tpch/specs").iterdir())
    projects = _with_specs(on, folder, *specs), _by_hand(on, folder, "tpch")
    scale = os.environ.get("BLOOMERY_TPCH_SCALE", "1")
    run("tpchgen-cli", "parquet", "--scale-factor", scale, "--output-dir", folder / "data")
    tables = {file.stem: f"from '{file}'" for file in (folder / "data").iterdir()}
    ours, theirs = _costs(on, [on.source(folder, "full", **tables)], projects, rounds)
    checksum = on.checksum.format(on.whole_row.format("mart"))
    _assert_same(on, projects, f"select {checksum} from {{}}mart_line_items mart", "gold.")
    measured = f"build the TPC-H mart at scale {scale}{on.said}, against a dbt project by hand"
    return Result(measured, ours, theirs, limit)


def _incremental(folder: Path) -> Result:
    on = DuckDB()
    project = _with_specs(on, folder, HERE / "dirty_rows.yaml")
    spec = project / "specs/dirty_rows.yaml"
    kind = "materialization: incremental_by_key\n    arrival_lag: 6h"
    spec.write_text(spec.read_text().replace("materialization: full", kind))
    [overhead] = _costs(on, [on.source(folder, "empty", sales=SALES.format(0, 0))], [project])
    first = _build(on, on.source(folder, "full", sales=SALES.format(0, 10_000_000)), project)
    built = Path(shutil.copy(project / FILE, folder / "built.duckdb"))
    with duckdb.connect(built) as connection:
        connection.execute(f"insert into bronze.sales {SALES.format(10_000_000, 10_100_000)}")
    [second] = _costs(on, [built], [project])
    return Result(
        "add 1% to 10M rows, against the full build", second - overhead, first - overhead, 0.1
    )


def _incremental_mart(folder: Path) -> Result:
    """The mart's model alone. The full build's table is the one that is then brought up to date."""
    on = DuckDB()
    project = _with_specs(on, folder, HERE / "wide_mart.yaml")
    spec, warehouse = project / "specs/wide_mart.yaml", project / FILE
    text = spec.read_text()

    def mart(kind: str, new_sales: range) -> float:
        spec.write_text(text.replace("materialization: full", f"materialization: {kind}"))
        with duckdb.connect(warehouse) as connection:
            rows = _WIDE_SALES.format(new_sales.start, new_sales.stop)
            connection.execute(f"insert into bronze.sales {rows}")
        run("dbt", "run", "--select", "+sale", "+customer", "+product", "+shop", cwd=project)
        return run("dbt", "run", "--select", "mart_sales", cwd=project).seconds

    shutil.copy(on.source(folder, "empty", sales=_WIDE_SALES.format(0, 0), **_PARENTS), warehouse)
    full_start, start = mart("full", range(0)), mart("incremental_by_key", range(0))
    full = mart("full", range(10_000_000))
    second = mart("incremental_by_key", range(10_000_000, 10_100_000))
    with duckdb.connect(warehouse) as connection:
        if connection.execute("select count(*) from gold.mart_sales").fetchall() != [(10_100_000,)]:
            raise SystemExit("the incremental mart lacks rows")
    measured = "add 1% to a mart of 10M rows and three joins, against its full build"
    return Result(measured, second - start, full - full_start, 0.15)


def _with_specs(on: DuckDB | Postgres, folder: Path, *specs: Path) -> Path:
    project = on.project(folder / "specified")
    for spec in specs:
        shutil.copy(spec, project / "specs")
    return project


def _by_hand(on: DuckDB | Postgres, folder: Path, *names: str) -> Path:
    """The files of a later folder, if there is one, replace those of the first."""
    project = on.project(folder / "by_hand")
    for ours in ("bloomery.yaml", "packages.yml", "package-lock.yml"):
        (project / ours).unlink(missing_ok=True)
    for models in filter(Path.exists, (HERE / "by_hand" / name for name in names)):
        shutil.copytree(models, project / "models", dirs_exist_ok=True)
    with (project / "dbt_project.yml").open("a") as settings:
        settings.write("\nmodels: {+materialized: table}\n")
    return project


def _build(on: DuckDB | Postgres, source: Path, project: Path) -> float:
    # Our checks are part of a run. The project by hand needs its tests for the same assurance.
    return on.dbt("run" if (project / "bloomery.yaml").exists() else "build", source, project)


def _costs(
    on: DuckDB | Postgres, sources: Sequence[Path], projects: Sequence[Path], rounds: int = 3
) -> list[float]:
    """Means, taking turns. The machine's speed drifts within a build, so the best one is luck."""
    for project in projects:
        on.dbt("parse", sources[0], project)  # fills the caches
    builds = list(product(sources, projects))
    seconds = [[_build(on, *each) for each in builds] for _ in range(rounds)]
    return [*map(fmean, zip(*seconds, strict=True))]


def _assert_same(
    on: DuckDB | Postgres, projects: tuple[Path, Path], query: str, our_schema: str
) -> None:
    """A ratio means something only if both sides did the same job."""
    sides = zip(projects, (our_schema, ""), strict=True)
    ours, theirs = (on.fetch(project, query.format(schema)) for project, schema in sides)
    if ours != theirs:
        raise SystemExit(f"the two sides disagree on `{query}`: {ours} and {theirs}")
