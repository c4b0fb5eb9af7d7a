"""The text of a value. A plain cast would follow the session's formats, and cut a float short."""

from bloomery_core.engines.snowflake.fragments import each, first_group, pattern

_FLOAT, _DIGITS = "CAST(_float AS DOUBLE)", "CAST(_digits AS VARCHAR)"


def of_date(day: str) -> str:
    return f"TO_CHAR({day}, 'YYYY-MM-DD')"


def of_clock(clock: str) -> str:
    return f"RTRIM(RTRIM(TO_CHAR({clock}, 'YYYY-MM-DD HH24:MI:SS.FF9'), '0'), '.')"


def of_instant(instant: str) -> str:
    clock = of_clock(f"CONVERT_TIMEZONE('UTC', {instant})")
    return f"({clock} || '+00')"


def _scientific(digits: int) -> str:
    return f"TRIM(TO_CHAR({_FLOAT}, '0.{'0' * (digits - 1)}EEEEE'))"


_SHORTEST = f"""CASE
    WHEN {_FLOAT} = 0 THEN '0E+000'
    WHEN ABS({_FLOAT}) >= CAST('inf' AS DOUBLE) THEN LOWER(CAST({_FLOAT} AS VARCHAR))
    WHEN {_FLOAT} = TRY_CAST({_scientific(15)} AS DOUBLE) THEN {_scientific(15)}
    WHEN {_FLOAT} = TRY_CAST({_scientific(16)} AS DOUBLE) THEN {_scientific(16)}
    ELSE {_scientific(17)}
  END"""
_PLAIN = f"CAST(TRY_CAST({_DIGITS} AS DECIMAL(38, 21)) AS VARCHAR)"
_EXPONENT = pattern("[.]?0*E([+-])(0([0-9]{2})|([1-9][0-9]{2}))")
_LAID_OUT = rf"""IFF(
    REGEXP_LIKE({_DIGITS}, '.*E(-00[1-4]|[+]00[0-9]|[+]01[0-5])'),
    REGEXP_REPLACE(RTRIM({_PLAIN}, '0'), '[.]$', '.0'),
    REGEXP_REPLACE({_DIGITS}, {_EXPONENT}, 'e\\1\\3\\4')
  )"""


def of_float(number: str) -> str:
    """With the fewest digits that give the same float again."""
    shortest = each(f"[{number}]", "_float", _SHORTEST)
    return f"CAST({each(shortest, '_digits', _LAID_OUT)}[0] AS VARCHAR)"


_ANY = "TO_VARIANT({x})"
OF_A_VARIANT = f"CAST({_ANY} AS VARCHAR)"
"""A structured type has no cast to text but this."""
OF_A_NUMBER = f"IFF(TYPEOF({_ANY}) = 'DOUBLE', {of_float(f'AS_DOUBLE({_ANY})')}, {OF_A_VARIANT})"
_PLACES = f"TRY_CAST({first_group('SYSTEM$TYPEOF({x})', '^NUMBER[(][0-9]+,([1-9][0-9]?)')} AS INT)"
_WITH_PLACES = f"""RPAD(
    REGEXP_REPLACE({OF_A_VARIANT}, '^([^.]+)$', '\\\\1.'),
    CHARINDEX('.', {OF_A_VARIANT} || '.') + {_PLACES},
    '0'
  )"""
"""A VARIANT drops a decimal's last zeros. This is NULL for a column that has no places."""
OF_ANYTHING = f"""CASE TYPEOF({_ANY})
  WHEN 'DATE' THEN {of_date(f"AS_DATE({_ANY})")}
  WHEN 'TIMESTAMP_NTZ' THEN {of_clock(f"AS_TIMESTAMP_NTZ({_ANY})")}
  WHEN 'TIMESTAMP_LTZ' THEN {of_instant(f"AS_TIMESTAMP_LTZ({_ANY})")}
  WHEN 'TIMESTAMP_TZ' THEN {of_instant(f"AS_TIMESTAMP_TZ({_ANY})")}
  WHEN 'DOUBLE' THEN {of_float(f"AS_DOUBLE({_ANY})")}
  ELSE COALESCE({_WITH_PLACES}, {OF_A_VARIANT})
END"""
"""It compiles for a column of any type, and looks into a VARIANT."""
