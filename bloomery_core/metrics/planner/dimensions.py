"""Finds a requested dimension on each of the marts that a request reads."""

import difflib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bloomery_core.base import types
from bloomery_core.base.errors import PlannerError, suggest
from bloomery_core.ir.calendar import FISCAL_BUCKETS
from bloomery_core.ir.dimensions import bucket_of, bucketed, roles_of
from bloomery_core.ir.marts import Bucket, Flattened, Mart, MartColumn
from bloomery_core.ir.project import ProjectIR
from bloomery_core.ir.shared_dimensions import (
    default_period,
    equivalents,
    members,
    names_on,
    shared_name,
)
from bloomery_core.metrics.planner.errors import (
    AmbiguousDimension,
    InvalidRequest,
    MartCoverage,
    UnknownMember,
    UnreachableAtGrain,
)

_IF_ALIKE = "; fields that mean the same can be listed under `dimensions`"


@dataclass(frozen=True)
class Dimension:
    name: str
    """As one of the marts spells it."""
    columns: dict[str, MartColumn]
    """By mart. One is missing if all that is read from it ignores this dimension."""
    zone: str = "UTC"
    """That of the days which a filter compares a timestamp with."""

    def is_among(self, columns: Collection[tuple[str, str]]) -> bool:
        """`columns` are pairs of a mart's name and a column's."""
        return any((mart, each.name) in columns for mart, each in self.columns.items())


@dataclass(frozen=True)
class Dimensions:
    ir: ProjectIR
    marts: Sequence[Mart]
    coverage: tuple[MartCoverage, ...]

    def find(self, name: str, use: str = "dimension", grain: str | None = None) -> Dimension:
        """`use` names the asker in a refusal. `grain` replaces that of a date role's bucket."""
        try:
            return self._as_one_field(name, use, grain)
        except UnreachableAtGrain:
            if not self._names_default_periods(name):
                raise
        periods = {mart.name: self._default_period(mart, name, grain) for mart in self.marts}
        return Dimension(name if grain is None else str(grain), periods)

    def _names_default_periods(self, name: str) -> bool:
        """Not if some mart has another date by that name, which the request may mean."""
        for mart in self.marts:
            if name not in (*self.ir.calendar.grains, "date") or not roles_of(mart):
                return False
            own, period = mart.column_named.get(name), default_period(mart, name)
            is_date = own and isinstance(own.type, types.TEMPORAL)
            if is_date and not (period and own == bucketed(mart, period)):
                return False
        return True

    def _default_period(self, mart: Mart, name: str, grain: str | None) -> MartColumn:
        column = _shorthand(mart, name)
        assert column
        return _at_grain(mart, column, grain)

    def _named(self, mart: Mart, name: str) -> MartColumn | None:
        own, shared = mart.column_named.get(name), members(self.ir, mart, name)
        if not shared or own in shared:
            return own
        if own and shared_name(self.ir, mart, own) != name:
            raise AmbiguousDimension(
                f"the mart {mart.name} has a column '{name}', "
                f"and the shared dimension '{name}' is its column '{shared[0].name}'",
                hint="rename the dimension, or list that column's field in it too",
            )
        return own or _only(name, mart.name, shared)

    def _as_one_field(self, name: str, use: str, grain: str | None) -> Dimension:
        spelled = [(mart, self._named(mart, name)) for mart in self.marts]
        if not any(column for _, column in spelled):
            spelled = [(mart, _shorthand(mart, name)) for mart in self.marts]
        owners = [(mart, _at_grain(mart, column, grain)) for mart, column in spelled if column]
        if not owners:
            raise self._absent(name, use)
        first, column = owners[0]
        found = {mart.name: equivalents(self.ir, column, first, mart) for mart in self.marts}
        is_shared = all(shared_name(self.ir, mart, each) == name for mart, each in owners)
        if not is_shared and any(theirs not in found[mart.name] for mart, theirs in owners[1:]):
            raise self._unreachable(
                f"the {use} '{name}' does not mean the same on each mart of this request",
                [
                    f"{mart.name} → {each.name} (from {_source(mart, each)})"
                    for mart, each in owners
                ],
                "ask for the metrics separately, or flatten one of these onto the other marts"
                + _IF_ALIKE,
            )
        found |= {mart.name: [each] for mart, each in owners}
        if not all(found.values()):
            lacking = ", ".join(mart for mart, columns in found.items() if not columns)
            raise self._unreachable(
                f"the {use} '{name}' does not reach every mart of this request",
                [
                    f"{mart} → {each[0].name if each else 'not carried'}"
                    for mart, each in found.items()
                ],
                f"ask separately, or flatten {_source(first, column)} onto {lacking}{_IF_ALIKE}",
            )
        columns = {mart: _only(name, mart, found[mart]) for mart in found}
        return Dimension(name if is_shared else column.name, columns)

    def _absent(self, name: str, use: str) -> PlannerError:
        here = ", ".join(mart.name for mart in self.marts)
        known = sorted({name for mart in self.marts for name in names_on(self.ir, mart)})
        if any(each.name == name for each in self.ir.shared_dimensions):
            return self._unreachable(
                f"none of the fields of the {use} '{name}' is on {here}",
                [],
                "flatten one of them there, or list another field under `dimensions`",
            )
        if owner := next((mart for mart in self.ir.marts if name in mart.column_named), None):
            column = owner.column_named[name]
            same = [
                each for mart in self.marts for each in equivalents(self.ir, column, owner, mart)
            ]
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
    """`month` is that of the mart's default date role, and `ordered_date` is `ordered_day`."""
    role, _, word = name.rpartition("_")
    if name in FISCAL_BUCKETS:
        word = name
    grain = "day" if word == "date" else word
    roles = [each for each in roles_of(mart) if name == word or each == role]
    if not roles or f"{roles[0]}_{grain}" not in _buckets(mart):
        return None
    if name == word and mart.default_role:
        return bucket_of(mart, mart.default_role, grain)
    if len(roles) > 1:
        raise AmbiguousDimension(
            f"'{name}' has roles [{', '.join(sorted(roles))}]",
            hint="use "
            + " or ".join(f"'{each}_{word}'" for each in sorted(roles))
            + ", or mark one role `default: true`",
        )
    return bucket_of(mart, roles[0], grain)


def _buckets(mart: Mart) -> set[str]:
    return {column.name for column in mart.columns if isinstance(column.origin, Bucket)}


def _at_grain(mart: Mart, column: MartColumn, grain: str | None) -> MartColumn:
    period = default_period(mart, column.name)
    if grain and period and bucketed(mart, period) == column:
        column = period  # the date behind the default role may itself be called `day`
    if grain is None or not isinstance(column.origin, Bucket):
        return column
    if grain not in (grains := column.origin.calendar.grains):
        raise InvalidRequest(
            f"the date role '{column.origin.role}' has no bucket by the {grain}",
            hint=f"use {', '.join(grains)}",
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
    hop = next((each for each in mart.hops if each.prefix == origin.prefix), None)
    version = f" as of {hop.as_of}" if hop and hop.as_of else ""
    version = " as it is now" if hop and hop.reads_current else version
    return f"{origin.entity}.{origin.field}{version}" + (f" in {zone}" if zone else "")
