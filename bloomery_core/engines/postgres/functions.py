"""Functions of numbers, text and times."""

import re

from sqlglot import exp

from bloomery_core.engines.base.translation import (
    Invocation,
    Rewrite,
    Translation,
    Translations,
    by_operand,
    by_unit,
)
from bloomery_core.engines.postgres.fragments import BY_CODE_POINT, ICU_LOWER, WHITESPACE
from bloomery_core.lower import sql


def _in_case(name: str, probe: str, wanted: str, by_icu: str) -> Translation:
    """The locale C changes only ASCII, and ICU's change a text's length. The probe takes the
    value's collation, which is C after MIN or GREATEST. The planner settles it, and TO_JSON sheds
    the collation. Our own words are ASCII, and are given no type."""
    template = f"""CASE
  WHEN {name}(COALESCE('{probe}', {{x}})) = '{wanted}' THEN {name}({{x}})
  ELSE TO_JSON({by_icu}) #>> CAST(ARRAY[] AS TEXT[])
END"""
    return by_operand(f"{name}({{x}})", string=template)


def _with_pattern(template: str) -> Translation:
    def respelt(found: re.Match[str]) -> str:
        return f"\\U{found[1]:0>8}" if found[1] else found[0].replace(r"\b", r"\y")

    def translation(call: Invocation) -> Rewrite:
        return template, call.replacing(1, re.sub(r"\\x\{(\w+)\}|\\.", respelt, call.args[1].name))

    return translation


def _between(unit: str) -> str:
    start, end = (f"DATE_TRUNC('{unit}', CAST({hole} AS TIMESTAMP))" for hole in ("{y}", "{z}"))
    if unit in _SECONDS:
        return f"CAST(EXTRACT(EPOCH FROM {end} - {start}) / {_SECONDS[unit]} AS BIGINT)"
    years, rest = (
        f"EXTRACT({part} FROM {{z}}) - EXTRACT({part} FROM {{y}})" for part in ("YEAR", unit)
    )
    count = years if unit == "year" else f"({years}) * {12 if unit == 'month' else 4} + {rest}"
    return f"CAST({count} AS BIGINT)"


_PERIOD_STARTS = """ARRAY(
  SELECT CAST(_start AS DATE)
  FROM GENERATE_SERIES(CAST({y} AS TIMESTAMP), CAST({z} AS TIMESTAMP), INTERVAL '1 {unit}')
    AS _periods(_start)
)"""
_SECONDS = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}


def _present(place: str) -> Translation:
    """There is no IGNORE NULLS. The arguments are given again, since no name can bind a window."""

    def translation(call: Invocation) -> Rewrite:
        value, over = call.args
        values = exp.Filter(
            this=exp.Anonymous(this="ARRAY_AGG", expressions=[value.copy()]),
            expression=exp.Where(this=sql.not_null(value.copy())),
        )
        return f"({{x}}{{y}})[{place}]", [values, over, value, over]

    return translation


FUNCTIONS: Translations = {
    # Numbers. A quotient gets as many places as its dividend, so that it is rounded only once.
    "divide": "CAST(CAST({x} AS NUMERIC(120, 80)) / NULLIF({y}, 0) AS {type})",
    "finite": "{x}",
    # A result that is too small for a float is an error here, and 0 elsewhere.
    "exp": "CASE WHEN {x} < -745 THEN 0 ELSE EXP({x}) END",
    "power": """CASE
  WHEN {x} < 0 AND {y} <> FLOOR({y}) OR {x} = 0 AND {y} < 0 THEN NULL
  WHEN {y} * LN(ABS(NULLIF({x}, 0))) < -745 THEN 0
  ELSE POWER({x}, {y})
END""",
    "compare_wide": lambda call: f"({{x}} {call.args[2].name} {{y}})",
    "first_present": _present("1"),
    "last_present": _present("COUNT({z}){w}"),
    "log10": "LOG(CASE WHEN {x} > 0 THEN {x} END)",  # SQLGlot gives LOG10 a second argument
    "lower_middle": "PERCENTILE_DISC(0.5) WITHIN GROUP (ORDER BY {x})",
    "upper_middle": "PERCENTILE_DISC(0.5) WITHIN GROUP (ORDER BY {x} DESC)",
    # Text
    "trim": f"BTRIM({{x}}, {WHITESPACE})",
    "ltrim": f"LTRIM({{x}}, {WHITESPACE})",
    "rtrim": f"RTRIM({{x}}, {WHITESPACE})",
    "sha256": "ENCODE(SHA256(CONVERT_TO({x}, 'UTF8')), 'hex')",
    "lower": _in_case("LOWER", "ÉIİ", "éii", ICU_LOWER),
    "upper": _in_case(
        "UPPER",
        "éiß",
        "ÉIß",
        """REPLACE(UPPER(REPLACE({x}, 'ß', 'ẞ') COLLATE "und-x-icu"), 'ẞ', 'ß')""",
    ),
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
    "has_non_digit": "(ASCII({x}) > ASCII('9') OR {x} ~ '[^0-9]')",  # the first test is quicker
    "regex_extract": _with_pattern("REGEXP_SUBSTR({x}, {y}, 1, 1, '', {z})"),
    "regex_replace": _with_pattern("REGEXP_REPLACE({x}, {y}, {z}, 'g')"),
    "joined": f"STRING_AGG({{x}}, '; ' ORDER BY {BY_CODE_POINT})",
    # Time
    "date_trunc": by_unit("CAST(DATE_TRUNC('{unit}', CAST({y} AS TIMESTAMP)) AS {type})"),
    "date_diff": lambda call: _between(call.args[0].name),
    "date_part": by_unit("CAST(FLOOR(EXTRACT({unit} FROM {y})) AS BIGINT)"),
    "period_starts": by_unit(
        _PERIOD_STARTS, {"quarter": _PERIOD_STARTS.replace("1 {unit}", "3 MONTH")}
    ),
    "calendar": "(SELECT {x} + _n AS date_day FROM GENERATE_SERIES(0, {y} - {x}) AS _days(_n))",
}
