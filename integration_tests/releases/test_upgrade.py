"""Each folder here holds specs, and the tables that one release built from them on each host."""

import lzma
from datetime import datetime
from pathlib import Path

import duckdb
import pytest

from bloomery_core.compiler import build_project_ir
from bloomery_core.lower.entity.stamps import reading_stamp
from bloomery_core.spec import load_project
from integration_tests.harness import HOSTS, Project

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/warehouse.sql"))
NEW_ROWS = """
insert into bronze.orders values ('e', '4', '40', '2024-01-03'), ('f', '1', '9', '2023-12-31');
insert into bronze.prices values ('tea', '2024-02-01', '110');
"""
UNCHANGED = [
    "select * from silver.customer",
    "select * from silver.customer__history",
    *(
        f"select * exclude (last_seen) from silver.{entity}__reject"
        for entity in ("order", "customer", "visit")
    ),
]


def stored(release, host):
    """SQLMesh's state holds the text of every model, so that dump is compressed."""
    if host == "sqlmesh":
        return lzma.decompress((release / "sqlmesh.sql.xz").read_bytes()).decode()
    return (release / "warehouse.sql").read_text()


def _decide_on_departed_lines(project):
    """The release kept basket 1, which has left the source. By default it would now go."""
    lines = "select basket, sku, usd from silver.line order by all"
    before = project.sql(lines)
    blocked = project.build(day=1)
    assert blocked.returncode
    assert "`deletes: ignore`" in blocked.output
    assert project.sql(lines) == before
    project.edit("    partition_by:", "    deletes: ignore\n    partition_by:")
    project.build(day=1).ok()
    assert project.sql(lines) == before == [(1, "A", 2), (2, "B", 4), (2, "C", 6), (4, "E", 10)]
    assert project.sql("select resolved_at from silver.line__reject") == [(None,)]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_the_stamps_of_unedited_specs_are_those_that_a_release_stored(release):
    ir = build_project_ir(load_project({"specs.yaml": (release / "specs.yaml").read_text()}))
    warehouse = duckdb.connect()
    warehouse.execute(stored(release, "dbt"))
    ledgers = [entity for entity in ir.entities if entity.has_ledger]
    for entity in ledgers:
        stamps = f"select distinct _quality_spec from silver.{entity.name}__ledger"
        assert warehouse.execute(stamps).fetchall() == [(reading_stamp(entity),)]
    assert ledgers


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_what_a_release_stored_is_kept_and_built_on(release, host, tmp_path):
    project = Project.create(tmp_path, host)
    project.write_specs((release / "specs.yaml").read_text())
    project.sql("drop schema bronze;\n" + stored(release, host) + NEW_ROWS)
    before = [project.sql(f"{query} order by all") for query in UNCHANGED]
    early = project.bloomery("replay", "order")
    assert early.returncode
    assert "build them again, and then replay" in early.output

    if "partition_by" in (release / "specs.yaml").read_text():
        _decide_on_departed_lines(project)
    assert "earlier version" not in project.build(day=1).ok().output
    assert all(before)
    assert [project.sql(f"{query} order by all") for query in UNCHANGED] == before
    # Order 1 has left the source, and still outranks the older row that came for it.
    orders = project.sql('select id, total from silver."order" order by id')
    assert orders == [(1, 10), (3, 31), (4, 40)]
    assert project.sql("select cents, valid_to from silver.price order by valid_from") == [
        (100, datetime(2024, 2, 1)),
        (110, datetime(2024, 3, 1)),
        (120, None),
    ]

    project.edit("min: 0", "min: -10")
    project.build(day=2).ok()
    project.bloomery("replay", "order").ok()
    assert project.sql('select total from silver."order" where id = 2') == [(-5,)]
