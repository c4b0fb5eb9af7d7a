"""Pieces of SQL that several translations share."""

from bloomery_core.base import values

WHITESPACE = "UNISTR('" + "".join(f"\\{ord(char):04x}" for char in values.WHITESPACE) + "')"

BASE_TYPE = "PG_TYPEOF(COALESCE({x}, NULL))"  # COALESCE takes a domain off


def is_of(names: str) -> str:
    """Or of a domain over one of them."""
    named = [f"CAST('{name}' AS REGTYPE)" for name in names.split()]
    wanted = f"IN ({', '.join(named)})" if named[1:] else f"= {named[0]}"
    return f"{BASE_TYPE} {wanted}"


ICU_LOWER = """LOWER(TRANSLATE({x}, 'İΣ', 'iσ') COLLATE "und-x-icu")"""  # noqa: RUF001
BY_CODE_POINT = '({x} COLLATE "C")'
