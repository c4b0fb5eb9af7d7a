import pytest
import sqlglot.parser

from bloomery.errors import BloomeryError
from tests.compiler.sample import compiled, edited


def test_the_compiled_build_of_sqlglot_is_named_as_the_cause(monkeypatch):
    monkeypatch.setattr(sqlglot.parser, "__file__", "parser.cpython-311-x86_64-linux-gnu.so")
    with pytest.raises(BloomeryError, match="sqlglotc"):
        compiled(edited({}))
