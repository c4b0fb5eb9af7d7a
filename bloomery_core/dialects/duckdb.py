"""DuckDB. Its casts accept too much, so text is matched against the conversion table first."""

import re

from sqlglot import exp

from bloomery_core import values
from bloomery_core.dialects import duckdb_decimals, json_numbers
from bloomery_core.dialects.base import Dialect
from bloomery_core.dialects.spelling import Respelt, Spelling, Use, by_operand, by_unit
from bloomery_core.dialects.standard import EPOCH_RANGE, STANDARD, scale_of

# Unlike a cast, this takes no notice of the session's zone.
_IN_UTC = "MAKE_TIMESTAMP(EPOCH_US(TRY_CAST({x} AS TIMESTAMPTZ)))"
_AS_IT_IS = "TRY_CAST({x} AS {type})"
_IF_FINITE = f"IF(ISFINITE({_AS_IT_IS}), {_AS_IT_IS}, NULL)"
_IS_INT = "TYPEOF({x}) IN ('INTEGER', 'BIGINT')"


def _if_in_calendar(value: str) -> str:
    """DuckDB has infinite times, and years before 1 and after 9999."""
    return f"IF(YEAR({value}) BETWEEN 1 AND 9999, {value}, NULL)"


_FITTING = {
    "int": {_IS_INT: _AS_IT_IS},
    "decimal": {f"TYPEOF({{x}}) LIKE 'DECIMAL%)' OR {_IS_INT}": _AS_IT_IS},
    "float": {"TYPEOF({x}) = 'DOUBLE'": _IF_FINITE},
    "bool": {"TYPEOF({x}) = 'BOOLEAN'": _AS_IT_IS},
    "date": {"TYPEOF({x}) = 'DATE'": _if_in_calendar(_AS_IT_IS)},
    "timestamp": {
        "TYPEOF({x}) = 'TIMESTAMP'": _if_in_calendar(_AS_IT_IS),
        "TYPEOF({x}) = 'TIMESTAMP WITH TIME ZONE'": _if_in_calendar(_IN_UTC),
    },
}
"""Source values that need no detour through text."""


def _fitting_or(use: Use) -> str:
    """The planner settles a test of the type, and so never computes the text of a typed source."""
    branches = (f"WHEN {test} THEN {value}" for test, value in _FITTING[use.result.kind].items())
    return "\n  ".join(["CASE", *branches, "{else}"]) + "\nEND"


def _is(pattern: str, text: str = "{x}") -> str:
    """RE2's short classes are ASCII, as ours are."""
    short = pattern.replace("[0-9]{2}", "[0-9][0-9]").replace("[0-9]", r"\d").replace("[.]", r"\.")
    return rf"REGEXP_FULL_MATCH({text}, '\s*{short}\s*')"


def _text_as_decimal(use: Use) -> str:
    """DuckDB misplaces the point in exponent notation ('5e-5' gives 0.01), so it is moved here."""
    places = scale_of(use.result) + 1
    digits, whole = (rf"REGEXP_REPLACE({{x}}, '[{end}].*|\D', '', 'g')" for end in ("eE", ".eE"))
    exponent = "CAST(SPLIT_PART(LOWER({x}), 'e', 2) AS INT)"
    return rf"""CASE
  WHEN {_is(values.PLAIN_NUMBER_TEXT)} THEN {_AS_IT_IS}
  WHEN {_is(values.NUMBER_TEXT)} THEN TRY_CAST(
    REGEXP_EXTRACT({{x}}, '^\s*-?') || REGEXP_REPLACE('{"0" * places}' || RPAD(
      {digits},
      CAST(LENGTH({whole}) AS INT)
      + {exponent} + {places}, '0'
    ), '.{{{places}}}$', '.\0') AS {{type}})
END"""


def _text_in_format(use: Use) -> str | Respelt:
    """STRPTIME is lenient, but exact on a value that fits the pattern of these directives."""
    if not re.fullmatch("(%[YymbBdHIpMS]|[^%])*", use.args[2].name):
        return "{w}"
    value = "TRY_STRPTIME(LOWER({x}), {z})"
    fits = f"REGEXP_MATCHES(LOWER({{x}}), {{y}}) AND YEAR({value}) > 0"
    return f"CASE\n  WHEN {fits}\n  THEN CAST({value} AS {{type}})\nEND", use.args[:3]


# Marking is slow, so it is kept for documents with a number that a float would change.
_FRAGILE_NUMBER = r"[0-9.]{17}|[.]0{6}|[0-9]([.][0-9]+0|[eE][-+0-9]+)\s*([],}]|$)"
_OUTSIDE_STRINGS = f'(?:{json_numbers.STRING}|[^"])*'
_DOCUMENT = rf"""CAST(IF(
    REGEXP_MATCHES({{x}}, '{_FRAGILE_NUMBER}'),
    REPLACE(REGEXP_REPLACE(
      {{x}}, '({_OUTSIDE_STRINGS}?)({json_numbers.FRACTION}|$)', '\1"{json_numbers.MARK}\2"', 'g'
    ), '"{json_numbers.MARK}"', ''),
    {{x}}
  ) AS JSON)"""
# DuckDB alone takes a trailing comma, NaN and Infinity for JSON.
_IS_LENIENT = rf"REGEXP_MATCHES({{x}}, '^{_OUTSIDE_STRINGS}(,\s*[]}}]|[Nn][Aa]|[Ii])')"
_IS_JSON = f"JSON_VALID({{x}}) AND NOT {_IS_LENIENT}"


def _unmarked(text: str, pattern: str = json_numbers.MARKED) -> str:
    return rf"REGEXP_REPLACE({text}, '{pattern}', '\1', 'g')"


def _at_path(template: str) -> Spelling:
    def spelling(use: Use) -> Respelt:
        return template, [use.args[0], _path(use.steps)]

    return spelling


def _path(steps: list[str | int]) -> exp.Expr:
    """A JSON Pointer has no wildcards, and no trouble with quotes."""
    escaped = (str(step).replace("~", "~0").replace("/", "~1") for step in steps)
    return exp.Literal.string("".join(f"/{step}" for step in escaped) or "$")


def _json_with(use: Use) -> Respelt:
    step = use.args[1]
    if step.is_string:
        changed = "MAP_CONCAT(CAST({x} AS MAP(TEXT, JSON)), MAP([{y}], [{z}]))"
    else:
        changed = "LIST_TRANSFORM(CAST({x} AS JSON[]), LAMBDA _e, _n: IF(_n = {y} + 1, {z}, _e))"
    holder = "OBJECT" if step.is_string else "ARRAY"
    exists = f"JSON_TYPE({{x}}) = '{holder}' AND JSON_EXISTS({{x}}, {{w}})"
    template = f"CASE WHEN {exists} THEN TO_JSON({changed}) ELSE {{x}} END"
    return template, [*use.args, _path([step.name])]


_IS_ISO = f"{_is(values.TIMESTAMP_TEXT)}\n    AND {{x}} NOT LIKE '%0000-__-%'"

_OPERATIONS: dict[str, Spelling] = {
    "raise": "CAST(ERROR({x}) AS BOOLEAN)",
    "raise_as": "CAST(ERROR({x}) AS {type})",
    # Source values
    "source_text": f"""CASE TYPEOF({{x}})
  WHEN 'TIMESTAMP WITH TIME ZONE' THEN CAST({_IN_UTC} AS TEXT) || '+00'
  WHEN 'JSON' THEN IF(TO_JSON({{x}}) GLOB '["n]*', TO_JSON({{x}}) ->> '$', CAST({{x}} AS TEXT))
  ELSE CAST({{x}} AS TEXT)
END""",
    "source_number": "IF(TYPEOF({x}) = 'JSON', TRIM(CAST({x} AS TEXT), '\"'), CAST({x} AS TEXT))",
    "source_json": "IF(TYPEOF({x}) = 'VARCHAR', CAST({x} AS TEXT),"
    " CAST(TRY_CAST({x} AS JSON) AS TEXT))",
    "fitting_or": _fitting_or,
    "source_has_text": r"REGEXP_MATCHES(TO_JSON({x}) ->> '$', '\S')",
    "may_be_since": """CASE TYPEOF({x})
  WHEN 'TIMESTAMP' THEN TRY_CAST({x} AS TIMESTAMP) >= {y}
  WHEN 'TIMESTAMP WITH TIME ZONE' THEN TRY_CAST({x} AS TIMESTAMPTZ) >= ({y} AT TIME ZONE 'UTC')
  ELSE {x} IS NOT NULL
END""",
    # Conversions
    "has_text": r"REGEXP_MATCHES({x}, '\S')",
    "text_as_int": f"CASE WHEN {_is(values.INT_TEXT)} THEN {_AS_IT_IS} END",
    "text_as_decimal": _text_as_decimal,
    "text_as_float": f"""CASE
  WHEN {_is(values.NUMBER_TEXT)}
  THEN {_IF_FINITE}
END""",
    "text_as_bool": f"""CASE
  WHEN {_is(f"({'|'.join(values.TRUE_WORDS)})", "LOWER({x})")} THEN TRUE
  WHEN {_is(f"({'|'.join(values.FALSE_WORDS)})", "LOWER({x})")} THEN FALSE
END""",
    "text_as_date": f"CASE\n  WHEN {_IS_ISO}\n  THEN TRY_CAST({{x}} AS DATE)\nEND",
    "text_as_timestamp": rf"""CASE
  WHEN {_IS_ISO}
  THEN IF(
    REGEXP_MATCHES({{x}}, ':.*[+-]'),
    MAKE_TIMESTAMP(EPOCH_US(COALESCE(
      TRY_CAST({{x}} AS TIMESTAMPTZ),
      TRY_CAST(REGEXP_REPLACE({{x}}, '([T ]..:..)([+-])', '\1:00\2') AS TIMESTAMPTZ)
    ))),
    COALESCE(
      TRY_CAST({{x}} AS TIMESTAMP),
      TRY_CAST(REGEXP_REPLACE({{x}}, 'Z?\s*$', '') AS TIMESTAMP)
    )
  )
END""",
    "text_in_format": _text_in_format,
    "text_as_variant": f"CASE WHEN {_IS_JSON} THEN CAST({{x}} AS JSON) END",
    "text_to_variant": "CAST({x} AS JSON)",
    "to_text": by_operand(
        "CAST({x} AS TEXT)",
        # With no room for a whole digit, DuckDB would print 0.5 as .5.
        decimal=lambda use: (
            f"CAST(CAST({{x}} AS DECIMAL(38, {scale_of(use.operands[0])})) AS TEXT)"
        ),
    ),
    # A direct cast of a long decimal may miss the nearest float.
    "to_float": by_operand("CAST({x} AS DOUBLE)", decimal="CAST(CAST({x} AS TEXT) AS DOUBLE)"),
    "from_epoch": f"CASE WHEN {{x}} {EPOCH_RANGE} THEN MAKE_TIMESTAMP({{x}}) END",
    # Numbers
    "divide": duckdb_decimals.divide,
    "fit": duckdb_decimals.rescaled("TRY_CAST"),
    "rescale": duckdb_decimals.rescaled("CAST"),
    "modulo": "(CAST({x} AS {type}) % NULLIF(CAST({y} AS {type}), 0))",
    "lower_middle": "QUANTILE_DISC({x}, 0.5)",
    "upper_middle": "QUANTILE_DISC({x}, -0.5)",
    # Text. TRIM builds its set of characters anew for each row.
    "trim": r"REGEXP_REPLACE({x}, '^\s+|\s+$', '', 'g')",
    "upper": "REPLACE(UPPER({x}), 'ẞ', 'ß')",
    "ends_with": "SUFFIX({x}, {y})",
    "strip_suffix": "CASE WHEN SUFFIX({x}, {y})"
    " THEN LEFT({x}, LENGTH({x}) - LENGTH({y})) ELSE {x} END",
    "split_part": "STRING_SPLIT({x}, {y})[{z}]",
    "matches": "REGEXP_MATCHES({x}, {y})",
    "has_non_digit": "({x} GLOB '*[!0-9]*')",
    "regex_extract": "REGEXP_EXTRACT_ALL({x}, {y}, {z})[1]",
    "regex_replace": "REGEXP_REPLACE({x}, {y}, {z}, 'g')",
    "nfc": "NFC_NORMALIZE({x})",
    "joined": "STRING_AGG({x}, '; ' ORDER BY {x})",
    # Time. DuckDB takes `+ 1 month` and `+ 30 days` in one SELECT for the same expression.
    "date_add": by_unit(
        "CAST({z} + INTERVAL ({y}) {unit} AS {type})",
        dict.fromkeys(("month", "quarter", "year"), "CAST({z} - INTERVAL (-{y}) {unit} AS {type})"),
    ),
    # JSON
    "json_object": "JSON_OBJECT({pairs})",
    "json_document": _DOCUMENT,
    "checked_document": f"CASE\n  WHEN {_IS_JSON}\n  THEN {_DOCUMENT}\nEND",
    "document_text": _unmarked("{x}", json_numbers.MARKED_INSIDE),
    "json_text": _at_path(_unmarked("JSON_EXTRACT_STRING({x}, {y})")),
    "json_variant": _at_path(
        "CAST(NULLIF(" + _unmarked("JSON_EXTRACT({x}, {y})") + ", 'null') AS JSON)"
    ),
    "json_elements": _at_path(
        "CASE WHEN JSON_TYPE({x}, {y}) = 'ARRAY'"
        " THEN JSON_EXTRACT(JSON_EXTRACT({x}, {y}), '$[*]') END"
    ),
    "json_child": _at_path("JSON_EXTRACT({x}, {y})"),
    "json_with": _json_with,
    "json_without": "CASE WHEN JSON_TYPE({x}) = 'OBJECT'"
    " THEN JSON_MERGE_PATCH({x}, JSON_OBJECT({y}, NULL)) ELSE {x} END",
    # Lists of rule names. Most rows have none, and NULLIF would join every row's twice.
    "marked_names": "CASE WHEN TRUE IN ({conditions}) THEN CONCAT_WS(',', {all}) END",
    "name_list": lambda use: (
        "LIST_FILTER([{all}], LAMBDA _name: _name IS NOT NULL)"
        if use.args
        else "CAST([] AS TEXT[])"
    ),
    "split_names": "STRING_SPLIT({x}, ',')",
    "column_names": "(SELECT UNNEST(JSON_KEYS(TO_JSON(_row))) AS name"
    " FROM (SELECT * FROM {x} LIMIT 1) AS _row)",
    "calendar": "(SELECT CAST(UNNEST(GENERATE_SERIES({x}, {y}, INTERVAL '1 DAY')) AS DATE)"
    " AS date_day)",
}

_RESERVED = """
all analyse analyze and anti any array as asc asof asymmetric at authorization between bigint binary
bit boolean both by case cast char character check coalesce collate collation column columns
concurrently constraint create cross current_catalog current_date current_role current_schema
current_time current_timestamp current_user dec decimal default deferrable desc describe distinct do
else end except exists extract false fetch float for foreign freeze from full generated glob group
grouping grouping_id having ilike in initially inner inout int integer intersect interval into is
isnull join lambda lateral leading left like limit localtime localtimestamp map national natural
nchar none not notnull null nullif numeric offset on only or order out outer overlaps overlay pivot
pivot_longer pivot_wider placing position positional precision primary qualify real references
returning right row select semi session_user setof show similar smallint some struct substring
summarize symmetric table tablesample then time timestamp to trailing treat trim true try_cast union
unique unpack unpivot user using values varchar variadic verbose when where window with
xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot
xmlserialize xmltable
"""

DIALECT = Dialect(
    name="duckdb",
    type_names={
        "string": "TEXT",
        "int": "BIGINT",
        "decimal": "DECIMAL",
        "float": "DOUBLE",
        "bool": "BOOLEAN",
        "date": "DATE",
        "timestamp": "TIMESTAMP",
        "variant": "JSON",
        "binary": "BLOB",
        "name_list": "TEXT[]",
    },
    operations=STANDARD | _OPERATIONS,
    reserved_words=frozenset(_RESERVED.split()),
    binding="LIST_TRANSFORM([{value}], LAMBDA {name}: {body})[1]",
    version_query="SELECT VERSION()",
    oldest_version=(1, 4),
)
