"""Hides places in JSON text, as `base.json_redaction` describes."""

from bloomery_core.engines.base.json_redaction import (
    HOLDS_JSON,
    NOT_JSON_MARK,
    WITHHELD_MARK,
    escaped,
    redaction,
)
from bloomery_core.engines.base.translation import Translation


def redacted(lower: str) -> Translation:
    """The argument is a translation of `{x}`."""
    key = f"TO_JSON({lower.replace('{x}', '_k')}) #>> CAST(ARRAY[] AS TEXT[])"
    shown = f"""CASE
      WHEN _t = 'null' OR _p = ANY({{z}}) THEN 'null'
      WHEN _p = ANY({{w}}) THEN {WITHHELD_MARK}
      ELSE TRANSLATE(_t, CHR(9) || CHR(10) || CHR(13), '')
    END"""
    return redaction(f"""(
  WITH RECURSIVE _pieces(_t, _p, _e, _place) AS (
    SELECT CAST({{x}} AS TEXT), CAST('$' AS TEXT), CAST('' AS TEXT), CAST(ARRAY[] AS BIGINT[])
    UNION ALL
    SELECT _text, _path, _backslashes, _place || _number
    FROM _pieces
    CROSS JOIN LATERAL (
      SELECT CASE WHEN LEFT(_t, 1) = '"' THEN CAST(_t AS JSON) #>> CAST(ARRAY[] AS TEXT[]) END
    ) AS _held(_s)
    CROSS JOIN LATERAL (
      SELECT LEFT(_t, 1) IN ('{{', '[') OR _s ~ {HOLDS_JSON} AND PG_INPUT_IS_VALID(_s, 'JSONB')
    ) AS _kind(_is_cut)
    CROSS JOIN LATERAL (
      SELECT CASE
        WHEN _is_cut THEN LEFT(_t, 1)
        WHEN STRPOS(_s, '{{') > 0 OR _e = '' AND _s <> '' AND NOT PG_INPUT_IS_VALID(_s, 'JSONB')
        THEN {NOT_JSON_MARK}
        ELSE _t
      END, '', _e, 0
      UNION ALL
      SELECT RIGHT(_t, 1), '', _e, 2 * LENGTH(_t) WHERE _is_cut
      UNION ALL
      SELECT REGEXP_REPLACE(_s, '^\\s+|\\s+$', '', 'g'), _p, _e || _e || CHR(92), 1
      WHERE _is_cut AND _s IS NOT NULL
      UNION ALL
      SELECT _part.*
      FROM (
        SELECT CAST(TO_JSON(_k) AS TEXT) || ':', _v, _key, ROW_NUMBER() OVER (ORDER BY _n)
        FROM JSON_EACH(CAST(CASE WHEN LEFT(_t, 1) = '{{' THEN _t END AS JSON))
          WITH ORDINALITY AS _members(_k, _v, _n)
        CROSS JOIN LATERAL (SELECT _p || '/' || ({key})) AS _folded(_key)
        WHERE NOT (_key = ANY({{z}}))
        UNION ALL
        SELECT '', _v, CASE
          WHEN _p || '#' || (_n - 1) = ANY({{y}} || {{z}} || {{w}}) THEN _p || '#' || (_n - 1)
          ELSE _p
        END, _n
        FROM JSON_ARRAY_ELEMENTS(CAST(CASE WHEN LEFT(_t, 1) = '[' THEN _t END AS JSON))
          WITH ORDINALITY AS _elements(_v, _n)
      ) AS _items(_label, _v, _inner, _n)
      CROSS JOIN LATERAL (
        SELECT CASE WHEN _n > 1 THEN ',' ELSE '' END || _label, '', _e, 2 * _n
        UNION ALL
        SELECT CAST(_v AS TEXT), _inner, _e, 2 * _n + 1
      ) AS _part
    ) AS _parts(_text, _path, _backslashes, _number)
    WHERE _p = ANY({{y}})
  )
  SELECT STRING_AGG({escaped(shown, "_e")}, '' ORDER BY _place)
  FROM _pieces
  WHERE NOT (_p = ANY({{y}}))
)""")
