"""The contract of a Python step, checked against what it really reads and returns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bloomery_core.base.errors import Failures, StepContractViolation
from bloomery_core.runtime.columns import Misfit, as_handed, as_stored, json_text
from bloomery_core.steps.call import ColumnContract, InputContract, OutputContract

_Convert = Callable[[pa.ChunkedArray, ColumnContract], pa.ChunkedArray]


def checked_outputs(outputs: object, manifest: Mapping[str, Any]) -> dict[str, pa.Table]:
    """Each declared output, with its columns in order and in the types that are stored."""
    step, declared = _step_name(manifest), _contracts(manifest["outputs"])
    if not isinstance(outputs, Mapping):
        if len(declared) > 1:
            raise StepContractViolation(
                f"{step} returned a {type(outputs).__name__}, and has several outputs",
                hint=f"return a dict with the keys {', '.join(declared)}",
            )
        outputs = dict.fromkeys(declared, outputs)

    failures, tables = Failures(), {}
    for name in outputs:
        if name not in declared:
            failures.add(_violation(step, f"returned the output '{name}', which is not declared"))
    for name, contract in declared.items():
        with failures.gathering():
            if name not in outputs:
                raise _violation(step, f"did not return the output '{name}'")
            tables[name] = _checked_output(outputs[name], contract, _subject(step, name, contract))
    if len(tables) == len(declared):
        failures.add(*_orphans(tables, declared, step))
    failures.raise_any()
    return tables


def checked_input(table: pa.Table, name: str, manifest: Mapping[str, Any]) -> pa.Table:
    """An input as the step is handed it: in key order, and projected if it asks for that."""
    contract: InputContract = manifest["inputs"][name]
    subject = f"{_step_name(manifest)}, input '{name}' ({contract['relation']}):"
    # Engines match the names in a source's header whatever their case.
    present = {column.lower(): column for column in table.column_names}
    wanted = [*contract["requires"], *(contract["columns"] or ())]
    spelled = {present.get(column.lower()): column for column in wanted}
    table = table.rename_columns([spelled.get(column, column) for column in table.column_names])
    if missing := [column for column in dict.fromkeys(wanted) if column not in table.column_names]:
        raise _violation(subject, f"there is no column {_listed(missing)}")
    if contract["order"]:
        table = table.sort_by([(column, "ascending") for column in contract["order"]])
    if contract["columns"] is None:
        return table
    return _conformed(table, contract["columns"], as_handed, subject)


def _contracts(outputs: Mapping[str, Any]) -> dict[str, OutputContract]:
    return {
        name: each.model_dump() if hasattr(each, "model_dump") else each
        for name, each in outputs.items()
    }


def _checked_output(result: Any, contract: OutputContract, subject: str) -> pa.Table:
    produces, key = contract["produces"], list(contract.get("key", ()))
    table = _as_table(result, produces, subject)
    names, failures = table.column_names, Failures()
    for problem, columns in {
        "is missing": [name for name in produces if name not in names],
        "is not declared": [name for name in names if name not in produces],
        "appears twice": [name for name in produces if names.count(name) > 1],
    }.items():
        failures.add(*(_violation(subject, f"column '{name}' {problem}") for name in columns))
    failures.raise_any()

    keyed: dict[str, ColumnContract] = {name: {**produces[name], "required": True} for name in key}
    table = _conformed(table, {**produces, **keyed}, as_stored, subject)
    if key and (repeats := len(table) - len(table.group_by(key).aggregate([]))):
        raise _violation(subject, f"the key {_listed(key)} repeats in {repeats} of its rows")
    return table


def _conformed(
    table: pa.Table, contracts: Mapping[str, ColumnContract], convert: _Convert, subject: str
) -> pa.Table:
    failures, columns = Failures(), {}
    for name, contract in contracts.items():
        try:
            columns[name] = convert(table[name], contract)
        except Misfit as misfit:
            failures.add(_violation(subject, f"column '{name}' {misfit}"))
    failures.raise_any()
    return pa.table(columns)


def _as_table(result: Any, produces: Mapping[str, ColumnContract], subject: str) -> pa.Table:
    if hasattr(result, "iloc") and hasattr(result, "columns"):
        names = [str(name) for name in result.columns]
        columns = [
            _from_pandas(result.iloc[:, position], produces.get(name), subject)
            for position, name in enumerate(names)
        ]
        return pa.Table.from_arrays(columns, names)
    if isinstance(result, pa.Table):
        return result
    try:
        return pa.RecordBatchReader.from_stream(result).read_all()
    except (TypeError, pa.ArrowInvalid) as error:
        raise StepContractViolation(
            f"{subject} a {type(result).__name__} is not a table",
            hint="return a pyarrow.Table or a pandas.DataFrame",
        ) from error


def _from_pandas(series: Any, contract: ColumnContract | None, subject: str) -> pa.Array:
    if contract is None:
        return pa.nulls(len(series))
    if contract["type"] == "variant":  # Arrow would give every dict the keys of all the others
        series = series.map(lambda v: v if isinstance(v, str) else json_text(v), na_action="ignore")
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError) as error:
        problem = f"holds values that are not all {contract['type']}"
        raise _violation(subject, f"column '{series.name}' {problem}") from error


def _orphans(
    tables: Mapping[str, pa.Table], declared: Mapping[str, OutputContract], step: str
) -> Iterator[StepContractViolation]:
    for name, contract in declared.items():
        for column, parent in contract.get("references", {}).items():
            keys = tables[parent][declared[parent]["key"][0]]
            held = tables[name][column].drop_null()
            if count := len(held) - len(held.filter(pc.is_in(held, keys.combine_chunks()))):
                problem = f"column '{column}' names no row of '{parent}' in {count} of its rows"
                yield _violation(_subject(step, name, contract), problem)


def _step_name(manifest: Mapping[str, Any]) -> str:
    return f"step '{manifest.get('ref')}@{manifest.get('version')}'"


def _subject(step: str, output: str, contract: OutputContract) -> str:
    relation = f" ({contract['relation']})" if "relation" in contract else ""
    return f"{step}, output '{output}'{relation}:"


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)


def _violation(subject: str, problem: str) -> StepContractViolation:
    return StepContractViolation(f"{subject} {problem}")
