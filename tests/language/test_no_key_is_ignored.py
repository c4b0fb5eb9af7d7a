"""Each key of the spec models, and each of its choices, changes what some sample compiles to.

This shows that a key is read, not that it does the right thing. An edit counts only if the result
still parses, and of an error or a warning only the code counts, since a message may just echo it.
"""

import json
import re
from collections import defaultdict
from contextlib import suppress
from functools import cache
from inspect import get_annotations
from itertools import combinations
from pathlib import Path
from typing import Literal, get_args, get_origin

import pytest
import yaml

from bloomery import DefaultNaming, LruManifestHydrator, MetricFlowPlanner, MetricRequest
from bloomery.errors import BloomeryError, PlannerError, SpecParseError
from bloomery.targets.compile import artifacts_of
from bloomery_core.compiler import build_project_ir
from bloomery_core.project.steps.assembly import assemble_registry
from bloomery_core.spec import load_project
from bloomery_core.spec.loader import load_model
from bloomery_core.spec.marts import SummaryAggregation
from bloomery_core.spec.model import SpecModel
from bloomery_core.spec.project import DOCUMENTS
from tests.steps.projects import manifest

# These change no model, answer or refusal.
INERT = {
    "Catalog.vertical",
    # Only `plan`, lineage or the docs page read these.
    "CanonicalFieldSpec.id",
    "MetricSpec.id",
    "TemplateSpec.owner",
    "WiringSpec.id",
}
ALIKE = {
    # Both upsert by key; a rollup is rebuilt with either.
    *(
        (f"{model}Spec.materialization", "incremental_by_key", "incremental_by_partition")
        for model in ("Entity", "Mart", "Rollup")
    ),
    # No set of keys parses with both: one of the two needs `p` or `order_by`.
    *(
        ("SummaryColumnSpec.agg", *pair)
        for pair in combinations(get_args(SummaryAggregation), 2)
        if "percentile" in pair
        or ({"first", "last"} & {*pair} and {*pair} - {"first", "last", "string_agg"})
    ),
    # Without a `repair` beside it this choice does not parse, and with one no other does.
    *(("RuleSpec.on_fail", other, "repair") for other in ("flag", "quarantine", "fail")),
}

STEPS = assemble_registry(
    {
        "steps/less.sql": ":v - :by",
        "steps/less.yaml": manifest(
            "less",
            "sql_macro",
            {"v": "int"},
            accepts={"v": "int"},
            parameters={"by": {"type": "int", "default": 1}},
        ),
        "steps/draw.sql": "SELECT id FROM items WHERE id + :seed > :least",
        "steps/draw.yaml": manifest(
            "draw",
            "sql_model",
            {"id": "int"},
            determinism="seeded",
            inputs={"items": {"grain": "item"}},
            parameters={"least": {"type": "int", "default": 0}},
        ),
    },
    "steps",
)
WRITTEN = yaml.safe_load(Path(__file__).with_name("samples.yaml").read_text("utf-8"))
SAMPLES = json.loads(json.dumps(WRITTEN, default=str))
PLANNER = MetricFlowPlanner(LruManifestHydrator(DefaultNaming()))
REMOVED = object()


def parts_of(annotation):
    yield annotation
    if get_origin(annotation) is not Literal:
        for argument in get_args(annotation):
            yield from parts_of(argument)


def name_of(model, field):
    """By the class that declares the key."""
    owner = next(each for each in model.__mro__ if field in get_annotations(each))
    return f"{owner.__name__}.{field.removesuffix('_')}"


def keys_under(model):
    """Each key and its choices. A key that can hold only one value has nothing to say."""
    for field, info in model.model_fields.items():
        parts = list(parts_of(info.annotation))
        choices = [one for part in parts if get_origin(part) is Literal for one in get_args(part)]
        if not field.endswith("_version") and (len(choices) != 1 or info.default is None):
            yield name_of(model, field), choices
        for part in parts:
            if get_origin(part) is None and isinstance(part, type) and issubclass(part, SpecModel):
                yield from keys_under(part)


# Tests move no IR, by design. `tests/shell/test_spec_tests.py` tries their keys.
COMPILED = [model for kind, model in DOCUMENTS.items() if kind != "tests"]
KEYS = {name: choices for model in COMPILED for name, choices in keys_under(model)}


def uses(parsed, written, path):
    if isinstance(parsed, SpecModel) and isinstance(written, dict):
        for field in type(parsed).model_fields:
            if (key := field.removesuffix("_")) in written:
                yield name_of(type(parsed), field), (*path, key)
                yield from uses(getattr(parsed, field), written[key], (*path, key))
    elif isinstance(written, dict | list):
        for slot in slots(written):
            yield from uses(parsed[slot], written[slot], (*path, slot))


def slots(container):
    return list(container) if isinstance(container, dict) else range(len(container))


@cache
def places():
    found = defaultdict(list)
    for sample, documents in SAMPLES.items():
        for number, written in enumerate(documents):
            [model] = (m for m in DOCUMENTS.values() if next(iter(written)) in m.model_fields)
            for name, path in uses(parsed(model, written), written, (number,)):
                found[name].append((SAMPLES[sample], path))
    return found


def parsed(model, written):
    return load_model(model, json.dumps(written), "sample")


def replaced(value, path, new):
    slot, *rest = path
    copy = value.copy()
    copy[slot] = replaced(value[slot], rest, new) if rest else new
    if copy[slot] is REMOVED:
        del copy[slot]
    return copy


def others(value):
    """Values of the same shape."""
    if isinstance(value, dict | list):
        for slot in slots(value):
            yield from (replaced(value, [slot], other) for other in others(value[slot]))
    else:
        text = str(value)
        yield re.sub(r"\d(?=\D*$)", lambda digit: str(int(digit[0]) + 1), text)
        yield from (f"{text}x", "NOK", "float")


def text_of(documents):
    return "\n---\n".join(map(json.dumps, documents))


@cache
def compiled(text):
    """The IR, if there is one, and the codes of the errors or warnings."""
    project = load_project({"specs.yaml": text})
    try:
        ir = build_project_ir(project, steps=STEPS)
    except BloomeryError as error:
        return None, [each.code for each in error.failures]
    return ir, [each.code for each in ir.warnings]


@cache
def answers(text):
    ir, plans = compiled(text)[0], []
    for metric in ir.metrics:
        with suppress(PlannerError):
            request = MetricRequest([metric.name], ["day"])
            plans.append(PLANNER.plan(ir, request, dialect="duckdb").sql)
    return plans


@cache
def files(text):
    """On Trino, the one engine that partitions. The project's own hash would follow any edit."""
    artifacts = artifacts_of(compiled(text)[0], "dbt", "trino", DefaultNaming())
    return [(each.path, each.content) for each in artifacts if each.path != "fingerprint.txt"]


def differ(first, second):
    texts = text_of(first), text_of(second)
    try:
        (ir, codes), (other_ir, other_codes) = map(compiled, texts)
    except SpecParseError:
        return False
    if codes != other_codes or not (ir and other_ir):
        return codes != other_codes
    return any(stage(texts[0]) != stage(texts[1]) for stage in (answers, files))


def edits(name):
    for documents, path in places()[name]:
        value = documents
        for slot in path:
            value = value[slot]
        for new in (REMOVED, *(KEYS[name] or others(value))):
            yield documents, replaced(documents, path, new)


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_sample_compiles(sample):
    ir, codes = compiled(text_of(SAMPLES[sample]))
    assert ir, codes


def test_the_samples_use_every_key():
    assert KEYS.keys() - places().keys() == set()


def test_every_key_changes_something():
    inert = {name for name in KEYS if not any(differ(*edit) for edit in edits(name))}
    assert inert == INERT


def test_any_two_choices_differ_somewhere():
    alike = {
        (name, first, second)
        for name, choices in KEYS.items()
        for first, second in combinations(choices, 2)
        if not any(
            differ(replaced(documents, path, first), replaced(documents, path, second))
            for documents, path in places()[name]
        )
    }
    assert alike == ALIKE
