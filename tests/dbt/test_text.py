"""Users' text comes out of dbt's renderer as it went in."""

import duckdb
import pytest
import sqlparse
import yaml
from dbt.clients.jinja import get_rendered
from hypothesis import example, given, settings, strategies as st

from bloomery_core.base import types
from bloomery_core.engines import get_dialect
from bloomery_core.lower import sql
from bloomery_dbt.embedding import DbtEmbedding
from bloomery_dbt.text import as_yaml, inert

PIECES = [
    "{{",
    "}}",
    "{%",
    "%}",
    "{#",
    "#}",
    "{",
    "-",
    "\r",
    "\n",
    "'",
    '"',
    "\\",
    " ",
    "é",
    ";",
    "a",
]
AWKWARD = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)
quickly = settings(derandomize=True, max_examples=150, deadline=None)


def rendered(template):
    return get_rendered(template, {})


@quickly
@given(AWKWARD)
@example("{% raw %}{% endraw %}\n")
def test_text_survives_yaml_and_jinja(text):
    assert rendered(yaml.safe_load(as_yaml({"description": inert(text)}))["description"]) == text


@quickly
@given(AWKWARD)
def test_strings_and_names_survive_in_sql(text):
    query = sql.select({text: sql.literal(text, types.STRING)})
    result = duckdb.execute(rendered(DbtEmbedding(get_dialect("duckdb")).template(query)))
    assert (result.description[0][0], result.fetchall()) == (text, [(text,)])


@pytest.mark.parametrize("text", ["\\", "a\\'b", "\\\\"])
def test_dbt_trino_does_not_split_a_statement_inside_a_string(text):
    query = sql.select({"a": sql.literal(text, types.STRING), "b": sql.literal(";", types.STRING)})
    script = DbtEmbedding(get_dialect("trino")).template(query) + "; SELECT ';'"
    assert sqlparse.split(script)[1:] == ["SELECT ';'"]
