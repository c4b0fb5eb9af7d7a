"""Seeded damage to the sample project."""

import copy
import json
import random
import re

import yaml

from tests.compiler.sample import SAMPLE

DOCUMENTS = list(yaml.safe_load_all(SAMPLE))
ODD_VALUES = [
    *(None, True, 0, -1, 1.5, 10**40, [], {}, [[]], {"a": {}}),
    *("", " ", "'", '"', "{{ x }}", "a.b", "é", "@", "$", "1e999", "x" * 70),
    *("string", "int", "float", "bool", "date", "timestamp", "variant", "decimal(38,38)"),
    *("full", "incremental_by_key", "type1", "one_to_one", "one_to_many", "secret", "median"),
]
ODD_NAMES = [
    *("select", "order", "Id", "_x", "source", "child", "rule", "key", "all", "count", "year"),
    *("difference", "valid_from", "raw", "mapping", "judged", "date_day", "größe", "n" * 62),
]


def _slots(node):
    """Every container, with each key or position in it."""
    for slot in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, slot
        if isinstance(node[slot], dict | list):
            yield from _slots(node[slot])


_ENTRIES = [(slot, parent[slot]) for each in DOCUMENTS for parent, slot in _slots(each)]
_NAMES = sorted(
    {name for entity in DOCUMENTS[1]["entities"].values() for name in entity["fields"]}
    | {*DOCUMENTS[1]["entities"], "lines", "revenue", "totals", "referrer", "ordered"}
)


def mutated(seed):
    """The sample's documents, with one or two changes."""
    rng, documents = random.Random(seed), copy.deepcopy(DOCUMENTS)
    for _ in range(rng.choice((1, 1, 2))):
        if rng.random() < 0.15:
            old, new = rng.choice(_NAMES), rng.choice(ODD_NAMES + _NAMES)
            documents = json.loads(re.sub(rf"\b{old}\b", new, json.dumps(documents)))
        else:
            _change(*rng.choice([each for one in documents for each in _slots(one)]), rng)
    return documents


def _change(parent, slot, rng):
    alike = [value for key, value in _ENTRIES if key == slot] or ODD_VALUES
    match rng.randrange(6):
        case 0:
            del parent[slot]
        case 1:
            parent[slot] = copy.deepcopy(rng.choice(ODD_VALUES))
        case 2:
            parent[slot] = rng.choice(_NAMES)
        case 3 if isinstance(parent, list):
            parent.append(copy.deepcopy(parent[slot]))
        case 3:
            # An entry of some map that shares a key with this one, so it has a chance to fit.
            donors = [each for one in DOCUMENTS for each, key in _slots(one) if key == slot]
            parent.update([copy.deepcopy(rng.choice(list(rng.choice(donors or [parent]).items())))])
        case _:
            parent[slot] = copy.deepcopy(rng.choice(alike))


def as_text(documents):
    return "\n---\n".join(json.dumps(each, indent=1, ensure_ascii=False) for each in documents)


def garbled(seed):
    """The sample's text, with a few characters replaced."""
    rng = random.Random(seed)
    start = rng.randrange(len(SAMPLE))
    inserted = rng.choice(
        ["", "\n", "  ", "<<: ", "*a", "&a ", "!", "? ", "|", *"[]{}(),:'\"#-\\\t"]
    )
    return SAMPLE[:start] + inserted + SAMPLE[start + rng.randrange(4) :]
