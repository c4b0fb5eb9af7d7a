"""Finds the fields that refer to another entity's key.

Small numbers lie inside any longer run of them, so containment alone shows little. A reference
needs the values and one more sign: the names agree, or the values are too peculiar for chance.
"""

import re
from collections.abc import Iterator, Sequence

from bloomery.onboarding.drafting import vocabulary
from bloomery.onboarding.drafting.model import Entity, Field, Reference
from bloomery.onboarding.drafting.profiles import Profiler
from bloomery.onboarding.names import ascii_identifier
from bloomery_core.base import types
from bloomery_core.base.naming import MAX_NAME_BYTES, unused

Fields = tuple[Field, ...]

_COMMON_WORDS = ("name", "title", "description", "type", "status", "category", "label")
_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d]).{4,}|.+@.+")
_MANY_VALUES = 10
_SPARSE, _NO_CHANCE = 0.05, 1e-6


def find_references(entities: Sequence[Entity], taken: set[str], profiler: Profiler) -> None:
    """`taken` holds the names of the project's relationships, and gets the new ones."""
    children = [entity for entity in entities if entity.is_new]
    # Names first: what they settle rules out guesses that would close a cycle.
    for candidates, needs_all in ((_by_name, False), (_by_value, True)):
        for child in children:
            profiler.progress.begin(f"looking for what {child.table} refers to")
            parents = [each for each in entities if each is not child and each.key]
            for fields, parent in candidates(child, parents):
                if any(each.fields == fields for each in child.parents) or _reaches(parent, child):
                    continue
                values, found = _overlap(child, fields, parent, profiler)
                is_enough = found == values or (2 * found > values and not needs_all)
                if values and is_enough:
                    child.parents.append(_reference(child, fields, parent, values, found, taken))


def _by_name(child: Entity, parents: Sequence[Entity]) -> Iterator[tuple[Fields, Entity]]:
    # Where two parents fit, the one that the field is named after comes first.
    for names_it in (_is_named_after, _has_name_of_key):
        for parent in parents:
            options = [
                [f for f in _shown(child) if f.type == part.type and names_it(f, parent, part)]
                for part in parent.key
            ]
            if len(options) == 1:
                for field in options[0]:
                    is_own = names_it is _has_name_of_key or _is_named_after(field, child, field)
                    outranks = child.is_key_sure or not parent.is_key_sure
                    if not (is_own and outranks and (field,) == child.key):
                        yield (field,), parent
            elif all(options) and names_it is _has_name_of_key:
                yield tuple(fields[0] for fields in options), parent


def _shown(entity: Entity) -> list[Field]:
    return [field for field in entity.fields if not field.is_secret]


def _is_named_after(field: Field, parent: Entity, part: Field) -> bool:
    """`customer_id`, `cust_no` and `billing_customer`, for `customer`."""
    thing = vocabulary.subject(field.word)
    if field.word != part.word and any(field.word == each.word for each in parent.fields):
        return False  # `order_number`, where the order has that beside its id
    if vocabulary.IDENTIFIER.search(field.word):
        return f"_{thing}".endswith(f"_{parent.name}") or vocabulary.is_short_for(
            thing, parent.name
        )
    # `sort_order` is no order.
    may_have_role = field.type != types.INT or vocabulary.RECURRING.search(parent.name)
    return thing == parent.name or bool(may_have_role and thing.endswith(f"_{parent.name}"))


def _has_name_of_key(field: Field, parent: Entity, part: Field) -> bool:
    if field.word != part.word or vocabulary.subject(part.word) in ("", *_COMMON_WORDS):
        return False
    if len(parent.key) == 1 and isinstance(part.type, types.TEMPORAL):
        return False
    # Three payments by three customers do not make a table of customers.
    has_events = parent.dates and any(vocabulary.is_amount(each.word) for each in parent.fields)
    return parent.is_key_sure or not has_events


def _by_value(child: Entity, parents: Sequence[Entity]) -> Iterator[tuple[Fields, Entity]]:
    # The smallest parent that holds the values is the one that they cover best.
    single = sorted((each for each in parents if len(each.key) == 1), key=lambda each: each.rows)
    for field in _shown(child):
        thing = vocabulary.subject(field.word)
        has_its_own = any(vocabulary.is_short_for(thing, each.name) for each in parents)
        if not (has_its_own or ((field,) == child.key and child.is_key_sure)):
            yield from (((field,), parent) for parent in single if _is_telling(field, parent))


def _is_telling(field: Field, parent: Entity) -> bool:
    """Whether it would be more than chance if the parent's key held all of the field's values."""
    [key] = parent.key
    ours, theirs = field.statistics, key.statistics
    if field.type != key.type or not 0 < ours.distinct <= theirs.distinct or not parent.is_key_sure:
        return False
    is_id = vocabulary.IDENTIFIER.search(field.word)
    if is_id and vocabulary.are_alike(vocabulary.subject(field.word), parent.name):
        return True
    if field.type == types.STRING:
        are_codes = ours.distinct > 1 and all(map(_CODE.fullmatch, field.examples))
        are_words = all(len(each) > 1 and not each.isdigit() for each in field.examples)
        return are_codes or (are_words and ours.distinct >= _MANY_VALUES)
    if field.type != types.INT or not is_id:
        return False
    density = theirs.distinct / (theirs.highest - theirs.lowest + 1)
    return bool(density < _SPARSE and density**ours.distinct < _NO_CHANCE)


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
        FROM (SELECT DISTINCT {ours} FROM {child.from_sql}) AS child
        LEFT JOIN (SELECT DISTINCT {theirs} FROM {parent.from_sql}) AS parent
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
        called = vocabulary.subject(fields[0].word) or fields[0].name
        is_cut = not is_second and vocabulary.is_short_for(called, parent.name)
        role = role if is_cut else ascii_identifier(called, parent.name, MAX_NAME_BYTES)
    taken.add(name := unused(f"{child.name}_of_{role}", taken))
    share = f"All {values:,}" if found == values else f"{found:,} of the {values:,}"
    evidence = (
        f"{share} values of {' and '.join(field.name for field in fields)} "
        f"are among the {parent.rows:,} keys of {parent.name}."
    )
    is_one_to_one = child.is_key_sure and set(fields) == set(child.key)
    return Reference(name, role, fields, parent, is_one_to_one, evidence)
