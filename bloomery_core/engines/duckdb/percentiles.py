"""Two adjacent values of a group in linear time. QUANTILE_CONT would interpolate them in floats."""

from decimal import Decimal

from bloomery_core.base.types import FLOAT, DecimalType, LogicalType
from bloomery_core.engines.base.translation import Invocation

_HAIR = Decimal("1e-12")
"""Less than one row's share of any list, and far more than a float's error."""
_SORTED = "LIST_SORT({}, 'ASC', 'NULLS LAST')"


def neighbours(call: Invocation) -> str:
    """QUANTILE_DISC takes constant shares, and the shares of two ranks depend on the count.

    So the group is padded at both ends, until the percentile's own share cuts it between the two.
    A group that is too small to be worth padding is sorted.
    """
    share, of = Decimal(call.args[2].name), call.operands[0]
    below, unit = share.as_integer_ratio()
    by_sorting = f"LIST_SLICE({_SORTED.format('LIST({x})')}, {{y}} + 1, {{y}} + 2)"
    if share in (0, 1):
        return by_sorting
    units = f"((COUNT({{x}}) + {unit - 1}) // {unit})"
    lows = f"{units} * {below} - 1 - {{y}}"
    highs = f"{units} * {unit - below} - COUNT({{x}}) + 1 + {{y}}"
    lowest, highest = _extremes(of)
    # DuckDB computes a repeated function once, but not a repeated CASE.
    return _SORTED.format(f"""CASE
  WHEN COUNT({{x}}) > {unit} THEN LIST_AGGREGATE(
    LIST_CONCAT(LIST({{x}}), REPEAT([{lowest}], {lows}), REPEAT([{highest}], {highs})),
    'quantile_disc', [{share - _HAIR:f}, {share + _HAIR:f}]
  )
  ELSE {by_sorting}
END""")


def _extremes(of: LogicalType) -> tuple[str, str]:
    if isinstance(of, DecimalType):
        name = f"DECIMAL({of.precision}, {of.scale})"
        highest = f"{'9' * of.whole_digits}.{'9' * of.scale}"
        lowest = f"-{highest}"
    elif of == FLOAT:
        name, lowest, highest = "DOUBLE", "-inf", "inf"
    else:
        name, lowest, highest = "BIGINT", str(-(2**63)), str(2**63 - 1)
    return f"CAST('{lowest}' AS {name})", f"CAST('{highest}' AS {name})"
