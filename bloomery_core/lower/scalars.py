"""Typed operations on SQL trees: text, exact arithmetic, aggregates and date buckets."""

from collections.abc import Iterable, Mapping, Sequence

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.location import NOWHERE
from bloomery_core.base.types import DATE, FLOAT, INT, STRING, TIMESTAMP, DecimalType, LogicalType
from bloomery_core.lower import sql
from bloomery_core.typecheck.operations import aggregate_type

# PostgreSQL reads the first four as fixed offsets, and Trino does not know the others.
_ZONE_NAMES = {
    "CET": "Europe/Brussels",
    "MET": "Europe/Brussels",
    "EET": "Europe/Athens",
    "WET": "Europe/Lisbon",
    "EST": "America/Panama",
    "MST": "America/Phoenix",
    "HST": "Pacific/Honolulu",
    "ROC": "Asia/Taipei",
    **dict.fromkeys(("GMT+0", "GMT-0"), "UTC"),
}


def as_text(value: exp.Expr, of: LogicalType) -> exp.Expr:
    """The same text on every engine."""
    return value if of == STRING else sql.op("to_text", value, operands=[of])


def in_order(value: exp.Expr, of: LogicalType) -> exp.Expr:
    """`value`, ready to be compared by size. Text goes by code point, whatever the locale."""
    return sql.op("by_code_point", value) if of == STRING else value


def as_partition(value: exp.Expr, of: LogicalType) -> exp.Expr:
    """`value` for a window's PARTITION BY, where not every engine takes a float."""
    return sql.op("float_partition", value) if of == FLOAT else value


def switch(
    subject: exp.Expr,
    branches: Iterable[tuple[sql.Operand, sql.Operand]],
    otherwise: exp.Expr | None = None,
) -> exp.Expr:
    """`CASE subject WHEN ...`."""
    trees = [(exp.convert(match, copy=False), result) for match, result in branches]
    choice = sql.case(*trees, otherwise=otherwise)
    choice.set("this", subject)
    return choice


def parsed(text: exp.Expr, to: LogicalType) -> exp.Expr:
    """`text` by the conversion table; NULL where it is blank or does not convert."""
    return text if to == STRING else sql.op_named(f"text_as_{to.kind}", text, result=to)


def quotient(
    dividend: exp.Expr, divisor: exp.Expr, operands: Sequence[LogicalType], result: LogicalType
) -> exp.Expr:
    return sql.op(
        "divide_floats" if result == FLOAT else "divide",
        dividend,
        divisor,
        operands=operands,
        result=result,
    )


def widest(of: LogicalType) -> LogicalType:
    """The decimal with the scale of an int or a decimal, and room for any sum of them."""
    if of == FLOAT:
        return of
    return DecimalType(types.MAX_PRECISION, of.scale if isinstance(of, DecimalType) else 0)


def distinct_count(value: exp.Expr) -> exp.Expr:
    """Of an author's value, which may be a constant under any name."""
    count = sql.count_distinct(value)
    count.meta["may_be_constant"] = True
    return count


def aggregate(agg: str, value: exp.Expr, of: LogicalType) -> exp.Expr:
    """Exact, and of the type that `aggregate_type` gives."""
    result, wide = aggregate_type(agg, of, NOWHERE), widest(of)
    match agg:
        case "count":
            return exp.Count(this=value)
        case "count_distinct":
            return distinct_count(value)
        case "sum":
            return sql.cast(exp.Sum(this=value), result)
        case "avg":
            total = sql.cast(exp.Sum(this=sql.cast(value, wide) if of == INT else value), wide)
            return quotient(total, exp.Count(this=value.copy()), (wide, INT), result)
        case "median":
            low = sql.cast(sql.op("lower_middle", value), wide)
            high = sql.cast(sql.op("upper_middle", value.copy()), wide)
            both = sql.of_decimals(sql.binary(exp.Add, low, high), wide, wide, result=wide)
            return quotient(both, sql.literal(2, INT), (wide, INT), result)
    if of == types.BOOL:
        return sql.op("all_true" if agg == "min" else "any_true", value)
    extreme = (exp.Min if agg == "min" else exp.Max)(this=in_order(value, of))
    # Each engine has its own idea of a computed number's type.
    is_computed = isinstance(of, types.NUMERIC) and not isinstance(value, exp.Column)
    return sql.cast(extreme, result) if is_computed else extreme


def bucket(value: exp.Expr, of: LogicalType, grain: str, zone: str | None = None) -> exp.Expr:
    """The first day of the period that holds `value`; for an hour, its first instant."""
    if of == TIMESTAMP and zone and zone != "UTC":
        value = sql.op("from_utc", value, zone_name(zone))
    if grain == "day":
        return value if of == DATE else sql.cast(value, DATE)
    if grain == "hour":
        return sql.op("date_trunc", grain, sql.cast(value, TIMESTAMP), result=TIMESTAMP)
    return sql.op("date_trunc", grain, value, result=DATE, operands=(types.STRING, of))


def zone_name(zone: str) -> str:
    return _ZONE_NAMES.get(zone, zone)


def json_object(members: Mapping[str, tuple[exp.Expr, LogicalType]]) -> exp.Expr:
    """Ints and bools keep their JSON type. The rest become text, which loses no digit."""
    pairs: list[sql.Operand] = []
    for name, (value, of) in members.items():
        pairs += [name, value if of in (INT, types.BOOL) else as_text(value, of)]
    return sql.op("json_object", *pairs)
