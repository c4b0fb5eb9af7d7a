"""The value of `run_date`."""

import os
from datetime import date

from sqlglot import exp
from sqlmesh.core.macros import MacroEvaluator, macro
from sqlmesh.utils.errors import SQLMeshError

from bloomery_core.lower.blueprint import RUN_DATE_VARIABLE


@macro()
def bloomery_run_date(evaluator: MacroEvaluator) -> exp.Expr:
    # While models load, the setting is not read: it would make each of them a new version.
    is_loading = evaluator.locals["runtime_stage"] == "loading"
    given = None if is_loading else os.environ.get(RUN_DATE_VARIABLE)
    day = given or evaluator.locals["execution_ds"]
    try:
        is_date = date.fromisoformat(day).isoformat() == day
    except ValueError:
        is_date = False
    if not is_date:
        raise SQLMeshError(
            f"{RUN_DATE_VARIABLE} is '{day}', which is no date. Write one such as 2025-04-15."
        )
    return exp.cast(exp.Literal.string(day), "date")
