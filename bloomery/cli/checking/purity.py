"""`bloomery check --steps`: runs each step twice on today's inputs, and compares the results."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from sqlglot import exp

from bloomery_core.base.errors import BloomeryError, Failures, StepDeterminismError, StepError
from bloomery_core.engines import Embedding
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.steps import PythonBody, Step
from bloomery_core.lower.context import Context
from bloomery_core.lower.sql_steps import needs_utc, typed_result
from bloomery_core.runtime.runner import Runner
from bloomery_core.steps.call import call_of
from bloomery_core.warehouse import Warehouse, WarehouseError

Rows = Mapping[str, Sequence[Sequence[Any]]]
"""By output."""


def impure_steps(ir: ProjectIR, warehouse: Warehouse) -> list[BloomeryError]:
    """An error for each step whose two runs differ, or that cannot be run. Nothing is written."""
    context, failures = Context(ir, warehouse.naming), Failures()
    for step in ir.steps:
        run_twice = _python_runs if isinstance(step.body, PythonBody) else _sql_runs
        try:
            failures.add(*_differences(step, *run_twice(step, context, warehouse)))
        except WarehouseError as error:
            message = f"step '{step.use}' cannot run on today's inputs: {error.message}"
            failures.add(StepError(message, at=step.at, hint="build the project first"))
        except StepError as error:
            failures.add(*(_placed(failure, step) for failure in error.failures))
    return failures.found


def _sql_runs(step: Step, context: Context, warehouse: Warehouse) -> list[Rows]:
    inputs = {each.name: context.step_input(each.source) for each in step.inputs}
    runner, tree = Runner(warehouse), typed_result(step, inputs)
    query = runner.render(tree)
    with runner.tables.in_utc() if needs_utc(tree) else nullcontext():
        return [{step.outputs[0].name: [*map(_plain, warehouse.fetch(query))]} for _ in range(2)]


def _plain(row: Sequence[Any]) -> Sequence[Any]:
    return [bytes(value) if isinstance(value, memoryview) else value for value in row]


def _python_runs(step: Step, context: Context, warehouse: Warehouse) -> list[Rows]:
    from bloomery_core.runtime.tables import from_rows

    call, inputs, engine = call_of(step), {}, warehouse.dialect
    for each in step.inputs:
        table = Embedding(warehouse.dialect).relation(context.step_input(each.source))
        columns = _columns(warehouse, table)
        inputs[each.name] = from_rows(
            warehouse.fetch, table, columns, call["inputs"][each.name], engine
        )
    job = pickle.dumps((call, inputs))
    return [_in_fresh_process(job, hash_seed) for hash_seed in ("1", "2")]


def _columns(warehouse: Warehouse, table: str) -> dict[str, exp.DataType]:
    engine = warehouse.dialect
    return {
        name: exp.DataType.build(physical, dialect=engine.name, udt=True)
        for name, physical, *_ in warehouse.fetch(engine.client.describe(table))
    }


def _in_fresh_process(job: bytes, hash_seed: str) -> Rows:
    """As each build has one: this also shows what depends on import time, or on a set's order."""
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer")
        finished = subprocess.run(
            [sys.executable, "-m", "bloomery.cli.checking.trial", str(answer)],
            input=job,
            capture_output=True,
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
        )
        if not answer.exists():
            last_words = finished.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise StepError(
                f"the step ended its process with status {finished.returncode}. {last_words}"
            )
        outcome: Rows | BloomeryError = pickle.loads(answer.read_bytes())
    if isinstance(outcome, BloomeryError):
        raise outcome
    return outcome


def _differences(step: Step, first: Rows, second: Rows) -> Iterable[StepDeterminismError]:
    for output in step.outputs:
        runs = first[output.name], second[output.name]
        if _bag(runs[0]) == _bag(runs[1]):
            continue
        differing = [
            f"'{column.name}'"
            for position, column in enumerate(output.columns)
            if _bag(row[position] for row in runs[0]) != _bag(row[position] for row in runs[1])
        ]
        claim = "pure" if step.seed is None else "seeded"
        where = f", in {', '.join(differing)}" if differing else ""
        yield StepDeterminismError(
            f"step '{step.use}' claims to be {claim}, and two runs on the same inputs "
            f"gave different rows for '{output.name}'{where}",
            at=step.at,
            hint="look for a clock, an unseeded random number, or the order of a set or of rows",
        )


def _bag(values: Iterable[object]) -> Counter[str]:
    return Counter(map(repr, values))  # unlike NaN, its repr equals itself


def _placed(failure: BloomeryError, step: Step) -> BloomeryError:
    return type(failure)(failure.message, at=failure.at or step.at, hint=failure.hint)
