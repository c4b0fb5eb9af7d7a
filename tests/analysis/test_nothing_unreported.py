"""No edit changes a model's SQL without `plan` reporting a change to it or to what it reads."""

import re
from functools import cache

from hypothesis import HealthCheck, given, reject, settings, strategies as st

from bloomery import DefaultNaming, build_project_ir, load_project, plan
from bloomery.errors import BloomeryError
from bloomery_core.lower.project import lower_project
from tests.analysis.edits import EDITS
from tests.analysis.shop import edited

ALIKE = [
    ["sum", "min", "max", "count"],
    ["flag", "quarantine", "fail"],
    ["trim", "lower", "upper"],
    ["int", "string"],
    ["many_to_one", "one_to_one"],
    ["eq", "ne", "in", "not_in"],
    ["incremental_by_key", "full"],
    ["order_id", "customer_id", "quantity"],
    ["*", "+", "/"],
]
TOKEN = re.compile(r"\w+|[*+/]")


@st.composite
def versions(draw):
    """The shop after up to two listed edits; then after one more, or after a slip of one token."""
    names = draw(st.lists(st.sampled_from(list(EDITS)), min_size=1, max_size=3, unique=True))
    edits = [EDITS[name][0] for name in names]
    try:
        old, new = (edited(*sum(chosen, ())) for chosen in (edits[1:], edits))
    except AssertionError:  # one edit removed the text that another changes
        reject()
    if draw(st.booleans()):
        token, slip = draw(st.sampled_from(list(slips(old))))
        new = old[: token.start()] + slip + old[token.end() :]
    return draw(st.permutations([old, new]))


def slips(text):
    for token in TOKEN.finditer(text):
        word = token[0]
        if word.isdigit() and "_version" not in text[token.start() - 12 : token.start()]:
            yield token, str(int(word) + 1)
        elif text[token.start() - 1] in ".'":
            yield token, f"{word}x"
        else:
            yield from ((token, other) for words in ALIKE if word in words for other in words)


@cache
def compiled(text):
    ir = build_project_ir(load_project({"shop.yaml": text}))
    return ir, {each.name: each for each in lower_project(ir, DefaultNaming()).relations}


def owners(found):
    """The published tables that a plan names."""
    for change in found.changes:
        kind, _, name = change.subject.partition(":")
        yield change.entity or (f"mart_{name}" if kind in ("mart", "rollup") else name)


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(versions())
def test_no_edit_that_changes_sql_goes_unreported(texts):
    try:
        (old, before), (new, after) = map(compiled, texts)
        found = plan(old, new)
    except BloomeryError:
        reject()
    changed = [
        after.get(name) or before[name]
        for name in before | after
        if before.get(name) != after.get(name)
    ]
    assert found.has_changes or not changed
    named = set(owners(found))
    for entity in {relation.subject for relation in changed} & new.entity_named.keys() - named:
        # Its own specs are as they were, so the edit is to a parent that it is checked against.
        links = [link for link in new.relationships if entity in (link.from_entity, link.to_entity)]
        assert any(named & {link.name, link.from_entity, link.to_entity} for link in links)
