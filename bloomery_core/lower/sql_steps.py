"""The query of a SQL step: its body, then what it returns held to the declared types."""

from collections.abc import Iterator, Mapping

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.ir.steps import Step, StepColumn
from bloomery_core.lower import authored, sql
from bloomery_core.lower.blueprint import Input, find_all
from bloomery_core.lower.queries import lower_query
from bloomery_core.lower.scalars import parsed
from bloomery_core.resolve.step_inputs import GENERATED
from bloomery_core.steps.bodies import Body

MISFIT = "_quality_misfit"
"""Why a row's values do not fit their declared types; NULL if they do."""

_REST = r"((.|\n)*[^\]])?"
"""Of a type's name. That of an array ends in a bracket."""
_EXACT = f"u?(tiny|small|big|huge)?int(eger)?|(decimal|numeric){_REST}"
_ASSIGNABLE = {
    "string": f"((var)?char|string|enum){_REST}|text|unknown|uuid",
    # Engines differ on the type of a sum of ints, so a decimal fits where its value is whole.
    "int": _EXACT,
    "decimal": _EXACT,
    "float": f"{_EXACT}|real|float|double{_REST}",
    "bool": "boolean",
    "date": "date",
    "timestamp": f"timestamp{_REST}",
    "binary": "blob|bytea|(var)?binary",
}
"""The engines' names for the types that may be returned, by the kind that is declared."""

_TOO_FINE = {
    "int": ("decimal.*|numeric.*", "[.]0*[1-9]", "has a fraction"),
    "timestamp": ("timestamp(_ns|[(]([7-9]|1[0-2])[)].*)", "[.][0-9]{6}0*[1-9]", "has nanoseconds"),
}
"""The types that may hold more digits than the declared one, and how those show in their text."""


def body_of(step: Step, inputs: Mapping[str, Input]) -> exp.Query:
    if step.query:
        return lower_query(step.query, inputs, is_private=step.reads_private)
    assert isinstance(step.body, str)
    literals = {name: sql.literal(each.value, each.type) for name, each in step.arguments.items()}
    if step.dialect:
        return authored.verbatim(Body(step.body, step.body_at, step.dialect), literals, inputs)
    body = authored.query(step.body, literals, inputs, step.at)
    return authored.quoting_no_value(body) if step.reads_private else body


def typed_result(step: Step, inputs: Mapping[str, Input]) -> exp.Query:
    body = body_of(step, inputs)
    if step.is_inferred:
        return body
    columns = step.outputs[0].columns
    misfits = [misfit for column in columns for misfit in _misfits(column)]
    values = {column.name: _typed(column) for column in columns}
    misfit = sql.case(*misfits) if misfits else sql.null(types.STRING)
    values[MISFIT] = sql.coalesce(_undeclared(columns), misfit) if step.hides_columns else misfit
    return sql.with_ctes({"step_body": body}, sql.select(values, sql.table("step_body", "body")))


def needs_utc(query: exp.Query) -> bool:
    """Whether it has SQL that is not checked, and so may follow the session's time zone."""
    return any(each.name in ("authored", "verbatim") for each in find_all(sql.Op, query))


def _undeclared(columns: tuple[StepColumn, ...]) -> exp.Expr:
    """A `*` may bring a loader's or a rule's own columns along, and no others."""
    name, declared = sql.column("name"), "|".join(each.name.lower() for each in columns)
    is_expected = sql.op("matches", sql.op("lower", name), f"^({declared}|{GENERATED.pattern})$")
    names = sql.op("column_names", sql.identifier("step_body"))
    problem = sql.op("concat", "column '", sql.lowest(name.copy()), "' is not declared")
    found = sql.select(
        {"problem": problem},
        exp.Alias(this=names, alias=sql.identifier("returned")),
        where=sql.negate(is_expected),
    )
    return sql.scalar(found)


def _returned(column: StepColumn) -> exp.Expr:
    return sql.column(column.name, "body")


def _typed(column: StepColumn) -> exp.Expr:
    """NULL where it does not fit, so that the misfit is reported and not an engine's error."""
    value = _returned(column)
    if column.type in (types.UNKNOWN, types.BINARY):
        return sql.cast(value, column.type)
    if column.type == types.VARIANT:
        return parsed(sql.op("source_json", value), column.type)
    if column.type == types.TIMESTAMP:  # a plain cast would move an instant to the session's zone
        value = sql.op("replace", sql.op("source_text", value), "+00", "")
    return sql.op("returned_as", value, result=column.type)


def _misfits(column: StepColumn) -> Iterator[tuple[exp.Expr, sql.Operand]]:
    def type_name() -> exp.Expr:
        return sql.op("type_name", _returned(column))

    def type_is(pattern: str) -> exp.Expr:
        return sql.op("matches", type_name(), f"^({pattern})$")

    def present(condition: exp.Expr) -> exp.Expr:
        return sql.all_of([sql.not_null(_returned(column)), condition])

    kind, declared = column.type.kind, f"column '{column.name}' is declared {column.type}, and"
    if kind in _ASSIGNABLE:
        message = sql.op("concat", f"{declared} the body gives ", type_name())
        yield present(sql.negate(type_is(_ASSIGNABLE[kind]))), message
    if kind in _TOO_FINE:
        finer_types, digits, problem = _TOO_FINE[kind]
        has_digits = sql.op(
            "matches", sql.op("returned_as", _returned(column), result=types.STRING), digits
        )
        yield sql.all_of([type_is(finer_types), has_digits]), f"{declared} {problem}"
    if kind in ("int", "decimal", "variant"):
        yield present(sql.is_null(_typed(column))), f"{declared} a value does not fit"
