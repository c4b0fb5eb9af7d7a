"""Blocking checks. One query of breaches serves the gate, the dbt test and the SQLMesh audit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from bloomery_core import types
from bloomery_core.lower import sql
from bloomery_core.lower.blueprint import Column, Input
from bloomery_core.lower.terms import as_text

RULE, OFFENDER, ROW_COUNT = "rule_name", "offender", "row_count"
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
        RULE: sql.cast(rule, types.STRING) if isinstance(rule, str) else rule,
        OFFENDER: offender(named_by),
        ROW_COUNT: rows or sql.literal(1, types.INT),
    }


def gate(subject: str, breaches: Sequence[exp.Query]) -> exp.Query | None:
    """One row if there are no breaches; else an engine error that describes them."""
    if not breaches:
        return None
    rule, example, rows = (sql.column(name) for name in (RULE, OFFENDER, ROW_COUNT))
    place = sql.over(exp.RowNumber(), [rule.copy()], [example.copy()])
    shown = sql.when(sql.binary(exp.LTE, sql.column("place"), _EXAMPLES), example.copy())
    total = sql.cast(sql.cast(exp.Sum(this=rows.copy()), types.INT), types.STRING)
    examples = sql.op("joined", shown)
    finding = sql.op("concat", rule.copy(), " fails on ", total, " row(s) (", examples, ")")
    message = sql.op(
        "concat", f"{subject} is not published: ", sql.op("joined", sql.column("finding"))
    )
    ctes: Mapping[str, exp.Query] = {
        "breaches": sql.union_all(breaches),
        "offenders": sql.select(
            {**sql.columns([RULE, OFFENDER]), ROW_COUNT: exp.Sum(this=rows), "place": place},
            "breaches",
            group_by=[rule.copy(), example],
        ),
        "findings": sql.select({"finding": finding}, "offenders", group_by=[rule]),
    }
    failure = sql.op("raise", sql.op("error_text", message))
    passed = sql.case((sql.eq(sql.count(), 0), exp.true()), otherwise=failure)
    return sql.with_ctes(ctes, sql.select({"passed": passed}, "findings"))


@dataclass(frozen=True)
class GroupCheck:
    """Rows that agree in `by` must be one row, or else agree in `varies` too. NULLs are exempt."""

    name: str
    description: str
    by: tuple[Column, ...]
    varies: Column | None = None

    def breaches(self, rows: Input | exp.Expr, among: exp.Expr | None = None) -> exp.Query:
        if self.varies:
            found: exp.Expr = exp.Count(this=exp.Distinct(expressions=[self._varying()]))
        else:
            found = sql.count()
        return sql.select(
            breach(self.name, self.by, sql.count()),
            rows,
            where=self._in_scope(among),
            group_by=self._group(),
            having=sql.binary(exp.GT, found, 1),
        )

    def is_broken(self, among: exp.Expr) -> exp.Expr:
        """The same check row by row, for a query that can afford to read its rows only once."""
        if self.varies:
            least, most = (
                sql.over(extreme(sql.when(among.copy(), self._varying())), self._group())
                for extreme in (sql.lowest, sql.highest)
            )
            broken = sql.binary(exp.NEQ, least, most)
        else:
            broken = sql.binary(exp.GT, sql.over(sql.count(among.copy()), self._group()), 1)
        return sql.all_of([self._in_scope(among), broken])

    def _in_scope(self, among: exp.Expr | None) -> exp.Expr:
        present = sql.all_present(column.name for column in self.by)
        return sql.all_of([among.copy(), present]) if among else present

    def _group(self) -> list[exp.Expr]:
        return [sql.column(column.name) for column in self.by]

    def _varying(self) -> exp.Expr:
        assert self.varies
        return as_text(sql.column(self.varies.name), self.varies.type)
