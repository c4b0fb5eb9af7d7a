"""The functions that `OVER` may follow, and how each settles ties."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bloomery_core.base import types
from bloomery_core.base.errors import TypeCheckError
from bloomery_core.base.location import Location
from bloomery_core.ir.aggregates import Aggregate, Frame, SortKey, Window
from bloomery_core.ir.terms import Const, Term
from bloomery_core.typecheck.aggregates import SPREADS, reversed_key, without_ties
from bloomery_core.typecheck.conversions import unified
from bloomery_core.typecheck.functions import literal_int, require_arguments
from bloomery_core.typecheck.operations import call

ARGUMENTS = {
    **dict.fromkeys(("row_number", "rank", "dense_rank", "percent_rank", "cume_dist"), (0, 0)),
    **dict.fromkeys(("ntile", "first_value", "last_value"), (1, 1)),
    **dict.fromkeys(("lag", "lead"), (1, 3)),
    "nth_value": (2, 2),
}
"""The least and the most that each takes."""

TOTALS = ("count", "count_distinct", "sum", "avg", "min", "max", *SPREADS)
_SO_FAR, _WHOLE = Frame("range", None, 0), Frame("rows", None, None)


@dataclass(frozen=True)
class Over:
    partition: tuple[Term, ...]
    order: tuple[SortKey, ...]
    frame: Frame | None
    ties: Sequence[Term]
    """The key of the rows."""

    @property
    def bounds(self) -> Frame:
        frame = self.frame or _SO_FAR
        return _WHOLE if frame.kind == "range" and not self.order else frame

    @property
    def strict_order(self) -> tuple[SortKey, ...]:
        return without_ties(self.order, self.ties, self.partition)


def window(
    name: str, values: Sequence[Term], over: Over, at: Location, *, skips_nulls: bool = False
) -> Term:
    require_arguments(name.upper(), len(values), *ARGUMENTS[name], at)
    if skips_nulls and name not in ("first_value", "last_value"):
        raise TypeCheckError(
            f"{name.upper()} takes no IGNORE NULLS",
            at=at,
            hint="use LAST_VALUE(x IGNORE NULLS), with a frame that ends at 1 PRECEDING",
        )
    if name.endswith("_value"):
        if name == "nth_value":
            literal_int(values[1], "the place", least=1)
        return _of_frame(
            name.replace("value", "present") if skips_nulls else name, values, over, at
        )
    result: types.LogicalType = types.INT
    if name in ("lag", "lead"):
        value, *default = unified([values[0], *values[2:]], name.upper(), at)
        rows = literal_int(values[1], "the offset", least=0) if values[1:] else 1
        values, result = (value, Const(rows, types.INT), *default), value.type
    elif name == "ntile":
        literal_int(values[0], "the number of groups", least=1)
    elif name != "row_number":
        result = types.INT if name in ("rank", "dense_rank") else types.FLOAT
        return _window(name, values, over.partition, over.order, None, result, at)
    return _window(name, values, over.partition, over.strict_order, None, result, at)


def running(total: Aggregate, over: Over, at: Location) -> Window:
    """An aggregate over each row's frame."""
    frame = over.bounds
    is_distinct = total.is_distinct or (total.op == "count_distinct" and not frame.is_whole)
    if total.op not in TOTALS or is_distinct:
        raise TypeCheckError(
            "not every engine can compute this aggregate over a window",
            at=at,
            hint="use FIRST_VALUE for one row's value, or group in a CTE and join it",
        )
    if frame.is_whole:
        return _window(total.op, total.values, over.partition, (), None, total.type, at)
    order = over.strict_order if frame.kind == "rows" else over.order
    return _window(total.op, total.values, over.partition, order, frame, total.type, at)


def _of_frame(name: str, values: Sequence[Term], over: Over, at: Location) -> Term:
    """One row's value. Among the tied rows of a range, the key says which that is."""
    frame, result = over.bounds, values[0].type
    peers = (*over.partition, *(key.value for key in over.order))
    by_key = without_ties((), over.ties, peers)
    if frame.kind == "range" and frame.end == 0 and name == "last_value":
        backwards = [*map(reversed_key, by_key)]
        return _window("first_value", values, peers, backwards, _WHOLE, result, at)
    if frame.kind == "range" and (frame.start is not None or frame.end not in (0, None)):
        raise TypeCheckError(
            "this RANGE leaves it to the engine which of several tied rows is read",
            at=at,
            hint="write ROWS for RANGE",
        )
    rows = replace(frame, kind="rows", unit=None)
    found = _window(name, values, over.partition, over.strict_order, rows, result, at)
    if frame != _SO_FAR or name == "first_value" or over.strict_order == over.order:
        return found
    # The range also holds the tied rows that the key puts after this one.
    if name == "nth_value":
        count = _window("count", (), over.partition, over.order, frame, types.INT, at)
        ahead = replace(
            found, frame=Frame("rows", None, literal_int(values[1], "the place", least=1))
        )
        return call("case", call("gte", count, values[1], at=at), ahead, Const(None, result), at=at)
    later = _window(name, values, peers, by_key, Frame("rows", 0, None), result, at)
    return call("coalesce", *((later, found) if name == "last_present" else (found, later)), at=at)


def _window(
    name: str,
    values: Sequence[Term],
    partition: Sequence[Term],
    order: Sequence[SortKey],
    frame: Frame | None,
    result: types.LogicalType,
    at: Location,
) -> Window:
    args = (*values, *partition, *order)
    return Window(name, args, result, value_count=len(values), frame=frame, at=at)
