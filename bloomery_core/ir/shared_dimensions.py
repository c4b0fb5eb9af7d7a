"""The dimensions that marts have in common by declaration: `dimensions`, and default date roles."""

from bloomery_core.ir.dimensions import (
    bucket_of,
    bucketed,
    counterparts,
    definition,
    identity,
    zone_of,
)
from bloomery_core.ir.marts import Bucket, Mart, MartColumn
from bloomery_core.ir.project import ProjectIR


def shared_name(ir: ProjectIR, mart: Mart, column: MartColumn) -> str | None:
    """That of the entry of `dimensions` which lists what `column` holds."""
    names = ir.shared_name_of
    if not names:
        return None
    mart, column = definition(mart, column)
    return names.get(identity(mart, column)) or names.get((mart.name, column.name))


def names_on(ir: ProjectIR, mart: Mart) -> list[str]:
    """Those of its columns, and of the shared dimensions among them."""
    shared = (shared_name(ir, mart, column) for column in mart.columns)
    return list(dict.fromkeys((*mart.column_named, *filter(None, shared))))


def members(ir: ProjectIR, mart: Mart, name: str) -> list[MartColumn]:
    """The columns of `mart` that are the shared dimension `name`. Its base's own come first."""
    found = [each for each in mart.columns if shared_name(ir, mart, each) == name]
    return [each for each in found if not getattr(each.origin, "prefix", "")] or found


def shared_columns(ir: ProjectIR, mart: Mart) -> dict[str, MartColumn]:
    """By the name of each shared dimension that is just one of the mart's columns."""
    found = {each.name: members(ir, mart, each.name) for each in ir.shared_dimensions}
    return {name: columns[0] for name, columns in found.items() if len(columns) == 1}


def equivalents(ir: ProjectIR, column: MartColumn, mart: Mart, other: Mart) -> list[MartColumn]:
    """The columns of `other` that hold the same field as `column`, or else one declared alike."""
    if same := counterparts(column, mart, other):
        return same
    name = shared_name(ir, mart, bucketed(mart, column))
    if name is None:
        return []
    # The same field in another part, as an order's recipient is to its payer, is not the same.
    held = identity(mart, bucketed(mart, column))
    alike = [each for each in members(ir, other, name) if identity(other, each) != held]
    if not isinstance(column.origin, Bucket):
        return alike
    return [
        each
        for each in other.columns
        if isinstance(each.origin, Bucket)
        and bucketed(other, each) in alike
        and (each.origin.grain, zone_of(other, each))
        == (column.origin.grain, zone_of(mart, column))
    ]


def default_period(mart: Mart, grain: str) -> MartColumn | None:
    """The bucket of the default date role, which `month` or `day` alone stands for."""
    grain = "day" if grain == "date" else grain
    column = mart.column_named.get(f"{mart.default_role}_{grain}")
    is_it = column and isinstance(column.origin, Bucket) and column.origin.grain == grain
    return column if is_it and mart.default_role else None


def default_time(mart: Mart) -> MartColumn:
    """The date or the timestamp behind the default date role."""
    return bucketed(mart, bucket_of(mart, mart.default_role or "", "day"))
