"""Finds the fields that refer to another entity's key.

Small numbers lie inside any longer run of them, so containment alone shows little. A reference
needs the values and one more sign: the names agree, or the values are too peculiar for chance.
"""

from collections.abc import Iterator, Sequence

from bloomery.drafting import vocabulary
from bloomery.drafting.model import Entity, Field, Reference
from bloomery.drafting.profiles import Profiler
from bloomery.names import unused
from bloomery_core import types

Fields = tuple[Field, ...]


def find_references(entities: Sequence[Entity], taken: set[str], profiler: Profiler) -> None:
    """`taken` holds the names of the project's relationships, and gets the new ones."""
    children = [entity for entity in entities if entity.is_new]
    # Names first: what they settle rules out guesses that would close a cycle.
    for candidates, needs_all in ((_by_name, False), (_by_value, True)):
        for child in children:
            profiler.progress.begin(f"looking for what {child.table} refers to")
            for fields, parent in candidates(child, [e for e in entities if e is not child]):
                if any(each.fields == fields for each in child.parents) or _reaches(parent, child):
                    continue
                values, found = _overlap(child, fields, parent, profiler)
                if values and (found == values if needs_all else 2 * found > values):
                    child.parents.append(_reference(child, fields, parent, values, found, taken))


def _by_name(child: Entity, parents: Sequence[Entity]) -> Iterator[tuple[Fields, Entity]]:
    # Where two parents fit, the one that the field is named after comes first.
    for names_it in (_is_named_after, _has_name_of_key):
        for parent in parents:
            options = [
                [f for f in child.fields if f.type == part.type and names_it(f, parent, part)]
                for part in parent.key
            ]
            if len(options) == 1:
                for field in options[0]:
                    is_own = names_it is _has_name_of_key or _is_named_after(field, child, field)
                    if not (is_own and (field,) == child.key):
                        yield (field,), parent
            elif all(options) and names_it is _has_name_of_key:
                yield tuple(fields[0] for fields in options), parent


def _is_named_after(field: Field, parent: Entity, part: Field) -> bool:
    """`customer_id` and `billing_customer`, for `customer`."""
    return f"_{vocabulary.subject(field.word)}".endswith(f"_{parent.name}")


def _has_name_of_key(field: Field, parent: Entity, part: Field) -> bool:
    return field.word == part.word and vocabulary.subject(part.word) != ""


def _by_value(child: Entity, parents: Sequence[Entity]) -> Iterator[tuple[Fields, Entity]]:
    # The smallest parent that holds the values is the one that they cover best.
    single = sorted((each for each in parents if len(each.key) == 1), key=lambda each: each.rows)
    for field in child.fields:
        if (field,) != child.key:
            yield from (((field,), parent) for parent in single if _is_telling(field, parent))


def _is_telling(field: Field, parent: Entity) -> bool:
    """Whether it would be more than chance if the parent's key held all of the field's values."""
    [key] = parent.key
    ours, theirs = field.statistics, key.statistics
    if field.type != key.type or not 0 < ours.distinct <= theirs.distinct:
        return False
    if field.type == types.STRING:
        return ours.distinct > 1
    if field.type != types.INT or not vocabulary.IDENTIFIER.search(field.word):
        return False
    if vocabulary.POSITION.search(field.word):
        return False
    are_people = vocabulary.PERSON.search(field.word) and vocabulary.PERSON.search(parent.name)
    is_run = theirs.lowest <= 1 and theirs.highest <= 2 * theirs.distinct
    fills_it = (
        ours.distinct >= max(10, theirs.distinct / 2) and ours.highest >= theirs.highest * 0.95
    )
    return bool(are_people or (fills_it if is_run else ours.distinct > 2))


def _reaches(entity: Entity, other: Entity) -> bool:
    return entity is other or any(_reaches(each.parent, other) for each in entity.parents)


def _overlap(child: Entity, fields: Fields, parent: Entity, profiler: Profiler) -> tuple[int, int]:
    """How many distinct values the fields have, and how many of them are keys of the parent."""
    names = [f"v{position}" for position in range(len(fields))]
    ours, theirs = (
        ", ".join(f"{field.sql} AS {name}" for field, name in zip(side, names, strict=True))
        for side in (fields, parent.key)
    )
    [(values, found)] = profiler.warehouse.fetch(f"""
        SELECT count(*), count(parent.v0)
        FROM (SELECT DISTINCT {ours} FROM {child.table}) AS child
        LEFT JOIN (SELECT DISTINCT {theirs} FROM {parent.table}) AS parent
          ON {" AND ".join(f"child.{name} = parent.{name}" for name in names)}
        WHERE {" AND ".join(f"child.{name} IS NOT NULL" for name in names)}
    """)
    return values, found


def _reference(
    child: Entity, fields: Fields, parent: Entity, values: int, found: int, taken: set[str]
) -> Reference:
    role = parent.name
    is_second = any(each.parent is parent for each in child.parents)
    if len(fields) == 1 and (is_second or _is_named_after(fields[0], parent, parent.key[0])):
        role = vocabulary.subject(fields[0].word) or fields[0].name
    taken.add(name := unused(f"{child.name}_of_{role}", taken))
    share = f"All {values:,}" if found == values else f"{found:,} of the {values:,}"
    evidence = (
        f"{share} values of {' and '.join(field.name for field in fields)} "
        f"are among the {parent.rows:,} keys of {parent.name}."
    )
    return Reference(name, role, fields, parent, set(fields) == set(child.key), evidence)
