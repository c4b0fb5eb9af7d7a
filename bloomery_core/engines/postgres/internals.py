"""What bloomery's own checks and tables need."""

from bloomery_core.engines.base.standard import NAMES_IF_ANY
from bloomery_core.engines.base.translation import Translations, by_operand
from bloomery_core.engines.postgres.fragments import BASE_TYPE, BY_CODE_POINT, is_of


def _is_in(category: str) -> str:
    return f"{BASE_TYPE} IN (SELECT oid FROM pg_type WHERE typcategory = '{category}')"


INTERNALS: Translations = {
    # Only a function of the user's own can raise at will. A failed cast quotes the text, though.
    "raise": "CAST({x} AS BOOLEAN)",
    "raise_as": "CAST(CAST(CAST({x} AS BOOLEAN) AS TEXT) AS {type})",
    "examples": "ARRAY_TO_STRING(ARRAY{z}, '; ')",  # an array of them all might not fit in 1 GB
    # The name of a user's own type says nothing of what it holds.
    "type_name": f"""CASE
  WHEN {_is_in("S")} THEN 'text'
  WHEN {_is_in("E")} THEN 'enum'
  WHEN {_is_in("C")} THEN 'record'
  ELSE CAST({BASE_TYPE} AS TEXT)
END""",
    "by_code_point": BY_CODE_POINT,
    "uncollated": '({x} COLLATE "default")',
    "ascending": by_operand("{x} ASC NULLS FIRST", string=f"{BY_CODE_POINT} ASC NULLS FIRST"),
    "descending": by_operand("{x} DESC NULLS LAST", string=f"{BY_CODE_POINT} DESC NULLS LAST"),
    # Only the errors of casts from text show a value. A constant error would be raised in planning.
    "cast_fails": f"({is_of('text varchar bpchar')} AND NOT PG_INPUT_IS_VALID("
    "CAST({z} AS TEXT), CAST(PG_TYPEOF(CAST(NULL AS {y})) AS TEXT)))",
    "cast_error": "CAST(CAST(CAST({x} || LEFT(CAST({z} AS TEXT), 0) AS BOOLEAN) AS TEXT) AS {y})",
    "readable": "{x}",  # no expression can try a function there
    "row_hash": "HASHTEXTEXTENDED(CAST(ROW({all}) AS TEXT), 0)",
    "checksum": "HASHTEXTEXTENDED(CAST(ROW({all}) AS TEXT), 0)",
    "column_names": "(SELECT JSON_OBJECT_KEYS(TO_JSON(_row)) AS name"
    " FROM (SELECT * FROM {x} LIMIT 1) AS _row)",
    # Grouping a new table's keys spills, and may run in each worker. Sorting hashes takes a third.
    "repeats": """{x} > 1 AND (
  SELECT COUNT(DISTINCT _hash) < COUNT(*)
  FROM (
    SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
    FROM {y} AS _keys OFFSET 0
  ) AS _hashes
)""",
    # Lists of rule names
    "marked_names": NAMES_IF_ANY,
    "name_list": "ARRAY_REMOVE(CAST(ARRAY[{all}] AS TEXT[]), NULL)",
    "sorted_names": "CASE WHEN {x} IS NOT NULL THEN"
    ' ARRAY(SELECT _name FROM UNNEST({x}) AS _names(_name) ORDER BY _name COLLATE "C") END',
}
