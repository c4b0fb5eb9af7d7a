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
    if type(node) is sql.Op and node.args["this"] == "concat" and text.startswith("("):
        return text[1:-1].strip()
    return text


def select(printer: Generator, node: exp.Select) -> str:
    if any(map(node.args.get, node.args.keys() - _CLAUSES)):
        return Generator.select_sql(printer, node)
    clauses = [*_clauses(printer, node)]
    if clauses[0] == "SELECT *":
        clauses[:2] = [" ".join(clauses[:2])]
    line = " ".join(clauses)
    body = line if fits(line) else "\n".join(clauses)
    return f"{printer.sql(node, 'with_')}\n{body}" if node.args.get("with_") else body


def _values(printer: Generator, node: exp.Select) -> str:
    """A list begins beside the keyword if it has one item, or if its first is `*` or a label."""
    start = "SELECT DISTINCT" if node.args.get("distinct") else "SELECT"
    values, others = listed(printer, node.expressions), node.expressions[1:]
    if others and not ((first := node.expressions[0]).is_star or first.unalias().is_string):
        return _clause(printer, start, values)
    return f"{start} {printer.indent(values, skip_first=True) if others else values}"


def _clauses(printer: Generator, node: exp.Select) -> Iterator[str]:
    yield _values(printer, node)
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
        yield _condition(printer, "WHERE", condition)
    if group := node.args.get("group"):
        yield _clause(printer, "GROUP BY", listed(printer, group.expressions))
    if having := node.args.get("having"):
        yield _condition(printer, "HAVING", having)
    for window in node.args.get("windows") or ():
        partition = ", ".join(map(printer.sql, window.args["partition_by"]))
        yield f"WINDOW {printer.sql(window, 'this')} AS (PARTITION BY {partition})"
    if order := node.args.get("order"):
        yield _clause(printer, "ORDER BY", listed(printer, order.expressions))
    if limit := node.args.get("limit"):
        yield f"LIMIT {printer.sql(limit, 'expression')}"


def _clause(printer: Generator, start: str, body: str) -> str:
    return f"{start} {body}" if fits(body) else f"{start}\n{printer.indent(body)}"


def _condition(printer: Generator, start: str, clause: exp.Expr) -> str:
    """As in a CASE: the first test follows the keyword, and the others line up below."""
    text = printer.sql(clause, "this")
    is_list = isinstance(clause.this, exp.Connector)
    return f"{start} {printer.indent(text, skip_first=True) if is_list else text}"


def listed(printer: Any, nodes: Iterable[exp.Expr]) -> str:
    items = [(node, unwrapped(node, printer.sql(node))) for node in nodes]
    line = ", ".join(text for _, text in items)
    is_named = any(type(node) is exp.Alias for node, _ in items)
    is_short = len(line) < (WIDTH * 2 // 3 if is_named else WIDTH - len("SELECT "))
    if is_short and fits(line) and not any(only_for(node) for node, _ in items):
        return line
    return in_lines(printer, items)


def in_lines(printer: Any, items: Sequence[tuple[exp.Expr, str]]) -> str:
    """A line for each value that is computed. Passing columns share lines, and so do constants."""
    breaks, line, last_kind = [], "", None
    needs = [only_for(node) for node, _ in items]
    for (node, text), need in zip(items, needs, strict=True):
        kind = None if need else _kind(node)
        shares = _note(node, "follows") or (kind and kind == last_kind and fits(f"{line}, {text}"))
        line, last_kind = f"{line}, {text}" if shares else text, kind
        breaks.append(", " if shares else ",\n")
    # One item always stays. Each of the others takes along the comma on that side of it.
    stays = next((place for place, need in enumerate(needs) if not need), 0)
    result = ""
    for place, (_, text) in enumerate(items):
        if place != stays:
            text = text + breaks[place + 1] if place < stays else breaks[place] + text
        need = needs[place] if place != stays else None
        result += printer.embedding.if_fallible(*need, text) if need else text
    return result


def _kind(item: exp.Expr) -> str | None:
    """Of an item that computes nothing."""
    if type(item) is exp.Column:
        return "column"
    value = item.this if type(item) is exp.Alias else None
    if type(value) is sql.Op and value.name == "cast":
        value = value.expressions[0]
    if type(value) is sql.Op and value.name == "run_time":
        return "constant"
    return "constant" if type(value) in (exp.Null, exp.Boolean, exp.Literal) else None


def only_for(item: exp.Expr) -> Any:
    """What `sql.only_for` noted."""
    return _note(item, "only_for")


def _note(item: exp.Expr, name: str) -> Any:
    """Asking for `meta` would make a dict for every node."""
    meta = (item.args["this"] if type(item) is exp.Alias else item)._meta
    return meta and meta.get(name)


def cte(printer: Generator, node: exp.CTE) -> str:
    """The comments of its query come first."""
    comments, node.this.comments = node.this.comments, None
    body = "".join(f"-- {each.strip()}\n" for each in comments or ()) + printer.sql(node.this)
    node.this.comments = comments
    how = "NOT MATERIALIZED " if node.meta.get("is_inlined") else ""
    return f"{printer.sql(node, 'alias')} AS {how}(\n{printer.indent(body)}\n)"


def where(printer: Generator, node: exp.Where) -> str:
    """Of a statement, or of an aggregate's FILTER. A query lays out its own."""
    return "\n" + _condition(printer, "WHERE", node)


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
