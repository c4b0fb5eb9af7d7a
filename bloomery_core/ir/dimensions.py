"""When a column of one mart is the same dimension as a column of another."""

import hashlib
from collections.abc import Hashable
from dataclasses import replace

from bloomery_core.base import types
from bloomery_core.ir.aggregates import Window
from bloomery_core.ir.marts import Aggregate, Bucket, Computed, Flattened, Hop, Mart, MartColumn
from bloomery_core.ir.terms import Call, Ref, Term, conjuncts, walk

Route = tuple[tuple[str, str], ...]
"""From a mart's base outwards: each entity, and the relationship by which it is left."""


def identity(mart: Mart, column: MartColumn) -> Hashable:
    """What a column holds, whatever its name and however the mart reaches it."""
    mart, column = definition(mart, column)
    match origin := column.origin:
        case Flattened():
            return origin.entity, origin.field
        case Bucket():
            dated = mart.column_named[origin.column]
            return identity(mart, dated), origin.grain, zone_of(mart, column)
        case Aggregate():
            return mart.summaries[origin.summary].path, replace(origin, summary=0, per_row=False)
        case Computed():
            return _Meanings().of_column(mart, column)
    return mart.base, origin


def definition(mart: Mart, column: MartColumn) -> tuple[Mart, MartColumn]:
    """The mart that computes a column, and the column there."""
    while column.inherited and mart.below:
        mart = mart.below
        column = mart.column_named[column.inherited]
    return mart, column


def row_filter(mart: Mart) -> frozenset[str]:
    """Equal for two marts whose `where`, with those that they inherit, is the same."""
    return _Meanings().of_rows(mart)


class _Meanings:
    """Digests of what terms compute, which owe nothing to the names of the columns."""

    def __init__(self) -> None:
        self._columns: dict[tuple[str, str], str] = {}
        self._rows: dict[str, frozenset[str]] = {}

    def of_rows(self, mart: Mart) -> frozenset[str]:
        if mart.name not in self._rows:
            filters = ((each, each.where.condition) for each in mart.stack if each.where)
            self._rows[mart.name] = frozenset(
                self._of_term(each, part) for each, whole in filters for part in conjuncts(whole)
            )
        return self._rows[mart.name]

    def of_column(self, mart: Mart, column: MartColumn) -> str:
        mart, column = definition(mart, column)
        if (known := (mart.name, column.name)) not in self._columns:
            self._columns[known] = (
                self._of_term(mart, column.origin.value)
                if isinstance(column.origin, Computed)
                else repr((identity(mart, column), _route(mart, column), _versions(mart, column)))
            )
        return self._columns[known]

    def _of_term(self, mart: Mart, term: Term) -> str:
        parts: list[object] = []
        for part in walk(term):
            if isinstance(part, Ref):
                parts.append(self.of_column(mart, mart.readable[part.name]))
            else:
                parts.append((part.op, len(part.args)) if isinstance(part, Call) else part)
            if isinstance(part, Window):  # its value depends on which rows there are
                parts += (part, mart.base, sorted(self.of_rows(mart)))
        return hashlib.sha256(repr(parts).encode()).hexdigest()


def bucketed(mart: Mart, column: MartColumn) -> MartColumn:
    """The column that a bucket is made from. Any other column is its own."""
    while isinstance(column.origin, Bucket):
        column = mart.column_named[column.origin.column]
    return column


def bucket_of(mart: Mart, role: str, grain: str) -> MartColumn:
    return mart.column_named[f"{role}_{grain}"]


def role_of(column: MartColumn) -> str | None:
    return column.origin.role if isinstance(column.origin, Bucket) else None


def days_of(mart: Mart, column: MartColumn) -> list[MartColumn]:
    """The day of each date role that `column` stands behind."""
    return [
        each
        for each in mart.columns
        if isinstance(each.origin, Bucket)
        and (each.origin.column, each.origin.grain) == (column.name, "day")
    ]


def zone_of(mart: Mart, bucket: MartColumn) -> str | None:
    """Where a bucket's days begin. That of a date has no zone."""
    assert isinstance(bucket.origin, Bucket)
    is_instant = mart.column_named[bucket.origin.column].type == types.TIMESTAMP
    return bucket.origin.zone or "UTC" if is_instant else None


def join_zones(mart: Mart, hop: Hop, field: str) -> list[str]:
    """The zones of the roles on a field that `hop` joins from."""
    joined = (
        each
        for each in mart.columns
        if isinstance(each.origin, Flattened)
        and (each.origin.prefix, each.origin.field) == (hop.origin, field)
    )
    zones = (zone_of(mart, day) for column in joined for day in days_of(mart, column))
    return [zone for zone in dict.fromkeys(zones) if zone]


def snapshot_dates(mart: Mart, over: str) -> set[MartColumn]:
    """The columns that say when a snapshot was taken: `over`, and its date roles.

    If it has no role, a mart's only role is the one that its balances are reported by.
    """
    dated = {bucketed(mart, mart.column_named[over])}
    behind_roles = {bucketed(mart, each) for each in mart.columns if role_of(each)}
    if len(behind_roles) == 1:
        dated |= behind_roles
    return {each for each in mart.columns if bucketed(mart, each) in dated}


def roles_of(mart: Mart) -> tuple[str, ...]:
    origins = (column.origin for column in mart.columns)
    return tuple(dict.fromkeys(origin.role for origin in origins if isinstance(origin, Bucket)))


def counterparts(column: MartColumn, mart: Mart, other: Mart) -> list[MartColumn]:
    """The columns of `other` that may be the same dimension as `column` of `mart`.

    An entity can play two parts, such as an order's payer and its recipient. The relationships
    that lead to it then tell the parts apart.
    """
    wanted, route = identity(mart, column), _route(mart, column)
    theirs = {
        each: _route(other, each) for each in other.columns if identity(other, each) == wanted
    }
    ours = {_route(mart, each) for each in mart.columns if identity(mart, each) == wanted}
    fitting = [
        each
        for each, way in theirs.items()
        if not _diverge(route, way) and _read_alike(mart, column, other, each)
    ]
    if len(ours) == 1 and len(set(theirs.values())) == 1:
        return fitting
    overlap = {each: _shared_ending(route, theirs[each]) for each in fitting}
    best = max((length for length in overlap.values() if length is not None), default=-1)
    closest = [each for each in fitting if overlap[each] == best]
    return closest if closest or len(ours) > 1 else fitting


def _route(mart: Mart, column: MartColumn) -> Route:
    mart, column = definition(mart, column)
    origin = bucketed(mart, column).origin
    hops: dict[str, Hop] = {hop.prefix: hop for hop in mart.hops}
    prefix = origin.prefix if isinstance(origin, Flattened) else ""
    steps = []
    while prefix:
        hop = hops[prefix]
        prefix = hop.origin
        steps.append((hops[prefix].entity if prefix else mart.base, hop.relationship.name))
    return tuple(reversed(steps))


def _versions(mart: Mart, column: MartColumn) -> dict[str, Hashable]:
    """For each type2 entity on the way to a column, what it is read `as_of`; None if current."""
    mart, column = definition(mart, bucketed(mart, column))
    origin, found = column.origin, dict[str, Hashable]()
    if not isinstance(origin, Flattened):
        return found
    hops: dict[str, Hop] = {hop.prefix: hop for hop in mart.hops}
    prefix, read = origin.prefix, {origin.field}
    while prefix:
        hop = hops[prefix]
        # All versions agree in what they are joined on.
        if (hop.as_of or hop.reads_current) and not read <= {theirs for _, theirs in hop.on}:
            found.setdefault(hop.entity, _anchor(mart, hop))
        prefix, read = hop.origin, {ours for ours, _ in hop.on}
    if any(each.reads_current for each in mart.stack) and not read <= {*mart.key}:
        found.setdefault(mart.base, None)
    return found


def _anchor(mart: Mart, hop: Hop) -> Hashable:
    joining = next(each for each in mart.stack if hop in each.hops)
    return hop.as_of and identity(joining, joining.column_named[hop.as_of])


def _read_alike(mart: Mart, column: MartColumn, other: Mart, theirs: MartColumn) -> bool:
    """Marts of two grains each have their own date to read a version at."""
    first, second = _versions(mart, column), _versions(other, theirs)
    pairs = ((first[entity], second[entity]) for entity in first.keys() & second.keys())
    return all(a == b or (a and b and mart.base != other.base) for a, b in pairs)


def _diverge(first: Route, second: Route) -> bool:
    """Whether both routes leave some entity, and never by the same relationship."""
    left = {entity for entity, _ in first} & {entity for entity, _ in second}
    return bool(left - {entity for entity, _ in set(first) & set(second)})


def _shared_ending(first: Route, second: Route) -> int | None:
    """The length of the shorter route, if the longer one ends with it."""
    shorter, longer = sorted((first, second), key=len)
    return len(shorter) if longer[len(longer) - len(shorter) :] == shorter else None
