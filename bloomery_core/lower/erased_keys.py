"""Where a model's declared key is personal, the rows of an erased person go."""

from sqlglot import exp

from bloomery_core.ir.steps import StepOutput
from bloomery_core.lower import sql
from bloomery_core.lower.context import Context
from bloomery_core.lower.entity.erasure import erased_rows
from bloomery_core.lower.entity.layout import Layout


def without_erased_keys(context: Context, output: StepOutput, body: exp.Query) -> exp.Query:
    """A NULL that anything but an erasure may have caused stays, for the key's check to report."""
    kept = []
    for column in (each for each in output.columns if each.erased_with):
        erased, missing = [], []
        for name, field in column.erased_with:
            is_erased = erased_rows(Layout(context, context.ir.entity_named[name]))
            assert is_erased
            lacks = sql.all_of([sql.is_null(sql.column(field)), sql.negate(is_erased.copy())])
            erased.append(sql.exists(sql.table(context.silver(name)), is_erased))
            missing.append(sql.exists(sql.table(context.silver(name)), lacks))
        is_present = sql.not_null(sql.column(column.name))
        kept.append(sql.any_of([is_present, sql.negate(sql.any_of(erased)), *missing]))
    if not kept:
        return body
    columns = sql.columns(each.name for each in output.columns)
    rows = sql.select(columns, "step_body", where=sql.all_of(kept))
    return sql.with_ctes({"step_body": body}, rows)
