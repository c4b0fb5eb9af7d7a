"""What bloomery's own checks and tables need."""

from bloomery_core.engines.base.standard import NAMES_IF_ANY
from bloomery_core.engines.base.translation import Translations

INTERNALS: Translations = {
    "raise": "CAST(ERROR({x}) AS BOOLEAN)",
    "raise_as": "CAST(ERROR({x}) AS {type})",
    # SQLMesh would rewrite MIN(DISTINCT x, 3) as the minimum of a pair.
    "examples": "ARRAY_TO_STRING(MIN_BY(DISTINCT {x}, {x}, {y}), '; ')",
    # JSON's null converts to NULL.
    "cast_fails": "(TRY_CAST({x} AS {y}) IS NULL AND CAST({z} AS TEXT) <> 'null')",
    "cast_error": "CAST(ERROR({x}) AS {y})",
    "readable": "CASE WHEN LIST_TRANSFORM([{x}], LAMBDA _v: TRY(({y}) IS NULL) IS NULL)[1] "
    "THEN ERROR({z}) ELSE {w} END",
    # As its text would. Widened, the four-byte 0.1 is 0.10000000149.
    "returned_as": lambda call: (
        "IF(TYPEOF({x}) = 'DOUBLE', TRY_CAST({x} AS {type}), TRY_CAST(CAST({x} AS TEXT) AS {type}))"
        if call.result.kind == "float"
        else "TRY_CAST({x} AS {type})"
    ),
    "row_hash": "CAST(HASH({all}) AS HUGEINT)",
    "checksum": "HASH({all})",
    "if_hashing_is_cheap": lambda call: ("{x}", call.args[:1]),
    # To keep their order, DuckDB would pack filtered rows anew, and again at a checkpoint.
    "equals_in_any_order": "{x} IN (SELECT {y}) /* as a join, so rows are written in any order */",
    "array": "[{all}]",
    # Lists of rule names
    "marked_names": NAMES_IF_ANY,
    "name_list": lambda call: (
        "LIST_FILTER([{all}], LAMBDA _name: _name IS NOT NULL)"
        if call.args
        else "CAST([] AS TEXT[])"
    ),
    "split_names": "STRING_SPLIT({x}, ',')",
    "column_names": "(SELECT UNNEST(JSON_KEYS(TO_JSON(_row))) AS name"
    " FROM (SELECT * FROM {x} LIMIT 1) AS _row)",
}
