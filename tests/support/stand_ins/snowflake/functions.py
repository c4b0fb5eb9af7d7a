"""The functions of Snowflake that bloomery and the hosts may use, each with its arities and with
DuckDB's nearest SQL. A VARIANT or an ARRAY is JSON there."""

from collections.abc import Callable, Container
from typing import NamedTuple


class Function(NamedTuple):
    arities: Container[int]
    meaning: str | Callable[..., str]
    """A template over the arguments' SQL, or a function of it."""


def _many(least: int) -> range:
    return range(least, 10_000)


def _alike(names: str, *arities: int) -> dict[str, Function]:
    return {name: Function(arities or _many(1), name + "({all})") for name in names.split()}


def _items(array: str) -> str:
    return f"CAST(json_extract(CAST({array} AS JSON), '$[*]') AS JSON[])"


def _unit(name: str) -> str:
    return name.strip("\"'").replace("^", "").lower()


def _flags(given: str) -> str:
    return "".join(flag for flag in "is" if flag in given)


def _substring(text, pattern, start="1", nth="1", flags="", group="0"):
    group = "1" if "e" in flags and group == "0" else group
    return f"regexp_extract_all({text}, {pattern}, {group}, '{_flags(flags)}')[1]"


def _replace(text, pattern, replacement="''", start="1", nth="0", flags=""):
    return f"regexp_replace({text}, {pattern}, {replacement}, 'g{_flags(flags)}')"


def _strftime(written: str) -> str:
    elements = {"YYYY": "%Y", "HH24": "%H", "MM": "%m", "DD": "%d", "MI": "%M", "SS": "%S"}
    elements |= {"FF6": "%f", "FF9": "%f000", "TZHTZM": "%z"}
    written = written.upper()
    for element, directive in elements.items():
        written = written.replace(element, directive)
    return written


def _to_char(value, written):
    if "EEEEE" in written:
        return f"scientific({value}, {written.count('0') - 1})"
    return f"strftime(CAST({value} AS TIMESTAMP), {_strftime(written)})"


def _date_add(unit, count, moment):
    size = {"quarter": "3 month"}.get(_unit(unit), f"1 {_unit(unit)}")
    if _unit(unit) in ("microsecond", "second"):
        return f"({moment} + to_{_unit(unit)}s(CAST({count} AS BIGINT)))"
    if _unit(unit) in ("month", "quarter", "year"):  # DuckDB would take 30 days for the same span
        return f"moved_back({moment}, -CAST({count} AS BIGINT) * INTERVAL '{size}')"
    return f"moved({moment}, CAST({count} AS BIGINT) * INTERVAL '{size}')"


def _convert_timezone(*args):
    if len(args) == 2:
        return f"timezone({args[0]}, CAST({args[1]} AS TIMESTAMPTZ))"
    return f"timezone({args[1]}, timezone({args[0]}, CAST({args[2]} AS TIMESTAMP)))"


def _no_week(template: str) -> Callable[..., str]:
    def meaning(unit, *args):
        if _unit(unit) == "week":
            raise ValueError("a week depends on the session's WEEK_START")
        return template.format(*args, unit=_unit(unit))

    return meaning


def _strict(name: str) -> Callable[..., str]:
    """NULL if any argument is."""
    return lambda *args: (
        f"list_transform([[{', '.join(args)}]],"
        f" LAMBDA _l: IF(list_count(_l) = len(_l), list_{name}(_l), NULL))[1]"
    )


def _as(kind: str, wanted: str) -> Function:
    return Function([1], f"as_type({{0}}, '{kind}', NULL::{wanted})")


_WHOLE = "CAST({%d} AS BIGINT)"
FUNCTIONS: dict[str, Function] = {
    # Conditions and numbers
    **_alike("COALESCE"),
    **_alike("ABS SIGN FLOOR CEIL SQRT LN EXP", 1),
    **_alike("NULLIF POWER", 2),
    **_alike("ROUND", 1, 2),
    "IFF": Function([3], "(CASE WHEN {0} THEN {1} ELSE {2} END)"),
    "GREATEST": Function(_many(1), _strict("max")),
    "LEAST": Function(_many(1), _strict("min")),
    "GREATEST_IGNORE_NULLS": Function(_many(2), "GREATEST({all})"),
    "LEAST_IGNORE_NULLS": Function(_many(2), "LEAST({all})"),
    "LOG": Function([2], "LOG({all})"),
    "BITAND": Function([2], "(CAST({0} AS BIGINT) & {1})"),
    "HASH": Function(_many(1), "CAST(HASH(CAST(json_array({all}) AS TEXT)) >> 1 AS BIGINT)"),
    # Text
    **_alike("LENGTH MD5 REVERSE", 1),
    **_alike("CONTAINS", 2),
    **_alike("TRIM LTRIM RTRIM", 1, 2),
    **_alike("REPLACE TRANSLATE", 3),
    "UPPER": Function([1], "python_upper({0})"),
    "LOWER": Function([1], "python_lower({0})"),
    "CHR": Function([1], "CHR({0})"),
    "LEFT": Function([2], f"LEFT({{0}}, {_WHOLE % 1})"),
    "RIGHT": Function([2], f"RIGHT({{0}}, {_WHOLE % 1})"),
    **{name: Function([3], name + "({0}, CAST({1} AS INT), {2})") for name in ("LPAD", "RPAD")},
    **dict.fromkeys(
        ("SUBSTR", "SUBSTRING"),
        Function([2, 3], lambda x, *n: f"SUBSTR({x}, {', '.join(f'({m})::BIGINT' for m in n)})"),
    ),
    "CHARINDEX": Function([2], "STRPOS({1}, {0})"),
    "STARTSWITH": Function([2], "PREFIX({all})"),
    "ENDSWITH": Function([2], "SUFFIX({all})"),
    "SHA2": Function([2], "SHA256({0})"),
    "SPLIT": Function([2], "to_json(string_split({all}))"),
    "COLLATE": Function([2], "{0}"),
    "TO_BINARY": Function([2], "unhex({0})"),
    "REGEXP_LIKE": Function(
        [2, 3], lambda x, y, flags="": f"regexp_full_match({x}, {y}, '{_flags(flags)}')"
    ),
    "REGEXP_SUBSTR": Function(range(2, 7), _substring),
    "REGEXP_REPLACE": Function(range(2, 7), _replace),
    # Time
    **_alike("YEAR QUARTER MONTH DAY HOUR MINUTE SECOND DAYOFYEAR", 1),
    "WEEKISO": Function([1], "WEEK({0})"),
    "DAYOFWEEKISO": Function([1], "ISODOW({0})"),
    "CURRENT_TIMESTAMP": Function([0], "now()"),
    "SYSDATE": Function([0], "timezone('UTC', now())"),
    "DATEADD": Function([3], _date_add),
    "DATEDIFF": Function(
        [3], _no_week("date_diff('{unit}', date_trunc('{unit}', {0}), date_trunc('{unit}', {1}))")
    ),
    "DATE_TRUNC": Function([2], _no_week("date_trunc('{unit}', {0})")),
    "CONVERT_TIMEZONE": Function([2, 3], _convert_timezone),
    "TO_CHAR": Function([2], _to_char),
    "TO_DATE": Function([1], "CAST({0} AS DATE)"),
    "TO_TIMESTAMP_NTZ": Function([1], "CAST({0} AS TIMESTAMP)"),
    "TRY_TO_DATE": Function([2], lambda x, y: f"try_strptime({x}, {_strftime(y)})::DATE"),
    "TRY_TO_TIMESTAMP_TZ": Function([2], lambda x, y: f"instant({x}, {_strftime(y)})"),
    # Semi-structured values
    "TO_VARIANT": Function([1], "{0}"),
    "TYPEOF": Function([1], "type_in_variant({0})"),
    "SYSTEM$TYPEOF": Function([1], "(reported(typeof({0})) || '[LOB]')"),
    "AS_DOUBLE": _as("DOUBLE", "DOUBLE"),
    "AS_DATE": _as("DATE", "DATE"),
    "AS_TIMESTAMP_NTZ": _as("TIMESTAMP_NTZ", "TIMESTAMP"),
    "AS_TIMESTAMP_LTZ": _as("TIMESTAMP_LTZ", "TIMESTAMPTZ"),
    "AS_TIMESTAMP_TZ": _as("TIMESTAMP_TZ", "TIMESTAMPTZ"),
    "AS_ARRAY": Function([1], "as_array({0})::JSON"),
    "PARSE_JSON": Function([1], "CAST({0} AS JSON)"),
    "TRY_PARSE_JSON": Function([1], "parse_json({0})::JSON"),
    "TO_JSON": Function([1], "(CAST({0} AS JSON) || '')"),
    "GET": Function([2], "member({0}, to_json({1}))::JSON"),
    "OBJECT_CONSTRUCT_KEEP_NULL": Function(_many(0), "json_object({all})"),
    "OBJECT_KEYS": Function([1], "to_json(json_keys({0}))"),
    "ARRAY_CONSTRUCT": Function(_many(0), "json_array({all})"),
    "ARRAY_CONSTRUCT_COMPACT": Function(_many(0), "compact(json_array({all}))"),
    "ARRAY_GENERATE_RANGE": Function([2, 3], "to_json(range({all}))"),
    "ARRAY_SIZE": Function([1], "json_array_length({0})::BIGINT"),
    "ARRAY_CONTAINS": Function([2], f"list_contains({_items('{1}')}, to_json({{0}}))"),
    "ARRAY_SLICE": Function([3], f"to_json({_items('{0}')}[{_WHOLE % 1} + 1 : {_WHOLE % 2}])"),
    "ARRAY_FLATTEN": Function(
        [1], f"to_json(flatten(list_transform({_items('{0}')}, LAMBDA _a: {_items('_a')})))"
    ),
    "ARRAY_DISTINCT": Function([1], f"to_json(list_distinct({_items('{0}')}))"),
    "ARRAY_SORT": Function([1], "to_json(list_sort(CAST({0} AS TEXT[])))"),
    "ARRAY_TO_STRING": Function([2], "joined({0}, {1})"),
    "TRANSFORM": Function([2], f"to_json(list_transform({_items('{0}')}, {{1}}))"),
    "REDUCE": Function([3], f"list_reduce({_items('{0}')}, {{2}}, {{1}})"),
    "FLATTEN": Function([1, 2], ""),
    # Aggregates and windows
    **_alike("COUNT SUM MIN MAX AVG VAR_SAMP VAR_POP STDDEV_SAMP STDDEV_POP", 1),
    **dict.fromkeys(("VARIANCE", "VARIANCE_SAMP"), Function([1], "VAR_SAMP({0})")),
    "VARIANCE_POP": Function([1], "VAR_POP({0})"),
    **_alike("ROW_NUMBER RANK DENSE_RANK PERCENT_RANK CUME_DIST", 0),
    **_alike("NTILE FIRST_VALUE LAST_VALUE PERCENTILE_DISC ARRAY_AGG", 1),
    **_alike("NTH_VALUE LISTAGG", 2),
    **_alike("LAG LEAD", 1, 2, 3),
    "MIN_BY": Function([3], "to_json(min_by({all}))"),
    # The session
    **_alike("CURRENT_DATABASE CURRENT_SCHEMA", 0),
    "CURRENT_VERSION": Function([0], "'9.40.0'"),
    "CURRENT_ROLE": Function([0], "'BUILDER'"),
}

MACROS = """
CREATE MACRO moved(x, span) AS cast_to_type(x + span, x);
CREATE MACRO moved_back(x, span) AS cast_to_type(x - span, x);
CREATE MACRO compact(x) AS to_json(list_filter(json_extract(x, '$[*]'), LAMBDA e: e <> 'null'));
CREATE MACRO type_in_variant(x) AS kind_of(typeof(x), CAST(x AS TEXT));
CREATE MACRO text_of(x) AS unquoted(typeof(x), CAST(x AS TEXT));
CREATE MACRO variant_text(x) AS
  IF(typeof(x) LIKE 'DECIMAL%',
    regexp_replace(text_of(x), '[.]0*$|([.].*[^0])0+$', '\\1'), text_of(x));
CREATE MACRO as_type(x, kind, wanted) AS
  cast_to_type(IF(type_in_variant(x) = kind, CAST(x AS TEXT), NULL), wanted);
CREATE MACRO instant(x, y) AS CAST(utc_text(x, y) AS TIMESTAMPTZ);
"""
