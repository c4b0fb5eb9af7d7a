"""Checks the body of a SQL step as far as its text and the project's schemas allow."""

import re
from collections.abc import Iterator, Mapping

from sqlglot import exp
from sqlglot.errors import OptimizeError, SqlglotError
from sqlglot.optimizer.qualify import qualify

from bloomery_core.errors import (
    BloomeryError,
    Failures,
    MissingReference,
    StepContractViolation,
    StepError,
    suggest,
)
from bloomery_core.ir.steps import StepInput
from bloomery_core.resolve.step_inputs import Upstream, is_generated
from bloomery_core.steps.bodies import (
    SYNTAX,
    Body,
    dotted_name,
    names_its_columns,
    rename_tables,
    tables_in,
)
from bloomery_core.steps.definition import Input, Table

_UNRESOLVED = re.compile(r"Column '\"?([^'\"]+)\"?' could not be resolved|Unknown column: (\S+)")


def query_inputs(
    body: Body, wired: Mapping[str, StepInput], upstream: Upstream
) -> dict[str, StepInput]:
    """What each table of the body stands for, by its name as written."""
    if not isinstance(body.tree, exp.Query) or body.tree.find(exp.DML, exp.Into):
        hint = "write one SELECT; bloomery stores its rows"
        raise StepError("a SQL step's body is not a query", at=body.place(), hint=hint)
    failures, inputs = Failures(), {}
    failures.add(*body.volatile_calls())
    for table in tables_in(body.tree):
        name, at = dotted_name(table), body.place(table.this)
        with failures.gathering():
            source = wired[name].source if name in wired else upstream.named(name, at)
            inputs[name] = wired.get(name) or upstream.read(name, source, Input(at=at))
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
        except SqlglotError:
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
