"""Finds the fields that identify a row.

Much is unique by chance, and the next file would break such a key. So a key needs a name that
says what it is, or too many rows for chance, or another table that refers to it.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, islice
from math import prod

from bloomery.onboarding.drafting import vocabulary
from bloomery.onboarding.drafting.model import Entity, Field, Statistics
from bloomery.onboarding.drafting.profiles import Profiler
from bloomery_core.base import types
from bloomery_core.base.naming import unused
from bloomery_core.ir.entities import LOAD_ID, SOURCE_ROW_ID

Key = tuple[Field, ...]

_MOST_TRIES = 40
_WIDEST_KEY = 4
_MOST_PARTS = 10
_MANY_ROWS = 200
_FEWEST_PERIODS = 12
_TELLING_REPEATS = 7
"""Where chance would give so many repeats, it gives none once in a thousand tables."""
_UNIVERSAL_IDS = ("id", "uuid", "guid", "pk")


def find_key(entity: Entity, others: Collection[str], profiler: Profiler) -> None:
    """`others` names the project's other entities. The key stays empty if nothing is unique."""
    profiler.progress.begin(f"looking for the key of {entity.table}")
    own = next((field for field in entity.fields if is_own_id(entity, field)), None)
    is_per_load = own is not None and _is_unique_in_each_load(entity, own, profiler)
    if own and is_per_load and _is_delivered_again(entity, own, profiler):
        entity.key, entity.needs_dedupe = (own,), True
        entity.key_evidence = "unique within each load, never empty"
        entity.question = (
            f"{own.name} repeats across loads, so the draft keeps each one's latest row. "
            "If the files number their rows independently, choose another key"
        )
        return

    candidates = list(islice(_candidates(entity), _MOST_TRIES))
    sure = [key for key in candidates if _is_no_chance(entity, key, others)]
    ordered = dict.fromkeys([*sure, *candidates])
    if key := next((each for each in ordered if _is_unique(entity, each, profiler)), None):
        entity.key, entity.is_key_sure = key, key in sure
        together = " together" if len(key) > 1 else ""
        entity.key_evidence = f"unique{together} and never empty in all {entity.rows:,} rows"
    if not is_per_load:
        _find_lines(entity, own)
    if own and own not in entity.key and own.word in _UNIVERSAL_IDS:
        found = own.statistics
        entity.question = (
            f"{own.name} cannot be the key: it has {found.distinct:,} values in {entity.rows:,} "
            f"rows, {entity.rows - found.filled:,} of them empty. If rows repeat by mistake, the "
            "sums are too high: make it the key and add `dedupe`"
        )


def settle_key(entity: Entity, is_referred_to: bool, profiler: Profiler) -> None:
    """A key that nothing confirmed gives way to the row's place, where the table has one."""
    if entity.key and (entity.is_key_sure or is_referred_to):
        return
    names = " and ".join(field.name for field in entity.key)
    if not entity.has_ingestion:
        entity.question = entity.question or f"{names} may be unique by chance. Check the key"
        return
    name = unused("source_row", [field.name for field in entity.fields])
    row_id = profiler.field(name, SOURCE_ROW_ID, types.STRING)
    row_id.statistics = Statistics(entity.rows, entity.rows)
    entity.fields.insert(0, row_id)
    why = f"{names} may be unique by chance" if names else "no columns are unique"
    entity.key, entity.key_evidence = (row_id,), f"the row's place in its file, as {why}"


def numbers_documents(field: Field) -> bool:
    """`invoice_no`, a bare `order`, or values such as `#1001`."""
    is_numbered = bool(field.examples) and all(re.fullmatch(r"#\d+", x) for x in field.examples)
    thing = vocabulary.subject(field.word)
    return is_numbered or bool(vocabulary.DOCUMENT.fullmatch(thing))


def _find_lines(entity: Entity, own: Field | None) -> None:
    """An export of orders often has a row for each of their lines."""
    is_document = vocabulary.DOCUMENT.search(entity.name) and not vocabulary.LINE.search(
        entity.name
    )
    repeating = [
        field
        for field in entity.fields
        if field.statistics.distinct < field.statistics.filled
        if is_own_id(entity, field) or (is_document and numbers_documents(field))
    ]
    is_whole = own is None or own.statistics.filled in (0, entity.rows)
    has_own_key = entity.key == (own,)
    entity.has_lines = not is_whole or any(
        is_own_id(entity, field) or not has_own_key for field in repeating
    )
    entity.repeated_id = own if is_whole and own in repeating else None


def _candidates(entity: Entity) -> Iterator[Key]:
    """Those that have values enough to be unique, the likeliest first."""
    usable = [
        field
        for field in entity.fields
        if field.statistics.filled == entity.rows
        and isinstance(field.type, (types.StringType, types.IntType, *types.TEMPORAL))
        and not field.is_secret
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
    for pool in (named, list(dict.fromkeys([*named, *times, *labels]))):
        for width in range(1, _WIDEST_KEY + 1):
            for key in combinations(pool[:_MOST_PARTS], width):
                could_be = _room(key) >= entity.rows
                is_padded = width > 1 and not _is_numbered_line(key) and _has_spare(entity, key)
                if could_be and not is_padded and frozenset(key) not in tried:
                    tried.add(frozenset(key))
                    yield tuple(sorted(key, key=entity.fields.index))


def _room(key: Key) -> int:
    return prod(field.statistics.distinct for field in key)


def _has_spare(entity: Entity, key: Key) -> bool:
    """Whether a part is unique alone, or tells no two rows apart."""
    return any(field.statistics.distinct in (1, entity.rows) for field in key)


def _is_no_chance(entity: Entity, key: Key, others: Collection[str]) -> bool:
    if len(key) == 1:
        return _is_sure_alone(entity, key[0], others)
    if _is_numbered_line(key):
        return True
    repeats = entity.rows * (entity.rows - 1) / 2 / max(_room(key), 1)
    is_leading = set(key) == set(entity.fields[: len(key)])
    ids = [field for field in key if _is_identifying(field)]
    if len(ids) == len(key) and is_leading and repeats >= _TELLING_REPEATS:
        return True
    # A row for each thing on each date.
    is_grid = _room(key) == entity.rows and is_leading and bool(ids)
    return is_grid or (2 * entity.rows >= _room(key) and repeats >= _TELLING_REPEATS)


def _is_sure_alone(entity: Entity, field: Field, others: Collection[str]) -> bool:
    is_first, rest = field is entity.fields[0], [f for f in entity.fields if f is not field]
    if isinstance(field.type, types.TEMPORAL):
        is_series = is_first and all(isinstance(each.type, types.NUMERIC) for each in rest)
        return is_series and entity.rows >= _FEWEST_PERIODS
    if field.word in _UNIVERSAL_IDS:
        return True
    if not vocabulary.IDENTIFIER.search(field.word) or _is_line_number(field):
        return False
    if any(_is_numbered_line((field, each)) for each in rest):
        return False
    if is_own_id(entity, field):
        return True
    thing = vocabulary.subject(field.word) or field.word
    if _counts_rows(entity, field) or any(vocabulary.is_short_for(thing, x) for x in others):
        return False
    if vocabulary.RECURRING.search(thing):
        return vocabulary.are_alike(thing, entity.name)
    has_lines = vocabulary.LINE.search(entity.name) or any(
        words.search(each.word)
        for each in rest
        for words in (vocabulary.PRODUCT, vocabulary.AMOUNT)
    )
    return is_first and (entity.rows >= _MANY_ROWS or not has_lines)


def _is_identifying(field: Field) -> bool:
    return bool(vocabulary.IDENTIFIER.search(field.word) or vocabulary.POSITION.search(field.word))


def _is_line_number(field: Field) -> bool:
    is_named = any(map(vocabulary.POSITION.search, (field.word, vocabulary.subject(field.word))))
    is_small = field.type == types.INT and (field.statistics.lowest or 0) <= 10
    return is_named and is_small and not field.word.endswith("_id")


def _is_numbered_line(key: Key) -> bool:
    """`order_id` and `line_no`."""
    owners = [field for field in key if not _is_line_number(field)]
    if len(key) != 2 or len(owners) != 1 or not vocabulary.IDENTIFIER.search(owners[0].word):
        return False
    thing = vocabulary.subject(owners[0].word)
    return bool(vocabulary.DOCUMENT.search(thing))


def _counts_rows(entity: Entity, field: Field) -> bool:
    """A bare `No` that runs from 1, as it will in the next file."""
    found = field.statistics
    is_run = field.type == types.INT and (found.lowest, found.highest) == (1, entity.rows)
    return is_run and vocabulary.subject(field.word) in ("", "row", "s", "sl", "sr", "serial")


def is_own_id(entity: Entity, field: Field) -> bool:
    thing = vocabulary.subject(field.word)
    is_named_so = vocabulary.IDENTIFIER.search(field.word) and vocabulary.is_short_for(
        thing, entity.name
    )
    return (field.word in _UNIVERSAL_IDS or bool(is_named_so)) and not field.is_secret


def _rank(entity: Entity, field: Field) -> int:
    """The table's own id; its first column; a position, which pairs up with that; the rest."""
    tests = (is_own_id(entity, field), field is entity.fields[0], _is_line_number(field))
    return next((rank for rank, holds in enumerate(tests) if holds), len(tests))


def _is_unique(entity: Entity, key: Key, profiler: Profiler) -> bool:
    return len(key) == 1 or _distinct(entity, [field.sql for field in key], profiler) == entity.rows


def _is_unique_in_each_load(entity: Entity, field: Field, profiler: Profiler) -> bool:
    """And only there: it repeats in the table as a whole."""
    found = field.statistics
    could_be = entity.has_ingestion and found.distinct < found.filled == entity.rows
    return could_be and _distinct(entity, [field.sql, LOAD_ID], profiler) == entity.rows


def _is_delivered_again(entity: Entity, field: Field, profiler: Profiler) -> bool:
    """Rows that share an id and no date are different rows, from files that each count from 1."""
    fixed = [each for each in entity.dates if not vocabulary.CHANGED.search(each.word)]
    return not fixed or not all(_is_unique(entity, (field, each), profiler) for each in fixed)


def _distinct(entity: Entity, values: Sequence[str], profiler: Profiler) -> int:
    outputs = ", ".join(f"{value} AS v{position}" for position, value in enumerate(values))
    return profiler.count(f"(SELECT DISTINCT {outputs} FROM {entity.from_sql}) AS found")
