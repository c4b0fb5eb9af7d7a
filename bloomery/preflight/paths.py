"""JSON paths at which no row of a source has a value."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from sqlglot import exp

from bloomery.preflight.readers import SourceUse, placed_paths
from bloomery.preflight.sample import Sample
from bloomery_core.base.errors import SpecWarning
from bloomery_core.ir.entities import Mapping
from bloomery_core.ir.hidden_paths import Steps, beyond
from bloomery_core.ir.terms import SourcePath
from bloomery_core.lower import sql
from bloomery_core.lower.mapping.layers import Layers, Rows
from bloomery_core.lower.mapping.source_row import SourceRow

_DOCUMENTS = 500
"""Those in which the nearest key is looked for."""


def absent_paths(use: SourceUse, mapping: Mapping, sample: Sample) -> Iterator[SpecWarning]:
    """A path that the sample lacks is sought in the whole table, since it may just be rare."""
    array = mapping.each
    places = dict(reversed([*placed_paths(mapping)]))
    paths = [
        path
        for path in reversed(places)
        if (path.steps or path == array) and (column := _column(path, array))
        if column not in sample.missing
    ]
    if not paths:
        return
    ctes, values = _values(use, paths, array)
    counts = sql.unnamed((exp.Count(this=value) for value in values), next(reversed(ctes)))
    [found] = sample.rows(sql.with_ctes(ctes, counts))
    absent = [path for path, count in zip(paths, found, strict=True) if not count]
    if array in absent:  # and so all that is inside its elements
        absent = [path for path in absent if path.column]
    for path in absent:
        ctes, [value] = _values(use, [path], array)
        anywhere = sql.unnamed([1], next(reversed(ctes)), sql.not_null(value)).limit(1)
        if not sample.tables.run(sql.with_ctes(ctes, anywhere)):
            what = "an element" if path == array else "a value"
            yield SpecWarning(
                "AbsentPath",
                f"no row of {mapping.source} has {what} at {path}",
                places[path],
                _nearest_key(use, path, array, sample) or "correct the path, if it is misspelt",
            )


def _column(path: SourcePath, array: SourcePath | None) -> str | None:
    return path.column or (array.column if array else None)


def _values(
    use: SourceUse, paths: Sequence[SourcePath], array: SourcePath | None
) -> tuple[dict[str, exp.Query], list[exp.Expr]]:
    """CTEs, and the text at each path in the last of them, just as a build reads it."""
    layers, rows = Layers("", "extracted"), Rows(use.table)
    row = SourceRow(layers, rows, {_column(path, array): "json" for path in paths})
    if array and any(path == array or not path.column for path in paths):
        row.expand(array)
    values = [row.position() if path == array else row.text(path) for path in paths]
    return layers.ctes(rows), values


def _nearest_key(
    use: SourceUse, path: SourcePath, array: SourcePath | None, sample: Sample
) -> str | None:
    """Only a near miss is named, and none inside a private value: keys can be data too."""
    column = str(_column(path, array))
    to_element: Steps = (*array.steps, None) if array and not path.column else ()
    steps = (*to_element, *path.steps)
    ctes, [text] = _values(use, [SourcePath(column)], None)
    texts = sql.unnamed([text], next(reversed(ctes)), sql.not_null(text.copy())).limit(_DOCUMENTS)
    nodes = [*_parsed(sample.rows(sql.with_ctes(ctes, texts)))]
    if not nodes:
        return f"no row of the sample has JSON in {column}"
    for depth, step in enumerate(steps):
        if inside := [child for node in nodes for child in _children(node, step)]:
            nodes = inside
            continue
        if not isinstance(step, str):
            return None
        holder = (column.lower(), *(s.lower() if isinstance(s, str) else s for s in steps[:depth]))
        if any(beyond(each, holder) == () for each in use.private):
            return None
        keys = {key.lower(): key for node in nodes if isinstance(node, dict) for key in node}
        if near := get_close_matches(step.lower(), sorted(keys), n=1):
            return f"for '{step}', did you mean '{keys[near[0]]}'?"
        is_array = all(isinstance(node, list) for node in nodes)
        return (
            f"an array comes before '{step}'; add a position, or use `each`" if is_array else None
        )
    return "it is there, and always null"


def _parsed(rows: Sequence[Sequence[str]]) -> Iterator[Any]:
    for (text,) in rows:
        with suppress(ValueError, RecursionError):
            yield json.loads(text)


def _children(node: Any, step: str | int | None) -> list[Any]:
    if isinstance(step, str):
        return [node[step]] if isinstance(node, dict) and step in node else []
    if not isinstance(node, list):
        return []
    return node if step is None else node[step : step + 1]
