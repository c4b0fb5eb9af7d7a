"""The parts of a query that BigQuery writes in its own way, or would read as something else."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sqlglot import exp
from sqlglot.helper import ensure_list

from bloomery_core.base.types import STRING
from bloomery_core.engines.base import formatting
from bloomery_core.engines.base.printer import Printer
from bloomery_core.engines.base.quantifiers import WITHOUT_QUANTIFIERS
from bloomery_core.engines.bigquery.aggregates import window
from bloomery_core.engines.bigquery.fragments import is_operation
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Published, Stored, input_of

_Nodes = dict[type[exp.Expr], Callable[[Any, Any], str]]


def _literal(printer: Printer, node: exp.Literal) -> str:
    """A bare fraction would be a float."""
    text = printer.constant(node)
    is_decimal = not node.is_string and "." in text and "e" not in text.lower()
    return f"BIGNUMERIC '{text}'" if is_decimal else text


def _select(printer: Printer, node: exp.Select) -> str:
    is_ungrouped = node.args.get("having") and not node.args.get("group")
    if is_ungrouped and not any(each.find(exp.AggFunc, exp.Column) for each in node.expressions):
        node = node.copy()  # an aggregate in HAVING alone does not make one group
        value = node.expressions[0].unalias()
        value.replace(sql.when(sql.binary(exp.GTE, sql.count(), 0), value.copy()))
    if node.ctes and _recursion_in(node.ctes[0]):
        node = _with_recursion_at_top(node.copy())
    if node.args.get("where") and not node.args.get("from_"):
        node = node.copy()
        node.set("from_", exp.From(this=exp.Var(this="UNNEST([1])")))
    elif node.args.get("from_") and any(_misread(node)):
        node = node.copy()
        first = node.args["from_"].this
        name = _name_of(first) or "_rows"
        for column in [*_misread(node)]:
            column.set("table", sql.identifier(name))
        first.set("alias", sql.table_alias(name, first.alias_column_names))
    return printer.query(node)


def _recursion_in(cte: exp.CTE) -> exp.With | None:
    body = cte.this.expressions[0] if is_operation(cte.this, "authored") else cte.this
    inner: exp.With | None = body.args.get("with_")
    return inner if inner and inner.recursive else None


def _with_recursion_at_top(node: exp.Select) -> exp.Select:
    """A step's body is the first CTE of its query, and RECURSIVE may stand only outermost."""
    first, inner = node.ctes[0], _recursion_in(node.ctes[0])
    assert inner
    lifted = inner.pop().expressions
    if is_operation(first.this, "authored"):
        lifted = [sql.op("authored", each) for each in lifted]
    node.set("with_", exp.With(expressions=[*lifted, *node.ctes], recursive=True))
    return node


def _misread(node: exp.Select) -> Iterator[exp.Column]:
    """A bare name means a table's whole row before it means a column; and in GROUP BY and HAVING,
    an output before either."""
    sources = (each.this for each in (node.args["from_"], *(node.args.get("joins") or ())))
    tables = {_name_of(each).lower() for each in sources}
    outputs = {each.alias.lower() for each in node.expressions if isinstance(each, exp.Alias)}
    taken = dict.fromkeys(("expressions", "joins", "where", "windows"), tables)
    taken |= {"group": tables | outputs, "having": tables | outputs, "order": tables - outputs}
    for clause, names in taken.items():
        for part in ensure_list(node.args.get(clause)):
            for each in part.walk(prune=lambda inner: isinstance(inner, exp.Query)):
                if isinstance(each, exp.Column) and not each.table and each.name.lower() in names:
                    yield each


def _name_of(source: exp.Expr) -> str:
    if source.alias or not isinstance(source, exp.Table):
        return source.alias
    found = input_of(source)
    named = found.relation if isinstance(found, Stored | Published) else found
    return (named or source).name


def _values(printer: Printer, node: exp.Values) -> str:
    """The first struct names the fields of all. In a struct, a bare NULL would be an int."""
    names = node.args["alias"].columns
    columns = zip(*(row.expressions for row in node.expressions), strict=True)
    first, *rest = ([*map(printer.sql, row)] for row in zip(*map(_typed, columns), strict=True))
    first = [f"{value} AS {printer.sql(name)}" for value, name in zip(first, names, strict=True)]
    rows = [f"STRUCT({', '.join(row)})" for row in (first, *rest)]
    listed = ", ".join(rows)
    if not formatting.fits(listed):
        listed = "\n" + printer.indent(",\n".join(rows)) + "\n"
    return f"UNNEST([{listed}]) AS {printer.sql(node, 'alias')}"


def _typed(column: Sequence[exp.Expr]) -> Sequence[exp.Expr]:
    if not all(each.is_string or isinstance(each, exp.Null) for each in column):
        return column
    return [each if each.is_string else sql.null(STRING) for each in column]


def _unnest(printer: Printer, node: exp.Unnest) -> str:
    """An alias names the element itself, so a column of it takes a struct."""
    [array], [name] = node.expressions, node.args["alias"].columns
    elements = f"SELECT AS STRUCT _e AS {printer.sql(name)} FROM UNNEST({printer.sql(array)}) AS _e"
    return f"UNNEST(ARRAY({elements})) AS {printer.sql(node, 'alias')}"


def _lateral(printer: Printer, node: exp.Lateral) -> str:
    """Only an array may read the tables before it."""
    rows = printer.sql(node.this, "this")
    if isinstance(node.this.this, exp.Select) and rows.startswith("SELECT"):
        start = "SELECT DISTINCT" if node.this.this.args.get("distinct") else "SELECT"
        rows = f"{start} AS STRUCT{rows.removeprefix(start)}"
    else:
        rows = f"SELECT AS STRUCT * FROM (\n{printer.indent(rows)}\n)"
    return f"UNNEST(ARRAY(\n{printer.indent(rows)}\n)) AS {printer.sql(node.this, 'alias')}"


def _in(printer: Printer, node: exp.In) -> str:
    """A subquery gives one value, so several are a struct."""
    if isinstance(node.this, exp.Tuple) and (query := node.args.get("query")):
        rows = f"SELECT AS STRUCT * FROM {printer.sql(query)}"
        return f"{printer.sql(node, 'this')} IN ({rows})"
    return printer.in_sql(node)


def _set_operation(printer: Printer, node: exp.SetOperation) -> str:
    """Operations of different kinds have no precedence."""

    def operand(query: exp.Expr, may_chain: bool) -> str:
        is_alike = type(query) is type(node) and query.args["distinct"] == node.args["distinct"]
        is_bare = is_alike and may_chain if isinstance(query, exp.SetOperation) else True
        has_clauses = any(query.args.get(each) for each in ("with_", "order", "limit"))
        text = printer.sql(query)
        return text if is_bare and not has_clauses else f"(\n{printer.indent(text)}\n)"

    lines = [
        printer.sql(node, "with_"),
        operand(node.this, True),
        printer.set_operation(node),
        operand(node.expression, not isinstance(node, exp.Except)),
        *(printer.sql(node, each).strip() for each in ("order", "limit", "offset")),
    ]
    return "\n".join(filter(None, lines))


def _authored_cast(printer: Printer, node: exp.Cast) -> str:
    """SQLGlot would drop a decimal's scale."""
    name, value = (
        "SAFE_CAST" if isinstance(node, exp.TryCast) else "CAST",
        printer.sql(node, "this"),
    )
    if not node.to.is_type("decimal"):
        return f"{name}({value} AS {printer.sql(node, 'to')})"
    _, scale = (
        [*(each.name for each in node.to.expressions), "0"][:2]
        if node.to.expressions
        else ("", "3")
    )
    return f"ROUND({name}({value} AS BIGNUMERIC), {scale})"


def _authored_values(printer: Printer, node: exp.Values) -> str:
    """As a union, in which a bare NULL takes the type of the other rows."""
    if not node.alias_column_names:
        return printer.values_sql(node)
    first, *rest = (row.copy().expressions for row in node.expressions)
    named = sql.select(dict(zip(node.alias_column_names, first, strict=False)))
    rows = sql.union_all([named, *(exp.Select(expressions=row) for row in rest)])
    return printer.sql(sql.derived(rows, node.alias))


def _authored_type(printer: Printer, node: exp.DataType) -> str:
    if node.is_type("decimal"):
        return "BIGNUMERIC"
    return printer.datatype_sql(node if node.args.get("nested") else exp.DataType(this=node.this))


NODES: _Nodes = {
    exp.Literal: _literal,
    exp.Select: _select,
    exp.Values: _values,
    exp.Unnest: _unnest,
    exp.Lateral: _lateral,
    exp.TableAlias: lambda printer, node: printer.sql(node, "this"),
    exp.In: _in,
    exp.Window: window,
    **WITHOUT_QUANTIFIERS,
    **dict.fromkeys((exp.Union, exp.Intersect, exp.Except), _set_operation),
}

AUTHORED_NODES: _Nodes = {
    exp.Literal: _literal,
    exp.Cast: _authored_cast,
    exp.TryCast: _authored_cast,
    exp.DataType: _authored_type,
    exp.Values: _authored_values,
}
