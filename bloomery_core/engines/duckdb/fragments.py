"""Pieces of SQL that several translations share."""

from bloomery_core.engines.base import json_numbers

SPACES = r"\s\v\x85\pZ"
SPACE = f"[{SPACES}]"
OUTSIDE_STRINGS = f'(?:{json_numbers.STRING}|[^"])*'
# DuckDB alone takes a trailing comma, NaN and Infinity for JSON.
IS_LENIENT = rf"REGEXP_MATCHES({{x}}, '^{OUTSIDE_STRINGS}(,\s*[]}}]|[Nn][Aa]|[Ii])')"
IS_JSON = f"JSON_VALID({{x}}) AND NOT {IS_LENIENT}"
