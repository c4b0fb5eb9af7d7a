"""dbt's macros choose the same SQL for a source column as the core does for other hosts."""

import re
from functools import partial
from importlib.resources import files
from types import SimpleNamespace

import jinja2
import pytest

from bloomery_core.engines import DIALECT_NAMES, get_dialect
from bloomery_core.engines.base.sources import SAME_DECIMAL
from bloomery_core.storage.tables import _call, _raise, _Returned
from bloomery_dbt.readings import readings_macro

TYPES = ("int", "decimal(6,2)", "float", "bool", "date", "timestamp", "variant")
TEXTS = ("text", "number", "json", "keys", "since")
UNUSUAL = ("", "decimal(6,2)", "decimal(9,3)[]", "timestamp(3) with time zone", "struct(a date)")


def macros_for(engine):
    text = (files("bloomery_dbt") / "macros/sources.sql").read_text() + readings_macro(engine)
    macros = SimpleNamespace()
    host = {"bloomery": macros, "execute": True, "modules": {"re": re}}
    host["return"] = partial(_raise, _Returned)
    template = jinja2.Environment(extensions=["jinja2.ext.do"]).from_string(text)
    for name, macro in vars(template.make_module(host)).items():
        setattr(macros, name, partial(_call, macro))
    return macros


@pytest.mark.parametrize("name", DIALECT_NAMES)
def test_each_type_of_column_gets_the_same_sql(name):
    engine = get_dialect(name)
    macros, core = macros_for(engine), engine.reader
    listed = {each for by_type in core.shortcuts.values() for each in by_type} - {SAME_DECIMAL}
    for found in (*UNUSUAL, *listed):
        reader = macros.source_readings() | {"types": {"a": found}, "functions": None}
        for wanted in (*TYPES, *TEXTS):
            arguments = wanted, '"{y}"', '"{type}"'  # names that look like holes
            ours = core.read(wanted, found, *arguments[1:])
            assert macros.read(reader, "a", *arguments).split() == ours.split()
            if wanted in TYPES:
                ours = core.fails(wanted, found, *arguments[1:])
                assert macros.read(reader, "a", *arguments, fails=True).split() == ours.split()
