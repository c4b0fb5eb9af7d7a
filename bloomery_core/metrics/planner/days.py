"""A filter by date on the column behind a date role is a filter on that role."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from bloomery_core.base import types
from bloomery_core.ir.calendar import BUCKETS
from bloomery_core.ir.dimensions import bucket_of, days_of, role_of, zone_of
from bloomery_core.ir.marts import Mart, MartColumn
from bloomery_core.metrics.planner.dimensions import Dimension
from bloomery_core.metrics.planner.errors import AmbiguousDimension


def by_day(
    dimension: Dimension, marts: Mapping[str, Mart], used: Collection[Dimension]
) -> Dimension:
    """`dimension` as its role's day, on each mart where it has a role. All take one zone.

    Among several roles of one column, those that the request has `used` elsewhere come first.
    """
    days = {}
    for name, column in dimension.columns.items():
        roles = {role_of(each.columns[name]) for each in used if name in each.columns}
        found = days_of(marts[name], column)
        days[name] = [each for each in found if role_of(each) in roles] or found
    zones = {zone_of(marts[name], each) or "UTC": each for name in days for each in days[name]}
    if len(zones) > 1:
        raise AmbiguousDimension(
            f"a day of '{dimension.name}' could be one in {' or in '.join(zones)}",
            hint=f"filter on {_either(zones.values())}, or compare with an instant",
        )
    columns = dimension.columns | {name: found[0] for name, found in days.items() if found}
    return replace(dimension, columns=columns, zone=next(iter(zones), "UTC"))


def with_periods(dimensions: Sequence[Dimension], marts: Mapping[str, Mart]) -> Iterator[Dimension]:
    """Where periods are needed, the date behind a role stands for its own, if none is asked for.

    It is the role's day, unless it goes by the name of a longer period.
    """
    asked = {
        (name, role_of(column)) for each in dimensions for name, column in each.columns.items()
    }
    for dimension in dimensions:
        grain, columns = dimension.name if dimension.name in BUCKETS else "day", {}
        for name, column in dimension.columns.items():
            role, *others = [*map(role_of, days_of(marts[name], column))] or [None]
            if column.type == types.DATE and role and not others and (name, role) not in asked:
                columns[name] = bucket_of(marts[name], role, grain)
        is_dated = columns.keys() == dimension.columns.keys()
        yield replace(dimension, columns=columns) if is_dated else dimension


def _either(columns: Collection[MartColumn]) -> str:
    return " or ".join(dict.fromkeys(f"'{each.name}'" for each in columns))
