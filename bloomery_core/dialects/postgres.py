"""PostgreSQL. It has no TRY_CAST, so each cast stands behind a test that it will succeed."""

import re

from bloomery_core import values
from bloomery_core.dialects import json_numbers
from bloomery_core.dialects.base import Dialect
from bloomery_core.dialects.spelling import Respelt, Spelling, Use, by_operand, by_unit
from bloomery_core.dialects.standard import (
    EPOCH_RANGE,
    STANDARD,
    WHITESPACE,
    as_bool,
    padded,
    scale_of,
)
from bloomery_core.lower import sql

_MOST_ARGUMENTS = 100
_FITTING = {
    "int": ("int4 int8", ""),
    "decimal": ("numeric", " AND {z} <> 'NaN' AND PG_INPUT_IS_VALID({z}, '{type}')"),
    "date": ("date", " AND LENGTH({z}) = 10"),
    "timestamp": ("timestamp", " AND {z} LIKE '____-%' AND {z} NOT LIKE '%BC'"),
}
"""Source types whose text needs no match against the conversion table, and what it needs."""


def _is_of(names: str) -> str:
    named = [f"CAST('{name}' AS REGTYPE)" for name in names.split()]
    return "PG_TYPEOF({x}) " + (f"IN ({', '.join(named)})" if named[1:] else f"= {named[0]}")


def _fitting_or(use: Use) -> str:
    if use.result.kind not in _FITTING:
        return "{y}"
    names, is_finite = _FITTING[use.result.kind]
    return (
        f"CASE\n  WHEN {_is_of(names)}{is_finite}\n  THEN CAST({{z}} AS {{type}})\n  {{else}}\nEND"
    )


def _returned_as(use: Use) -> str:
    text = "CAST({x} AS TEXT)"
    text = f"SPLIT_PART({text}, '.', 1)" if use.result.kind == "int" else text
    return f"CASE WHEN PG_INPUT_IS_VALID({text}, '{{type}}') THEN CAST({text} AS {{type}}) END"


def _guarded(pattern: str, text: str = "{x}") -> str:
    is_valid = f"{{x}} ~ {padded(pattern)} AND PG_INPUT_IS_VALID({text}, '{{type}}')"
    return f"CASE\n  WHEN {is_valid}\n  THEN CAST({text} AS {{type}})\nEND"


def _with_pattern(template: str) -> Spelling:
    def respelt(found: re.Match[str]) -> str:
        return f"\\U{found[1]:0>8}" if found[1] else found[0].replace(r"\b", r"\y")

    def spelling(use: Use) -> Respelt:
        return template, use.replacing(1, re.sub(r"\\x\{(\w+)\}|\\.", respelt, use.args[1].name))

    return spelling


def _at_path(template: str) -> Spelling:
    def spelling(use: Use) -> Respelt:
        steps = sql.op("text_array", *map(str, use.steps))
        return template, [use.args[0], steps]

    return spelling


def _json_object(use: Use) -> str | Respelt:
    if len(use.args) <= _MOST_ARGUMENTS:
        return "JSONB_BUILD_OBJECT({pairs})"
    parts = (use.args[:_MOST_ARGUMENTS], use.args[_MOST_ARGUMENTS:])
    return "({joined})", [sql.op("json_object", *part) for part in parts]


def _decimal_text(use: Use) -> str:
    return f"CAST(ROUND({{x}}, {scale_of(use.operands[0])}) AS TEXT)"


def _between(unit: str) -> str:
    start, end = (f"DATE_TRUNC('{unit}', CAST({hole} AS TIMESTAMP))" for hole in ("{y}", "{z}"))
    if unit in _SECONDS:
        return f"CAST(EXTRACT(EPOCH FROM {end} - {start}) / {_SECONDS[unit]} AS BIGINT)"
    years, rest = (
        f"EXTRACT({part} FROM {{z}}) - EXTRACT({part} FROM {{y}})" for part in ("YEAR", unit)
    )
    count = years if unit == "year" else f"({years}) * {12 if unit == 'month' else 4} + {rest}"
    return f"CAST({count} AS BIGINT)"


_SECONDS = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
_MICROSECONDS = r"REGEXP_REPLACE({x}, '([.][0-9]{6})[0-9]+', '\1')"  # a cast would round
_WITH_POINT = r"REGEXP_REPLACE({}, '^(-?[0-9]+)$', '\1.0')"
_AS_JSON = "TO_JSON({x}) #>> CAST(ARRAY[] AS TEXT[])"
_OTHER_SOURCES = f"""WHEN {_is_of("float8")} THEN {_WITH_POINT.format("CAST({x} AS TEXT)")}
  WHEN {_is_of("json jsonb")} THEN {_AS_JSON}
  ELSE CAST({{x}} AS TEXT)
END"""
_MINIFIED = rf"REGEXP_REPLACE(CAST({{}} AS TEXT), '({json_numbers.STRING})|\s+', '\1', 'g')"
_NODE = "({x} #> {y})"
_BY_CODE_POINT = '({x} COLLATE "C")'

_OPERATIONS: dict[str, Spelling] = {
    # Only a function of the user's own can raise at will. A failed cast quotes the text, though.
    "raise": "CAST({x} AS BOOLEAN)",
    "raise_as": "CAST(CAST(CAST({x} AS BOOLEAN) AS TEXT) AS {type})",
    "type_name": "CAST(PG_TYPEOF({x}) AS TEXT)",
    "by_code_point": _BY_CODE_POINT,
    "ascending": by_operand("{x} ASC NULLS FIRST", string=f"{_BY_CODE_POINT} ASC NULLS FIRST"),
    "descending": by_operand("{x} DESC NULLS LAST", string=f"{_BY_CODE_POINT} DESC NULLS LAST"),
    # Source values
    "source_text": f"""CASE
  WHEN {_is_of("timestamptz")}
  THEN CAST(CAST(CAST({{x}} AS TEXT) AS TIMESTAMPTZ) AT TIME ZONE 'UTC' AS TEXT) || '+00'
  {_OTHER_SOURCES}""",
    "source_number": f"CASE\n  {_OTHER_SOURCES}",
    "source_json": f"({_AS_JSON})",
    "may_be_since": f"""CASE
  WHEN {_is_of("timestamp")} THEN CAST({{x}} AS TIMESTAMP) >= {{y}}
  WHEN {_is_of("timestamptz")} THEN CAST({{x}} AS TIMESTAMPTZ) >= ({{y}} AT TIME ZONE 'UTC')
  ELSE {{x}} IS NOT NULL
END""",
    "returned_as": _returned_as,
    "fitting_or": _fitting_or,
    # Conversions
    "has_text": r"({x} ~ '[^ \t\n\f\r]')",
    "text_as_int": _guarded(values.INT_TEXT, "SPLIT_PART({x}, '.', 1)"),
    "text_as_decimal": _guarded(values.NUMBER_TEXT),
    "text_as_float": f"""CASE WHEN {{x}} ~ {padded(values.NUMBER_TEXT)} THEN CASE
  WHEN PG_INPUT_IS_VALID({{x}}, '{{type}}') THEN CAST({{x}} AS {{type}})
  WHEN ABS(CAST({{x}} AS NUMERIC)) < 1 THEN 0
END END""",
    "text_as_bool": as_bool(f"LOWER(BTRIM({{x}}, {WHITESPACE}))"),
    "text_as_date": _guarded(values.TIMESTAMP_TEXT),
    "text_as_timestamp": f"""CASE
  WHEN {{x}} ~ {padded(values.TIMESTAMP_TEXT)} AND PG_INPUT_IS_VALID({{x}}, 'TIMESTAMP') THEN CASE
    WHEN {{x}} ~ '{values.HAS_OFFSET}'
    THEN CAST({_MICROSECONDS} AS TIMESTAMPTZ) AT TIME ZONE 'UTC'
    ELSE CAST({_MICROSECONDS} AS TIMESTAMP)
  END
END""",
    "text_as_variant": "CAST(CASE WHEN PG_INPUT_IS_VALID({x}, 'JSONB') THEN {x} END AS JSONB)",
    "text_to_variant": "CAST({x} AS JSONB)",
    "to_text": by_operand(
        "CAST({x} AS TEXT)",
        decimal=_decimal_text,
        float=_WITH_POINT.format(
            "CASE WHEN ABS({x}) >= 1e15 AND ABS({x}) < 1e16"
            " THEN CAST(CAST(CAST({x} AS TEXT) AS NUMERIC) AS TEXT) ELSE CAST({x} AS TEXT) END"
        ),
    ),
    "fit": "CASE WHEN PG_INPUT_IS_VALID(CAST({x} AS TEXT), '{type}') THEN CAST({x} AS {type}) END",
    "bool_as_int": "CAST(CAST({x} AS INTEGER) AS BIGINT)",
    # An interval is multiplied in floating point, so it is built in two exact parts.
    "from_epoch": f"""CASE WHEN {{x}} {EPOCH_RANGE} THEN CAST('1970-01-01' AS TIMESTAMP)
  + {{x}} / 86400000000 * INTERVAL '1 DAY' + {{x}} % 86400000000 * INTERVAL '1 MICROSECOND'
END""",
    # Numbers. A quotient gets as many places as its dividend, so that it is rounded only once.
    "divide": "CAST(CAST({x} AS NUMERIC(120, 80)) / NULLIF({y}, 0) AS {type})",
    "compare_wide": lambda use: f"({{x}} {use.args[2].name} {{y}})",
    "lower_middle": "PERCENTILE_DISC(0.5) WITHIN GROUP (ORDER BY {x})",
    "upper_middle": "PERCENTILE_DISC(0.5) WITHIN GROUP (ORDER BY {x} DESC)",
    # Text
    "trim": f"BTRIM({{x}}, {WHITESPACE})",
    "trim_characters": "BTRIM({x}, {y})",
    "length": "CAST(LENGTH({x}) AS BIGINT)",
    "strpos": "CAST(STRPOS({x}, {y}) AS BIGINT)",
    "substring": "SUBSTRING({x}, CAST({y} AS INT), CAST({z} AS INT))",
    "substring_from": "SUBSTRING({x}, CAST({y} AS INT))",
    "left": "LEFT({x}, CAST({y} AS INT))",
    "right": "RIGHT({x}, CAST({y} AS INT))",
    "split_part": "CASE WHEN {x} = '' AND {z} = 1 THEN ''"
    " ELSE (STRING_TO_ARRAY({x}, {y}))[{z}] END",
    "like": "({x} LIKE {y} ESCAPE '')",
    "matches": _with_pattern("({x} ~ {y})"),
    "has_non_digit": "({x} ~ '[^0-9]')",
    "regex_extract": _with_pattern("REGEXP_SUBSTR({x}, {y}, 1, 1, '', {z})"),
    "regex_replace": _with_pattern("REGEXP_REPLACE({x}, {y}, {z}, 'g')"),
    "joined": f"STRING_AGG({{x}}, '; ' ORDER BY {_BY_CODE_POINT})",
    # Time
    "date_trunc": by_unit("CAST(DATE_TRUNC('{unit}', CAST({y} AS TIMESTAMP)) AS {type})"),
    "date_diff": lambda use: _between(use.args[0].name),
    "date_part": by_unit("CAST(FLOOR(EXTRACT({unit} FROM {y})) AS BIGINT)"),
    "column_names": "(SELECT JSON_OBJECT_KEYS(TO_JSON(_row)) AS name"
    " FROM (SELECT * FROM {x} LIMIT 1) AS _row)",
    "calendar": "(SELECT {x} + _n AS date_day FROM GENERATE_SERIES(0, {y} - {x}) AS _days(_n))",
    # JSON. A document is of the type that keeps its text, and so its numbers, as written.
    "text_array": "CAST(ARRAY[{all}] AS TEXT[])",
    "json_object": _json_object,
    "json_document": "CAST({x} AS JSON)",
    "checked_document": "CASE WHEN PG_INPUT_IS_VALID({x}, 'JSONB') THEN CAST({x} AS JSON) END",
    "document_text": "CAST({x} AS TEXT)",
    "json_text": _at_path(
        f"CASE\n  WHEN JSON_TYPEOF({_NODE}) IN ('object', 'array')\n"
        f"  THEN {_MINIFIED.format(_NODE)}\n  ELSE {{x}} #>> {{y}}\nEND"
    ),
    "json_variant": _at_path(f"NULLIF(CAST({_NODE} AS JSONB), 'null')"),
    "json_elements": _at_path(
        f"CASE WHEN JSON_TYPEOF({_NODE}) = 'array'"
        f" THEN ARRAY(SELECT JSON_ARRAY_ELEMENTS({_NODE})) END"
    ),
    "json_child": _at_path(_NODE),
    "json_with": lambda use: (
        "CASE WHEN ({x} #> {y}) IS NULL THEN {x}"
        " ELSE CAST(JSONB_SET(CAST({x} AS JSONB), {y}, CAST({z} AS JSONB)) AS JSON) END",
        [use.args[0], sql.op("text_array", use.args[1].name), use.args[2]],
    ),
    "json_without": "CASE WHEN JSON_TYPEOF({x}) = 'object'"
    " THEN CAST(CAST({x} AS JSONB) - {y} AS JSON) ELSE {x} END",
    # Lists of rule names
    "name_list": "ARRAY_REMOVE(CAST(ARRAY[{all}] AS TEXT[]), NULL)",
    "sorted_names": "CASE WHEN {x} IS NOT NULL THEN"
    ' ARRAY(SELECT _name FROM UNNEST({x}) AS _names(_name) ORDER BY _name COLLATE "C") END',
}

_RESERVED = """
all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean
both case cast char character check coalesce collate collation column concurrently constraint create
cross current_catalog current_date current_role current_schema current_time current_timestamp
current_user dec decimal default deferrable desc distinct do else end except exists extract false
fetch float for foreign freeze from full grant greatest group grouping having ilike in initially
inner inout int integer intersect interval into is isnull join json json_array json_arrayagg
json_exists json_object json_objectagg json_query json_scalar json_serialize json_table json_value
lateral leading least left like limit localtime localtimestamp merge_action national natural nchar
none normalize not notnull null nullif numeric offset on only or order out outer overlaps overlay
placing position precision primary real references returning right row select session_user setof
similar smallint some substring symmetric system_user table tablesample then time timestamp to
trailing treat trim true union unique user using values varchar variadic verbose when where window
with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot
xmlserialize xmltable
"""

DIALECT = Dialect(
    name="postgres",
    type_names={
        "string": "TEXT",
        "int": "BIGINT",
        "decimal": "NUMERIC",
        "float": "DOUBLE PRECISION",
        "bool": "BOOLEAN",
        "date": "DATE",
        "timestamp": "TIMESTAMP",
        "variant": "JSONB",
        "binary": "BYTEA",
        "name_list": "TEXT[]",
    },
    operations=STANDARD | _OPERATIONS,
    reserved_words=frozenset(_RESERVED.split()),
    binding="(SELECT {body} FROM (SELECT {value} OFFSET 0) AS _bound({name}))",
    version_query="SELECT CURRENT_SETTING('server_version')",
    oldest_version=(16,),
    fence="OFFSET 0",
)
