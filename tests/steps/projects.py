"""Small projects with steps, compiled in memory."""

from textwrap import dedent

import pytest
import yaml

from bloomery_core.base.errors import BloomeryError
from bloomery_core.base.naming import DefaultNaming
from bloomery_core.compiler import build_project_ir
from bloomery_core.lower.project import lower_project
from bloomery_core.project.steps.assembly import assemble_registry
from bloomery_core.spec import load_project
from tests.support.bare_host import BareHost

TRIP = """\
spec_version: 1
entities:
  trip:
    grain: one row per trip
    key: [id]
    source: raw_trips
    fields: {id: int, miles: float, driver: string, fare: "decimal(12,2)", started: timestamp}
"""
IMPORTS = """\
from typing import Annotated
import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
import bloomery
from bloomery import Any, Decimal, Float64, Int32, Int64, Model, String, TimestampNanoUTC
from bloomery import TableField, TableSchema
"""


def manifest(ref, kind, produces, key=None, **keys):
    columns = {name: {"type": each} for name, each in produces.items()}
    output = {"grain": "row", "key": key or [next(iter(columns))], "produces": columns}
    fixed = {"ref": ref, "version": 1, "kind": kind, "determinism": "pure", "runtime_lock": "a"}
    return yaml.safe_dump(fixed | {"outputs": {"out": output}} | keys, sort_keys=False)


def wiring(*steps):
    return f"{TRIP}---\nsteps_version: 1\nsteps:\n" + "".join(f"  - {each}\n" for each in steps)


def annotated(code):
    return IMPORTS + dedent(code)


def compiled(specs, files):
    steps = assemble_registry({f"steps/{name}": text for name, text in files.items()}, "steps")
    return build_project_ir(load_project({"specs.yaml": specs}), steps=steps)


def built(specs, files, source):
    host = BareHost()
    host.fetch(source)
    host.blueprint = lower_project(compiled(specs, files), DefaultNaming())
    host.build()
    return host


def refusal(specs, files):
    """The one failure, and the line that it points at."""
    with pytest.raises(BloomeryError) as raised:
        compiled(specs, files)
    failure, *others = raised.value.failures
    assert not others, str(raised.value)
    text = files.get(failure.at.file.removeprefix("steps/"), specs)
    assert failure.hint
    return failure, text.splitlines()[failure.at.line - 1]
