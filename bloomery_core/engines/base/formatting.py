"""Lays a query out as a person would: what fits on a line stays on it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from sqlglot import exp
from sqlglot.generator import Generator

from bloomery_core.lower import sql

WIDTH = 90
"""Of a line, before it is indented."""
_CLAUSES = {"with_", "distinct", "expressions", "from_", "joins", "where", "group", "having"}
_CLAUSES |= {"windows", "order", "limit"}


def fits(text: str) -> bool:
    return len(text) <= WIDTH and "\n" not in text


def unwrapped(node: exp.Expr, text: str) -> str:
    """`text` for a place where it needs no parentheses."""
    if type(node) is sql.Op and node.name == "concat" and text.startswith("("):
        return text[1:-1].strip()
    return text


def select(printer: Generator, node: exp.Select) -> str:
    if any(value and key not in _CLAUSES for key, value in node.args.items()):
        return Generator.select_sql(printer, node)
    clauses = [*_clauses(printer, node)]
    line = " ".join(clauses)
    body = line if fits(line) else "\n".join(clauses)
    return f"{printer.sql(node, 'with_')}\n{body}" if node.args.get("with_") else body


def _clauses(printer: Generator, node: exp.Select) -> Iterator[str]:
    start = "SELECT DISTINCT" if node.args.get("distinct") else "SELECT"
    yield _clause(printer, start, listed(printer, node.expressions))
    joins = node.args.get("joins") or ()
    if any(join.args.get(key) for join in joins for key in ("on", "kind", "side", "using")):
        yield f"FROM {printer.sql(node.args['from_'], 'this')}"
    elif source := node.args.get("from_"):
        tables, joins = [printer.sql(each, "this") for each in (source, *joins)], ()
        line = ", ".join(tables)
        is_short = fits(line) or not tables[1:]
        yield f"FROM {line}" if is_short else _clause(printer, "FROM", ",\n".join(tables))
    for join in joins:
        text = printer.sql(join).strip()
        line = text.replace("\n  ON ", " ON ")
        yield line if fits(line) else text
    if condition := node.args.get("where"):
        yield _clause(printer, "WHERE", printer.sql(condition, "this"))
    if group := node.args.get("group"):
        yield _clause(printer, "GROUP BY", listed(printer, group.expressions))
    if having := node.args.get("having"):
        yield _clause(printer, "HAVING", printer.sql(having, "this"))
    for window in node.args.get("windows") or ():
        partition = ", ".join(map(printer.sql, window.args["partition_by"]))
        yield f"WINDOW {printer.sql(window, 'this')} AS (PARTITION BY {partition})"
    if order := node.args.get("order"):
        yield _clause(printer, "ORDER BY", listed(printer, order.expressions))
    if limit := node.args.get("limit"):
        yield f"LIMIT {printer.sql(limit, 'expression')}"


def _clause(printer: Generator, start: str, body: str) -> str:
    return f"{start} {body}" if fits(body) else f"{start}\n{printer.indent(body)}"


def listed(printer: Any, nodes: Iterable[exp.Expr]) -> str:
    items = [(node, unwrapped(node, printer.sql(node))) for node in nodes]
    line = ", ".join(text for _, text in items)
    is_short = len(line) < WIDTH * 2 // 3 and not any(only_for(node) for node, _ in items)
    return line if is_short and fits(line) else in_lines(printer, items)


def in_lines(printer: Any, items: Sequence[tuple[exp.Expr, str]]) -> str:
    """A line for each value that is computed. Columns that only pass through share lines."""
    lines: list[tuple[Any, str]] = []
    has_room = False
    for node, text in items:
        need = only_for(node)
        is_bare = type(node) is exp.Column and not need
        if is_bare and has_room and fits(longer := f"{lines[-1][1]}, {text}"):
            lines[-1] = None, longer
        else:
            lines.append((need, text))
        has_room = is_bare
    # One line always stays. Each of the others takes along the comma on that side of it.
    stays = next((place for place, (need, _) in enumerate(lines) if not need), 0)
    result = ""
    for place, (need, text) in enumerate(lines):
        if place != stays:
            text = f"{text},\n" if place < stays else f",\n{text}"
        result += printer.embedding.if_fallible(*need, text) if need and place != stays else text
    return result


def only_for(item: exp.Expr) -> Any:
    """What `sql.only_for` noted. Asking for `meta` would make a dict for every node."""
    meta = (item.this if type(item) is exp.Alias else item)._meta
    return meta and meta.get("only_for")


def cte(printer: Generator, node: exp.CTE) -> str:
    """The comments of its query come first."""
    comments, node.this.comments = node.this.comments, None
    body = "".join(f"-- {each.strip()}\n" for each in comments or ()) + printer.sql(node.this)
    node.this.comments = comments
    return f"{printer.sql(node, 'alias')} AS (\n{printer.indent(body)}\n)"


def where(printer: Generator, node: exp.Where) -> str:
    """Of a statement, or of an aggregate's FILTER. A query lays out its own."""
    return "\n" + _clause(printer, "WHERE", printer.sql(node, "this"))


def enclosed(printer: Generator, node: exp.Expr) -> str:
    text = printer.sql(node, "this")
    text = f"({text})" if "\n" not in text else f"(\n{printer.indent(text)}\n)"
    if isinstance(node, exp.Exists):
        return f"EXISTS {text}"
    return f"{text} AS {printer.sql(node, 'alias')}" if node.args.get("alias") else text


def case(printer: Generator, node: exp.Case) -> str:
    start = f"CASE {printer.sql(node, 'this')}".rstrip()
    branches = []
    for branch in node.args["ifs"]:
        test = printer.indent(printer.sql(branch, "this"), skip_first=True)
        line = f"WHEN {test} THEN {(value := printer.sql(branch, 'true'))}"
        branches.append(line if fits(line) else f"WHEN {test}\nTHEN {value}")
    if otherwise := printer.sql(node, "default"):
        branches.append(f"ELSE {otherwise}")
    line = " ".join([start, *branches, "END"])
    return line if fits(line) else "\n".join([start, *map(printer.indent, branches), "END"])


FORMATS: dict[type[exp.Expr], Callable[[Any, Any], str]] = {
    exp.CTE: cte,
    exp.Case: case,
    exp.Where: where,
    **dict.fromkeys((exp.Paren, exp.Subquery, exp.Exists), enclosed),
}
