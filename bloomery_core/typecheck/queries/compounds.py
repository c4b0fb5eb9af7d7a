"""Set operations, and other ways to make one query of others."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from bloomery_core.base import types
from bloomery_core.base.errors import TypeCheckError
from bloomery_core.base.location import Location
from bloomery_core.base.types import LogicalType
from bloomery_core.ir.queries import Body, Compound, Join, Select
from bloomery_core.ir.terms import Call, Term
from bloomery_core.typecheck.aggregates import require_comparable
from bloomery_core.typecheck.conversions import common_type, convert
from bloomery_core.typecheck.queries.keys import union_keys
from bloomery_core.typecheck.queries.scopes import Scope, Shape

Operator = Literal["union", "intersect", "except"]


def combined(
    operator: Operator, is_distinct: bool, parts: Sequence[tuple[Body, Location]], scope: Scope
) -> Compound:
    branches = [as_branch(body, scope) for body, _ in parts]
    names, word = [name for name, _ in branches[0].columns], operator.upper()
    for branch, (_, at) in zip(branches, parts, strict=True):
        if len(branch.columns) != len(names):
            raise TypeCheckError(
                f"this part of the {word} has {len(branch.columns)} column(s), "
                f"and the first has {len(names)}",
                at=at,
                hint="select as many in each; NULL fills a gap",
            )
    shared = []
    for name, values in zip(names, zip(*(b.values for b in branches), strict=True), strict=True):
        at = values[-1].at if values[-1].at.line else parts[-1][1]
        shared.append(common_type(values, f"the column '{name}' of a {word}", at))
        if is_distinct or operator != "union":
            require_comparable(replace(values[0], type=shared[-1]), f"in {word}", at)
    branches = [_renamed(_retyped(each, shared), names) for each in branches]
    keys = union_keys(branches) if operator == "union" else branches[0].keys
    deciding = branches if operator == "union" else branches[:1]
    return Compound(
        operator=operator,
        branches=tuple(branches),
        is_distinct=is_distinct,
        keys=keys or ((tuple(names),) if is_distinct else ()),
        required=tuple(name for name in names if all(name in each.required for each in deciding)),
    )


def selected_from(body: Body, scope: Scope) -> Select:
    """`SELECT * FROM (body)`."""
    alias = scope.unused_alias("combined" if isinstance(body, Compound) else "selected")
    return Select(
        columns=tuple(Shape.of(body).read_as(alias).items()),
        joins=(Join(body, alias),),
        keys=body.keys,
        required=body.required,
    )


def as_branch(body: Body, scope: Scope) -> Select:
    return body if isinstance(body, Select) and not body.is_cut else selected_from(body, scope)


def retyped(body: Body, wanted: Sequence[LogicalType], scope: Scope) -> Body:
    if [value.type for _, value in body.columns] == list(wanted):
        return body
    return _retyped(as_branch(body, scope), wanted)


def renamed(body: Body, names: Sequence[str]) -> Body:
    if isinstance(body, Select):
        return _renamed(body, names)
    like = _renamed(replace(body.branches[0], keys=body.keys, required=body.required), names)
    branches = tuple(_renamed(each, names) for each in body.branches)
    return replace(body, branches=branches, keys=like.keys, required=like.required)


def _renamed(select: Select, names: Sequence[str]) -> Select:
    new = {old: name for (old, _), name in zip(select.columns, names, strict=True)}
    return replace(
        select,
        columns=tuple(zip(names, select.values, strict=True)),
        keys=tuple(tuple(new[name] for name in key) for key in select.keys),
        required=tuple(new[name] for name in select.required),
    )


def _retyped(select: Select, wanted: Sequence[LogicalType]) -> Select:
    pairs = zip(select.columns, wanted, strict=True)
    return replace(select, columns=tuple((name, _as(value, to)) for (name, value), to in pairs))


def _as(value: Term, to: LogicalType) -> Term:
    """A number that does not fit is an overflow, and no failed conversion."""
    converted = convert(value, to, value.at)
    is_narrowed = converted is not value and isinstance(converted, Call) and converted.op == "fit"
    is_rounded = isinstance(to, types.DecimalType) and getattr(value.type, "scale", 0) > to.scale
    if is_narrowed:
        return Call("rescale" if is_rounded else "cast", (value,), to, at=value.at)
    return converted
