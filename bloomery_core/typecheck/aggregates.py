"""The aggregates of summaries and of SQL models. Each means the same on every engine."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal

from bloomery_core.base import types
from bloomery_core.base.errors import TypeCheckError
from bloomery_core.base.location import Location
from bloomery_core.ir.aggregates import Aggregate, SortKey
from bloomery_core.ir.terms import Const, Term
from bloomery_core.typecheck.conversions import convert
from bloomery_core.typecheck.functions import expect, literal_text, require_arguments
from bloomery_core.typecheck.operations import aggregate_type, call

SPREADS = ("var_samp", "var_pop", "stddev_samp", "stddev_pop")
SYNONYMS = {
    **dict.fromkeys(("stddev", "stdev"), "stddev_samp"),
    **dict.fromkeys(("variance", "variance_samp"), "var_samp"),
    **dict.fromkeys(("listagg", "group_concat"), "string_agg"),
    **dict.fromkeys(("percentile_cont", "quantile_cont"), "percentile"),
    **dict.fromkeys(("boolor_agg", "logical_or"), "bool_or"),
    **dict.fromkeys(("booland_agg", "logical_and", "every"), "bool_and"),
    "any_value": "min",
    "arg_max": "max_by",
    "arg_min": "min_by",
    "countif": "count_if",
    "mean": "avg",
    "quantile_disc": "percentile_disc",
    "variance_pop": "var_pop",
}
ARGUMENTS = {
    **dict.fromkeys(("sum", "avg", "median", "min", "max", "count_distinct", *SPREADS), (1, 1)),
    **dict.fromkeys(("count_if", "bool_or", "bool_and", "first", "last"), (1, 1)),
    **dict.fromkeys(("min_by", "max_by", "percentile", "percentile_disc"), (2, 2)),
    "count": (0, 1),
    "string_agg": (1, 2),
}
"""The least and the most that each takes."""

_TRUE, _NULL = Const(True, types.BOOL), Const(None, types.UNKNOWN)
_MOST_FRACTION_DIGITS = 9


def sort_key(
    value: Term, at: Location, *, descending: bool = False, nulls_first: bool = False
) -> SortKey:
    require_comparable(value, "sorted", at)
    return SortKey(
        "sort", (value,), value.type, is_descending=descending, nulls_first=nulls_first, at=at
    )


def reversed_key(key: SortKey) -> SortKey:
    return replace(key, is_descending=not key.is_descending, nulls_first=not key.nulls_first)


def without_ties(
    order: Sequence[SortKey], ties: Iterable[Term], fixed: Sequence[Term] = ()
) -> tuple[SortKey, ...]:
    """`order`, and then each of `ties` that neither it nor `fixed` has settled."""
    settled = [*fixed, *(key.value for key in order)]
    texts = (convert(t, types.STRING, t.at) if t.type == types.VARIANT else t for t in ties)
    added = (sort_key(each, each.at) for each in dict.fromkeys(texts) if each not in settled)
    return (*order, *(replace(key, breaks_ties=True) for key in added))


def require_comparable(value: Term, purpose: str, at: Location) -> None:
    if value.type == types.VARIANT:
        raise TypeCheckError(
            f"variants cannot be {purpose}: the engines compare JSON differently",
            at=at,
            hint="CAST the value to the type that it holds",
        )


def aggregate(
    name: str,
    values: Sequence[Term],
    at: Location,
    *,
    where: Term | None = None,
    order: Sequence[SortKey] = (),
    ties: Sequence[Term] = (),
    is_distinct: bool = False,
) -> Aggregate:
    """`name` over the rows that meet `where`. `ties` is the key of those rows."""
    require_arguments(name.upper(), len(values), *ARGUMENTS[name], at)
    where = where and expect(where, types.BOOL, "FILTER", at)
    if is_distinct and name not in ("count", "sum", "avg", "min", "max", "string_agg"):
        hint = "SELECT DISTINCT the values in a CTE, and aggregate that"
        raise TypeCheckError(f"{name.upper()} takes no DISTINCT", at=at, hint=hint)
    if name in ("first", "last", "min_by", "max_by"):
        return _picked(name, values, where, order, ties, at)
    if name in ("count_if", "bool_or", "bool_and"):
        values = [expect(values[0], types.BOOL, name.upper(), at)]
    if name == "count_if":
        name, values, where = "count", [], _both(where, values[0], at)
    if name == "count" and not (values or where):
        return Aggregate(name, (), types.INT, at=at)
    value = values[0] if values else Const(1, types.INT)
    if where:
        value = call("case", where, value, _NULL, at=at)
    if name == "string_agg":
        written = [replace(k, args=(value,)) if k.value == values[0] else k for k in order]
        return _joined(value, values[1:], written, None if is_distinct else ties, at)
    if name.startswith("percentile"):
        like = "median" if name == "percentile" else "min"
        result = aggregate_type(like, value.type, at)
        return Aggregate(name, (value, fraction(values[1])), result, at=at)
    if name in SPREADS:
        expect(value, types.FLOAT, name.upper(), at)
        return Aggregate(name, (value,), types.FLOAT, at=at)
    name = {"bool_or": "max", "bool_and": "min"}.get(name, name)
    if name == "count" and is_distinct:
        name = "count_distinct"
    is_distinct = is_distinct and name in ("sum", "avg")
    result = aggregate_type(name, value.type, at)
    return Aggregate(name, (value,), result, is_distinct=is_distinct, at=at)


def fraction(term: Term) -> Const:
    if isinstance(term, Const) and isinstance(term.type, types.EXACT):
        is_short = getattr(term.type, "scale", 0) <= _MOST_FRACTION_DIGITS
        if isinstance(term.value, int | Decimal) and 0 <= term.value <= 1 and is_short:
            return term
    raise TypeCheckError(
        f"a percentile is a literal from 0 to 1, with at most {_MOST_FRACTION_DIGITS} places",
        at=term.at,
        hint="write 0.9 for the 90th",
    )


def _both(first: Term | None, second: Term, at: Location) -> Term:
    return call("and", first, second, at=at) if first else second


def _picked(
    name: str,
    values: Sequence[Term],
    where: Term | None,
    order: Sequence[SortKey],
    ties: Sequence[Term],
    at: Location,
) -> Aggregate:
    """The value of one row, even if it is NULL."""
    if name.endswith("_by"):
        order = [sort_key(values[1], at, descending=name == "max_by"), *order]
        where = _both(where, call("not", call("is_null", values[1], at=at), at=at), at)
    keys = without_ties(order, ties) or (sort_key(values[0], at),)
    if name == "last":
        keys = tuple(map(reversed_key, keys))
    return Aggregate("first", (values[0], where or _TRUE, *keys), values[0].type, at=at)


def _joined(
    value: Term,
    separator: Sequence[Term],
    order: Sequence[SortKey],
    ties: Sequence[Term] | None,
    at: Location,
) -> Aggregate:
    """Without `ties`, of the distinct values."""
    between = Const(literal_text(separator[0], "the separator") if separator else ",", types.STRING)
    text = convert(value, types.STRING, at)
    if ties is None and any(key.value != text for key in order):
        raise TypeCheckError(
            "STRING_AGG with DISTINCT can be ordered only by the text that it joins",
            at=at,
            hint="leave ORDER BY out, or SELECT DISTINCT the rows in a CTE first",
        )
    keys = without_ties(order, ties or [text])
    return Aggregate(
        "string_agg", (text, between, *keys), types.STRING, is_distinct=ties is None, at=at
    )
