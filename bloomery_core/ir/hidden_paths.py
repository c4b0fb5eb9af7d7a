"""The places in a source row that a reject must not show: secrets, and what `redact` names.

These are matched loosely, so that nothing slips by: keys in any letter case, and through arrays.
"""

from collections.abc import Container

from bloomery_core.base.graphs import closure
from bloomery_core.ir.entities import Entity, Mapping
from bloomery_core.ir.terms import SourcePath, Term, names_in, paths_in

Steps = tuple[str | int | None, ...]
"""A path from the row, with its keys in lower case. None is any position."""


def secret_paths(
    entity: Entity, mapping: Mapping, classes: Container[str | None] = ("secret",)
) -> list[SourcePath]:
    """Those that a field of one of `classes` reads, itself or through other fields."""

    def terms(name: str) -> list[Term]:
        filled = mapping.field_named.get(name)
        return [each for each in (filled.value, filled.direct) if each] if filled else []

    private = (field.name for field in entity.fields if field.classification in classes)
    read = closure(private, lambda name: (each for term in terms(name) for each in names_in(term)))
    paths = (path for name in sorted(read) for term in terms(name) for path in paths_in(term))
    return [path for path in dict.fromkeys(paths) if not path.is_index]


def from_the_row(path: SourcePath, mapping: Mapping) -> Steps:
    steps = (step.lower() if isinstance(step, str) else step for step in path.steps)
    if path.column is not None:
        return (path.column.lower(), *steps)
    array = from_the_row(mapping.each, mapping) if mapping.each else ("",)
    return (*array, None, *steps)


def beyond(ours: Steps, theirs: Steps) -> Steps | None:
    """What is left of `ours` inside `theirs`: nothing if it holds that, None if they part."""
    while ours and theirs:
        is_key = isinstance(ours[0], str), isinstance(theirs[0], str)
        if is_key[0] != is_key[1]:  # a key is sought in every element
            ours, theirs = (ours, theirs[1:]) if is_key[0] else (ours[1:], theirs)
        elif ours[0] == theirs[0] or None in (ours[0], theirs[0]):
            ours, theirs = ours[1:], theirs[1:]
        else:
            return None
    return ours


def overlap(one: SourcePath, other: SourcePath, mapping: Mapping) -> bool:
    """Whether one path holds the other."""
    if one.is_index or other.is_index:
        return False
    return beyond(from_the_row(one, mapping), from_the_row(other, mapping)) is not None
