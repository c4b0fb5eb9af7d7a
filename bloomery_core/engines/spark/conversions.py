"""Reads source values, and converts them by the conversion table."""

from sqlglot import exp

from bloomery_core.base import values
from bloomery_core.engines.base.java_patterns import SPACE, SPACES
from bloomery_core.engines.base.sources import AS_IT_IS, SAME_DECIMAL, WIDENED, Shortcuts, for_each
from bloomery_core.engines.base.standard import EPOCH_RANGE, as_bool
from bloomery_core.engines.base.translation import Invocation, Rewrite, Translations, by_operand
from bloomery_core.engines.spark.documents import is_json
from bloomery_core.engines.spark.fragments import (
    INFINITY,
    TEXT,
    TRIMMED,
    WITH_NULLS,
    bound,
    matches,
    quoted,
    replaced,
)
from bloomery_core.engines.spark.times import from_epoch, in_utc
from bloomery_core.lower import sql
from bloomery_core.typecheck import regex

_HAS_TEXT = matches("{x}", f"[^{SPACES}]")
_UNPADDED = replaced("{x}", "[^!-~]")


def _is(pattern: str) -> str:
    return matches("{x}", f"^{SPACE}*{pattern.replace(values.SPACE, SPACE)}{SPACE}*$")


def _if_in_calendar(value: str) -> str:
    return f"CASE WHEN YEAR({value}) BETWEEN 1 AND 9999 THEN {value} END"


def _fewest_digits(number: str, of: str, places: range) -> str:
    """Before Java 19 a cast to text may give more than are needed, as 2e23 shows."""
    formats = ", ".join(f"'%.{each}e'" for each in places)
    return f"""FILTER(
    TRANSFORM(ARRAY({formats}), _format -> FORMAT_STRING(_format, CAST({number} AS DOUBLE))),
    _digits -> TRY_CAST(_digits AS {of}) = {number}
  )[0]"""


def _float_text(number: str) -> str:
    """Spark prints 12345678.0 as 1.2345678E7."""
    text = f"CAST({number} AS STRING)"
    plain = f"CAST(CAST({text} AS DECIMAL(38, 21)) AS STRING)"
    return f"""CASE
  WHEN {matches(text, "E(-4|[0-9]|1[0-5])$")} THEN {replaced(plain, "([.][0-9]+?)0*$", "$1")}
  WHEN CONTAINS({text}, 'E')
  THEN {replaced(_fewest_digits(number, "DOUBLE", range(14, 17)), "[.]?0*e", "e")}
  ELSE LOWER(REPLACE({text}, 'inity', ''))
END"""


def _widened(real: str) -> str:
    """The double with the fewest digits that give `real` again."""
    fewest = _fewest_digits(real, "FLOAT", range(5, 9))
    return f"CAST(IF(ABS({real}) >= 1e7, {fewest}, CAST({real} AS STRING)) AS DOUBLE)"


_ANY_FLOAT = f"""IF(
    TYPEOF({{x}}) = 'float',
    {_widened(f"TRY_CAST({TEXT} AS FLOAT)")},
    TRY_CAST({TEXT} AS DOUBLE)
  )"""
_SOURCE_FLOAT = bound("_float", _ANY_FLOAT, _float_text("_float"))
_IS_FLOAT = "TYPEOF({x}) IN ('double', 'float')"

_MICROSECONDS = "yyyy-MM-dd HH:mm:ss.SSSSSS"
_IN_UTC = f"'timeZone', 'UTC', 'timestampFormat', '{_MICROSECONDS}'"
_INSTANT_TEXT = replaced(
    f"TO_JSON(ARRAY({{x}}), MAP({_IN_UTC}))", r'^."(.*?)[.]?0{0,6}".$', "$1+00"
)
"""Only TO_JSON takes a value of any type, and a zone."""
# By default it keeps only milliseconds.
_JSON_OPTIONS = f"""{WITH_NULLS[:-1]}, 'timeZone', 'UTC',
    'timestampFormat', '{_MICROSECONDS}x', 'timestampNTZFormat', '{_MICROSECONDS}')"""
_AS_JSON = replaced(f"TO_JSON(ARRAY({{x}}), {_JSON_OPTIONS})", r"^.|.\z")
_SOURCE_JSON = f"""CASE
  WHEN TYPEOF({{x}}) NOT RLIKE '^(struct|array|map|variant)' THEN {TEXT}
  WHEN {{x}} IS NOT NULL THEN {_AS_JSON}
END"""
_RESPELT_KEYS = f"""AGGREGATE(
  ARRAY_EXCEPT(REGEXP_EXTRACT_ALL(TYPEOF({{x}}), {{y}}, 1), {{z}}),
  {_SOURCE_JSON},
  (_t, _k) -> REPLACE(_t, '"' || _k || '":',
    '"' || COALESCE(TRY_ELEMENT_AT(FILTER({{z}}, _w -> LOWER(_w) = LOWER(_k)), 1), _k) || '":')
)"""


def _source_json_with_keys(call: Invocation) -> Rewrite:
    """The name of a struct's type lists its fields."""
    keys = [arg.name for arg in call.args[1:]]
    fields = f"(?iu)[<,]`?({'|'.join(map(regex.escape, keys))})`?:"
    return _RESPELT_KEYS, [call.args[0], exp.Literal.string(fields), sql.op("array", *keys)]


_IS_ISO = f"{_is(values.TIMESTAMP_TEXT)}\n    AND {{x}} NOT LIKE '%0000-__-%'"
_CLOCK = replaced("{x}", r"(?s)^\D*(.{10}).?([\d:.]*).*", "$1 $2")
_OFFSET = quoted(r"(?s):.*?([+-][\d:]*\d)")

_TEXTS = {
    "varchar": AS_IT_IS,
    **for_each("tinyint, smallint, int, bigint, decimal, boolean, date, timestamp_ntz", TEXT),
    "double": _float_text("{x}"),
    "float": bound("_float", _widened("{x}"), _float_text("_float")),
}
_INSTANT = "timestamp"

SHORTCUTS: Shortcuts = {
    "text": {**_TEXTS, _INSTANT: f"(CAST({in_utc('{x}')} AS STRING) || '+00')"},
    "number": _TEXTS,
    "json": _TEXTS,
    "int": {"bigint": AS_IT_IS, **for_each("tinyint, smallint, int", WIDENED)},
    "decimal": {
        SAME_DECIMAL: AS_IT_IS,
        **for_each("decimal, int, bigint", "TRY_CAST({x} AS {type})"),
    },
    "float": {"double": f"CASE WHEN ABS({{x}}) < {INFINITY} THEN {{x}} END"},
    "bool": {"boolean": AS_IT_IS},
    "date": {"date": _if_in_calendar("{x}")},
    "timestamp": {
        "timestamp_ntz": _if_in_calendar("{x}"),
        _INSTANT: _if_in_calendar(in_utc("{x}")),
    },
    "since": {
        "timestamp_ntz": "{x} >= {y}",
        _INSTANT: "{x} >= CAST(CAST({y} AS STRING) || 'Z' AS TIMESTAMP_LTZ)",
    },
}

CONVERSIONS: Translations = {
    # Of a column whose type is not known
    "source_text": f"""CASE
  WHEN TYPEOF({{x}}) = 'timestamp' AND {{x}} IS NOT NULL THEN {_INSTANT_TEXT}
  WHEN {_IS_FLOAT} THEN {_SOURCE_FLOAT}
  ELSE {TEXT}
END""",
    "source_number": f"IF({_IS_FLOAT}, {_SOURCE_FLOAT}, {TEXT})",
    "source_json": _SOURCE_JSON,
    "source_content": TEXT,
    "source_json_with_keys": _source_json_with_keys,
    "returned_as": lambda call: (
        f"TRY_CAST(SUBSTRING_INDEX({TEXT}, '.', 1) AS BIGINT)"
        if call.result.kind == "int"
        else f"TRY_CAST({TEXT} AS {{type}})"
    ),
    # Conversions
    "has_text": _HAS_TEXT,
    "source_fails": f"({{y}} IS NULL AND {_HAS_TEXT})",
    "text_as_int": f"""CASE
  WHEN {_is(values.INT_TEXT)}
  THEN TRY_CAST({replaced("{x}", "[^!-~]|[.]0*")} AS BIGINT)
END""",
    # Spark takes 0e99 for a number of 100 digits.
    "text_as_decimal": f"""CASE
  WHEN {_is(values.NUMBER_TEXT)}
  THEN TRY_CAST({replaced("{x}", "^[^1-9eE]*(0)[^1-9eE]*[eE].*|[^!-~]", "$1")} AS {{type}})
END""",
    "text_as_float": f"""CASE
  WHEN {_is(values.NUMBER_TEXT)}
    AND ABS(TRY_CAST({_UNPADDED} AS DOUBLE)) < {INFINITY}
  THEN TRY_CAST({_UNPADDED} AS DOUBLE)
END""",
    "text_as_bool": as_bool(f"LOWER({TRIMMED})"),
    "text_as_date": f"CASE\n  WHEN {_IS_ISO}\n  THEN TRY_CAST(LEFT({_UNPADDED}, 10) AS DATE)\nEND",
    # A cast would drop the offset.
    "text_as_timestamp": f"""CASE
  WHEN {_IS_ISO}
  THEN CONVERT_TIMEZONE(
    REGEXP_EXTRACT({{x}} || ':+00', {_OFFSET}, 1), 'UTC',
    TRY_CAST({_CLOCK} AS TIMESTAMP_NTZ)
  )
END""",
    "text_as_variant": f"CASE WHEN {is_json('{x}')} THEN {{x}} END",
    "text_to_variant": TEXT,
    "to_text": by_operand(TEXT, variant="{x}", float=_float_text("{x}")),
    "from_epoch": f"CASE WHEN {{x}} {EPOCH_RANGE}\n  THEN {from_epoch('{x}')}\nEND",
}
