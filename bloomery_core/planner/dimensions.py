"""Finds a requested dimension on each of the marts that a request reads."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from bloomery_core.errors import PlannerError, suggest
from bloomery_core.ir.dimensions import bucket_of, bucketed, counterparts, roles_of
from bloomery_core.ir.marts import BUCKETS, Bucket, Flattened, Mart, MartColumn
from bloomery_core.ir.project import ProjectIR
from bloomery_core.planner.errors import (
    AmbiguousDimension,
    InvalidRequest,
    MartCoverage,
    UnknownMember,
    UnreachableAtGrain,
)


@dataclass(frozen=True)
class Dimension:
    name: str
    """As one of the marts spells it."""
    columns: dict[str, MartColumn]
    """By mart."""


@dataclass(frozen=True)
class Dimensions:
    ir: ProjectIR
    marts: Sequence[Mart]
    coverage: tuple[MartCoverage, ...]

    def find(self, name: str, use: str = "dimension", grain: str | None = None) -> Dimension:
        """`use` names the asker in a refusal. `grain` replaces that of a date role's bucket."""
        spelled = [(mart, mart.column_named.get(name)) for mart in self.marts]
        if not any(column for _, column in spelled):
            spelled = [(mart, _shorthand(mart, name)) for mart in self.marts]
        owners = [(mart, _at_grain(mart, column, grain)) for mart, column in spelled if column]
        if not owners:
            raise self._absent(name, use)
        first, column = owners[0]
        if any(theirs not in counterparts(column, first, mart) for mart, theirs in owners[1:]):
            raise self._unreachable(
                f"the {use} '{name}' does not mean the same on each mart of this request",
                [
                    f"{mart.name} → {each.name} (from {_source(mart, each)})"
                    for mart, each in owners
                ],
                "ask for the metrics separately, or flatten one of these onto the other marts",
            )
        found = {mart.name: counterparts(column, first, mart) for mart in self.marts}
        found |= {mart.name: [each] for mart, each in owners}
        if not all(found.values()):
            lacking = ", ".join(mart for mart, columns in found.items() if not columns)
            raise self._unreachable(
                f"the {use} '{name}' does not reach every mart of this request",
                [
                    f"{mart} → {each[0].name if each else 'not carried'}"
                    for mart, each in found.items()
                ],
                f"ask separately, or flatten {_source(first, column)} onto {lacking}",
            )
        return Dimension(column.name, {mart: _only(name, mart, found[mart]) for mart in found})

    def _absent(self, name: str, use: str) -> PlannerError:
        here = ", ".join(mart.name for mart in self.marts)
        known = sorted({column.name for mart in self.marts for column in mart.columns})
        if owner := next((mart for mart in self.ir.marts if name in mart.column_named), None):
            column = owner.column_named[name]
            same = [each for mart in self.marts for each in counterparts(column, owner, mart)]
            return self._unreachable(
                f"the {use} '{name}' is on the mart {owner.name}, and this request reads {here}",
                [],
                f"here it is called '{same[0].name}'"
                if same
                else f"flatten {_source(owner, column)} onto {here}, if each row has just one",
            )
        return unknown(f"no dimension '{name}' on {here}", name, known)

    def _unreachable(self, message: str, lines: list[str], hint: str) -> UnreachableAtGrain:
        return UnreachableAtGrain(
            "\n  ".join([message, *lines]), hint=hint, covering_marts=self.coverage
        )


def unknown(message: str, name: str, known: Sequence[str]) -> UnknownMember:
    nearest = difflib.get_close_matches(name.lower(), known, n=1)
    return UnknownMember(message, hint=suggest(name, known), did_you_mean=next(iter(nearest), None))


def _shorthand(mart: Mart, name: str) -> MartColumn | None:
    """`month` is that of the mart's only date role, and `ordered_date` is `ordered_day`."""
    role, _, word = name.rpartition("_")
    grain = "day" if word == "date" else word
    roles = [each for each in roles_of(mart) if name == word or each == role]
    if grain not in BUCKETS or not roles:
        return None
    if len(roles) > 1:
        raise AmbiguousDimension(
            f"'{name}' has roles [{', '.join(sorted(roles))}]",
            hint="use " + " or ".join(f"'{each}_{word}'" for each in sorted(roles)),
        )
    return bucket_of(mart, roles[0], grain)


def _at_grain(mart: Mart, column: MartColumn, grain: str | None) -> MartColumn:
    if grain is None or not isinstance(column.origin, Bucket):
        return column
    if grain not in BUCKETS:
        raise InvalidRequest(
            f"the date role '{column.origin.role}' has no bucket by the {grain}",
            hint=f"use {', '.join(BUCKETS)}",
        )
    return bucket_of(mart, column.origin.role, grain)


def _only(name: str, mart: str, candidates: list[MartColumn]) -> MartColumn:
    if len(candidates) > 1:
        raise AmbiguousDimension(
            f"on the mart {mart}, '{name}' could be any of several columns",
            hint="use " + " or ".join(f"'{column.name}'" for column in candidates),
        )
    return candidates[0]


def _source(mart: Mart, column: MartColumn) -> str:
    origin = bucketed(mart, column).origin
    if not isinstance(origin, Flattened):
        return f"{mart.name}.{column.name}"
    zone = column.origin.zone if isinstance(column.origin, Bucket) else None
    return f"{origin.entity}.{origin.field}" + (f" in {zone}" if zone else "")
