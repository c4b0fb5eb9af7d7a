"""Trino over Iceberg, which has no JSON type: a variant is stored as its text."""

import re

from sqlglot import exp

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

_LONGEST_ARRAY = 250


def _matched(pattern: str, value: str) -> str:
    return f"CASE WHEN REGEXP_LIKE({{x}}, {padded(pattern)}) THEN {value} END"


def _with_pattern(template: str) -> Spelling:
    """In Java `$` also matches before a last line break, and a replacement says `$1`."""

    def spelling(use: Use) -> Respelt:
        pattern = re.sub(r"(\\.)|\$", lambda found: found[1] or r"\z", use.args[1].name)
        args = use.replacing(1, pattern)
        if args[2:] and args[2].is_string:
            args[2] = exp.Literal.string(re.sub(r"\\.|\$", _java_replacement, args[2].name))
        return template, args

    return spelling


def _java_replacement(found: re.Match[str]) -> str:
    if found[0][-1].isdigit():
        # A digit that follows would be read as part of the group's number.
        return f"${found[0][-1]}" + "\\" * found.string[found.end() :][:1].isdigit()
    return "\\" + found[0][-1]


def _at_path(template: str) -> Spelling:
    def subscript(step: str | int) -> str:
        escaped = re.sub(r'["\\]', r"\\\g<0>", str(step))
        return f"[{step}]" if isinstance(step, int) else f'["{escaped}"]'

    def spelling(use: Use) -> Respelt:
        path = "$" + "".join(map(subscript, use.steps))
        # SQLGlot rewrites a literal path, and cannot read every key.
        is_plain = all(str(step).replace("_", "").isalnum() for step in use.steps)
        return template, [
            use.args[0],
            exp.Literal.string(path) if is_plain else sql.op("concat", path, ""),
        ]

    return spelling


def _array(items: list[exp.Expr]) -> exp.Expr:
    starts = range(0, len(items), _LONGEST_ARRAY)
    parts = [sql.op("array", *items[start : start + _LONGEST_ARRAY]) for start in starts]
    return parts[0] if len(parts) == 1 else sql.op("concat", *parts)


def _json_object(use: Use) -> str | Respelt:
    if not use.args:
        return "'{}'"
    members = _array([sql.op("to_json", value) for value in use.args[1::2]])
    return "JSON_FORMAT(CAST(MAP({x}, {y}) AS JSON))", [_array(list(use.args[::2])), members]


def _json_with(use: Use) -> str:
    child = "JSON_PARSE({z})"
    if use.args[1].is_string:
        changed = f"TRANSFORM_VALUES({_MEMBERS}, (_k, _e) -> IF(_k = {{y}}, {child}, _e))"
    else:
        places = f"SEQUENCE(0, CARDINALITY({_ELEMENTS}))"
        mapped = f"ZIP_WITH({_ELEMENTS}, {places}, (_e, _n) -> IF(_n = {{y}}, {child}, _e))"
        changed = f"SLICE({mapped}, 1, CARDINALITY({_ELEMENTS}))"
    return f"COALESCE(JSON_FORMAT(CAST({changed} AS JSON)), {{x}})"


def _divide(use: Use) -> str:
    """A quotient has the larger scale of its operands, and is rounded to it."""
    finer = scale_of(use.operands[1]) - scale_of(use.result)
    if finer <= 0:
        return "(CAST({x} AS {type}) / NULLIF({y}, 0))"
    if finer > 7:  # no room to shift; rounding first at so many more places all but never shows
        return "CAST({x} / NULLIF({y}, 0) AS {type})"
    x, y = (f"CAST({hole} * DECIMAL '{10**finer}' AS {{type}})" for hole in ("{x}", "{y}"))
    return f"({x} / NULLIF({y}, 0))"


def _middle(place: str) -> str:
    values = "ARRAY_SORT(ARRAY_AGG({x}))"  # NULLs sort last
    return f"ELEMENT_AT({values}, GREATEST({place}, 1))"


def _unmarked(text: str, pattern: str = json_numbers.MARKED) -> str:
    return f"REGEXP_REPLACE({text}, '{pattern}', '$1')"


def _in_utc(instant: str) -> str:
    return f"CAST(AT_TIMEZONE({instant}, 'UTC') AS TIMESTAMP(6))"


def _plain(float_text: str) -> str:
    """Trino prints 1.5 as 1.5E0."""
    exact = f"CAST(CAST({float_text} AS DECIMAL(38, 21)) AS VARCHAR)"
    return f"REGEXP_REPLACE({exact}, '([.][0-9]+?)0*$', '$1')"


_TEXT = "CAST({x} AS VARCHAR)"
_IS_PLAIN_FLOAT = (
    f"TYPEOF({{x}}) IN ('double', 'real') AND REGEXP_LIKE({_TEXT}, 'E(-[1-4]|[0-9]|1[0-5])$')"
)
_CLOCK_TEXT = "REGEXP_REPLACE(CAST({} AS VARCHAR), '[.]?0*$')"
_ISO = r"REGEXP_REPLACE(REPLACE(TRIM({x}), 'T', ' '), '([.][0-9]{6})[0-9]+', '$1')"
_IS_ISO = f"REGEXP_LIKE({{x}}, {padded(values.TIMESTAMP_TEXT)}) AND {{x}} NOT LIKE '%0000-__-%'"
_IS_JSON = "TRY(JSON_PARSE({x})) IS NOT NULL"
_DOCUMENT = (
    f"REGEXP_REPLACE({{x}}, '({json_numbers.STRING})|({json_numbers.FRACTION})',"
    f" _m -> COALESCE(_m[1], '\"{json_numbers.MARK}' || _m[2] || '\"'))"
)
_NODE = "NULLIF(JSON_FORMAT(JSON_EXTRACT({x}, {y})), 'null')"
_MEMBERS = "TRY_CAST(JSON_PARSE({x}) AS MAP(VARCHAR, JSON))"
_ELEMENTS = "TRY_CAST(JSON_PARSE({x}) AS ARRAY(JSON))"
_PRESENT = "FILTER(ARRAY[{all}], _e -> _e IS NOT NULL)"
_AFTER_SHIFT = "WITH_TIMEZONE({x} + INTERVAL '3' HOUR, {y}) - INTERVAL '3' HOUR"

_OPERATIONS: dict[str, Spelling] = {
    "raise": "CAST(FAIL({x}) AS BOOLEAN)",
    "raise_as": "CAST(FAIL({x}) AS {type})",
    "array": "ARRAY[{all}]",
    "greatest": f"ARRAY_MAX({_PRESENT})",
    "least": f"ARRAY_MIN({_PRESENT})",
    # Source values. No one cast takes both a row and a timestamp, so these are two operations.
    "source_text": f"""CASE
  WHEN TYPEOF({{x}}) LIKE 'timestamp%zone'
  THEN {_CLOCK_TEXT.format(_in_utc(f"CAST({_TEXT} AS TIMESTAMP(6) WITH TIME ZONE)"))} || '+00'
  WHEN TYPEOF({{x}}) LIKE 'timestamp%' THEN {_CLOCK_TEXT.format(f"CAST({_TEXT} AS TIMESTAMP(6))")}
  WHEN {_IS_PLAIN_FLOAT}
  THEN {_plain(_TEXT)}
  ELSE {_TEXT}
END""",
    "source_number": f"CASE\n  WHEN {_IS_PLAIN_FLOAT}\n  THEN {_plain(_TEXT)}\n  ELSE {_TEXT}\nEND",
    "source_json": "COALESCE(JSON_EXTRACT_SCALAR(CAST({x} AS JSON), '$'),"
    " NULLIF(JSON_FORMAT(CAST({x} AS JSON)), 'null'))",
    "may_be_since": """CASE TYPEOF({x})
  WHEN 'timestamp(6)' THEN CAST({x} AS TIMESTAMP(6)) >= {y}
  WHEN 'timestamp(6) with time zone'
  THEN CAST({x} AS TIMESTAMP(6) WITH TIME ZONE) >= WITH_TIMEZONE({y}, 'UTC')
  ELSE {x} IS NOT NULL
END""",
    "returned_as": lambda use: (
        f"TRY_CAST(SPLIT_PART({_TEXT}, '.', 1) AS BIGINT)"
        if use.result.kind == "int"
        else f"TRY_CAST({_TEXT} AS {{type}})"
    ),
    "fitting_or": lambda use: (
        "IF(TYPEOF({x}) = LOWER(REPLACE('{type}', ' ')), CAST({z} AS {type}), {y})"
        if use.result.kind in ("int", "decimal")
        else "{y}"
    ),
    # Conversions
    "has_text": r"REGEXP_LIKE({x}, '[^ \t\n\f\r]')",
    "text_as_int": _matched(values.INT_TEXT, "TRY_CAST(SPLIT_PART(TRIM({x}), '.', 1) AS BIGINT)"),
    "text_as_decimal": _matched(values.NUMBER_TEXT, "TRY_CAST(TRIM({x}) AS {type})"),
    "text_as_float": f"""CASE
  WHEN REGEXP_LIKE({{x}}, {padded(values.NUMBER_TEXT)}) AND IS_FINITE(TRY_CAST({{x}} AS DOUBLE))
  THEN TRY_CAST({{x}} AS DOUBLE)
END""",
    "text_as_bool": as_bool(f"LOWER(TRIM({{x}}, {WHITESPACE}))"),
    "text_as_date": f"CASE\n  WHEN {_IS_ISO}\n"
    f"  THEN TRY_CAST(SUBSTR(TRIM({{x}}), 1, 10) AS DATE)\nEND",
    "text_as_timestamp": f"""CASE
  WHEN {_IS_ISO} THEN CASE
    WHEN REGEXP_LIKE({{x}}, '{values.HAS_OFFSET}')
    THEN {_in_utc(f"TRY_CAST({_ISO} AS TIMESTAMP(6) WITH TIME ZONE)")}
    ELSE TRY_CAST({_ISO} AS TIMESTAMP(6))
  END
END""",
    "text_as_variant": f"CASE WHEN {_IS_JSON} THEN {{x}} END",
    "text_to_variant": "CAST({x} AS VARCHAR)",
    "to_text": by_operand(
        _TEXT,
        variant="{x}",
        decimal=lambda use: (
            f"CAST(CAST({{x}} AS DECIMAL(38, {scale_of(use.operands[0])})) AS VARCHAR)"
        ),
        timestamp=_CLOCK_TEXT.format("CAST({x} AS TIMESTAMP(6))"),
        float=f"""CASE
  WHEN {{x}} = 0 OR ABS({{x}}) >= 1e-4 AND ABS({{x}}) < 1e16 THEN {_plain(_TEXT)}
  ELSE REGEXP_REPLACE({_TEXT}, '(?:[.]0)?E(.*)', _m -> FORMAT('e%+03d', CAST(_m[1] AS INT)))
END""",
    ),
    "from_epoch": f"""CASE WHEN {{x}} {EPOCH_RANGE}
  THEN {_in_utc("FROM_UNIXTIME_NANOS(CAST({x} AS DECIMAL(19, 0)) * 1000)")}
END""",
    # Numbers
    "divide": _divide,
    "modulo": "CAST({x} % NULLIF({y}, 0) AS {type})",
    "lower_middle": _middle("(COUNT({x}) + 1) / 2"),
    "upper_middle": _middle("COUNT({x}) / 2 + 1"),
    # Text
    "left": "SUBSTR({x}, 1, {y})",
    "right": "REVERSE(SUBSTR(REVERSE({x}), 1, {y}))",
    "replace": "IF({y} = '', {x}, REPLACE({x}, {y}, {z}))",
    "md5": "LOWER(TO_HEX(MD5(TO_UTF8({x}))))",
    "split_part": "SPLIT_PART({x}, {y}, {z})",
    "matches": _with_pattern("REGEXP_LIKE({x}, {y})"),
    "has_non_digit": "REGEXP_LIKE({x}, '[^0-9]')",
    "regex_extract": _with_pattern("REGEXP_EXTRACT({x}, {y}, {z})"),
    "regex_replace": _with_pattern("REGEXP_REPLACE({x}, {y}, {z})"),
    "joined": "NULLIF(ARRAY_JOIN(ARRAY_SORT(ARRAY_AGG({x})), '; '), '')",
    # Time. Of a clock time that comes twice, Trino takes the first and the others the second.
    "utc_now": _in_utc("CURRENT_TIMESTAMP"),
    "to_utc": _in_utc(
        f"IF(\n  CAST({_AFTER_SHIFT} AS TIMESTAMP(6)) = {{x}},\n  {_AFTER_SHIFT},\n"
        "  WITH_TIMEZONE({x}, {y})\n)"
    ),
    "from_utc": "CAST(AT_TIMEZONE(WITH_TIMEZONE({x}, 'UTC'), {y}) AS TIMESTAMP(6))",
    "minus_hours": "DATE_ADD('HOUR', -{y}, {x})",
    "date_add": by_unit("DATE_ADD('{unit}', {y}, {z})"),
    "date_part": by_unit(
        "EXTRACT({unit} FROM {y})",
        {"dow": "(DAY_OF_WEEK({y}) % 7)", "isodow": "DAY_OF_WEEK({y})"},
    ),
    # A subquery of several columns is a row, and the name of its type lists them.
    "column_names": """(
  SELECT name
  FROM (SELECT TYPEOF((SELECT 0, * FROM {x} LIMIT 1)) AS _row) AS _typed
  CROSS JOIN UNNEST(REGEXP_EXTRACT_ALL(
    REDUCE(SEQUENCE(1, 9), SUBSTR(_row, 5),
      (_type, _depth) -> REGEXP_REPLACE(_type, '[(][^()]*[)]'), _type -> _type),
    ', "?([^ "]+)', 1)) AS _names(name)
)""",
    # A sequence holds at most 10,000 values.
    "calendar": """(
  SELECT DATE_ADD('DAY', _thousands + _n, _first) AS date_day
  FROM (SELECT {x} AS _first, DATE_DIFF('DAY', {x}, {y}) AS _days) AS _span
  CROSS JOIN UNNEST(SEQUENCE(0, GREATEST(_days, 0), 1000)) AS _blocks(_thousands)
  CROSS JOIN UNNEST(SEQUENCE(0, 999)) AS _offsets(_n)
  WHERE _thousands + _n <= _days
)""",
    # JSON
    "to_json": "CAST({x} AS JSON)",
    "json_object": _json_object,
    "json_document": _DOCUMENT,
    "checked_document": f"CASE WHEN {_IS_JSON} THEN {_DOCUMENT} END",
    "document_text": _unmarked("{x}", json_numbers.MARKED_INSIDE),
    "json_text": _at_path(_unmarked(f"COALESCE(JSON_EXTRACT_SCALAR({{x}}, {{y}}), {_NODE})")),
    "json_variant": _at_path(_unmarked(_NODE)),
    "json_elements": _at_path(
        "TRANSFORM(TRY_CAST(JSON_EXTRACT({x}, {y}) AS ARRAY(JSON)), _e -> JSON_FORMAT(_e))"
    ),
    "json_child": _at_path("JSON_FORMAT(JSON_EXTRACT({x}, {y}))"),
    "json_with": _json_with,
    "json_without": "COALESCE(JSON_FORMAT(CAST("
    f"MAP_FILTER({_MEMBERS}, (_k, _e) -> _k <> {{y}}) AS JSON)), {{x}})",
    # Lists of rule names
    "name_list": lambda use: (
        ("CAST(FILTER({x}, _e -> _e IS NOT NULL) AS ARRAY(VARCHAR))", [_array(list(use.args))])
        if use.args
        else "CAST(ARRAY[] AS ARRAY(VARCHAR))"
    ),
    "split_names": "SPLIT({x}, ',')",
}

_RESERVED = """
alter and as between by case cast constraint create cross cube current_catalog current_date
current_path current_role current_schema current_time current_timestamp current_user deallocate
delete describe distinct drop else end escape except execute exists extract false for from full
group grouping having in inner insert intersect into is join json_array json_exists json_object
json_query json_table json_value left like listagg localtime localtimestamp natural normalize not
null on or order outer prepare recursive right rollup select skip table then trim true uescape union
unnest using values when where with
"""

DIALECT = Dialect(
    name="trino",
    type_names={
        "string": "VARCHAR",
        "int": "BIGINT",
        "decimal": "DECIMAL",
        "float": "DOUBLE",
        "bool": "BOOLEAN",
        "date": "DATE",
        "timestamp": "TIMESTAMP(6)",
        "variant": "VARCHAR",
        "binary": "VARBINARY",
        "name_list": "ARRAY(VARCHAR)",
    },
    operations=STANDARD | _OPERATIONS,
    reserved_words=frozenset(_RESERVED.split()),
    binding="TRANSFORM(ARRAY[{value}], {name} -> {body})[1]",
    version_query="SELECT VERSION()",
    oldest_version=(434,),
)
