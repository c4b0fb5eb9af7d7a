"""Functions of numbers, text and times."""

from sqlglot import exp

from bloomery_core.engines.base.java_patterns import SPACE, with_pattern
from bloomery_core.engines.base.standard import (
    scale_of,
)
from bloomery_core.engines.base.translation import (
    Invocation,
    Rewrite,
    Translations,
    by_unit,
)
from bloomery_core.engines.trino.fragments import (
    TRIMMED,
    in_utc,
)
from bloomery_core.lower import sql

_LONGEST_CHAIN = 40


def _concat(call: Invocation) -> str | Rewrite:
    """A long chain of `||` overflows Trino's stack."""
    if len(call.args) <= _LONGEST_CHAIN:
        return "({joined})"
    starts = range(0, len(call.args), _LONGEST_CHAIN)
    return "({joined})", [sql.op("concat", *call.args[n : n + _LONGEST_CHAIN]) for n in starts]


def _divide(call: Invocation) -> str:
    """A quotient has the larger scale of its operands, and is rounded to it."""
    finer = scale_of(call.operands[1]) - scale_of(call.result)
    if finer <= 0:
        return "(CAST({x} AS {type}) / NULLIF({y}, 0))"
    if finer > 7:
        # No room to shift, so it is rounded twice. The remainder shows a half that was rounded up.
        rest = f"ABS({{x}} * DECIMAL '{10 ** (scale_of(call.result) + 1)}' % {{y}})"
        step = "0." + "1".zfill(scale_of(call.operands[1]))
        quotient = "{x} / NULLIF({y}, 0)"
        back = f"IF(TRY({rest} > ABS({{y}}) - {rest}), SIGN({quotient}) * {step}, 0)"
        return f"CAST({quotient}\n  - {back}\nAS {{type}})"
    x, y = (f"CAST({hole} * DECIMAL '{10**finer}' AS {{type}})" for hole in ("{x}", "{y}"))
    return f"({x} / NULLIF({y}, 0))"


def _middle(place: str) -> str:
    values = "ARRAY_SORT(ARRAY_AGG({x}))"  # NULLs sort last
    return f"ELEMENT_AT({values}, GREATEST({place}, 1))"


_PRESENT = "FILTER(ARRAY[{all}], _e -> _e IS NOT NULL)"
_PERIOD_STARTS = """TRANSFORM(
  ARRAY[CAST(ROW({y}, {z}) AS ROW(since DATE, until DATE))],
  _p -> IF(_p.since <= _p.until, FLATTEN(TRANSFORM(
    SEQUENCE(0, DATE_DIFF('{unit}', _p.since, _p.until), 1000),
    _from -> TRANSFORM(
      SEQUENCE(_from, LEAST(_from + 999, DATE_DIFF('{unit}', _p.since, _p.until))),
      _n -> DATE_ADD('{unit}', _n, _p.since)
    )
  )))
)[1]"""
_AFTER_SHIFT = "WITH_TIMEZONE({x} + INTERVAL '3' HOUR, {y}) - INTERVAL '3' HOUR"


def _joined_in_order(call: Invocation) -> Rewrite:
    text = call.args[0]
    text = text.expressions[0] if isinstance(text, exp.Distinct) else text
    template = "ARRAY_JOIN(ARRAY_AGG({x} ORDER BY {z}) FILTER (WHERE {w}), {y})"
    return template, [*call.args, sql.not_null(text.copy())]


FUNCTIONS: Translations = {
    "greatest": f"ARRAY_MAX({_PRESENT})",
    "least": f"ARRAY_MIN({_PRESENT})",
    # Numbers
    "divide": _divide,
    "finite": "IF(NOT IS_FINITE({x}), CAST(FAIL('a float is out of range') AS DOUBLE), {x})",
    "modulo": "CAST({x} % NULLIF({y}, 0) AS {type})",
    "joined_in_order": _joined_in_order,
    "neighbours": "SLICE(ARRAY_SORT(ARRAY_AGG({x})), {y} + 1, 2)",
    "lower_middle": _middle("(COUNT({x}) + 1) / 2"),
    "upper_middle": _middle("COUNT({x}) / 2 + 1"),
    # Text
    "trim": TRIMMED,
    "ltrim": f"REGEXP_REPLACE({{x}}, '^{SPACE}+')",
    "rtrim": rf"REGEXP_REPLACE({{x}}, '{SPACE}+\z')",
    "sha256": "LOWER(TO_HEX(SHA256(TO_UTF8({x}))))",
    "concat": _concat,
    "left": "SUBSTR({x}, 1, {y})",
    "right": "REVERSE(SUBSTR(REVERSE({x}), 1, {y}))",
    "replace": "IF({y} = '' AND {z} IS NOT NULL, {x}, REPLACE({x}, {y}, {z}))",
    "md5": "LOWER(TO_HEX(MD5(TO_UTF8({x}))))",
    "split_part": "SPLIT_PART({x}, {y}, {z})",
    "matches": with_pattern("REGEXP_LIKE({x}, {y})"),
    "has_non_digit": "REGEXP_LIKE({x}, '[^0-9]')",
    "regex_extract": with_pattern("REGEXP_EXTRACT({x}, {y}, {z})"),
    "regex_replace": with_pattern("REGEXP_REPLACE({x}, {y}, {z})"),
    "joined": "NULLIF(ARRAY_JOIN(ARRAY_SORT(ARRAY_AGG({x})), '; '), '')",
    # Time. Of a clock time that comes twice, Trino takes the first and the others the second.
    "utc_now": in_utc("CURRENT_TIMESTAMP"),
    "to_utc": in_utc(
        f"IF(\n  CAST({_AFTER_SHIFT} AS TIMESTAMP(6)) = {{x}},\n  {_AFTER_SHIFT},\n"
        "  WITH_TIMEZONE({x}, {y})\n)"
    ),
    "from_utc": "CAST(AT_TIMEZONE(WITH_TIMEZONE({x}, 'UTC'), {y}) AS TIMESTAMP(6))",
    "date_add": by_unit(
        "DATE_ADD('{unit}', {y}, {z})",
        {"second": "({z} + {y} * INTERVAL '1' SECOND)"},  # DATE_ADD counts in 32 bits
    ),
    "date_part": by_unit(
        "EXTRACT({unit} FROM {y})",
        {"dow": "(DAY_OF_WEEK({y}) % 7)", "isodow": "DAY_OF_WEEK({y})"},
    ),
    # A sequence holds at most 10,000 values.
    "period_starts": by_unit(_PERIOD_STARTS),
    "calendar": """(
  SELECT DATE_ADD('DAY', _thousands + _n, _first) AS date_day
  FROM (
    SELECT _first, DATE_DIFF('DAY', _first, {y}) AS _days FROM (SELECT {x} AS _first) AS _start
  ) AS _span
  CROSS JOIN UNNEST(SEQUENCE(0, GREATEST(_days, 0), 1000)) AS _blocks(_thousands)
  CROSS JOIN UNNEST(SEQUENCE(0, 999)) AS _offsets(_n)
  WHERE _thousands + _n <= _days
)""",
}
