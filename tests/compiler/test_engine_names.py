"""An engine is one folder: no other code knows its name. A comment may, to give a reason."""

import ast
import re
from pathlib import Path

import pytest

from bloomery_core.engines import DIALECT_NAMES, get_dialect

ROOT = Path(__file__).parents[2]
SOURCE = ("bloomery", "bloomery_core", "bloomery_dbt", "bloomery_sqlmesh", "templates")
ALLOWED = {
    "bloomery_core/base/engine_names.py",  # the default engine, and the grammar that users write
    "bloomery/onboarding/loading/scratch.py",  # DuckDB as a library that reads files
    *(f"bloomery_core/engines/{name}/" for name in DIALECT_NAMES),
}
ENGINES = [*map(get_dialect, DIALECT_NAMES)]
NAME = re.compile("|".join(f"{each.name}|{each.driver}" for each in ENGINES), re.IGNORECASE)


def code_of(text: str, suffix: str) -> str:
    if suffix != ".py":
        return re.sub(r"\{#.*?#\}", "", text, flags=re.DOTALL)
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value = ast.Constant(None)  # a docstring
    return ast.unparse(tree)


def test_no_code_outside_its_folder_names_an_engine():
    found = []
    for path in (path for folder in SOURCE for path in (ROOT / folder).rglob("*.*")):
        name = path.relative_to(ROOT).as_posix()
        if path.is_file() and path.suffix != ".pyc" and not name.startswith(tuple(ALLOWED)):
            lines = [name, *code_of(path.read_text("utf-8"), path.suffix).splitlines()]
            found += [f"{name}: {line.strip()}" for line in lines if NAME.search(line)]
    assert found == []


@pytest.mark.parametrize(
    ("text", "suffix", "is_found"),
    [
        ('if engine.name == "trino": pass', ".py", True),
        ("def from_duckdb(): pass", ".py", True),
        ("{% if adapter.type() == 'postgres' %}", ".sql", True),
        ('"""Trino."""\nlimit = 63  # of PostgreSQL', ".py", False),
        ("{# Trino has no transactions. #}", ".sql", False),
    ],
)
def test_a_name_is_found_in_code_and_not_in_comments(text, suffix, is_found):
    assert bool(NAME.search(code_of(text, suffix))) == is_found
