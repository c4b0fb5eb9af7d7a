"""The query of a SQL step: its body, then what it returns held to the declared types."""

from collections.abc import Mapping

from sqlglot import exp

from bloomery_core import types
from bloomery_core.ir.steps import Step, StepColumn
from bloomery_core.ir.terms import Read, SourcePath
from bloomery_core.lower import authored, sql
from bloomery_core.lower.blueprint import Input
from bloomery_core.lower.scalars import parsed
from bloomery_core.lower.terms import inline

MISFIT = "_quality_misfit"
"""Why a row's values do not fit their declared types; NULL if they do."""

_EXACT = r"u?(tiny|small|big|huge)?int(eger)?|decimal.*|numeric.*"
_ASSIGNABLE = {
    "string": r"(var)?char.*|text|name|unknown|uuid|enum.*",
    # Engines differ on the type of a sum of ints, so a decimal fits where its value is whole.
    "int": _EXACT,
    "decimal": _EXACT,
    "float": f"{_EXACT}|real|float|double.*",
    "bool": "boolean",
    "date": "date",
    "timestamp": "timestamp.*",
    "binary": "blob|bytea|varbinary",
}
"""The engines' names for the types that may be returned, by the kind that is declared."""

_FINER_THAN_MICROSECONDS = r".*[.][0-9]{6}0*[1-9].*"
_NANOSECOND_TYPES = r"timestamp(_ns|[(]([7-9]|1[0-2])[)].*)"


def typed_result(step: Step, inputs: Mapping[str, Input]) -> exp.Query:
    assert isinstance(step.body, str)
    literals = {name: sql.literal(each.value, each.type) for name, each in step.arguments.items()}
    body = authored.query(step.body, literals, inputs)
    columns = step.outputs[0].columns
    misfits = [misfit for column in columns for misfit in _misfits(column)]
    values = {column.name: _typed(column) for column in columns}
    values[MISFIT] = sql.case(*misfits) if misfits else sql.null(types.STRING)
    return sql.with_ctes({"step_body": body}, sql.select(values, "step_body"))


def _returned(column: StepColumn) -> exp.Expr:
    return sql.column(column.name, "step_body")


def _typed(column: StepColumn) -> exp.Expr:
    """As a source's column converts, which never raises, whatever its type."""
    if column.type in (types.UNKNOWN, types.BINARY):
        return sql.cast(_returned(column), column.type)
    if column.type == types.VARIANT:
        return parsed(sql.op("source_json", _returned(column)), column.type)
    return inline(Read(SourcePath(column.name), column.type))


def _misfits(column: StepColumn) -> list[tuple[exp.Expr, sql.Operand]]:
    if column.type == types.UNKNOWN:
        return []

    def type_is(pattern: str) -> exp.Expr:
        return sql.op("matches", sql.op("type_name", _returned(column)), f"^({pattern})$")

    def present(*conditions: exp.Expr) -> exp.Expr:
        return sql.all_of([sql.not_null(_returned(column)), *conditions])

    declared = f"column '{column.name}' is declared {column.type}, and "
    found: list[tuple[exp.Expr, sql.Operand]] = []
    if pattern := _ASSIGNABLE.get(column.type.kind):
        actual = sql.op(
            "concat", f"{declared}the body gives ", sql.op("type_name", _returned(column))
        )
        found.append((present(sql.negate(type_is(pattern))), actual))
    if column.type == types.TIMESTAMP:
        is_finer = sql.op(
            "matches", sql.cast(_returned(column), types.STRING), _FINER_THAN_MICROSECONDS
        )
        found.append((present(type_is(_NANOSECOND_TYPES), is_finer), f"{declared}has nanoseconds"))
    if isinstance(column.type, (*types.NUMERIC, types.VariantType)):
        found.append((present(sql.is_null(_typed(column))), f"{declared}a value does not fit"))
    return found
