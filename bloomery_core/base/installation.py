"""Checks of the libraries that are installed beside bloomery."""

import sqlglot.parser

from bloomery_core.base.errors import BloomeryError


def require_plain_sqlglot() -> None:
    """Our parser and printer extend SQLGlot's, and a compiled class cannot be extended."""
    if not sqlglot.parser.__file__.endswith(".py"):
        raise BloomeryError(
            "SQLGlot's compiled build (sqlglot[c]) is installed, and bloomery cannot extend it",
            hint="run `pip uninstall sqlglotc`; SQLGlot works without it",
        )
