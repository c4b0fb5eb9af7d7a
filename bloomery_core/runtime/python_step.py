"""Runs a Python step: Arrow tables in, checked Arrow tables out. Both hosts call this."""

import platform
import re
from collections.abc import Mapping
from importlib import metadata
from typing import Any

import pyarrow as pa

from bloomery_core.base import types
from bloomery_core.base.errors import Failures, StepError
from bloomery_core.base.values import parse_value
from bloomery_core.ir.steps import Module
from bloomery_core.project.steps.modules import import_module, where_raised
from bloomery_core.runtime.contract import checked_input, checked_outputs
from bloomery_core.steps.call import OUTPUT_COLUMN, StepCall, stacked_name


def run_step(call: StepCall, inputs: Mapping[str, pa.Table]) -> dict[str, pa.Table]:
    """The step's outputs by name, once they have kept its contract."""
    use = f"{call['ref']}@{call['version']}"
    _require_pins(call, use)
    arguments: dict[str, Any] = {
        name: parse_value(text, types.parse_type(declared))
        for name, (declared, text) in call["parameters"].items()
    }
    for name, table in inputs.items():
        handed = checked_input(_in_utc(_without_enums(table)), name, call)
        arguments[name] = _as_pandas(handed) if call["frame"] == "pandas" else handed

    modules = [Module(*module) for module in call["modules"]]
    module_name, _, function_name = call["entrypoint"].partition(":")
    try:
        result = getattr(import_module(module_name, modules), function_name)(**arguments)
    except (Exception, SystemExit) as error:
        raised, at = f"step '{use}' raised {type(error).__name__}", where_raised(error, modules)
        if not call.get("reads_private"):
            raise StepError(f"{raised}: {error}", at=at) from error
        hint = "to see its text, call the function yourself"
        message = f"{raised}, whose text is hidden because it may quote private values"
        raise StepError(message, at=at, hint=hint) from None
    return checked_outputs(result, call)


def stacked(outputs: Mapping[str, pa.Table]) -> pa.Table:
    """All outputs as one table. A host's model writes only one, and the step should run once."""
    parts = []
    for position, (name, table) in enumerate(outputs.items()):
        names = [stacked_name(column, position, len(outputs)) for column in table.column_names]
        part = table.rename_columns(names)
        if len(outputs) > 1:
            part = part.add_column(0, OUTPUT_COLUMN, pa.repeat(name, len(part)))
        parts.append(part)
    return pa.concat_tables(parts, promote_options="default")


def _require_pins(call: StepCall, use: str) -> None:
    failures, running = Failures(), platform.python_version()
    if call["python"] and not f"{running}.".startswith(f"{call['python']}."):
        failures.add(
            StepError(
                f"step '{use}' is pinned to Python {call['python']}, and this is Python {running}",
                hint="run the host under that Python, or change `@bloomery.python`",
            )
        )
    for name, pinned in call["pins"].items():
        installed = next((each.version for each in metadata.distributions(name=name)), None)
        if installed is None or _release(installed) != _release(pinned):
            found = f"{installed} is installed" if installed else "it is not installed"
            failures.add(
                StepError(
                    f"step '{use}' is pinned to {name} {pinned}, and {found}",
                    hint=f"run `pip install {name}=={pinned}`, or change the pin",
                )
            )
    failures.raise_any()


def _release(version: str) -> str:
    """As pip compares them: 2.1 is 2.1.0, and so is 2.1.0+cpu."""
    return re.sub(r"(\.0)*(\+.*)?$", "", version)


def _without_enums(table: pa.Table) -> pa.Table:
    """DuckDB gives an enum as a dictionary, and the other engines as text."""
    fields = [
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
        for field in table.schema
    ]
    return table.cast(pa.schema(fields))


def _in_utc(table: pa.Table) -> pa.Table:
    """DuckDB labels instants with the session's zone, which must not change a step's answer."""
    fields = [
        field.with_type(pa.timestamp(field.type.unit, tz="UTC"))
        if pa.types.is_timestamp(field.type) and field.type.tz
        else field
        for field in table.schema
    ]
    return table.cast(pa.schema(fields))


def _as_pandas(table: pa.Table) -> Any:
    import pandas as pd

    # Left alone, pandas turns a column of ints with a NULL in it into floats.
    def nullable(of: pa.DataType) -> object:
        if pa.types.is_signed_integer(of):
            return pd.Int64Dtype()
        return pd.BooleanDtype() if pa.types.is_boolean(of) else None

    return table.to_pandas(types_mapper=nullable)
