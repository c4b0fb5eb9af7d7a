"""docs/api.md and the package list the same names, in the same places."""

import dataclasses
import inspect
import re
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

import bloomery

PAGE = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")


def documented():
    """What the first cell of each table row spells, by the module that its heading names."""
    found, module = defaultdict(dict), "bloomery"
    for line in PAGE.splitlines():
        if line.startswith("##"):
            module = heading[1] if (heading := re.search("From `(.+)`", line)) else "bloomery"
        elif line.startswith("| `"):
            found[module] |= re.findall(r"`(\w+)(\(.*?\))?`", line.split(" | ")[0])
    return found


DOCUMENTED = documented()


@pytest.mark.parametrize(
    "name", ["bloomery", "bloomery.errors", "bloomery.planner", "bloomery.steps", "bloomery.typing"]
)
def test_each_name_imports_from_where_the_page_says_and_none_is_left_out(name):
    module = import_module(name)
    assert [each for each in DOCUMENTED[name] if not hasattr(module, each)] == []
    assert set(module.__all__) - {*DOCUMENTED[name], *DOCUMENTED["bloomery"]} == set()


def test_each_signature_has_the_parameters_that_the_page_gives():
    for module, names in DOCUMENTED.items():
        for name, spelled in names.items():
            if spelled:
                signature = inspect.signature(getattr(import_module(module), name))
                assert re.findall(r"[( ](\w+)", spelled) == list(signature.parameters), name


def test_every_type_in_a_public_signature_is_exported():
    def parts(hint):
        inner = hint if isinstance(hint, list) else get_args(hint)
        return [hint, *(part for each in inner for part in parts(each))]

    handles = (bloomery.Project, bloomery.ProjectIR, bloomery.Dialect)
    public = [getattr(bloomery, name) for name in bloomery.__all__]
    missing = {
        f"{part.__name__} in {each.__name__}"
        for each in public
        if (inspect.isfunction(each) or dataclasses.is_dataclass(each)) and each not in handles
        for hint in get_type_hints(each).values()
        for part in parts(hint)
        if isinstance(part, type) and part.__module__.startswith("bloomery") and part not in public
    }
    assert missing == set()
