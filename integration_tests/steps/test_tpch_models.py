"""Each of TPC-H's queries is a bare SQL file, and gives the benchmark's answer."""

from decimal import Decimal
from io import BytesIO

import pyarrow.csv
import pyarrow.parquet
import pytest

from bloomery_core.lower.sql_steps import body_of
from tests.steps.projects import compiled
from tests.support import tpch
from tests.support.engines import connect

pytestmark = pytest.mark.engines


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = tpch.generate("0.01", tmp_path_factory.mktemp("tpch"))
    return files, compiled(tpch.specs(files), {f"{n}.sql": tpch.query(n) for n in tpch.NAMES})


@pytest.mark.parametrize("name", ["duckdb", "postgres"])
def test_the_answers_are_the_benchmarks(project, name):
    files, ir = project
    assert not ir.warnings
    assert len(ir.steps) == 22
    with connect(name) as engine:
        for table, file in files.items():
            load(engine, ir.entity_named[table], file)
        inputs = {table: engine.source(table) for table in files}
        for step in ir.steps:
            tables = {table: f"SELECT * FROM {table}" for table in files}
            rows = engine.rows(body_of(step, inputs), **tables)
            expected = tpch.answer(step.ref)
            assert len(rows) == len(expected), step.ref
            like = rows[0]
            found, wanted = ([comparable(row, like) for row in each] for each in (rows, expected))
            assert sorted(found) == sorted(wanted), step.ref


def load(engine, entity, file):
    columns = ", ".join(f"{f.name} {engine.dialect.physical_type(f.type)}" for f in entity.fields)
    cursor = engine.cursor()
    cursor.execute(f"CREATE TEMP TABLE {entity.name} ({columns})")
    if engine.dialect.is_embedded:
        cursor.execute(f"INSERT INTO {entity.name} FROM '{file}'")
        return
    table = pyarrow.parquet.read_table(file)
    texts = pyarrow.schema((name, pyarrow.string()) for name in table.column_names)
    pyarrow.csv.write_csv(table.cast(texts), text := BytesIO())
    text.seek(0)
    cursor.copy_expert(f"COPY {entity.name} FROM STDIN (FORMAT csv, HEADER)", text)
    cursor.execute(
        f"CREATE INDEX ON {entity.name} ({entity.fields[1].name}); ANALYZE {entity.name}"
    )


def comparable(row, like):
    """The published answers round their quotients."""
    cells = zip(("null" if each is None else str(each) for each in row), like, strict=False)
    return [f"{Decimal(c):.2f}" if isinstance(v, Decimal) else c.strip() for c, v in cells]
