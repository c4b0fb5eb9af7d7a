import json
import re
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from types import SimpleNamespace
from uuid import uuid4

import duckdb
import pytest

from bloomery.onboarding.tables import tables_in
from bloomery_core.engines import get_dialect
from integration_tests.harness import Project
from integration_tests.harness.cases import assert_state
from integration_tests.shell import exports, shop

pytestmark = pytest.mark.engines

PUBLISHED = {
    "silver": ("customer", "order", "order_line", "product"),
    "gold": ("mart_orders", "mart_order_lines"),
}


class OnSharedCatalog(Project):
    """Keeps to schemas of its own, since every test on Trino uses the one catalog."""

    @cached_property
    def prefix(self):
        return f"t{uuid4().hex[:8]}"

    def moved(self, text, layers="silver|gold"):
        return re.sub(rf"\b({layers})\b", rf"{self.prefix}_\1", text)

    def sql(self, text):
        return super().sql(self.moved(text))

    def move(self):
        self.write("bloomery.yaml", f"schema_prefix: {self.prefix}")
        for file in [*self.root.glob("models/**/*.sql"), *self.root.glob("dbt_project.yml")]:
            file.write_text(self.moved(file.read_text(), "bronze|gold|reports"))


@pytest.fixture
def project(request, engine, host, template):
    created = request.getfixturevalue(f"on_{engine}")
    if engine == "trino":
        created = OnSharedCatalog(**vars(created))
        created.move()
    return created


def contents(project):
    """Each published table's logical types and rows."""
    warehouse = SimpleNamespace(dialect=get_dialect(project.engine), fetch=project.sql)
    listed = {schema: tables_in(warehouse, schema) for schema in PUBLISHED}
    return {
        name: (
            list(listed[schema][name].items()),
            sorted(project.sql(f'select * from {schema}."{name}"'), key=repr),
        )
        for schema, names in PUBLISHED.items()
        for name in names
    }


@pytest.fixture(scope="module")
def on_duckdb(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("duckdb"), "dbt", template="shop")
    project.build(dbt="build --exclude-resource-type test").ok()
    return contents(project)


@pytest.mark.parametrize("template", ["shop"])
@pytest.mark.parametrize(("engine", "host"), [("postgres", "dbt"), ("trino", "sqlmesh")])
def test_the_shop_is_the_same_everywhere(project, on_duckdb):
    project.build().ok()
    assert contents(project) == on_duckdb
    assert_state(project, shop.EXPECTED)


@pytest.mark.parametrize("host", ["sqlmesh"])
def test_files_become_a_number(on_postgres):
    project = on_postgres
    project.bloomery("load", *exports.FILES).ok()
    project.bloomery("draft").ok()
    project.build().ok()
    assert_state(project, exports.EXPECTED)


@pytest.mark.parametrize(("engine", "host"), [("postgres", "dbt"), ("trino", "sqlmesh")])
def test_values_arrive_exactly(project):
    text = 'it\'s 100% \\n {{ x }} @y :z ? 🌱\n\\.\n  "third", line'
    row = (1, text, Decimal("12345678901234567890.123"), float("-inf"), True)
    row += (datetime(2024, 1, 2, 3, 4, 5, 678901),)
    values = duckdb.connect().sql("select ? id, ? t, ? d, ? f, ? b, ? ts", params=row)
    values.write_parquet(str(project.root / "exact.parquet"))
    project.write("more.csv", "t,Order\n007,x\n")
    name = f"exact_{uuid4().hex}"

    def load(*args):
        return project.bloomery("load", *args, "--table", name)

    load("exact.parquet").ok()
    assert "already loaded" in load("exact.parquet").ok().stdout
    load("more.csv").ok()
    stored = f'select id, t, d, f, b, ts, "order" from bronze.{name} order by id'
    assert project.sql(stored) == [(*row, None), (None, "007", None, None, None, None, "x")]

    load("more.csv", "--replace").ok()
    assert project.sql(f"select t from bronze.{name}") == [("007",)]
    helpers = "select table_name from information_schema.tables where table_schema = 'bronze'"
    assert not [table for (table,) in project.sql(helpers) if table.endswith("__incoming")]


@pytest.mark.parametrize(("engine", "host"), [("postgres", "sqlmesh"), ("trino", "dbt")])
def test_a_newer_copy_doubles_nothing(project):
    keyed, keyless = (f"{name}_{uuid4().hex}" for name in ("keyed", "keyless"))

    def load(*rows):
        project.write(f"{keyed}.jsonl", "\n".join(map(json.dumps, rows)))
        return project.bloomery("load", f"{keyed}.jsonl").ok()

    first = {"id": 1, "note": ""}, {"id": 2, "note": None}
    load(*first)
    load(first[0], {"id": 2, "note": "paid"})
    load(*first)
    stored = project.sql(f"select id, note from bronze.{keyed} order by _ingested_at, id")
    assert stored == [("2", "paid"), ("1", ""), ("2", None)]

    project.write(f"{keyless}.csv", "payee,spent\nRent,500.00\nTea,3.00\n")
    project.bloomery("load", f"{keyless}.csv").ok()
    project.write(f"{keyless}.csv", "payee,spent\nRent,510.00\nTea,4.00\n")
    assert "the same payee" in project.bloomery("load", f"{keyless}.csv").stderr
    assert project.sql(f"select count(*) from bronze.{keyless}") == [(2,)]

    project.write(f"{keyless}.csv", "payee;spent\nBus;(1.200,50)\n")
    project.bloomery("load", f"{keyless}.csv", "--replace").ok()
    project.write(f"{keyless}.csv", "payee;spent\nBus;-1200.5\n")
    assert "has 1 row" in project.bloomery("load", f"{keyless}.csv").stderr
    assert project.sql(f"select spent from bronze.{keyless}") == [("(1.200,50)",)]

    project.write(f"{keyed}.csv", "id,note\n02,paid\n")
    assert "spelled another way" in project.bloomery("load", f"{keyed}.csv").stderr
