"""Reads source values, and converts them by the conversion table."""

import re

from bloomery_core.base import values
from bloomery_core.base.types import MAX_PRECISION
from bloomery_core.engines.base.sources import AS_IT_IS, SAME_DECIMAL, WIDENED, Shortcuts, for_each
from bloomery_core.engines.base.standard import EPOCH_RANGE, if_in_calendar, scale_of, struct_keys
from bloomery_core.engines.base.translation import (
    Invocation,
    Rewrite,
    Translations,
    by_operand,
)
from bloomery_core.engines.duckdb.fragments import (
    IS_JSON,
    SPACE,
    SPACES,
)

# Unlike a cast, this takes no notice of the session's zone.
_IN_UTC = "MAKE_TIMESTAMP(EPOCH_US(TRY_CAST({x} AS TIMESTAMPTZ)))"
_TRY_CAST = "TRY_CAST({x} AS {type})"
_IF_FINITE = f"IF(ISFINITE({_TRY_CAST}), {_TRY_CAST}, NULL)"
_HAS_TEXT = f"REGEXP_MATCHES({{x}}, '[^{SPACES}]')"
_UNPADDED = "REGEXP_REPLACE({x}, '[^!-~]', '', 'g')"
_BARE_TIME = f"REGEXP_REPLACE({{x}}, '{values.NOT_OF_A_TIME}', '', 'g')"
_PLAIN = "tinyint, smallint, integer, bigint, hugeint, decimal, float, double, boolean, uuid, date"


def _uncollated(text: str) -> str:
    """A cast would keep a column's collation, and COLLATE would pass one on to our tables."""
    return f"DECODE(ENCODE({text}))"


def _is(pattern: str, text: str = "{x}", space: str = SPACE) -> str:
    """RE2's short classes are ASCII, as ours are."""
    short = pattern.replace("[0-9]{2}", "[0-9][0-9]").replace("[0-9]", r"\d").replace("[.]", r"\.")
    short = short.replace(values.SPACE, SPACE)
    return f"REGEXP_FULL_MATCH({text}, '{space}*{short}{space}*')"


def _text_as_decimal() -> str:
    """DuckDB misplaces the point in exponent notation ('5e-5' gives 0.01), so it is moved here."""
    places = MAX_PRECISION + 1
    digits, whole = (rf"REGEXP_REPLACE({{x}}, '[{end}].*|\D', '', 'g')" for end in ("eE", ".eE"))
    exponent = r"COALESCE(TRY_CAST(REGEXP_EXTRACT({x}, '[eE]([-+\d]+)', 1) AS INT), 0)"
    is_plain = _is(values.PLAIN_NUMBER_TEXT, space=" ")
    return rf"""CASE
  WHEN {is_plain} THEN {_TRY_CAST}
  WHEN {_is(values.NUMBER_TEXT)} THEN TRY_CAST(
    REGEXP_EXTRACT({{x}}, '^[^\d]*(-)', 1) || REGEXP_REPLACE(REPEAT('0', {places}) || RPAD(
      {digits},
      CAST(LENGTH({whole}) AS INT)
      + {exponent} + {places}, '0'
    ), '.{{{places}}}$', '.\0') AS {{type}})
END"""


def _text_in_format(call: Invocation) -> str | Rewrite:
    """STRPTIME is lenient, but exact on a value that fits the pattern of these directives."""
    if not re.fullmatch("(%[YymbBdHIpMS]|[^%])*", call.args[2].name):
        return "{w}"
    value = f"""COALESCE(
    TRY_STRPTIME(LOWER({{x}}), {{z}}),
    TRY_STRPTIME(REGEXP_REPLACE(LOWER({{x}}), '{SPACE}', ' ', 'g'), {{z}})
  )"""
    fits = f"REGEXP_MATCHES(LOWER({{x}}), {{y}}) AND YEAR({value}) > 0"
    args = call.replacing(1, call.args[1].name.replace(values.SPACE, SPACE))
    return f"CASE\n  WHEN {fits}\n  THEN CAST({value} AS {{type}})\nEND", args[:3]


_YEAR = "(000[1-9]|00[1-9][0-9]|0[1-9][0-9]{2}|[1-9][0-9]{3})"  # DuckDB would take the year 0
_IS_ISO = _is(values.TIMESTAMP_TEXT.replace("[0-9]{4}", _YEAR))
# JSON has an instant in the session's zone. A variant has UTC, but reshapes maps and unions.
_AS_JSON = """CAST(CASE
    WHEN TYPEOF({x}) NOT LIKE '%TIMESTAMP WITH%' THEN TRY_CAST({x} AS JSON)
    WHEN NOT REGEXP_MATCHES(TYPEOF({x}), '(MAP|UNION)[(]')
    THEN NULLIF(TRY_CAST(TRY_CAST({x} AS VARIANT) AS JSON), 'null')
    WHEN REGEXP_MATCHES(CURRENT_SETTING('TimeZone'), '^(Etc/)?UTC$') THEN TRY_CAST({x} AS JSON)
    ELSE ERROR('bloomery needs the TimeZone UTC for an instant in or beside a map or a union')
  END AS TEXT)"""
# With no room for a whole digit, DuckDB prints 0.5 as .5.
_FRACTION_TEXT = r"REGEXP_REPLACE(CAST({x} AS TEXT), '^(-?)[.]', '\10.')"
_OTHER_TEXT = f"IF(TYPEOF({{x}}) LIKE 'DECIMAL%', {_FRACTION_TEXT}, CAST({{x}} AS TEXT))"
_IS_DOCUMENT = "REGEXP_MATCHES(TYPEOF({x}), '^(STRUCT|MAP|UNION|JSON|VARIANT)|]$')"
_SOURCE_JSON = _uncollated(f"IF({_IS_DOCUMENT}, {_AS_JSON}, {_OTHER_TEXT})")
_RESPELT_KEYS = f"""LIST_REDUCE(
  LIST_FILTER(REGEXP_EXTRACT_ALL(TYPEOF({{x}}), {{y}}, 1), LAMBDA _k: NOT LIST_CONTAINS({{z}}, _k)),
  LAMBDA _t, _k: REPLACE(_t, '"' || _k || '":',
    '"' || COALESCE(LIST_FILTER({{z}}, LAMBDA _w: LOWER(_w) = LOWER(_k))[1], _k) || '":'),
  {_SOURCE_JSON}
)"""

_TEXTS = {
    "varchar": AS_IT_IS,
    **for_each(f"{_PLAIN}, timestamp", "CAST({x} AS TEXT)"),
    "fraction": _FRACTION_TEXT,
}
_INSTANT = "timestamp with time zone"
_INSTANT_TEXT = f"COALESCE(CAST({_IN_UTC} AS TEXT) || '+00', CAST({{x}} AS TEXT))"  # or infinity
_JSON_TEXT = """IF(TO_JSON({x}) GLOB '["n]*', TO_JSON({x}) ->> '$', CAST({x} AS TEXT))"""

SHORTCUTS: Shortcuts = {
    "text": {**_TEXTS, _INSTANT: _INSTANT_TEXT, "json": _JSON_TEXT},
    "number": _TEXTS,
    "json": {**_TEXTS, _INSTANT: _INSTANT_TEXT, "json": "CAST({x} AS TEXT)"},
    "int": {"bigint": AS_IT_IS, **for_each("tinyint, smallint, integer", WIDENED)},
    "decimal": {
        SAME_DECIMAL: AS_IT_IS,
        **for_each("decimal, fraction, integer, bigint", _TRY_CAST),
    },
    "float": {"double": "IF(ISFINITE({x}), {x}, NULL)"},
    "bool": {"boolean": AS_IT_IS},
    "date": {"date": if_in_calendar("{x}"), "timestamp": if_in_calendar("{x}", WIDENED)},
    "timestamp": {
        "timestamp": if_in_calendar("{x}"),
        "date": if_in_calendar("{x}", WIDENED),
        _INSTANT: if_in_calendar(_IN_UTC),
    },
    "since": {"timestamp": "{x} >= {y}", _INSTANT: "{x} >= ({y} AT TIME ZONE 'UTC')"},
}

CONVERSIONS: Translations = {
    # Of a column whose type is not known
    "source_text": _uncollated(f"""CASE TYPEOF({{x}})
  WHEN 'TIMESTAMP WITH TIME ZONE' THEN {_INSTANT_TEXT}
  WHEN 'JSON' THEN {_JSON_TEXT}
  ELSE {_OTHER_TEXT}
END"""),
    "source_number": _uncollated(
        f"IF(TYPEOF({{x}}) = 'JSON', TRIM(CAST({{x}} AS TEXT), '\"'), {_OTHER_TEXT})"
    ),
    "source_json": _SOURCE_JSON,
    "source_content": "(TO_JSON({x}) ->> '$')",
    "source_json_with_keys": lambda call: struct_keys(call, _RESPELT_KEYS),
    # Conversions
    "has_text": _HAS_TEXT,
    "source_fails": f"CASE WHEN {{y}} IS NULL THEN {_HAS_TEXT} END",  # AND would match every row
    "text_as_int": f"""CASE
  WHEN {_is(values.INT_TEXT)}
  THEN COALESCE({_TRY_CAST}, TRY_CAST({_UNPADDED} AS {{type}}))
END""",
    "text_as_decimal": _text_as_decimal(),
    "text_as_float": f"""CASE
  WHEN {_is(values.NUMBER_TEXT)}
  THEN COALESCE({_IF_FINITE}, {_IF_FINITE.replace("{x}", _UNPADDED)})
END""",
    "text_as_bool": f"""CASE
  WHEN {_is(f"({'|'.join(values.TRUE_WORDS)})", "LOWER({x})")} THEN TRUE
  WHEN {_is(f"({'|'.join(values.FALSE_WORDS)})", "LOWER({x})")} THEN FALSE
END""",
    "text_as_date": f"""CASE
  WHEN {_IS_ISO}
  THEN COALESCE(TRY_CAST({{x}} AS DATE), TRY_CAST(LEFT({_BARE_TIME}, 10) AS DATE))
END""",
    "text_as_timestamp": rf"""CASE
  WHEN {_IS_ISO}
  THEN IF(
    REGEXP_MATCHES({{x}}, ':.*[+-]'),
    MAKE_TIMESTAMP(EPOCH_US(COALESCE(
      TRY_CAST(IF(REGEXP_MATCHES({{x}}, ':\d\d[.\d]*[+-]'), {{x}}, NULL) AS TIMESTAMPTZ),
      TRY_CAST(REGEXP_REPLACE(
        REGEXP_REPLACE({_BARE_TIME}, '^(.{{10}}..:..)([+-])', '\1:00\2'), '^.{{10}}', '\0 '
      ) AS TIMESTAMPTZ)
    ))),
    COALESCE(
      TRY_CAST({{x}} AS TIMESTAMP),
      TRY_CAST(RTRIM(REGEXP_REPLACE({_BARE_TIME}, '^.{{10}}', '\0 ')) AS TIMESTAMP)
    )
  )
END""",
    "text_in_format": _text_in_format,
    "text_as_variant": f"CASE WHEN {IS_JSON} THEN CAST({{x}} AS JSON) END",
    "text_to_variant": "CAST({x} AS JSON)",
    "to_text": by_operand(
        "CAST({x} AS TEXT)",
        # With no room for a whole digit, DuckDB would print 0.5 as .5.
        decimal=lambda call: (
            f"CAST(CAST({{x}} AS DECIMAL(38, {scale_of(call.operands[0])})) AS TEXT)"
        ),
    ),
    # A direct cast of a long decimal may miss the nearest float.
    "to_float": by_operand("CAST({x} AS DOUBLE)", decimal="CAST(CAST({x} AS TEXT) AS DOUBLE)"),
    "from_epoch": f"CASE WHEN {{x}} {EPOCH_RANGE} THEN MAKE_TIMESTAMP({{x}}) END",
}
