"""A summarized column as a typed aggregate."""

from functools import partial

from bloomery_core.base.location import Location
from bloomery_core.ir import aggregates, marts
from bloomery_core.ir.entities import Entity
from bloomery_core.ir.terms import Ref
from bloomery_core.typecheck.aggregates import aggregate, sort_key

_NAMES = {"any": "bool_or", "all": "bool_and"}


def summarized(origin: marts.Aggregate, child: Entity, at: Location) -> aggregates.Aggregate:
    """Ties in its order fall by the key of `child`. A NULL there is neither first nor last."""
    key = partial(sort_key, at=at, nulls_first=origin.agg == "last")
    return aggregate(
        _NAMES.get(origin.agg, origin.agg),
        [origin.value, *filter(None, [origin.parameter])],
        at,
        where=origin.where,
        order=[key(term, descending=descends) for term, descends in origin.order],
        ties=[Ref(name, child.field_named[name].type) for name in child.key] or [origin.value],
    )
