"""The translations that most engines share. An engine replaces those that its engine does not."""

from datetime import timedelta

from sqlglot import exp

from bloomery_core.base import values
from bloomery_core.base.types import DecimalType, LogicalType
from bloomery_core.engines.base.translation import (
    Invocation,
    Rewrite,
    Translations,
    by_unit,
)
from bloomery_core.lower import sql
from bloomery_core.lower.operations import Translated
from bloomery_core.typecheck import regex

EPOCH_RANGE = "BETWEEN -62135596800000000 AND 253402300799999999"
"""The years 1 to 9999, in microseconds."""
NAMES_IF_ANY = "CASE WHEN TRUE IN ({conditions}) THEN CONCAT_WS(',', {all}) END"
"""A `marked_names` that joins nothing on the many rows that break no rule."""


def padded(pattern: str, space: str = values.SPACE) -> str:
    """A pattern for a whole value with whitespace around it, as a SQL string."""
    return f"'^{space}*{pattern.replace(values.SPACE, space)}{space}*$'"


def if_in_calendar(value: str, result: str = "") -> str:
    """For an engine that has infinite times, and years before 1 and after 9999."""
    is_within = f"{value} >= '0001-01-01' AND {value} < '10000-01-01'"
    return f"CASE WHEN {is_within} THEN {result or value} END"


def scale_of(of: LogicalType) -> int:
    return of.scale if isinstance(of, DecimalType) else 0


def as_bool(word: str) -> str:
    """The bool that `word` spells, in lower case and without whitespace."""
    yes, no = (str(words) for words in (values.TRUE_WORDS, values.FALSE_WORDS))
    return f"CASE\n  WHEN {word} IN {yes} THEN TRUE\n  WHEN {word} IN {no} THEN FALSE\nEND"


def _compare_wide(call: Invocation) -> str:
    """`{type}` has the scale of `{y}`. Where `{x}` overflows it, the sign of `{x}` decides."""
    symbol = call.args[2].name
    fitted = f"TRY_CAST({{x}} AS {{type}}) {symbol} {{y}}"
    return f"COALESCE({fitted}, {{x}} {symbol} 0 * SIGN({{y}}))"


def _minus_minutes(call: Invocation) -> str:
    count, unit = values.in_largest_unit(timedelta(minutes=int(call.args[1].name)))
    return f"({{x}} - INTERVAL '{count}' {unit.upper()})"


def struct_keys(call: Invocation, template: str) -> Rewrite:
    """For an engine whose name of a type lists a struct's fields.

    In `template`, `{y}` finds the fields that are wanted, and `{z}` lists the keys as wanted.
    """
    keys = [arg.name for arg in call.args[1:]]
    fields = f'(?i)(?:[(]|, )"?({"|".join(map(regex.escape, keys))})"? '
    return template, [call.args[0], exp.Literal.string(fields), sql.op("array", *keys)]


_AS_NAMED: list[Translated] = [
    *("greatest", "least", "nullif", "abs", "round", "exp", "concat_ws", "upper", "lower"),
    *("replace", "lpad", "rpad", "starts_with", "length", "strpos", "substring", "left", "right"),
]

STANDARD: Translations = {
    **{name: f"{name.upper()}({{all}})" for name in _AS_NAMED},
    "cast": "CAST({x} AS {type})",
    "type": "{type}",
    "when": "CASE WHEN {x} THEN {y} END",
    "distinct_from": "({x} IS DISTINCT FROM {y})",
    "equals_in_any_order": "{x} = {y}",
    "repeats": lambda call: ("{x} > 1", call.args[:1]),
    "by_code_point": "{x}",
    "uncollated": "{x}",
    "ascending": "{x} ASC NULLS FIRST",
    "descending": "{x} DESC NULLS LAST",
    "all_true": "BOOL_AND({x})",
    "any_true": "BOOL_OR({x})",
    "type_name": "LOWER(TYPEOF({x}))",
    "numbered": "UNNEST({x}) WITH ORDINALITY AS {y}",
    "returned_as": "TRY_CAST({x} AS {type})",
    "array": "ARRAY[{all}]",
    "each_element": "UNNEST({x})",
    "element_at": "({x})[{y} + 1]",
    # Aggregates and windows
    "sort_key": lambda call: f"{{x}} {call.args[1].name}",
    "sort_keys": "{all}",
    "float_partition": "{x}",
    "values_in_order": "ARRAY_AGG({x} ORDER BY {y})",
    "neighbours": "(ARRAY_AGG({x} ORDER BY {x}))[{y} + 1 : {y} + 2]",
    "float_percentiles": "PERCENTILE_CONT({y}) WITHIN GROUP (ORDER BY {x})",
    "sum_in_parts": lambda call: ("{x}", call.args[:1]),
    "first_in_order": "(ARRAY_AGG({x} ORDER BY {z}) FILTER (WHERE {y}))[1]",
    "joined_in_order": "STRING_AGG({x}, {y} ORDER BY {z})",
    "first_present": "FIRST_VALUE({x}) IGNORE NULLS{y}",
    "last_present": "LAST_VALUE({x}) IGNORE NULLS{y}",
    # Numbers
    "compare_wide": _compare_wide,
    "at_least": "CASE WHEN {x} >= {y} THEN {x} END",
    "divide_floats": "({x} / NULLIF({y}, 0))",
    "modulo": "({x} % NULLIF({y}, 0))",
    "sign": "CAST(SIGN({x}) AS {type})",
    "floor": "CAST(FLOOR({x}) AS {type})",
    "ceil": "CAST(CEIL({x}) AS {type})",
    "round_float": "(SIGN({x}) * FLOOR(ABS({x}) * {y} + 0.5) / {y})",
    "sqrt": "SQRT(CASE WHEN {x} >= 0 THEN {x} END)",
    "ln": "LN(CASE WHEN {x} > 0 THEN {x} END)",
    "log10": "LOG10(CASE WHEN {x} > 0 THEN {x} END)",
    "power": "CASE WHEN {x} > 0 OR {y} = FLOOR({y}) AND {x} < 0 OR {y} >= 0 AND {x} = 0"
    " THEN POWER({x}, {y}) END",
    "bit_and": "({x} & {y})",
    "if_hashing_is_cheap": lambda call: ("{x}", call.args[1:]),
    "to_float": "CAST({x} AS {type})",
    "bool_as_int": "CAST({x} AS BIGINT)",
    "rescale": "CAST({x} AS {type})",
    "fit": "TRY_CAST({x} AS {type})",
    # Text
    "concat": "({joined})",
    "md5": "MD5({x})",
    "trim_characters": "TRIM({x}, {y})",
    "ltrim_characters": "LTRIM({x}, {y})",
    "rtrim_characters": "RTRIM({x}, {y})",
    "substring_from": "SUBSTRING({x}, {y})",
    "contains": "(STRPOS({x}, {y}) > 0)",
    "ends_with": "STARTS_WITH(REVERSE({x}), REVERSE({y}))",
    "strip_prefix": "CASE WHEN STARTS_WITH({x}, {y})"
    " THEN SUBSTRING({x}, LENGTH({y}) + 1) ELSE {x} END",
    "strip_suffix": "CASE\n  WHEN STARTS_WITH(REVERSE({x}), REVERSE({y}))"
    " THEN SUBSTRING({x}, 1, LENGTH({x}) - LENGTH({y}))\n  ELSE {x}\nEND",
    "like": "({x} LIKE {y})",
    "like_escaped": "({x} LIKE {y} ESCAPE {z})",
    "nfc": "NORMALIZE({x}, NFC)",
    "with_length": "COALESCE(CAST(LENGTH({x}) AS VARCHAR) || ':' || {x}, '-')",
    # Time
    "utc_now": "(CURRENT_TIMESTAMP AT TIME ZONE 'UTC')",
    "to_utc": "(({x} AT TIME ZONE {y}) AT TIME ZONE 'UTC')",
    "from_utc": "(({x} AT TIME ZONE 'UTC') AT TIME ZONE {y})",
    "text_in_format": "{w}",
    "minus_minutes": _minus_minutes,
    "start_of_hour": "DATE_TRUNC('HOUR', {x})",
    "date_trunc": by_unit("CAST(DATE_TRUNC('{unit}', {y}) AS {type})"),
    "date_add": by_unit(
        "CAST({z} + {y} * INTERVAL '1 {unit}' AS {type})",
        {"quarter": "CAST({z} + {y} * INTERVAL '3 MONTH' AS {type})"},
    ),
    "date_diff": by_unit(
        "DATE_DIFF('{unit}', DATE_TRUNC('{unit}', {y}), DATE_TRUNC('{unit}', {z}))"
    ),
    "date_part": by_unit("EXTRACT({unit} FROM {y})"),
    # Lists of rule names
    **dict.fromkeys(("concat_names", "marked_names"), "NULLIF(CONCAT_WS(',', {all}), '')"),
    "split_names": "STRING_TO_ARRAY({x}, ',')",
    "orderable_names": "{x}",
    "sorted_names": "ARRAY_SORT({x})",
}
