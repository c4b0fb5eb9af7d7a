"""Hides places in JSON text, as `base.json_redaction` describes."""

from bloomery_core.engines.base.json_redaction import (
    HOLDS_JSON,
    NOT_JSON_MARK,
    WITHHELD_MARK,
    escaped,
    redaction,
)
from bloomery_core.engines.base.translation import Translation


def redacted(document: str, document_text: str) -> Translation:
    """The arguments are translations of `{x}`."""
    is_json = "TRY(JSON_PARSE(_s)) IS NOT NULL"
    shown = f"""CASE
      WHEN _p[1] = 'null' OR CONTAINS({{z}}, _p[2]) THEN 'null'
      WHEN CONTAINS({{y}} || {{w}}, _p[2]) THEN {WITHHELD_MARK}
      ELSE {document_text.replace("{x}", "_p[1]")}
    END"""
    return redaction(f"""ARRAY_JOIN(TRANSFORM(
  REDUCE(SEQUENCE(1, {{rounds}}), ARRAY[ARRAY[CAST({{x}} AS VARCHAR), '$', '']],
    (_pieces, _round) -> FLATTEN(TRANSFORM(_pieces, _p -> CASE
      WHEN NOT CONTAINS({{y}}, _p[2]) THEN ARRAY[_p]
      WHEN SUBSTR(_p[1], 1, 1) IN ('{{', '[') THEN CONCAT(
        ARRAY[ARRAY[SUBSTR(_p[1], 1, 1), '', _p[3]]],
        SLICE(FLATTEN(IF(
          STARTS_WITH(_p[1], '['),
          ZIP_WITH(CAST(JSON_PARSE(_p[1]) AS ARRAY(JSON)), SEQUENCE(0, {{last}}), (_e, _n) ->
            IF(_e IS NOT NULL, ARRAY[
              ARRAY[',', '', _p[3]],
              ARRAY[JSON_FORMAT(_e), IF(
                CONTAINS({{y}} || {{z}} || {{w}}, _p[2] || '#' || CAST(_n AS VARCHAR)),
                _p[2] || '#' || CAST(_n AS VARCHAR), _p[2]
              ), _p[3]]
            ])),
          TRANSFORM(MAP_ENTRIES(CAST(JSON_PARSE(_p[1]) AS MAP(VARCHAR, JSON))), _m ->
            IF(NOT CONTAINS({{z}}, _p[2] || '/' || LOWER(_m[1])), ARRAY[
              ARRAY[',', '', _p[3]],
              ARRAY[JSON_FORMAT(CAST(_m[1] AS JSON)) || ':', '', _p[3]],
              ARRAY[JSON_FORMAT(_m[2]), _p[2] || '/' || LOWER(_m[1]), _p[3]]
            ]))
        )), 2, 2147483000),
        ARRAY[ARRAY[SUBSTR(_p[1], -1), '', _p[3]]]
      )
      ELSE TRANSFORM(ARRAY[JSON_EXTRACT_SCALAR(_p[1], '$')], _s -> CASE
        WHEN REGEXP_LIKE(_s, {HOLDS_JSON}) AND {is_json} THEN ARRAY[
          ARRAY['"', '', _p[3]],
          ARRAY[
            JSON_FORMAT(JSON_PARSE({document.replace("{x}", "_s")})),
            _p[2], _p[3] || _p[3] || CHR(92)
          ],
          ARRAY['"', '', _p[3]]
        ]
        WHEN STRPOS(_s, '{{') > 0 OR _p[3] = '' AND _s <> '' AND NOT {is_json}
        THEN ARRAY[ARRAY[{NOT_JSON_MARK}, '', _p[3]]]
        ELSE ARRAY[ARRAY[_p[1], '', _p[3]]]
      END)[1]
    END)), _pieces -> _pieces),
  _p -> {escaped(shown, "_p[3]")}
), '')""")
