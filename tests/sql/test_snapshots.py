"""The generated SQL, kept as files so that a review shows what an edit does to it.

Other tests prove the SQL right. `pytest tests/sql --snapshot-update` writes the files again.
"""

from pathlib import Path

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from bloomery_core.base.naming import DefaultNaming
from bloomery_core.compiler import build_project_ir
from bloomery_core.engines import Embedding, get_dialect
from bloomery_core.lower.project import lower_project
from bloomery_core.spec import load_project

HERE = Path(__file__).parent
FIXTURES = {
    "shop": sorted((HERE.parents[1] / "templates/shop/common/specs").glob("*.yaml")),
    **{file.stem: [file] for file in sorted(HERE.glob("fixtures/*.yaml"))},
}


class SqlFile(SingleFileSnapshotExtension):
    file_extension = "sql"
    _write_mode = WriteMode.TEXT


class OverText(Embedding):
    """Every source column is text."""

    def type_of(self, source):
        return "varchar"


def statements(blueprint):
    for relation in blueprint.relations:
        if relation.gate:
            yield f"before {relation.name}", relation.gate
        yield relation.name, relation.query
        yield from ((f"after {relation.name}", each) for each in relation.after)
        yield from ((f"check {each.name}", each.offenders) for each in relation.checks)


@pytest.fixture(scope="module", params=FIXTURES)
def blueprint(request):
    texts = {file.name: file.read_text("utf-8") for file in FIXTURES[request.param]}
    return lower_project(build_project_ir(load_project(texts)), DefaultNaming())


@pytest.mark.parametrize("name", ["duckdb", "postgres", "trino"])
def test_sql(blueprint, name, snapshot):
    engine = get_dialect(name)
    printed = (
        f"-- {title}\n{engine.render(tree, OverText(engine))};\n"
        for title, tree in statements(blueprint)
    )
    assert "\n".join(printed) == snapshot(extension_class=SqlFile)
