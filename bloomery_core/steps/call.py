"""All that it takes to run a Python step, as plain data inside the host's model.

SQLMesh keeps this in its state, so later releases must go on reading what earlier ones wrote.
"""

import pprint
import re
import textwrap
from collections.abc import Iterable
from typing import NotRequired, TypedDict

from bloomery_core.ir.steps import PythonBody, Step, StepColumn

OUTPUT_COLUMN = "_output"
"""In the result of a step with several outputs, the one that a row belongs to."""


class ColumnContract(TypedDict):
    type: str
    required: NotRequired[bool]
    arrow: NotRequired[str]


class InputContract(TypedDict):
    relation: str
    requires: list[str]
    columns: dict[str, ColumnContract] | None
    order: list[str]


class OutputContract(TypedDict):
    produces: dict[str, ColumnContract]
    relation: NotRequired[str]
    key: NotRequired[list[str]]
    references: NotRequired[dict[str, str]]


class StepCall(TypedDict):
    ref: str
    version: int
    runtime_lock: str
    python: str | None
    pins: dict[str, str]
    entrypoint: str
    frame: str
    parameters: dict[str, tuple[str, str]]
    """Each one's type and text."""
    inputs: dict[str, InputContract]
    outputs: dict[str, OutputContract]
    modules: list[tuple[str, str, str]]
    reads_private: NotRequired[bool]


def call_of(step: Step) -> StepCall:
    body = step.body
    assert isinstance(body, PythonBody)
    call: StepCall = {
        "ref": step.ref,
        "version": step.version,
        "runtime_lock": step.runtime_lock,
        "python": body.python,
        "pins": dict(body.pins),
        "entrypoint": body.entrypoint,
        "frame": body.frame,
        "parameters": {name: (str(c.type), str(c.value)) for name, c in step.arguments.items()},
        "inputs": {
            each.name: {
                "relation": str(each.source),
                "requires": list(each.requires),
                "columns": None if each.columns is None else _contracts(each.columns),
                "order": list(each.order),
            }
            for each in step.inputs
        },
        "outputs": {
            each.name: {
                "relation": f"silver.{each.entity}",
                "key": list(each.key),
                "produces": _contracts(each.columns),
                "references": dict(each.references),
            }
            for each in step.outputs
        },
        "modules": [(module.path, module.name, module.source) for module in body.modules],
    }
    if step.reads_private:
        call["reads_private"] = True
    return call


def stacked_name(column: str, position: int, outputs: int) -> str:
    """What the step's one result table calls a column of the output in this position."""
    return column if outputs == 1 else f"_{position + 1}_{column}"


def as_python(value: object, indent: int = 0) -> str:
    """A literal for `value` in which no host finds Jinja. Its first line is not indented."""
    text = pprint.pformat(value, width=100 - indent, sort_dicts=False)
    inert = re.sub(r"\{(?=[{%#])", r"\\x7b", text)
    return textwrap.indent(inert, " " * indent).lstrip()


def _contracts(columns: Iterable[StepColumn]) -> dict[str, ColumnContract]:
    contracts: dict[str, ColumnContract] = {}
    for column in columns:
        contracts[column.name] = {"type": str(column.type), "required": column.required}
        if column.arrow:
            contracts[column.name]["arrow"] = column.arrow
    return contracts
