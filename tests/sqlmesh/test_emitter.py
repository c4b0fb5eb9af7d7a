import subprocess
import sys

import pytest
from sqlmesh.core.dialect import parse
from sqlmesh.core.model import load_sql_based_model

import bloomery_sqlmesh.runtime  # noqa: F401
from bloomery import compile_project, load_project
from bloomery.errors import UnsupportedByTarget

SPECS = """
spec_version: 1
entities:
  order:
    grain: one row per order
    owner: sales
    tags: [core]
    key: [id]
    source: orders
    partition_by: [days(placed_on)]
    quarantine: {retention: 30d}
    grants: {select: [Data-Team]}
    fields: {id: int, placed_on: date}
  buyer:
    grain: one row per buyer
    key: [id]
    scd: type2
    source: buyers
    fields: {id: int, name: string}
"""


def emitted(specs=SPECS, dialect="duckdb"):
    artifacts = compile_project(load_project({"a.yaml": specs}), target="sqlmesh", dialect=dialect)
    return {artifact.path: artifact.content for artifact in artifacts}


def model(files, name):
    statements = parse(files[f"models/silver/{name}.sql"])
    return load_sql_based_model(statements + parse(files.get(f"audits/silver/{name}.sql", "")))


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "trino"])
def test_sqlmesh_reads_the_metadata(dialect):
    files = emitted(dialect=dialect)
    order = model(files, "order")
    assert (order.owner, order.tags, order.description) == ("sales", ["core"], "one row per order")
    assert order.grants == {"select": ['"Data-Team"']}
    assert order.depends_on == {'"silver"."order__ledger"'}
    assert order.audit_definitions["order__key_unique"].blocking
    partitions = [each.sql(dialect) for each in order.partitioned_by]
    assert partitions == (['DAY("placed_on")'] if dialect == "trino" else [])
    assert model(files, "buyer__history").kind.is_scd_type_2_by_column
    compile(files["config.py"], "config.py", "exec")


def test_an_edit_changes_only_that_entitys_files():
    before, after = emitted(), emitted(SPECS.replace("name: string", "name: int"))
    changed = {path for path in before if before[path] != after[path]}
    assert "models/silver/buyer.sql" in changed
    assert not [path for path in changed if "order" in path or path == "config.py"]


def test_only_an_incremental_entity_has_a_replay_artifact():
    assert [path for path in emitted() if path.startswith("replay/")] == ["replay/order.sql"]


@pytest.mark.parametrize("column", ["@start_ds", "a@@b", "@{x}", "{{ x", "@Gateway"])
def test_a_name_that_sqlmesh_would_rewrite_is_refused(column):
    specs = SPECS.replace("name: string", f"""name: {{type: string, from: "$['{column}']"}}""")
    with pytest.raises(UnsupportedByTarget, match="as a macro"):
        emitted(specs)


def test_a_name_that_the_scd_kind_uses_is_refused():
    with pytest.raises(UnsupportedByTarget, match=r"history of 'buyer'.*'t_name'"):
        emitted(SPECS.replace("name: string", "name: string, t_name: string"))


def test_the_emitter_imports_no_sqlmesh():
    code = "import sys; sys.modules['sqlmesh'] = None; import bloomery_sqlmesh.emitter"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
