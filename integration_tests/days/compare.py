"""Reads a story's tables, and holds them against the model."""

import json
from collections import Counter
from datetime import datetime


def assert_agrees(fetch, name, model):
    """`fetch` gives the rows of a query."""
    rules = model.rules
    assert _entity(fetch, name, rules.history) == model.entity(), f"silver.{name}"
    if rules.quarantine:
        rejects = fetch(f"select raw, failed_rules, resolved_at from silver.{name}__reject")
        still_open = Counter(
            (_seq(raw), _names(failed, name)) for raw, failed, resolved in rejects if not resolved
        )
        # A refresh drops departed rows from the ledger, and leaves their rejects to be replayed.
        strays = {seq for seq, _ in still_open - model.open_rejects()}
        assert not model.open_rejects() - still_open, f"open rejects of {name}"
        assert strays <= model.stray_rejects, f"resolved rejects of {name}"
        assert {_seq(raw) for raw, *_ in rejects} == model.ever_rejected, f"all rejects of {name}"


def counts(fetch):
    """`Model.counts` for each entity."""
    kinds = ("evaluated", "quarantined", "deduped", "excluded", "failed")
    totals = ", ".join(f"sum(rows_{kind})" for kind in kinds)
    rows = fetch(f"select entity, {totals} from gold.mart_data_quality group by entity")
    return {entity: tuple(numbers) for entity, *numbers in rows}


def _entity(fetch, name, history):
    values = "k, seq, n, usd, tag, day, parent"
    if history is None:
        rows = fetch(f"select {values}, _quality_flags, _quality_ok from silver.{name}")
        assert all(is_ok == (not flags) for *_, flags, is_ok in rows)
        return Counter((*row, _names(flags, name)) for *row, flags, _ in rows)
    rows = fetch(f"select {values}, valid_from, valid_to from silver.{name} order by valid_from")
    if history == "dated":
        return Counter((*row, start.date(), end and end.date()) for *row, start, end in rows)
    versions, ends = Counter(), {}
    for *row, start, end in rows:
        earlier = ends.setdefault(row[0], [])
        assert start >= earlier[-1] if earlier else start == datetime(1970, 1, 1)
        versions[*row, len(earlier), end is None, earlier[-1:] == [start]] += 1
        earlier.append(end)
    return versions


def _names(rules, entity):
    assert list(rules) == sorted(rules)
    return tuple(sorted(rule.removeprefix(f"{entity}_") for rule in rules))


def _seq(raw):
    return int((json.loads(raw) if isinstance(raw, str) else raw)["seq"])
