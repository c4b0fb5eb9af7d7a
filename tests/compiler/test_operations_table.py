"""The table of operations is closed: each is translated by every engine, and each is used."""

import re
from pathlib import Path

import pytest

import bloomery_core
from bloomery_core.base.errors import InvariantViolated
from bloomery_core.engines import DIALECT_NAMES, get_dialect
from bloomery_core.lower import operations, sql

CORE = Path(bloomery_core.__file__).parent


@pytest.mark.parametrize("engine", DIALECT_NAMES)
def test_an_engine_translates_every_operation_and_no_other(engine):
    assert sorted(get_dialect(engine).operations) == sorted(operations.ARITY)


@pytest.mark.parametrize("engine", DIALECT_NAMES)
def test_no_translation_has_a_hole_for_an_argument_that_is_not_given(engine):
    for name, translation in get_dialect(engine).operations.items():
        if isinstance(translation, str):
            holes = set(re.findall(r"\{([xyzw])\}", translation))
            assert holes <= set("xyzw"[: operations.ARITY[name]]), name


def test_every_operation_is_used():
    text = "".join(path.read_text() for path in CORE.rglob("*.py") if path.name != "operations.py")
    words = set(re.findall(r'op\("(\w+)"', text))
    for stage in ("lower", "typecheck", "metrics"):
        for path in set(CORE.glob(f"{stage}/**/*.py")) - {Path(operations.__file__)}:
            words.update(re.findall(r'"(\w+)"', path.read_text()))
    computed = re.compile(r"(text_as|source)_\w+|[lr]?trim_characters")
    assert [n for n in operations.ARITY if n not in words and not computed.fullmatch(n)] == []


@pytest.mark.parametrize(("name", "args"), [("uper", ["a"]), ("upper", ["a", "b"])])
def test_a_computed_name_is_checked(name, args):
    with pytest.raises(InvariantViolated, match=name):
        sql.op_named(name, *args)
