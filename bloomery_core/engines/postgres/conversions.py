"""Reads source values, and converts them by the conversion table."""

from bloomery_core.base import values
from bloomery_core.engines.base.sources import AS_IT_IS, SAME_DECIMAL, WIDENED, Shortcuts, for_each
from bloomery_core.engines.base.standard import (
    EPOCH_RANGE,
    as_bool,
    if_in_calendar,
    padded,
    scale_of,
)
from bloomery_core.engines.base.translation import (
    Invocation,
    Rewrite,
    Translations,
    by_operand,
)
from bloomery_core.engines.postgres.fragments import WHITESPACE, is_of
from bloomery_core.lower import sql
from bloomery_core.typecheck import regex

_HAS_TEXT = f"{{x}} ~ '[^{values.SPACE[1:]}'"
_UNPADDED = "REGEXP_REPLACE({x}, '[^!-~]', '', 'g')"
_BARE_TIME = f"REGEXP_REPLACE({{x}}, '{values.NOT_OF_A_TIME}', '', 'g')"


def _returned_as(call: Invocation) -> str:
    text = "CAST({x} AS TEXT)"
    text = f"SPLIT_PART({text}, '.', 1)" if call.result.kind == "int" else text
    return f"CASE WHEN PG_INPUT_IS_VALID({text}, '{{type}}') THEN CAST({text} AS {{type}}) END"


def _guarded(pattern: str, text: str = "{x}", otherwise: str = "") -> str:
    """Patterns are slow here, so only a value that fails the plain cast is cleaned.

    The cast is outermost. Beside its test, that of a constant would run as the query is planned.
    """
    return f"""CAST(CASE WHEN {{x}} ~ {padded(pattern)} THEN CASE
  {_if_valid(text)}
  {_if_valid(text.replace("{x}", _UNPADDED))}{otherwise}
END END AS {{type}})"""


def _if_valid(text: str) -> str:
    return f"WHEN PG_INPUT_IS_VALID({text}, '{{type}}') THEN {text}"


def _as_timestamp(text: str) -> str:
    cut = rf"REGEXP_REPLACE({text}, '([.][0-9]{{6}})[0-9]+', '\1')"  # a cast would round
    return f"""PG_INPUT_IS_VALID({text}, 'TIMESTAMP') THEN CASE
    WHEN {{x}} ~ ':.*[+-]' THEN CAST({cut} AS TIMESTAMPTZ) AT TIME ZONE 'UTC'
    ELSE CAST({cut} AS TIMESTAMP)
  END"""


def _respelt_keys(call: Invocation) -> Rewrite:
    """JSONB inside a composite keeps its keys: only its text has a space after a colon."""
    text = sql.op("source_json", call.args[0].copy())
    for key in (arg.name for arg in call.args[1:]):
        text = sql.op("regex_replace", text, f'(?i)"{regex.escape(key)}":(?! )', f'"{key}":')
    template = f"CASE\n  WHEN {_IS_DOCUMENT}\n  THEN {_AS_JSON}\n  ELSE {{y}}\nEND"
    return template, [call.args[0], text]


def _decimal_text(call: Invocation) -> str:
    return f"CAST(ROUND({{x}}, {scale_of(call.operands[0])}) AS TEXT)"


_AS_JSON = "TO_JSON({x}) #>> CAST(ARRAY[] AS TEXT[])"
_IS_DOCUMENT = is_of("text varchar bpchar json jsonb")
_NEEDS_UTC = "bloomery needs the time zone UTC for an instant in an array or a composite"
# No expression writes those in another zone than that of the session.
_SOURCE_JSON = f"""CASE
  WHEN NOT {_IS_DOCUMENT}
    AND CURRENT_SETTING('timezone') !~ '^(Etc/)?(UTC|GMT)$'
    AND {_AS_JSON} ~ '"[-0-9]+T[0-9:.]+[+-](?!00:00)[0-9:]+"'
  THEN CAST(CAST('{_NEEDS_UTC}' || LEFT({_AS_JSON}, 0) AS BOOLEAN) AS TEXT)
  ELSE {_AS_JSON}
END"""
_AS_WRITTEN = "CAST(CAST({x} AS TEXT) AS NUMERIC)"
"""A direct cast would keep only 15 digits of a double, and 6 of a real."""
_FLOAT_TEXT = rf"""REGEXP_REPLACE(CASE
  WHEN CAST({{x}} AS TEXT) !~ '^-?(NaN|Infinity|[.0-9]+e[+](0.|1[0-5]))$' THEN CAST({{x}} AS TEXT)
  ELSE LOWER(REPLACE(CAST({_AS_WRITTEN} AS TEXT), 'inity', ''))
END, '^(-?[0-9]+)$', '\1.0')"""
"""Other engines write an exponent from 1e16. Here a real has one from 1e6, a double from 1e15."""
_UNCOLLATED = '(CAST({x} AS TEXT) COLLATE "default")'
_OTHER_SOURCES = f"""WHEN {is_of("float4 float8")} THEN {_FLOAT_TEXT}
  WHEN {is_of("json jsonb")} THEN {_AS_JSON}
  ELSE {_UNCOLLATED}
END"""
_PLAIN = "character varying, smallint, integer, bigint, decimal, boolean, uuid, date, timestamp"
_DOCUMENTS = {"varchar": AS_IT_IS, **for_each("json, jsonb, collated", f"({_AS_JSON})")}
_TEXTS = {
    **_DOCUMENTS,
    **for_each(_PLAIN, "CAST({x} AS TEXT)"),
    **for_each("real, double precision", _FLOAT_TEXT),
    "collated": _UNCOLLATED,
}
_INSTANT, _IN_UTC = "timestamp with time zone", "({x} AT TIME ZONE 'UTC')"
_IF_IT_FITS = "CASE WHEN ABS(ROUND({x}, {scale})) < 1e{whole_digits} THEN CAST({x} AS {type}) END"
_IF_WHOLE = f"CASE WHEN {{x}} = FLOOR({{x}}) AND ABS({{x}}) < 1e16 THEN {WIDENED} END"


def _instant_text(clock: str) -> str:
    return f"REPLACE(CAST({clock} AS TEXT) || '+00', 'infinity+00', 'infinity')"


SHORTCUTS: Shortcuts = {
    "text": {**_TEXTS, _INSTANT: _instant_text(_IN_UTC)},
    "number": _TEXTS,
    "json": {**_TEXTS, **_DOCUMENTS},
    "int": {
        "bigint": AS_IT_IS,
        **for_each("smallint, integer", WIDENED),
        "real": _IF_WHOLE.replace("{x}", _AS_WRITTEN),
        "double precision": _IF_WHOLE,
    },
    "decimal": {
        SAME_DECIMAL: "NULLIF({x}, 'NaN')",
        **for_each("decimal, integer, bigint", _IF_IT_FITS),
        **for_each("real, double precision", _IF_IT_FITS.replace("{x}", _AS_WRITTEN)),
    },
    "float": {
        "real": "CASE WHEN ABS({x}) < 'Infinity' THEN CAST(CAST({x} AS TEXT) AS {type}) END",
        "double precision": "CASE WHEN ABS({x}) < 'Infinity' THEN {x} END",
    },
    "bool": {"boolean": AS_IT_IS},
    "date": for_each("date, timestamp", if_in_calendar("{x}", WIDENED)),
    "timestamp": {
        **for_each("date, timestamp", if_in_calendar("{x}", WIDENED)),
        _INSTANT: if_in_calendar(_IN_UTC),
    },
    "since": {"timestamp": "{x} >= {y}", _INSTANT: "{x} >= ({y} AT TIME ZONE 'UTC')"},
}

CONVERSIONS: Translations = {
    # Of a column whose type is not known
    "source_text": f"""CASE
  WHEN {is_of("timestamptz")}
  THEN {_instant_text("CAST(CAST({x} AS TEXT) AS TIMESTAMPTZ) AT TIME ZONE 'UTC'")}
  {_OTHER_SOURCES}""",
    "source_number": f"CASE\n  {_OTHER_SOURCES}",
    "source_json": _SOURCE_JSON,
    "source_content": f"({_AS_JSON})",
    "source_json_with_keys": _respelt_keys,
    "returned_as": _returned_as,
    # Conversions
    "has_text": f"({_HAS_TEXT})",
    "source_fails": f"({{y}} IS NULL AND {_HAS_TEXT})",
    "text_as_int": _guarded(values.INT_TEXT, "SPLIT_PART({x}, '.', 1)"),
    "text_as_decimal": _guarded(values.NUMBER_TEXT),
    "text_as_float": _guarded(
        values.NUMBER_TEXT, otherwise=f"\n  WHEN ABS(CAST({_UNPADDED} AS NUMERIC)) < 1 THEN '0'"
    ),
    "text_as_bool": as_bool(f"LOWER(BTRIM({{x}}, {WHITESPACE}))"),
    # A match costs with the size of its pattern, so a plain date is spared the long one.
    "text_as_date": f"""CAST(CASE
  WHEN {{x}} ~ '^{values.DATE_TEXT}$' THEN CASE {_if_valid("{x}")} END
  WHEN {{x}} ~ {padded(values.TIMESTAMP_TEXT)}
  THEN CASE {_if_valid(f"LEFT({_BARE_TIME}, 10)")} END
END AS {{type}})""",
    "text_as_timestamp": f"""CASE
  WHEN {{x}} ~ '^{values.ISO_TIMESTAMP_TEXT}$'
    AND {_as_timestamp("{x}")}
  WHEN {{x}} ~ {padded(values.TIMESTAMP_TEXT)}
    AND {_as_timestamp(f"OVERLAY({_BARE_TIME} PLACING ' ' FROM 11 FOR 0)")}
END""",
    "text_as_variant": "CAST(CASE WHEN PG_INPUT_IS_VALID({x}, 'JSONB') THEN {x} END AS JSONB)",
    "text_to_variant": "CAST({x} AS JSONB)",
    "to_text": by_operand("CAST({x} AS TEXT)", decimal=_decimal_text, float=_FLOAT_TEXT),
    "fit": _IF_IT_FITS,
    "bool_as_int": "CAST(CAST({x} AS INTEGER) AS BIGINT)",
    # An interval is multiplied in floating point, so it is built in two exact parts.
    "from_epoch": f"""CASE WHEN {{x}} {EPOCH_RANGE} THEN CAST('1970-01-01' AS TIMESTAMP)
  + {{x}} / 86400000000 * INTERVAL '1 DAY' + {{x}} % 86400000000 * INTERVAL '1 MICROSECOND'
END""",
}
