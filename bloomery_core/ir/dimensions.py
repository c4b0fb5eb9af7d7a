"""When a column of one mart is the same dimension as a column of another."""

from collections.abc import Hashable

from bloomery_core import types
from bloomery_core.ir.marts import Aggregate, Bucket, Flattened, Hop, Mart, MartColumn

Route = tuple[tuple[str, str], ...]
"""From a mart's base outwards: each entity, and the relationship by which it is left."""


def identity(mart: Mart, column: MartColumn) -> Hashable:
    """What a column holds, whatever its name and however the mart reaches it."""
    match origin := column.origin:
        case Flattened():
            return origin.entity, origin.field
        case Bucket():
            dated = mart.column_named[origin.column]
            zone = origin.zone or "UTC" if dated.type == types.TIMESTAMP else None
            return identity(mart, dated), origin.grain, zone
        case Aggregate():
            return mart.summaries[origin.summary], origin.agg, origin.value, origin.where
    return mart.base, origin


def bucketed(mart: Mart, column: MartColumn) -> MartColumn:
    """The column that a bucket is made from. Any other column is its own."""
    while isinstance(column.origin, Bucket):
        column = mart.column_named[column.origin.column]
    return column


def bucket_of(mart: Mart, role: str, grain: str) -> MartColumn:
    return mart.column_named[f"{role}_{grain}"]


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
    fitting = [each for each, way in theirs.items() if not _diverge(route, way)]
    if len(ours) == 1 and len(set(theirs.values())) == 1:
        return fitting
    overlap = {each: _shared_ending(route, theirs[each]) for each in fitting}
    best = max((length for length in overlap.values() if length is not None), default=-1)
    closest = [each for each in fitting if overlap[each] == best]
    return closest if closest or len(ours) > 1 else fitting


def _route(mart: Mart, column: MartColumn) -> Route:
    origin = bucketed(mart, column).origin
    hops: dict[str, Hop] = {hop.prefix: hop for hop in mart.hops}
    prefix = origin.prefix if isinstance(origin, Flattened) else ""
    steps = []
    while prefix:
        hop = hops[prefix]
        prefix = hop.origin
        steps.append((hops[prefix].entity if prefix else mart.base, hop.relationship.name))
    return tuple(reversed(steps))


def _diverge(first: Route, second: Route) -> bool:
    """Whether both routes leave some entity, and never by the same relationship."""
    left = {entity for entity, _ in first} & {entity for entity, _ in second}
    return bool(left - {entity for entity, _ in set(first) & set(second)})


def _shared_ending(first: Route, second: Route) -> int | None:
    """The length of the shorter route, if the longer one ends with it."""
    shorter, longer = sorted((first, second), key=len)
    return len(shorter) if longer[len(longer) - len(shorter) :] == shorter else None
