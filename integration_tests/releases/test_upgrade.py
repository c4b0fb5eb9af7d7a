"""Each folder here holds specs, and the tables that one release built from them on each host."""

import lzma
from datetime import datetime
from pathlib import Path

import pytest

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


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_what_a_release_stored_is_kept_and_built_on(release, host, tmp_path):
    project = Project.create(tmp_path, host)
    project.write_specs((release / "specs.yaml").read_text())
    project.sql("drop schema bronze;\n" + stored(release, host) + NEW_ROWS)
    before = [project.sql(f"{query} order by all") for query in UNCHANGED]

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
