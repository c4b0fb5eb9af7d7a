"""Checks the body of a step that declares its result, as far as its text and its inputs allow."""

import re
from collections.abc import Iterator, Mapping

from sqlglot import exp
from sqlglot.errors import OptimizeError, SqlglotError
from sqlglot.optimizer.qualify import qualify

from bloomery_core.base import types
from bloomery_core.base.errors import (
    BloomeryError,
    Failures,
    InvariantViolated,
    MissingReference,
    SpecWarning,
    StepContractViolation,
    StepError,
    TypeCheckError,
    suggest,
)
from bloomery_core.base.location import Location
from bloomery_core.ir.queries import Query
from bloomery_core.ir.steps import Step, StepInput
from bloomery_core.resolve.shapes import shape_of
from bloomery_core.resolve.step_inputs import Upstream, is_generated
from bloomery_core.spec import Project
from bloomery_core.steps.bodies import (
    SYNTAX,
    Body,
    dotted_name,
    names_its_columns,
    rename_tables,
    tables_in,
)
from bloomery_core.steps.definition import Input, Table
from bloomery_core.typecheck.queries.scopes import Shape
from bloomery_core.typecheck.queries.statements import Statement, with_result

_UNRESOLVED = re.compile(r"Column '\"?([^'\"]+)\"?' could not be resolved|Unknown column: (\S+)")


def checked(
    step: Step,
    body: Body,
    output: Table,
    wired: Mapping[str, StepInput],
    project: Project,
    upstream: Upstream,
    warnings: list[SpecWarning],
) -> tuple[Query | None, dict[str, StepInput]]:
    """The typed query, unless the body can only be translated, and what its tables stand for."""
    if body.dialect:
        return None, _inputs(body, wired, upstream)
    read: dict[str, StepInput] = {}

    def relation(name: str, at: Location) -> Shape:
        read[name] = _input(name, at, wired, upstream)
        if shape := shape_of(read[name].source, project, upstream.ir):
            return shape
        raise TypeCheckError(f"the columns of '{name}' are not known", at=at)

    statement = Statement(body, relation, step.arguments, keeps_unknown=True)
    try:
        query = _as_declared(statement.query(), output)
    except InvariantViolated:
        raise
    except BloomeryError as error:
        inputs, fault = _inputs(body, wired, upstream), error.failures[0]
        if body.tree.find(exp.Func, exp.Div, exp.Mod, exp.Order):  # the rest means one thing anyway
            warnings.append(_translated(step, fault, body))
        return None, inputs
    warnings += statement.warnings
    return query, read


def _as_declared(query: Query, output: Table) -> Query:
    """With the declared names. Each build holds the values to their types."""
    declared = {column.name.lower(): column for column in output.columns}
    if sorted(declared) != sorted(name.lower() for name, _ in query.body.columns):
        raise StepContractViolation("it does not name the columns that are declared")
    columns = [(declared[name.lower()], value.type) for name, value in query.body.columns]
    wanted = (c.type if (of, c.type) == (types.DATE, types.TIMESTAMP) else of for c, of in columns)
    return with_result(query, [column.name for column, _ in columns], [*wanted])


def _translated(step: Step, fault: BloomeryError, body: Body) -> SpecWarning:
    return SpecWarning(
        "UncheckedSql",
        f"step '{step.use}' is only translated, and may differ between engines: {fault.message}",
        fault.at or body.place(),
        hint="rewrite that part, or name its one engine with `-- bloomery: dialect = ENGINE`",
    )


def _input(
    name: str, at: Location, wired: Mapping[str, StepInput], upstream: Upstream
) -> StepInput:
    return wired.get(name) or upstream.read(name, upstream.named(name, at), Input(at=at))


def _inputs(body: Body, wired: Mapping[str, StepInput], upstream: Upstream) -> dict[str, StepInput]:
    """What each table of the body stands for, by its name as written."""
    if not isinstance(body.tree, exp.Query) or body.tree.find(exp.DML, exp.Into):
        hint = "write one SELECT; bloomery stores its rows"
        raise StepError("a SQL step's body is not a query", at=body.place(), hint=hint)
    failures, inputs = Failures(), {}
    failures.add(*body.volatile_calls())
    for table in tables_in(body.tree):
        with failures.gathering():
            name = dotted_name(table)
            inputs[name] = _input(name, body.place(table.this), wired, upstream)
    failures.raise_any()
    return inputs


def check_columns(
    body: Body, inputs: Mapping[str, StepInput], output: Table, upstream: Upstream
) -> bool:
    """Checks those that the body reads and returns. False if only a run can list the latter."""
    query, failures = body.with_any_values(), Failures()
    if schema := _schema(query, inputs, upstream):
        try:
            query = qualify(query.copy(), schema=dict(schema), dialect=SYNTAX)
        except OptimizeError as error:
            if missing := _missing_column(body, error, schema):
                failures.add(missing)
        except (SqlglotError, AssertionError):
            pass  # SQL that SQLGlot cannot follow is left to the engine
    if is_listed := names_its_columns(query):
        failures.add(*_output_errors(body, [name.lower() for name in query.named_selects], output))
    failures.raise_any()
    return is_listed


def _schema(
    query: exp.Query, inputs: Mapping[str, StepInput], upstream: Upstream
) -> dict[str, dict[str, str]] | None:
    """The columns of each table of `query`, which is given plain names; None if any is unknown."""
    if any(not isinstance(table.this, exp.Identifier) for table in query.find_all(exp.Table)):
        return None
    generated = [column.name for column in query.find_all(exp.Column) if is_generated(column.name)]
    schema: dict[str, dict[str, str]] = {}
    for name, written in rename_tables(query).items():
        entity = upstream.ir.entity_in(inputs[written].source)
        if entity is None:
            return None
        schema[name] = dict.fromkeys([*upstream.columns_of(entity), *generated], "UNKNOWN")
    return schema


def _missing_column(
    body: Body, error: OptimizeError, schema: Mapping[str, Mapping[str, str]]
) -> MissingReference | None:
    found = _UNRESOLVED.search(str(error))
    name = (found[1] or found[2]).lower() if found else ""
    known = {column.lower() for table in schema.values() for column in table}
    written = next((c for c in body.tree.find_all(exp.Column) if c.name.lower() == name), None)
    # SQLGlot takes a whole row, or the variable of a list comprehension, for a column.
    rows = {table.alias_or_name.lower() for table in body.tree.find_all(exp.Table, exp.Subquery)}
    # It does not look into a LATERAL subquery either.
    lateral = (
        each for part in body.tree.find_all(exp.Lateral) for each in part.find_all(exp.Alias)
    )
    rows |= {each.alias.lower() for each in lateral}
    if written is None or name in known | rows or written.find_ancestor(exp.Comprehension):
        return None
    return MissingReference(
        f"nothing that this step reads has a column '{name}'",
        at=body.place(written.this),
        hint=suggest(name, known),
    )


def _output_errors(body: Body, returned: list[str], output: Table) -> Iterator[BloomeryError]:
    declared = {column.name.lower(): column for column in output.columns}
    written = {each.alias_or_name.lower(): each for each in getattr(body.tree, "selects", ())}
    for name, column in declared.items():
        if returned.count(name) != 1:
            problem = "returns it twice" if name in returned else "does not return it"
            yield StepContractViolation(
                f"the column '{column.name}' is declared, and the step's body {problem}",
                at=column.at,
                hint=f"select it once, `AS {column.name}`",
            )
    for name in returned:
        if name not in declared and not (is_generated(name) and name not in written):
            yield StepContractViolation(
                f"the step's body returns an undeclared column '{name or '(unnamed)'}'",
                at=body.place(written.get(name)),
                hint=f"declare it, or leave it out; {suggest(name, declared)}",
            )
