"""Reads source values, and converts them by the conversion table."""

from bloomery_core.base import values
from bloomery_core.engines.base.java_patterns import SPACE, SPACES
from bloomery_core.engines.base.sources import AS_IT_IS, SAME_DECIMAL, WIDENED, Shortcuts, for_each
from bloomery_core.engines.base.standard import (
    EPOCH_RANGE,
    as_bool,
    padded,
    scale_of,
    struct_keys,
)
from bloomery_core.engines.base.translation import (
    Translations,
    by_operand,
)
from bloomery_core.engines.trino.fragments import IS_JSON, TRIMMED, in_utc

_HAS_TEXT = f"REGEXP_LIKE({{x}}, '[^{SPACES}]')"
_UNPADDED = "REGEXP_REPLACE({x}, '[^!-~]')"


def _matched(pattern: str, value: str) -> str:
    return f"CASE WHEN REGEXP_LIKE({{x}}, {padded(pattern, SPACE)}) THEN {value} END"


def _float_text(number: str) -> str:
    """Trino prints 1.5 as 1.5E0."""
    text = f"CAST({number} AS VARCHAR)"
    plain = f"CAST(CAST({text} AS DECIMAL(38, 21)) AS VARCHAR)"
    return f"""CASE
  WHEN {number} = 0 THEN REPLACE({text}, 'E0', '.0')
  WHEN ABS({number}) >= 1e-4 AND ABS({number}) < 1e16
  THEN REGEXP_REPLACE({plain}, '([.][0-9]+?)0*$', '$1')
  WHEN NOT IS_FINITE({number}) THEN LOWER(REPLACE({text}, 'inity'))
  ELSE REGEXP_REPLACE({text}, '(?:[.]0)?E(.*)', _m -> FORMAT('e%+03d', CAST(_m[1] AS INT)))
END"""


def _text_of(double: str) -> str:
    return f"TRANSFORM(ARRAY[{double}], _f -> {_float_text('_f')})[1]"


def _widened(real: str) -> str:
    """The double with the fewest digits that give `real` again. A cast to text keeps only 7, and
    Java before 19 writes too many from 1e7."""
    return f"""IF(ABS({real}) >= 1e7, FILTER(
    TRANSFORM(ARRAY['%.5e', '%.6e', '%.7e', '%.8e'], _p -> CAST(FORMAT(_p, {real}) AS DOUBLE)),
    _d -> CAST(_d AS REAL) = {real}
  )[1], TRY_CAST(FORMAT('%s', {real}) AS DOUBLE))"""


_FRACTION = "(?:[.]0*|([.][0-9]*[1-9])0*)"
"""Of a second. The group has it without its last zeros."""


def _clock_text(time: str) -> str:
    return f"REGEXP_REPLACE(CAST({time} AS VARCHAR), '{_FRACTION}$', '$1')"


_TEXT = "CAST({x} AS VARCHAR)"
_CHAR_TEXT = f"RTRIM({_TEXT}, ' ')"
_IN_UTC_TEXT = (
    f"REGEXP_REPLACE(CAST(AT_TIMEZONE({{}}, 'UTC') AS VARCHAR), '{_FRACTION}? UTC$', '$1+00')"
)
_ANY_FLOAT = f"""IF(
    TYPEOF({{x}}) = 'real',
    {_widened("TRY_CAST(FORMAT('%s', {x}) AS REAL)")},
    TRY_CAST({_TEXT} AS DOUBLE)
  )"""
_OTHER_SOURCES = f"""WHEN TYPEOF({{x}}) IN ('double', 'real') THEN {_text_of(_ANY_FLOAT)}
  WHEN TYPEOF({{x}}) LIKE 'char%' THEN {_CHAR_TEXT}
  ELSE {_TEXT}
END"""
_BARE_TIME = f"REGEXP_REPLACE({{x}}, '{values.NOT_OF_A_TIME}|(?<=[.][0-9]{{6}})[0-9]+')"
_ISO = f"REGEXP_REPLACE({_BARE_TIME}, '^(.{{10}})(.)', '$1 $2')"
_IS_ISO = (
    f"REGEXP_LIKE({{x}}, {padded(values.TIMESTAMP_TEXT, SPACE)}) AND {{x}} NOT LIKE '%0000-__-%'"
)
_SOURCE_JSON = (
    "COALESCE(JSON_EXTRACT_SCALAR(CAST({x} AS JSON), '$'),"
    " NULLIF(JSON_FORMAT(CAST({x} AS JSON)), 'null'))"
)
_RESPELT_KEYS = f"""REDUCE(
  ARRAY_EXCEPT(REGEXP_EXTRACT_ALL(TYPEOF({{x}}), {{y}}, 1), {{z}}),
  {_SOURCE_JSON},
  (_t, _k) -> REPLACE(_t, '"' || _k || '":',
    '"' || COALESCE(ELEMENT_AT(FILTER({{z}}, _w -> LOWER(_w) = LOWER(_k)), 1), _k) || '":'),
  _t -> _t
)"""


_PLAIN = "varchar, tinyint, smallint, integer, bigint, decimal, boolean, uuid, date"
_TEXTS = {
    **for_each(_PLAIN, _TEXT),
    "char": _CHAR_TEXT,
    "double": _float_text("{x}"),
    "real": _text_of(_widened("{x}")),
    **for_each("time, timestamp", _clock_text("{x}")),
}
_CLOCK, _INSTANT = "CAST({x} AS TIMESTAMP(6))", "timestamp with time zone"


def _if_in_calendar(value: str) -> str:
    return f"IF(YEAR({value}) BETWEEN 1 AND 9999, {value})"


SHORTCUTS: Shortcuts = {
    "text": {**_TEXTS, _INSTANT: _IN_UTC_TEXT.format("{x}")},
    "number": _TEXTS,
    "json": _TEXTS,
    "int": {"bigint": AS_IT_IS, **for_each("tinyint, smallint, integer", WIDENED)},
    "decimal": {
        SAME_DECIMAL: AS_IT_IS,
        **for_each("decimal, integer, bigint", "TRY_CAST({x} AS {type})"),
    },
    "float": {"double": "IF(IS_FINITE({x}), {x})"},
    "bool": {"boolean": AS_IT_IS},
    "date": {"date": _if_in_calendar("{x}")},
    "timestamp": {"timestamp": _if_in_calendar(_CLOCK), _INSTANT: _if_in_calendar(in_utc("{x}"))},
    "since": {
        "timestamp": f"{_CLOCK} >= {{y}}",
        _INSTANT: "CAST({x} AS TIMESTAMP(6) WITH TIME ZONE) >= WITH_TIMEZONE({y}, 'UTC')",
    },
}

CONVERSIONS: Translations = {
    # Of a column whose type is not known. No one cast takes both a row and a timestamp.
    "source_text": f"""CASE
  WHEN TYPEOF({{x}}) LIKE 'timestamp%zone'
  THEN {_IN_UTC_TEXT.format(f"CAST({_TEXT} AS TIMESTAMP(12) WITH TIME ZONE)")}
  WHEN TYPEOF({{x}}) LIKE 'time%)' THEN {_clock_text("{x}")}
  {_OTHER_SOURCES}""",
    "source_number": f"CASE\n  {_OTHER_SOURCES}",
    "source_json": _SOURCE_JSON,
    "source_content": _TEXT,
    "source_json_with_keys": lambda call: struct_keys(call, _RESPELT_KEYS),
    "returned_as": lambda call: (
        f"TRY_CAST(SPLIT_PART({_TEXT}, '.', 1) AS BIGINT)"
        if call.result.kind == "int"
        else f"TRY_CAST({_TEXT} AS {{type}})"
    ),
    # Conversions
    "has_text": _HAS_TEXT,
    "source_fails": f"({{y}} IS NULL AND {_HAS_TEXT})",
    "text_as_int": _matched(
        values.INT_TEXT, f"TRY_CAST(SPLIT_PART({_UNPADDED}, '.', 1) AS BIGINT)"
    ),
    "text_as_decimal": _matched(values.NUMBER_TEXT, f"TRY_CAST({_UNPADDED} AS {{type}})"),
    "text_as_float": f"""CASE
  WHEN REGEXP_LIKE({{x}}, {padded(values.NUMBER_TEXT, SPACE)})
    AND IS_FINITE(TRY_CAST({_UNPADDED} AS DOUBLE))
  THEN TRY_CAST({_UNPADDED} AS DOUBLE)
END""",
    "text_as_bool": as_bool(f"LOWER({TRIMMED})"),
    "text_as_date": f"CASE\n  WHEN {_IS_ISO}\n"
    f"  THEN TRY_CAST(SUBSTR({_BARE_TIME}, 1, 10) AS DATE)\nEND",
    "text_as_timestamp": f"""CASE
  WHEN {_IS_ISO} THEN CASE
    WHEN REGEXP_LIKE({{x}}, ':.*[+-]')
    THEN {in_utc(f"TRY_CAST({_ISO} AS TIMESTAMP(6) WITH TIME ZONE)")}
    ELSE TRY_CAST({_ISO} AS TIMESTAMP(6))
  END
END""",
    "text_as_variant": f"CASE WHEN {IS_JSON} THEN {{x}} END",
    "text_to_variant": "CAST({x} AS VARCHAR)",
    "to_text": by_operand(
        _TEXT,
        variant="{x}",
        decimal=lambda call: (
            f"CAST(CAST({{x}} AS DECIMAL(38, {scale_of(call.operands[0])})) AS VARCHAR)"
        ),
        timestamp=_clock_text(_CLOCK),
        float=_float_text("{x}"),
    ),
    "from_epoch": f"""CASE WHEN {{x}} {EPOCH_RANGE}
  THEN {in_utc("FROM_UNIXTIME_NANOS(CAST({x} AS DECIMAL(19, 0)) * 1000)")}
END""",
}
