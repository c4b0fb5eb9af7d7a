"""Blocking checks. One query of breaches serves the gate, the dbt test and the SQLMesh audit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Column, Input
from bloomery_core.lower.scalars import as_text, in_order

RULE, OFFENDER, ROW_COUNT = "rule_name", "offender", "row_count"
GATE = "gate"
_BREACHES, _IS_BLOCKED = "breaches", "is_blocked"
_EXAMPLES = 3


def offender(columns: Iterable[Column], *, may_be_null: bool = True) -> exp.Expr:
    """Text that names a row, such as `id=7`. Logs are read by many, so no pii or secret shows."""
    parts: list[sql.Operand] = []
    for column in columns:
        label = f"{' ' if parts else ''}{column.name}="
        if column.is_sensitive:
            parts.append(f"{label}(hidden)")
        else:
            text = as_text(sql.column(column.name), column.type)
            has_text = not may_be_null and column.type in (types.STRING, types.INT)
            parts += [label, text if has_text else sql.coalesce(text, "NULL")]
    return sql.op("concat", *parts or ["all rows"])


def breach(
    rule: exp.Expr | str, named_by: Iterable[Column], rows: exp.Expr | None = None
) -> dict[str, exp.Expr]:
    """The columns of a query of breaches."""
    return {
        RULE: sql.literal(rule, types.STRING) if isinstance(rule, str) else rule,
        OFFENDER: offender(named_by),
        ROW_COUNT: rows or sql.literal(1, types.INT),
    }


def gate(subject: str, breaches: Sequence[exp.Query], **ctes: exp.Query) -> exp.Query | None:
    """No row if there are no breaches; else an engine error that describes them."""
    if not breaches:
        return None
    steps = ctes | gate_steps(subject, breaches)
    last = steps.pop(GATE)
    return sql.with_ctes(steps, last)


def gate_steps(subject: str, breaches: Sequence[exp.Query]) -> dict[str, exp.Query]:
    """The same as CTEs, of which the last is `GATE`."""
    first, *others = breaches
    rule, total = sql.column(RULE), sql.cast(exp.Sum(this=sql.column(ROW_COUNT)), types.STRING)
    counted = sql.op("concat", rule, " fails on ", total, " row(s)")
    finding = sql.op("concat", counted, sql.op("concat", " (", _examples(), ")"))
    message = sql.op(
        "concat", f"{subject} is not published: ", sql.op("joined", sql.column("finding"))
    )
    failure = sql.op("raise", sql.op("error_text", message))
    return {
        _BREACHES: sql.union_all([first, *map(_without_names, others)]),
        "findings": sql.select({"finding": finding}, _BREACHES, group_by=[rule]),
        GATE: sql.select(
            {_IS_BLOCKED: failure}, "findings", having=sql.binary(exp.GT, sql.count(), 0)
        ),
    }


def _examples() -> exp.Expr:
    """The first few offenders against a rule."""
    text = in_order(sql.column(OFFENDER), types.STRING)
    is_ours = sql.same([RULE], "others", _BREACHES)
    lowest = sql.unnamed([text], sql.table(_BREACHES, "others"), is_ours).distinct(copy=False)
    lowest.set("order", exp.Order(expressions=[text.copy()]))
    lowest.set("limit", exp.Limit(expression=exp.Literal.number(_EXAMPLES)))
    return sql.op("examples", sql.column(OFFENDER), _EXAMPLES, sql.scalar(lowest))


def _without_names(query: exp.Query) -> exp.Query:
    """For a later branch of a union. Other gates may share the query, so it is left as it is."""
    if not isinstance(query, exp.Select):
        return query
    return exp.Select(**query.args | {"expressions": [each.unalias() for each in query.selects]})


def is_blocked() -> exp.Expr:
    """A condition on `GATE`, for which the engine has to run it."""
    return sql.column(_IS_BLOCKED, GATE)


def behind_gate(rows: str, where: exp.Expr | None = None) -> exp.Query:
    """The rows of a CTE. As their filter, the gate would not be asked where there are none."""
    no_row = sql.join(sql.table(rows), exp.false())
    asked = sql.select({}, GATE, star=rows, joins=[no_row], where=is_blocked())
    return sql.union_all([sql.select({}, rows, star=True, where=where), asked])


def repeats(
    count: exp.Expr, key: Iterable[str], rows: Input | exp.Expr | str, counted: exp.Expr | None
) -> exp.Expr:
    """For the HAVING of `rows` by `key`: `count`, of those where `counted` holds, is above 1."""
    source = rows.copy() if isinstance(rows, exp.Expr) else rows
    keys = sql.select(sql.columns(key), source, where=counted and counted.copy())
    return sql.op("repeats", count, sql.scalar(keys))


@dataclass(frozen=True)
class GroupCheck:
    """Rows that agree in `by` must be one row, or else agree in `varies` too. NULLs are exempt."""

    name: str
    description: str
    by: tuple[Column, ...]
    varies: Column | None = None

    def breaches(self, rows: Input | exp.Expr, among: exp.Expr | None = None) -> exp.Query:
        by = sql.columns(column.name for column in self.by)
        counted = sql.all_of([*filter(None, [among]), sql.all_present(by)])
        if self.varies:
            varying = as_text(sql.column(self.varies.name), self.varies.type)
            is_breached = sql.binary(exp.GT, sql.count_distinct(varying), 1)
        else:
            is_breached = repeats(sql.count(), by, rows, counted)
        return sql.select(
            breach(self.name, (), sql.count()) | {OFFENDER: offender(self.by, may_be_null=False)},
            rows,
            where=counted,
            group_by=by.values(),
            having=is_breached,
        )
