"""Functions of numbers, text and times."""

from sqlglot import exp

from bloomery_core.base import values
from bloomery_core.base.types import DATE
from bloomery_core.engines.base.translation import Invocation, Translation, Translations, by_unit
from bloomery_core.engines.duckdb import decimals, percentiles
from bloomery_core.engines.duckdb.fragments import SPACE


def _with_pattern(template: str) -> Translation:
    return lambda call: (
        template,
        call.replacing(1, call.args[1].name.replace(values.SPACE, SPACE)),
    )


def _date_trunc(call: Invocation) -> str:
    """DATE_TRUNC makes a timestamp of a date, and takes three times as long as counting back."""
    unit, value = call.args
    day = {"week": "ISODOW", "month": "DAY", "year": "DAYOFYEAR"}.get(unit.name)
    if day and isinstance(value, exp.Column) and (*call.operands[1:], call.result) == (DATE, DATE):
        return f"({{y}} - CAST({day}({{y}}) - 1 AS INT))"
    return f"CAST(DATE_TRUNC('{unit.name.upper()}', {{y}}) AS {{type}})"


FUNCTIONS: Translations = {
    # Numbers
    "divide": decimals.divide,
    "finite": "IF(NOT ISFINITE({x}), CAST(ERROR('a float is out of range') AS DOUBLE), {x})",
    "fit": decimals.rescaled("TRY_CAST"),
    "rescale": decimals.rescaled("CAST"),
    "modulo": "(CAST({x} AS {type}) % NULLIF(CAST({y} AS {type}), 0))",
    "first_in_order": "FIRST({x} ORDER BY {z}) FILTER (WHERE {y})",
    "first_present": "FIRST_VALUE({x} IGNORE NULLS){y}",
    "last_present": "LAST_VALUE({x} IGNORE NULLS){y}",
    "neighbours": percentiles.neighbours,
    "sum_in_parts": decimals.sum_in_parts,
    "lower_middle": "QUANTILE_DISC({x}, 0.5)",
    "upper_middle": "QUANTILE_DISC({x}, -0.5)",
    # Text. TRIM builds its set of characters anew for each row.
    "trim": f"REGEXP_REPLACE({{x}}, '^{SPACE}+|{SPACE}+$', '', 'g')",
    "ltrim": f"REGEXP_REPLACE({{x}}, '^{SPACE}+', '')",
    "rtrim": f"REGEXP_REPLACE({{x}}, '{SPACE}+$', '')",
    "sha256": "SHA256({x})",
    "upper": "REPLACE(UPPER({x}), 'ẞ', 'ß')",
    "ends_with": "SUFFIX({x}, {y})",
    "strip_suffix": "CASE WHEN SUFFIX({x}, {y})"
    " THEN LEFT({x}, LENGTH({x}) - LENGTH({y})) ELSE {x} END",
    "split_part": "STRING_SPLIT({x}, {y})[{z}]",
    "matches": _with_pattern("REGEXP_MATCHES({x}, {y})"),
    "has_non_digit": "({x} GLOB '*[!0-9]*')",
    "regex_extract": _with_pattern("REGEXP_EXTRACT_ALL({x}, {y}, {z})[1]"),
    "regex_replace": _with_pattern("REGEXP_REPLACE({x}, {y}, {z}, 'g')"),
    "nfc": "NFC_NORMALIZE({x})",
    "joined": "STRING_AGG({x}, '; ' ORDER BY {x})",
    # Time. DuckDB takes `+ 1 month` and `+ 30 days` in one SELECT for the same expression.
    "date_add": by_unit(
        "CAST({z} + INTERVAL ({y}) {unit} AS {type})",
        dict.fromkeys(("month", "quarter", "year"), "CAST({z} - INTERVAL (-{y}) {unit} AS {type})"),
    ),
    "date_trunc": _date_trunc,
    "period_starts": by_unit(
        "CAST(GENERATE_SERIES({y}, {z}, INTERVAL '1 {unit}') AS DATE[])",
        {"quarter": "CAST(GENERATE_SERIES({y}, {z}, INTERVAL '3 MONTH') AS DATE[])"},
    ),
    "calendar": "(SELECT CAST(UNNEST(GENERATE_SERIES({x}, {y}, INTERVAL '1 DAY')) AS DATE)"
    " AS date_day)",
}
