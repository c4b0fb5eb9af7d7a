"""A struct is read as JSON, with its keys in the letter case that paths ask for."""

from collections.abc import Iterable

from sqlglot import exp

from bloomery_core.ir.terms import SourcePath
from bloomery_core.lower import sql


def struct_keys(path: SourcePath) -> list[str]:
    """The keys of `path` that have another case, and that JSON writes as they are."""
    keys = (step for step in path.steps if isinstance(step, str) and step.isprintable())
    return [key for key in keys if key.lower() != key.upper() and not set(key) & set('"\\')]


def source_json(column: exp.Expr, keys: Iterable[str]) -> exp.Expr:
    """A source column as JSON text. Only the engine knows whether it is a struct."""
    wanted = dict.fromkeys(keys)
    return sql.op_named("source_json_with_keys" if wanted else "source_json", column, *wanted)
