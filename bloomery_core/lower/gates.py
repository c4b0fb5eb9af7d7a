"""Blocking checks. One query of breaches serves the gate, the dbt test and the SQLMesh audit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Column, Input
from bloomery_core.lower.terms import as_text

RULE, OFFENDER, ROW_COUNT = "rule_name", "offender", "row_count"
GATE = "gate"
_EXAMPLES = 3


def offender(columns: Iterable[Column]) -> exp.Expr:
    """Text that names a row, such as `id=7`. Logs are read by many, so no pii or secret shows."""
    parts: list[sql.Operand] = []
    for column in columns:
        label = f"{' ' if parts else ''}{column.name}="
        if column.is_sensitive:
            parts.append(f"{label}(hidden)")
        else:
            parts += [label, sql.coalesce(as_text(sql.column(column.name), column.type), "NULL")]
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
    """One row if there are no breaches; else an engine error that describes them."""
    if not breaches:
        return None
    steps = ctes | gate_steps(subject, breaches)
    last = steps.pop(GATE)
    return sql.with_ctes(steps, last)


def gate_steps(subject: str, breaches: Sequence[exp.Query]) -> dict[str, exp.Query]:
    """The same as CTEs, of which the last is `GATE`."""
    rule, example = sql.column(RULE), sql.column(OFFENDER)
    rows = exp.Sum(this=sql.column(ROW_COUNT))
    is_shown = sql.binary(exp.LTE, sql.over(exp.RowNumber(), [rule], [example]), _EXAMPLES)
    offenders = {RULE: rule, ROW_COUNT: rows, "example": sql.when(is_shown, example)}
    total = sql.cast(sql.cast(rows, types.INT), types.STRING)
    examples = sql.op("joined", sql.column("example"))
    finding = sql.op("concat", rule, " fails on ", total, " row(s) (", examples, ")")
    message = sql.op(
        "concat", f"{subject} is not published: ", sql.op("joined", sql.column("finding"))
    )
    failure = sql.op("raise", sql.op("error_text", message))
    passed = sql.case((sql.eq(sql.count(), 0), exp.true()), otherwise=failure)
    return {
        "breaches": sql.union_all(breaches),
        "offenders": sql.select(offenders, "breaches", group_by=[rule, example]),
        "findings": sql.select({"finding": finding}, "offenders", group_by=[rule]),
        GATE: sql.select({"passed": passed}, "findings"),
    }


def behind_gate(rows: str, where: exp.Expr | None = None) -> exp.Query:
    """The rows of a CTE. As their filter, the gate would not be asked where there are none."""
    no_row = sql.join(sql.table(rows), exp.false())
    is_stopped = sql.negate(sql.column("passed", GATE))
    asked = sql.select({}, GATE, star=rows, joins=[no_row], where=is_stopped)
    return sql.union_all([sql.select({}, rows, star=True, where=where), asked])


@dataclass(frozen=True)
class GroupCheck:
    """Rows that agree in `by` must be one row, or else agree in `varies` too. NULLs are exempt."""

    name: str
    description: str
    by: tuple[Column, ...]
    varies: Column | None = None

    def breaches(self, rows: Input | exp.Expr, among: exp.Expr | None = None) -> exp.Query:
        by, found = sql.columns(column.name for column in self.by), sql.count()
        if self.varies:
            varying = as_text(sql.column(self.varies.name), self.varies.type)
            found = exp.Count(this=exp.Distinct(expressions=[varying]))
        return sql.select(
            breach(self.name, self.by, sql.count()),
            rows,
            where=sql.all_of([*filter(None, [among]), sql.all_present(by)]),
            group_by=by.values(),
            having=sql.binary(exp.GT, found, 1),
        )
