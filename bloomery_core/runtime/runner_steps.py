"""A Python step, as the runner builds it."""

import pyarrow as pa
from sqlglot import exp

from bloomery_core.lower.blueprint import Input, Relation
from bloomery_core.runtime.python_step import run_step, stacked
from bloomery_core.runtime.runner import Runner
from bloomery_core.runtime.tables import from_relation, from_rows
from bloomery_core.runtime.transfer import as_queries
from bloomery_core.steps.call import InputContract, call_of

_RESULT = "_bloomery_step"


def store_step(runner: Runner, relation: Relation) -> None:
    assert relation.python
    call, engine = call_of(relation.python.step), runner.engine
    inputs = {
        name: _read(runner, source, call["inputs"][name]) for name, source in relation.python.inputs
    }
    result = stacked(run_step(call, inputs))
    if engine.is_embedded:
        with runner.warehouse.cursor() as cursor:
            cursor.register(_RESULT, result)
            table, rows = runner.relation(relation.name), f"SELECT * FROM {_RESULT}"
            for statement in engine.client.replace_table(table, rows, None):
                cursor.execute(statement)
            cursor.unregister(_RESULT)
        runner.forget()
        return
    queries = (query.sql(engine.name) for query in as_queries(result, engine))
    runner.replace(relation.name, next(queries))
    for query in queries:
        runner.execute(f"INSERT INTO {runner.relation(relation.name)} {query}")


def _read(runner: Runner, source: Input, contract: InputContract) -> pa.Table:
    name, engine = runner.relation(source), runner.engine
    if engine.is_embedded:
        with runner.warehouse.cursor() as cursor:
            return from_relation(cursor.sql(f"SELECT * FROM {name}"), contract)
    types = {
        column: exp.DataType.build(declared, dialect=engine.name, udt=True)
        for column, declared in runner.tables.columns(runner.table(source)).items()
    }
    return from_rows(runner.warehouse.fetch, name, types, contract, engine)
