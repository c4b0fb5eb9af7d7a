"""What one engine cannot build is refused for that engine alone."""

import pytest

from bloomery_core.base.errors import UnsupportedByTarget
from bloomery_core.engines import get_dialect
from tests.compiler.mutation import as_text
from tests.compiler.sample import compiled


def entity(fields):
    spec = {"grain": "a row", "key": ["id"], "source": "s", "fields": {"id": "int"} | fields}
    return compiled(as_text([{"spec_version": 1, "entities": {"e": spec}}]))


@pytest.mark.parametrize("engine", ["postgres", "trino"])
def test_an_entity_that_is_too_wide_for_an_engine_is_refused_with_its_place(engine):
    get_dialect(engine).check_limits(entity({f"f{n}": "int" for n in range(300)}))
    get_dialect(engine).check_limits(entity({f"f{n}": "string" for n in range(600)}))
    wide = entity({f"f{n}": "int" for n in range(599)})
    get_dialect("duckdb").check_limits(wide)
    with pytest.raises(UnsupportedByTarget, match=f"too wide for {engine}: its 600") as raised:
        get_dialect(engine).check_limits(wide)
    assert raised.value.at.line == 4


def test_a_name_that_postgres_keeps_is_refused_there():
    ir = entity({"xmin": "int"})
    get_dialect("trino").check_limits(ir)
    with pytest.raises(UnsupportedByTarget, match="'xmin'"):
        get_dialect("postgres").check_limits(ir)
