"""The parts of a query that Trino writes in its own way."""

from collections.abc import Callable
from typing import Any

from sqlglot import exp

from bloomery_core.engines.base.printer import Printer


def _count(printer: Printer, node: exp.Count) -> str:
    """Trino drops the DISTINCT of a value that it finds constant, even in a view or a CTE."""
    count = printer.function_fallback_sql(node)
    if not node.meta.get("may_be_constant"):
        return count
    least, most = (printer.func(name, node.this) for name in ("MIN", "MAX"))
    return printer.func("IF", f"{least} = {most}", "1", count)


NODES: dict[type[exp.Expr], Callable[[Any, Any], str]] = {exp.Count: _count}
