"""Finds the fields that identify a row. Much is unique by chance, so names set the order."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from math import prod

from bloomery.drafting import vocabulary
from bloomery.drafting.model import Entity, Field, Statistics
from bloomery.drafting.profiles import Profiler
from bloomery.names import unused
from bloomery_core import types
from bloomery_core.ir.entities import LOAD_ID, SOURCE_ROW_ID

_MOST_TRIES = 40
_WIDEST_KEY = 4
_MOST_PARTS = 10


def find_key(entity: Entity, profiler: Profiler) -> None:
    """The key stays empty if nothing tells the rows apart."""
    profiler.progress.begin(f"looking for the key of {entity.table}")
    own = next((field for field in entity.fields if _is_own_id(entity, field)), None)
    if own and _is_unique_in_each_load(entity, own, profiler):
        entity.key, entity.needs_dedupe = (own,), True
        entity.key_evidence = "unique within each load, never empty"
        entity.question = (
            f"{own.name} repeats across loads, so the draft keeps each one's latest row. "
            "If the files number their rows independently, choose another key"
        )
        return

    candidates = islice(_candidates(entity), _MOST_TRIES)
    if key := next((each for each in candidates if _is_unique(entity, each, profiler)), None):
        entity.key = key
        together = " together" if len(key) > 1 else ""
        entity.key_evidence = f"unique{together} and never empty in all {entity.rows:,} rows"
    elif entity.has_ingestion:
        name = unused("source_row", [field.name for field in entity.fields])
        row_id = profiler.field(name, SOURCE_ROW_ID, types.STRING)
        row_id.statistics = Statistics(entity.rows, entity.rows)
        entity.fields.insert(0, row_id)
        entity.key, entity.key_evidence = (row_id,), "no columns are unique, so the row's place is"

    if own and entity.key and own not in entity.key and vocabulary.subject(own.word) == "":
        found = own.statistics
        entity.question = (
            f"{own.name} cannot be the key: it has {found.distinct:,} values in {entity.rows:,} "
            f"rows, {entity.rows - found.filled:,} of them empty. If rows repeat by mistake, the "
            "sums are too high: make it the key and add `dedupe`"
        )


def _candidates(entity: Entity) -> Iterator[tuple[Field, ...]]:
    usable = [
        field
        for field in entity.fields
        if field.statistics.filled == entity.rows
        and isinstance(field.type, (types.StringType, types.IntType, *types.TEMPORAL))
    ]
    named = sorted(filter(_is_identifying, usable), key=lambda field: _rank(entity, field))
    times = [field for field in usable if isinstance(field.type, types.TEMPORAL)]
    labels = [
        field
        for field in usable
        if field.type == types.STRING and field not in named and not field.question
    ]
    # A label that hardly repeats is free text, unless it leads the table.
    labels = [
        f for f in labels if f is entity.fields[0] or 2 * f.statistics.distinct <= entity.rows + 2
    ]
    tried: set[frozenset[Field]] = set()
    for pool in (named, [*named, *times, *labels]):
        for width in range(1, _WIDEST_KEY + 1):
            for key in combinations(pool[:_MOST_PARTS], width):
                could_be = prod(field.statistics.distinct for field in key) >= entity.rows
                if could_be and frozenset(key) not in tried:
                    tried.add(frozenset(key))
                    yield tuple(sorted(key, key=entity.fields.index))


def _is_identifying(field: Field) -> bool:
    return bool(vocabulary.IDENTIFIER.search(field.word) or vocabulary.POSITION.search(field.word))


def _is_own_id(entity: Entity, field: Field) -> bool:
    is_named_so = vocabulary.subject(field.word) in ("", entity.name, entity.name.split("_")[-1])
    return is_named_so and bool(vocabulary.IDENTIFIER.search(field.word))


def _rank(entity: Entity, field: Field) -> int:
    """The table's own id; its first column; a position, which pairs up with that; the rest."""
    tests = (
        _is_own_id(entity, field),
        field is entity.fields[0],
        vocabulary.POSITION.search(field.word),
    )
    return next((rank for rank, holds in enumerate(tests) if holds), len(tests))


def _is_unique(entity: Entity, key: Sequence[Field], profiler: Profiler) -> bool:
    return len(key) == 1 or _distinct(entity, [field.sql for field in key], profiler) == entity.rows


def _is_unique_in_each_load(entity: Entity, field: Field, profiler: Profiler) -> bool:
    """And only there: it repeats in the table as a whole."""
    found = field.statistics
    could_be = entity.has_ingestion and found.distinct < found.filled == entity.rows
    return could_be and _distinct(entity, [field.sql, LOAD_ID], profiler) == entity.rows


def _distinct(entity: Entity, values: Sequence[str], profiler: Profiler) -> int:
    outputs = ", ".join(f"{value} AS v{position}" for position, value in enumerate(values))
    return profiler.count(f"(SELECT DISTINCT {outputs} FROM {entity.table}) AS found")
