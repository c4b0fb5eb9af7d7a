"""What bloomery's own checks and tables need."""

from bloomery_core.engines.base.translation import Translations
from bloomery_core.engines.trino.fragments import array

INTERNALS: Translations = {
    "raise": "CAST(FAIL({x}) AS BOOLEAN)",
    "raise_as": "CAST(FAIL({x}) AS {type})",
    # SQLMesh would rewrite MIN(DISTINCT x, 3) as the minimum of a pair.
    "examples": "ARRAY_JOIN(MIN_BY(DISTINCT {x}, {x}, {y}), '; ')",
    "element_at": "ELEMENT_AT({x}, {y} + 1)",
    "cast_fails": "TRANSFORM(ARRAY[{x}], _v -> TRY(CAST(_v AS {y}) IS NULL) IS NULL)[1]",
    "cast_error": "CAST(FAIL({x}) AS {y})",
    "readable": "CASE WHEN TRANSFORM(ARRAY[{x}], _v -> TRY(({y}) IS NULL) IS NULL)[1] "
    "THEN FAIL({z}) ELSE {w} END",
    "row_hash": "CAST(FROM_BIG_ENDIAN_64(XXHASH64(TO_UTF8(CONCAT("
    "CAST({x} AS VARCHAR), '|', COALESCE({y}, ''), '|', COALESCE({z}, ''))))) AS DECIMAL(38, 0))",
    "checksum": "CAST(FROM_BIG_ENDIAN_64(XXHASH64(TO_UTF8("
    "JSON_FORMAT(CAST(ROW({all}) AS JSON))))) AS DECIMAL(38, 0))",
    "bit_and": "BITWISE_AND({x}, {y})",
    # A subquery of several columns is a row, and the name of its type lists them.
    "column_names": """(
  SELECT name
  FROM (SELECT TYPEOF((SELECT 0, * FROM {x} LIMIT 1)) AS _row) AS _typed
  CROSS JOIN UNNEST(REGEXP_EXTRACT_ALL(
    REDUCE(SEQUENCE(1, 9), SUBSTR(_row, 5),
      (_type, _depth) -> REGEXP_REPLACE(_type, '[(][^()]*[)]'), _type -> _type),
    ', "?([^ "]+)', 1)) AS _names(name)
)""",
    # Lists of rule names
    "name_list": lambda call: (
        ("CAST(FILTER({x}, _e -> _e IS NOT NULL) AS ARRAY(VARCHAR))", [array(list(call.args))])
        if call.args
        else "CAST(ARRAY[] AS ARRAY(VARCHAR))"
    ),
    "split_names": "SPLIT({x}, ',')",
}
