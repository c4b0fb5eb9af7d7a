"""Names and text are quoted by the engine's own rules, which are not the standard's everywhere."""

from dataclasses import replace

import pytest

from bloomery_core.base.types import STRING
from bloomery_core.engines import get_dialect
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import External


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("postgres", r"""SELECT 'it''s \d' AS "Net total" FROM raw."order" """),
        ("spark", r"SELECT 'it\'s \\d' AS `Net total` FROM raw.`order`"),
        ("bigquery", r"SELECT 'it\'s \\d' AS `Net total` FROM raw.`order`"),
        ("snowflake", r"""SELECT 'it\'s \\d' AS "Net total" FROM raw."order" """),
    ],
)
def test_an_engine_quotes_as_its_grammar_does(name, expected):
    engine = replace(get_dialect("postgres"), name=name)
    text = sql.literal(r"it's \d", STRING)
    query = sql.select({"Net total": text}, External(None, "raw", "order"))
    assert engine.render(query).split() == expected.split()
