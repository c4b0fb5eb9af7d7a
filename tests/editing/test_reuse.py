"""A compile that remembers gives what a cold one gives, down to each place.

Set BLOOMERY_EDITS for a longer run.
"""

import dataclasses
import os
import random
import re

import pytest

from bloomery_core.base.location import Location
from bloomery_core.base.reuse import Memory
from bloomery_core.project.folder import read_folder, remembering
from bloomery_core.resolve import entities, marts
from tests.editing.project import FILES, folder_of, write_project

EDITS = int(os.environ.get("BLOOMERY_EDITS", 40))
SWAPS = [
    ("classification: pii", "classification: secret"),
    ("classification: pii", "classification: internal"),
    ("city: {type: string,", "city: {type: string, classification: pii,"),
    ("currency_in: USD", "currency_in: GBP"),
    ("currency: EUR}", "currency: NOK}"),
    ("weight: float", "weight: int"),
    ("weight: float", "weight: float\n      extra: date"),
    ("quantity: {type: int", "quantity: {type: float"),
    ("cardinality: many_to_one", "cardinality: one_to_one"),
    ("via: {customer_id: id}", "via: {status: id}"),
    ("from: order, to: customer", "from: line, to: customer"),
    ("week_start: monday", "week_start: sunday"),
    ("expr: cents / 100", "expr: cents / 10"),
    ("LOWER(:email)", "UPPER(:email)"),
    ("accepts: {email: string}", "accepts: {email: int}"),
    ("&row one row each", "&row another grain"),
    ("      status:", "      state:"),
    ("as_of: order_placed_at", "reading: current"),
    ("fx_rates:", "# fx_rates:"),
    ("  contacts:", "  orders:"),
    ("  carrier:", "  contact:"),
    ("target: line", "target: lime"),
    ("SUM(l.quantity)", "MAX(l.sku)"),
]
"""Edits in one place whose effect shows in another."""


def spelled_out(value):
    """Every field, though `==` and `repr` leave places out."""
    if isinstance(value, Location):
        return value.file, value.line, value.column, value.length, value.path, value.text_column
    if dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        return type(value), {each.name: spelled_out(getattr(value, each.name)) for each in fields}
    if isinstance(value, dict):
        return [(key, spelled_out(each)) for key, each in value.items()]
    return [*map(spelled_out, value)] if isinstance(value, tuple | list) else repr(value)


def outcome(files, memory=None):
    progress = folder_of(files, memory).run_stages()
    errors = progress.error.failures if progress.error else ()
    tables = progress.findings.tables if progress.findings else {}
    return {
        "stage": progress.stage,
        "errors": [(each.code, each.message, each.hint, spelled_out(each.at)) for each in errors],
        "ir": spelled_out(progress.ir),
        "facts": {
            (table, name): (facts.privacy[:3], sorted(map(str, facts.currency)))
            for table in tables
            for name, facts in tables[table].columns.items()
        },
    }


def assert_alike(files, memory):
    warm, cold = outcome(files, memory), outcome(files)
    for part in cold:
        assert warm[part] == cold[part]
    return not cold["errors"]


def moved(files, name, place, remark):
    lines = files[name].splitlines(keepends=True)
    lines.insert(place, remark)
    return files | {name: "".join(lines)}


def swapped(files, old, new):
    name = next((name for name in files if old in files[name]), None)
    return files | {name: files[name].replace(old, new, 1)} if name else files


def edited(files, chance):
    name = chance.choices([*files], [len(text) + 300 for text in files.values()])[0]
    text, lines = files[name], files[name].splitlines(keepends=True) or [""]
    place, letter = chance.randrange(len(lines)), chance.randrange(len(text) + 1)
    match chance.choice("mmmmssswwdcxtb"):
        case "m":
            remark = "-- so\n" if name.endswith(".sql") else "# so\n"
            return moved(files, name, place, chance.choice(["\n", remark, remark * 3]))
        case "s":
            return swapped(files, *chance.choice(SWAPS)[:: chance.choice([1, 1, -1])])
        case "w":
            old, new = chance.choices(re.findall(r"\w+", text) or ["a"], k=2)
            return files | {name: text[:letter] + text[letter:].replace(old, new, 1)}
        case "d":
            del lines[place]
        case "c":
            lines.insert(chance.choice([place, len(lines)]), lines[place])
        case "x":
            lines[place : place + 2] = lines[place : place + 2][::-1]
        case "t":
            lines = [text[:letter], chance.choice(" \n\"'{}[]:&*#-\u2028"), text[letter:]]
        case "b":
            blocks = re.split(r"(?m)^(?=  \w+:$|---$)", text)
            blocks.insert(chance.randrange(len(blocks)), blocks.pop(chance.randrange(len(blocks))))
            lines = blocks
    return files | {name: "".join(lines)}


@pytest.mark.parametrize("seed", range(3))
def test_random_edits(seed):
    chance, memory, valid, compiled = random.Random(seed), Memory(), [FILES], 0
    files = FILES
    for _ in range(EDITS):
        files = edited(files, chance)
        if assert_alike(files, memory):
            valid.append(files)
            compiled += 1
        elif chance.random() < 0.8:
            files = chance.choice(valid[-3:])
    assert EDITS / 5 < compiled < EDITS


def test_each_edit_that_reaches_far():
    memory, files = Memory(), FILES
    for old, new in SWAPS:
        assert assert_alike(files, memory)
        for name in (each for each in files if each.endswith(".yaml")):
            files = moved(files, name, 0, "\n")
        assert swapped(files, old, new) != files
        assert_alike(swapped(files, old, new), memory)


def test_a_field_that_is_added_at_the_very_end():
    text = (
        "spec_version: 1\nentities:\n  a:\n    grain: a\n    key: [id]\n    fields:\n      id: int"
    )
    memory = Memory()
    for ending in ("", "\n", "\n\n      more: int\n", "\n  b:", "\n  b:\n      more: int\n", "\n"):
        assert_alike({"specs/a.yaml": text + ending}, memory)


def test_only_what_an_edit_reaches_is_resolved_again(tmp_path, monkeypatch):
    resolved = []

    def noting(owner, name, subject):
        original = getattr(owner, name)

        def noted(*arguments):
            resolved.append(arguments[subject])
            return original(*arguments)

        monkeypatch.setattr(owner, name, noted)

    with remembering():
        read_folder(write_project(tmp_path)).build_ir()
        noting(entities._Sources, "entity", 1)
        noting(marts, "_resolved", 0)
        files = moved(swapped(FILES, "owner: crm", "owner: sales"), "specs/entities.yaml", 0, "\n")
        ir = read_folder(write_project(tmp_path, files)).build_ir()
    # `busy` is the mart of a model, whose entity is made anew from its reused query.
    assert set(resolved) == {"customer", "customers", "lines", "big_lines", "orders", "busy"}
    assert spelled_out(ir) == spelled_out(read_folder(tmp_path).build_ir())
