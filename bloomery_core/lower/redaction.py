"""Keeps secrets and redacted paths out of rejects, both as they are written and once stored.

A redacted key is dropped. A secret leaves a marker, so that a replay knows what it lacks.
"""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from bloomery_core.base.types import STRING, VARIANT, LogicalType
from bloomery_core.ir.entities import Entity, Mapping
from bloomery_core.ir.hidden_paths import Steps, beyond, from_the_row, overlap, secret_paths
from bloomery_core.ir.terms import SourcePath
from bloomery_core.lower import sql, statements
from bloomery_core.lower.blueprint import Own
from bloomery_core.lower.scalars import as_text, json_object
from bloomery_core.typecheck import regex

# Rejects store these, so every later release must know them.
WITHHELD = "(withheld by bloomery)"
NOT_JSON = "(redacted: not JSON)"
"""Stands for text that could not be searched. On replay it is as malformed as that was."""
ELEMENT = str(SourcePath(None))
_LAST_POSITION = 999
_SPARE_ROUNDS = 6


@dataclass
class Hidden:
    """The places to hide in a JSON object."""

    places: dict[Steps, bool] = field(default_factory=dict)
    """Whether each is a secret. Of two places, neither lies inside the other."""

    def add(self, steps: Steps, *, is_secret: bool) -> None:
        # A late position is rare, and hiding that of every element is safe.
        ours = tuple(
            s for s in steps if isinstance(s, str) or (s is not None and s <= _LAST_POSITION)
        )
        for theirs in [*self.places]:
            if theirs[: len(ours)] == ours:
                is_secret |= self.places.pop(theirs)
            elif ours[: len(theirs)] == theirs:
                self.places[theirs] |= is_secret
                return
        self.places[ours] = is_secret

    def is_dropped(self, member: str) -> bool:
        return self.places.get((member.lower(),)) is False

    def is_secret(self, member: str) -> bool:
        return self.places.get((member.lower(),), False)

    def searches(self, member: str) -> bool:
        return any(first == member.lower() and rest for first, *rest in self.places)


def hidden_in_raw(
    entity: Entity, mapping: Mapping, classes: Container[str | None] = ("secret",)
) -> Hidden:
    """By the members of `raw`: the source's columns, and the element."""
    hidden, secret = Hidden(), secret_paths(entity, mapping, classes)
    array = from_the_row(mapping.each, mapping) if mapping.each else None
    for path in (*(entity.quarantine.redact if entity.quarantine else ()), *secret):
        if path.column is None and array is None:
            continue
        steps, is_secret = from_the_row(path, mapping), path in secret
        rest = beyond(steps, (*array, None)) if array else None
        if rest is not None:
            hidden.add((ELEMENT, *rest), is_secret=is_secret)
        if array and path.column is None and not _reads_beside_element(mapping):
            steps, is_secret = array, False  # the other elements hold it too, and are not needed
        hidden.add(steps, is_secret=is_secret)
    for column in mapping.secret_columns:
        hidden.add((column.lower(),), is_secret=True)
    return hidden


def _reads_beside_element(mapping: Mapping) -> bool:
    array = mapping.each
    return any(p.column and array and overlap(p, array, mapping) for p in mapping.paths_read)


def record(members: dict[str, tuple[exp.Expr, LogicalType]], hidden: Hidden) -> exp.Expr:
    """A JSON object of `members`, without what is `hidden`."""
    shown = {
        name: (sql.when(sql.not_null(value), WITHHELD), STRING)
        if hidden.is_secret(name)
        else (value, of)
        for name, (value, of) in members.items()
        if not hidden.is_dropped(name)
    }
    found = json_object(shown)
    return without(found, hidden) if any(map(hidden.searches, shown)) else found


def key_values(entity: Entity) -> exp.Expr:
    """A reject's key, over the entity's columns."""
    key = {name: (sql.column(name), entity.field_named[name].type) for name in entity.key}
    return record(key, _secret_fields(entity))


def is_incomplete(entity: Entity, mapping: Mapping, raw: str) -> exp.Expr:
    """Whether the column `raw` lacks a secret, so that its row must not be judged from it."""

    def text() -> exp.Expr:
        return as_text(sql.column(raw), VARIANT)

    columns = dict.fromkeys(path.column or ELEMENT for path in secret_paths(entity, mapping))
    recorded = (sql.op("json_child", sql.op("json_document", text()), name) for name in columns)
    markers = (WITHHELD, NOT_JSON) if columns else (WITHHELD,)
    return sql.any_of(
        [*(sql.op("contains", text(), each) for each in markers), *map(sql.is_null, recorded)]
    )


def clean_raw(entity: Entity, table: Own, raw: str, source: str) -> Iterator[exp.Expr]:
    """Statements that hide, in the column `raw`, what earlier specs let in."""
    for mapping in entity.mappings:
        hidden = hidden_in_raw(entity, mapping)
        if hidden.places:
            # Rows of a source that is no longer mapped are cleaned for every mapping.
            others = [str(each.source) for each in entity.mappings if each is not mapping]
            ours = [sql.negate(sql.is_in(sql.column(source), others))] if others else []
            yield _cleaning(table, raw, hidden, ours)


def clean_key_values(entity: Entity, table: Own, column: str) -> Iterator[exp.Expr]:
    if (hidden := _secret_fields(entity)).places:
        yield _cleaning(table, column, hidden, [])


def _secret_fields(entity: Entity) -> Hidden:
    secret = (each for each in entity.fields if each.classification == "secret")
    names = (name for each in secret for name in (each.name, each.renamed_from) if name)
    return Hidden({(name.lower(),): True for name in names})


def _cleaning(table: Own, column: str, hidden: Hidden, where: list[exp.Expr]) -> exp.Expr:
    cleaned, stored = without(sql.column(column), hidden), as_text(sql.column(column), VARIANT)
    differs = sql.binary(exp.NEQ, as_text(cleaned.copy(), VARIANT), stored.copy())
    needs_it = sql.case((_may_show(stored, hidden), differs))
    return statements.update(table, {column: cleaned}, sql.all_of([*where, needs_it]))


def _may_show(text: exp.Expr, hidden: Hidden) -> exp.Expr:
    """A cheap test, so that a build does not take apart the rows that are clean already."""
    lowered = sql.op("lower", text)
    marked = [
        s[-1] for s, is_secret in hidden.places.items() if is_secret and isinstance(s[-1], str)
    ]
    if marked:
        marker = rf'null|\\*"{regex.escape(WITHHELD)}\\*"'
        clean = rf'"(?:{"|".join(map(regex.escape, marked))})\\*": ?(?:{marker})'
        lowered = sql.op("regex_replace", lowered, clean, "")
    keys = ([step for step in steps if isinstance(step, str)][-1] for steps in hidden.places)
    # JSON may escape any character of a key, and often does with those outside ASCII.
    words = {max(re.findall("[a-z0-9_]*", key), key=len) or '"' for key in keys}
    return sql.op("matches", lowered, "|".join([*sorted(words), r"\\u00[2-7]"]))


def without(variant: exp.Expr, hidden: Hidden) -> exp.Expr:
    """A JSON object, less the places of `hidden`, which must have some."""
    places = dict(_by_every_route(hidden.places))
    cut = {steps[:depth] for steps in places for depth in range(len(steps))} - places.keys()
    lists = (cut, *({s for s in places if places[s] == is_secret} for is_secret in (False, True)))
    paths = (sql.op("text_array", *sorted(map(_route, each))) for each in lists)
    positions = (step for steps in places for step in steps if isinstance(step, int))
    rounds = 2 * max(map(len, places)) + _SPARE_ROUNDS
    text = as_text(variant, VARIANT)
    return sql.op(
        "text_to_variant", sql.op("json_redacted", text, *paths, rounds, max(positions, default=0))
    )


def _by_every_route(places: dict[Steps, bool]) -> Iterator[tuple[Steps, bool]]:
    """An element whose position is named is reached only by that, so it gets its array's keys."""
    if () in places:
        yield (), places[()]
        return
    for first in dict.fromkeys(steps[0] for steps in places):
        inside = {
            s: is_secret
            for s, is_secret in places.items()
            if isinstance(first, int) and isinstance(s[0], str)
        }
        inside |= {steps[1:]: is_secret for steps, is_secret in places.items() if steps[0] == first}
        yield from (((first, *rest), is_secret) for rest, is_secret in _by_every_route(inside))


def _route(steps: Steps) -> str:
    """As `dialects/json_redaction.py` writes paths."""
    return "$" + "".join(f"/{step}" if isinstance(step, str) else f"#{step}" for step in steps)
