"""Exact decimals on DuckDB, whose `/` gives a float and whose 128-bit division is very slow."""

from sqlglot import exp

from bloomery_core.base.types import DecimalType, LogicalType
from bloomery_core.engines.base.standard import scale_of
from bloomery_core.engines.base.translation import Invocation, Rewrite, Translation
from bloomery_core.lower import narrow_sums

_NARROW = 18
"""The digits that fit in 64 bits."""
_SPARE = 20
"""The places that a 128-bit dividend can take, and keep 18 whole digits."""


def rescaled(cast: str) -> Translation:
    """`cast` to fewer places is forty times quicker from a value that fits in 64 bits."""

    def translation(call: Invocation) -> str:
        source, scale = call.operands[0], scale_of(call.operands[0])
        direct = f"{cast}({{x}} AS {{type}})"
        if not (_is_wide(source) and scale_of(call.result) < scale <= 12):
            return direct
        return f"COALESCE({cast}(TRY_CAST({{x}} AS DECIMAL(18, {scale})) AS {{type}}), {direct})"

    return translation


def divide(call: Invocation) -> str:
    """An integer quotient with one more digit than the result settles the rounding."""
    (dividend, divisor), places = call.operands, scale_of(call.result) + 1
    above, below = scale_of(dividend), scale_of(divisor)
    written = call.args[1].name if isinstance(call.args[1], exp.Literal) else ""
    if written.rstrip("0") == "1" and above + len(written) <= _SPARE:
        unit = _unit(len(written) - 1)
        return f"CAST(CAST({{x}} AS DECIMAL(38, {above})) * {unit} AS {{type}})"
    shift = places + below - above
    x, y = _unscaled("{x}", above), f"NULLIF({_unscaled('{y}', below)}, 0)"
    digits = f"{x} * {10**shift} // {y}" if above + shift <= _SPARE else _long_division(x, y, shift)
    wide = f"CAST(CAST({digits} AS DECIMAL(38, 0)) * {_unit(places)} AS {{type}})"
    if _is_wide(dividend) or _is_wide(divisor) or max(above, below) > 4:
        return wide
    x, y = (
        f"CAST({hole} * {10**scale} AS BIGINT)" for hole, scale in (("{x}", above), ("{y}", below))
    )
    limit = 10 ** (_NARROW - above - shift)
    return f"""CASE
  WHEN {{x}} BETWEEN -{limit - 1} AND {limit - 1} AND {{y}} BETWEEN -{10**9} AND {10**9}
  THEN CAST(CAST(CAST(
    {x} * {10**shift} // NULLIF({y}, 0)
  AS DECIMAL(18, 0)) * {_unit(places)} AS DECIMAL(18, {places - 1})) AS {{type}})
  ELSE {wide}
END"""


def sum_in_parts(call: Invocation) -> Rewrite:
    """LIST_SUM skips a part that has no rows."""
    parts = narrow_sums.parts_of(call.args[1])
    return "CAST(LIST_SUM([\n  SUM({x}),\n  SUM({y})\n]) AS {type})", parts


def _is_wide(of: LogicalType) -> bool:
    return isinstance(of, DecimalType) and of.precision > _NARROW


def _unit(places: int) -> str:
    """The smallest number that has so many places."""
    text = f"0.{'1'.zfill(places)}" if places else "1"
    return text if places < _NARROW else f"CAST('{text}' AS DECIMAL({places}, {places}))"


def _unscaled(hole: str, scale: int) -> str:
    """The digits of an int or a decimal, as a 128-bit integer."""
    if scale:
        hole = f"REPLACE(CAST(CAST({hole} AS DECIMAL(38, {scale})) AS TEXT), '.', '')"
    return f"CAST({hole} AS HUGEINT)"


def _long_division(x: str, y: str, places: int) -> str:
    """A digit at a time, over pairs of a quotient and a remainder, so that nothing overflows."""
    return f"""LIST_REDUCE(
  LIST_RESIZE([[{x} // {y}, {x} % {y}]], {places + 1}),
  LAMBDA _pair, _unused: [_pair[1] * 10 + _pair[2] * 10 // {y}, _pair[2] * 10 % {y}]
)[1]"""
