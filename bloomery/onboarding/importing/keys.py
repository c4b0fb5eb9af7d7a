"""Finds a table's key: in its tests and settings, or else by name. The data must bear it out."""

import re
from collections.abc import Iterator, Sequence

from bloomery.onboarding.importing.drafts import Draft, Key
from bloomery.onboarding.importing.manifest import needs
from bloomery.onboarding.importing.originals import Originals
from bloomery.onboarding.importing.report import ModelForm
from bloomery.onboarding.importing.staging import source_column
from bloomery.onboarding.names import plural
from bloomery_core.base import types


def find_key(draft: Draft, originals: Originals) -> Key:
    node = draft.node
    tests = [each for each in node.tests if each.is_plain and each.column]
    # A key blocks, so a column whose tests only warn cannot be in one.
    lenient = {
        draft.column(each.column)
        for each in tests
        if each.kind in ("unique", "not_null") and not each.blocks
    }
    filled = {draft.column(each.column) for each in tests if each.kind == "not_null"}
    found = []
    for written, reason in _candidates(draft, originals):
        columns = tuple(filter(None, map(draft.column, written)))
        if len(columns) < len(written) or not lenient.isdisjoint(columns):
            continue
        subject = f"its key is {' and '.join(columns)}"
        if reason:
            doubt = f"{subject}, {reason}; a repeat or a NULL now stops a build"
        else:
            doubt = f"{subject}, which dbt lets be NULL; a NULL now stops a build"
        is_sure = not reason and (filled.issuperset(columns) or node.kind == "snapshot")
        found.append(Key(columns, not reason, None if is_sure else doubt))
    surest_first = sorted(found, key=lambda key: key.doubt is not None)
    return next((key for key in surest_first if _holds(key.columns, draft, originals)), Key())


def has_only_finite_floats(draft: Draft, originals: Originals) -> bool:
    """An entity refuses infinities and NaN."""
    node, quote = draft.node, originals.dialect.quote
    floats = (quote(each.name) for each in originals.columns(node) if each.type == types.FLOAT)
    odd = " OR ".join(f"ABS({each}) > 1e308 OR {each} <> {each}" for each in floats)
    query = f"SELECT 1 FROM {originals.handle[node]} WHERE {odd} LIMIT 1"
    return not (odd and originals.fetch(query, [node]))


def _candidates(draft: Draft, originals: Originals) -> Iterator[tuple[Sequence[str], str | None]]:
    """Each with the reason to take it, unless a test or a constraint says that it is unique."""
    node = draft.node
    for test in (each for each in node.tests if each.is_plain and each.blocks):
        if test.kind == "unique" and test.column:
            yield [test.column], None
        elif test.kind == "unique_combination_of_columns":
            yield test.arguments.get("combination_of_columns") or [""], None
    for name, column in node.data["columns"].items():
        if any(each["type"] == "primary_key" for each in column.get("constraints", ())):
            yield [name], None
    for each in node.data.get("constraints", ()):
        if each["type"] == "primary_key" and each["columns"]:
            yield each["columns"], None
    if node.kind == "snapshot":
        names = node.config.get("snapshot_meta_column_names") or {}
        yield [names.get("dbt_scd_id") or "dbt_scd_id"], None
    elif node.unique_key:
        yield node.unique_key, "as `unique_key` says"
    for model in originals.manifest.data["semantic_models"].values():
        for each in model["entities"] if node.id in needs(model) else ():
            if each["type"] == "primary":
                yield [each["expr"] or each["name"]], "as its semantic model says"
    if draft.form == ModelForm.ENTITY:
        for name, field in draft.fields.items():
            if {name.lower(), source_column(name, field)} & _id_names(draft):
                yield [name], "by its name and today's rows"
        yield from ((key, "as in its source") for key in draft.shape.keys if key)
    elif any(each.kind in ("not_null", "accepted_values", "relationships") for each in node.tests):
        yield from ((key, "by its query") for key in draft.shape.keys if key)


def _id_names(draft: Draft) -> set[str]:
    """`id`, and `line_id` or `order_line_id` in a table such as `stg_order_lines`."""
    table = re.sub("_tmp$|_data$", "", draft.node.name.lower())
    nouns = (name[:-3] for name in map(str.lower, draft.fields) if name.endswith("_id"))
    ends = (n for n in nouns if re.search(rf"(^|[_.])({n}|{plural(n or 'x')})$", table))
    return {"id", *(f"{noun}_id" for noun in ends)}


def _holds(key: Sequence[str], draft: Draft, originals: Originals) -> bool:
    if any(draft.shape.columns[name] in (types.FLOAT, types.VARIANT) for name in key):
        return False
    node = draft.node
    theirs = {each.name.lower(): each.name for each in originals.columns(node)}
    columns = [originals.dialect.quote(theirs[name.lower()]) for name in key]
    return not originals.fetch(
        f"SELECT 1 FROM {originals.handle[node]} GROUP BY {', '.join(columns)} "
        f"HAVING COUNT(*) > 1 OR {' OR '.join(f'{each} IS NULL' for each in columns)} LIMIT 1",
        [node],
    )
