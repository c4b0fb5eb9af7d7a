"""Hides places in JSON text, as `base.json_redaction` describes."""

from bloomery_core.engines.base.json_redaction import (
    HOLDS_JSON,
    NOT_JSON_MARK,
    WITHHELD_MARK,
    escaped,
    redaction,
)
from bloomery_core.engines.base.translation import Translation


def redacted(is_json: str, document: str, document_text: str) -> Translation:
    """The arguments are translations of `{x}`."""
    held = "JSON_EXTRACT_STRING(_p[1], '$')"
    shown = f"""CASE
      WHEN _p[1] = 'null' OR LIST_CONTAINS({{z}}, _p[2]) THEN 'null'
      WHEN LIST_CONTAINS(LIST_CONCAT({{y}}, {{w}}), _p[2]) THEN {WITHHELD_MARK}
      ELSE {document_text.replace("{x}", "_p[1]")}
    END"""
    return redaction(f"""ARRAY_TO_STRING(LIST_TRANSFORM(
  LIST_REDUCE(REPEAT([[[{{x}}, '$', '']]], {{rounds}} + 1), LAMBDA _pieces, _round: IF(
    NOT LIST_HAS_ANY(LIST_TRANSFORM(_pieces, LAMBDA _p: _p[2]), {{y}}), _pieces,
    FLATTEN(LIST_TRANSFORM(_pieces, LAMBDA _p: CASE
      WHEN NOT LIST_CONTAINS({{y}}, _p[2]) THEN [_p]
      WHEN _p[1][1] IN ('{{', '[') THEN LIST_CONCAT([[_p[1][1], '', _p[3]]], FLATTEN(IF(
        _p[1][1] = '[',
        LIST_TRANSFORM(CAST(JSON(_p[1]) AS JSON[]), LAMBDA _e, _n: [
          [',', '', _p[3]],
          [COALESCE(CAST(_e AS TEXT), 'null'), IF(
            LIST_CONTAINS(LIST_CONCAT({{y}}, {{z}}, {{w}}), _p[2] || '#' || (_n - 1)),
            _p[2] || '#' || (_n - 1), _p[2]
          ), _p[3]]
        ]),
        LIST_TRANSFORM(LIST_FILTER(
          LIST_ZIP(JSON_KEYS(_p[1]), JSON_EXTRACT(_p[1], '$.*')),
          LAMBDA _m: NOT LIST_CONTAINS({{z}}, _p[2] || '/' || LOWER(_m[1]))
        ), LAMBDA _m: [
          [',', '', _p[3]],
          [TO_JSON(_m[1]) || ':', '', _p[3]],
          [CAST(_m[2] AS TEXT), _p[2] || '/' || LOWER(_m[1]), _p[3]]
        ])
      ))[2:], [[RIGHT(_p[1], 1), '', _p[3]]])
      ELSE LIST_TRANSFORM([{held}], LAMBDA _s: CASE
        WHEN REGEXP_MATCHES(_s, {HOLDS_JSON}) AND {is_json.replace("{x}", "_s")} THEN [
          ['"', '', _p[3]],
          [CAST(JSON({document.replace("{x}", "_s")}) AS TEXT), _p[2], _p[3] || _p[3] || CHR(92)],
          ['"', '', _p[3]]
        ]
        WHEN CONTAINS(_s, '{{') OR _p[3] = '' AND _s <> '' AND NOT JSON_VALID(_s)
        THEN [[{NOT_JSON_MARK}, '', _p[3]]]
        ELSE [[_p[1], '', _p[3]]]
      END)[1]
    END))
  )),
  LAMBDA _p: {escaped(shown, "_p[3]")}
), '')""")
