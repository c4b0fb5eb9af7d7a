"""Reads source values, and converts them by the conversion table."""

from sqlglot import exp

from bloomery_core.base import values
from bloomery_core.engines.base.sources import AS_IT_IS, WIDENED, WITH_DIGITS, Shortcuts, for_each
from bloomery_core.engines.base.standard import EPOCH_RANGE, as_bool, padded, scale_of
from bloomery_core.engines.base.translation import Invocation, Rewrite, Translations, by_operand
from bloomery_core.engines.bigquery.fragments import IS_JSON, SPACE, SPACES
from bloomery_core.engines.bigquery.numbers import fitted
from bloomery_core.lower import sql
from bloomery_core.typecheck import regex

_TEXT = "CAST({x} AS STRING)"
_HAS_TEXT = f"REGEXP_CONTAINS({{x}}, r'[^{SPACES}]')"
_UNPADDED = "TRIM({x})"
_IN_UTC = "DATETIME({x}, 'UTC')"


def _is(pattern: str) -> str:
    return f"REGEXP_CONTAINS({{x}}, r{padded(pattern, SPACE)})"


def _clock_text(text: str) -> str:
    """BigQuery pads a fraction of a second to three digits or to six."""
    return rf"REGEXP_REPLACE({text}, r'([.][0-9]*[1-9])0+([+]00)?$', r'\1\2')"


def _float_text(x: str) -> str:
    """The fewest digits that give the same float. A cast would go from 15 to 17."""
    short, longer = (f"FORMAT('%.{digits}g', {x})" for digits in (15, 16))
    return rf"""REGEXP_REPLACE(CASE
  WHEN SAFE_CAST({short} AS FLOAT64) = {x} AND NOT (ABS({x}) >= 1e15 AND ABS({x}) < 1e16)
  THEN {short}
  WHEN SAFE_CAST({longer} AS FLOAT64) = {x} THEN {longer}
  ELSE FORMAT(IF(ABS({x}) < 1e16, '%.17g', '%.16e'), {x})
END, r'^-?[0-9]+$', r'\0.0')"""


def _text_as_decimal() -> str:
    """A cast would round once at 38 places, so the digits that cannot matter are cut off first."""
    digits, whole = (f"REGEXP_REPLACE({{x}}, r'[{end}].*|[^0-9]', '')" for end in ("eE", ".eE"))
    exponent = "COALESCE(CAST(REGEXP_EXTRACT({x}, r'[eE]([-+0-9]+)') AS INT64), 0)"
    point = f"LENGTH({whole}) + {exponent}"
    return fitted(f"""SAFE_CAST(CASE
  WHEN REGEXP_CONTAINS({{x}}, r'^-?[0-9]+([.][0-9]{{1,38}})?$') THEN {{x}}
  WHEN {_is(values.NUMBER_TEXT)} THEN CONCAT(
    IF(STARTS_WITH({_UNPADDED}, '-'), '-0.', '0.'),
    LEFT({digits}, GREATEST({point} + {{scale}} + 1, 0)),
    'e', CAST({point} AS STRING)
  )
END AS BIGNUMERIC)""")


def _text_as_timestamp() -> str:
    bare = f"REGEXP_REPLACE({{x}}, r'{values.NOT_OF_A_TIME}', '')"
    clock = rf"REGEXP_REPLACE({bare}, r'^(.{{10}})([0-9:.]{{0,15}}).*', r'\1 \2')"
    return rf"""CASE WHEN {_is(values.TIMESTAMP_TEXT)} THEN DATETIME(SAFE.TIMESTAMP(
  SAFE_CAST(RTRIM(REGEXP_REPLACE({clock}, r' ..:..$', r'\0:00')) AS DATETIME),
  COALESCE(REGEXP_EXTRACT({{x}}, r':[^+-]*([+-][0-9:]+)'), 'UTC')
), 'UTC') END"""


# Of a column whose type is not known. No cast takes every type, but these two functions do.
_PRINTED = "IF({x} IS NULL, NULL, FORMAT('%t', {x}))"
_AS_JSON = "NULLIF(TO_JSON_STRING({x}), 'null')"
_JSON_TEXT = f"COALESCE(JSON_VALUE({{x}}), {_AS_JSON})"
_IS_DOCUMENT = "REGEXP_CONTAINS(TYPEOF({x}), '^(JSON|STRUCT|ARRAY)')"
_SOURCE_TEXT = f"""CASE
  WHEN TYPEOF({{x}}) IN ('DATETIME', 'TIMESTAMP') THEN {_clock_text(_PRINTED)}
  WHEN TYPEOF({{x}}) = 'FLOAT64'
  THEN (SELECT {_float_text("_f")} FROM (SELECT SAFE_CAST({_PRINTED} AS FLOAT64) AS _f))
  WHEN {_IS_DOCUMENT}
  THEN COALESCE(JSON_VALUE(TO_JSON_STRING({{x}})), {_AS_JSON})
  ELSE {_PRINTED}
END"""
_SOURCE_JSON = f"IF({_IS_DOCUMENT}, {_AS_JSON}, {_PRINTED})"


def _respelt_keys(call: Invocation) -> Rewrite:
    """The name of a struct's type lists its fields. Keys of any other JSON are left as they are."""
    column, *keys = call.args
    text = sql.op("source_json", column)
    for key in (each.name for each in keys):
        type_name = exp.Anonymous(this="TYPEOF", expressions=[column.copy()])
        is_field = sql.op("matches", type_name, f"(?i)[< ]`?{regex.escape(key)}`? ")
        spellings = sql.case((is_field, f'(?i)"{regex.escape(key)}":'), otherwise="$.")
        written = exp.Literal.string(f'"{key}":')
        text = exp.Anonymous(this="REGEXP_REPLACE", expressions=[text, spellings, written])
    return "{x}", [text]


def _returned_as(call: Invocation) -> str:
    match call.result.kind:
        case "string":
            return _PRINTED
        case "int":
            return f"SAFE_CAST(SPLIT({_PRINTED}, '.')[OFFSET(0)] AS INT64)"
        case "decimal":
            return fitted(f"SAFE_CAST({_PRINTED} AS BIGNUMERIC)")
    return f"SAFE_CAST({_PRINTED} AS {{type}})"


_TEXTS = {
    "varchar": "COLLATE({x}, '')",  # under a column's own collation, 'a' may equal 'A'
    **for_each("bigint, decimal, bigdecimal, boolean, date", _TEXT),
    **for_each(
        f"decimal{WITH_DIGITS}, bigdecimal{WITH_DIGITS}", "FORMAT('%.{source_scale}f', {x})"
    ),
    "double": _float_text("{x}"),
    "datetime": _clock_text(_TEXT),
    "timestamp": f"({_clock_text(f'CAST({_IN_UTC} AS STRING)')} || '+00')",
    "json": _JSON_TEXT,
}

SHORTCUTS: Shortcuts = {
    "text": _TEXTS,
    "number": _TEXTS | {"varchar": AS_IT_IS},
    "content": {"varchar": AS_IT_IS},
    "json": {"varchar": AS_IT_IS, "json": _AS_JSON},
    "int": {"bigint": AS_IT_IS},
    "decimal": for_each("bigint, decimal, bigdecimal", fitted("{x}")),
    "float": {"double": "IF(IS_INF({x}) OR IS_NAN({x}), NULL, {x})"},
    "bool": {"boolean": AS_IT_IS},
    "date": {"date": AS_IT_IS, "datetime": WIDENED, "timestamp": "DATE({x}, 'UTC')"},
    "timestamp": {"datetime": AS_IT_IS, "date": WIDENED, "timestamp": _IN_UTC},
    "since": {"datetime": "{x} >= {y}", "timestamp": "{x} >= TIMESTAMP({y}, 'UTC')"},
}

CONVERSIONS: Translations = {
    "source_text": f"COLLATE({_SOURCE_TEXT}, '')",
    "source_number": _SOURCE_TEXT,
    "source_json": _SOURCE_JSON,
    "source_content": f"COALESCE(JSON_VALUE(TO_JSON_STRING({{x}})), {_AS_JSON})",
    "source_json_with_keys": _respelt_keys,
    "returned_as": _returned_as,
    # Conversions
    "has_text": _HAS_TEXT,
    "source_fails": f"({{y}} IS NULL AND {_HAS_TEXT})",
    "text_as_int": f"""CASE
  WHEN {_is(values.INT_TEXT)}
  THEN SAFE_CAST(REGEXP_EXTRACT({{x}}, r'-?[0-9]+') AS INT64)
END""",
    "text_as_decimal": _text_as_decimal(),
    "text_as_float": f"""CASE
  WHEN {_is(values.NUMBER_TEXT)}
    AND NOT IS_INF(SAFE_CAST({_UNPADDED} AS FLOAT64))
  THEN SAFE_CAST({_UNPADDED} AS FLOAT64)
END""",
    "text_as_bool": as_bool(f"LOWER({_UNPADDED})"),
    "text_as_date": f"""CASE
  WHEN {_is(values.TIMESTAMP_TEXT)}
  THEN SAFE_CAST(LEFT({_UNPADDED}, 10) AS DATE)
END""",
    "text_as_timestamp": _text_as_timestamp(),
    "text_as_variant": f"CASE WHEN {IS_JSON} THEN {{x}} END",
    "text_to_variant": _TEXT,
    "to_text": by_operand(
        _TEXT,
        variant="{x}",
        decimal=lambda call: (
            f"FORMAT('%.{scale_of(call.operands[0])}f', CAST({{x}} AS BIGNUMERIC))"
        ),
        timestamp=_clock_text(_TEXT),
        float=_float_text("{x}"),
    ),
    "from_epoch": f"CASE WHEN {{x}} {EPOCH_RANGE}"
    " THEN DATETIME(TIMESTAMP_MICROS({x}), 'UTC') END",
}
