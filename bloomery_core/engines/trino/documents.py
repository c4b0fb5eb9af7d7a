"""Reads and builds JSON."""

import re

from sqlglot import exp

from bloomery_core.engines.base import json_numbers
from bloomery_core.engines.base.translation import (
    Invocation,
    Rewrite,
    Translation,
    Translations,
)
from bloomery_core.engines.trino.fragments import (
    IS_JSON,
    array,
)
from bloomery_core.engines.trino.redaction import redacted
from bloomery_core.lower import sql


def _at_path(template: str) -> Translation:
    def subscript(step: str | int) -> str:
        escaped = re.sub(r'["\\]', r"\\\g<0>", str(step))
        return f"[{step}]" if isinstance(step, int) else f'["{escaped}"]'

    def translation(call: Invocation) -> Rewrite:
        path = "$" + "".join(map(subscript, call.steps))
        # SQLGlot rewrites a literal path, and cannot read every key.
        is_plain = all(str(step).replace("_", "").isalnum() for step in call.steps)
        return template, [
            call.args[0],
            exp.Literal.string(path) if is_plain else sql.op("concat", path, ""),
        ]

    return translation


def _json_object(call: Invocation) -> str | Rewrite:
    if not call.args:
        return "'{}'"
    members = array(
        [exp.Cast(this=value, to=exp.DataType.build("JSON")) for value in call.args[1::2]]
    )
    return "JSON_FORMAT(CAST(MAP({x}, {y}) AS JSON))", [array(list(call.args[::2])), members]


def _unmarked(text: str, pattern: str = json_numbers.MARKED) -> str:
    return f"REGEXP_REPLACE({text}, '{pattern}', '$1')"


_DOCUMENT = (
    f"REGEXP_REPLACE({{x}}, '({json_numbers.STRING})|({json_numbers.FRACTION})',"
    f" _m -> COALESCE(_m[1], '\"{json_numbers.MARK}' || _m[2] || '\"'))"
)
_NODE = "NULLIF(JSON_FORMAT(JSON_EXTRACT({x}, {y})), 'null')"
_DOCUMENT_TEXT = _unmarked("{x}", json_numbers.MARKED_INSIDE)


DOCUMENTS: Translations = {
    "json_object": _json_object,
    "json_document": _DOCUMENT,
    "checked_document": f"CASE WHEN {IS_JSON} THEN {_DOCUMENT} END",
    "document_text": _DOCUMENT_TEXT,
    "json_text": _at_path(_unmarked(f"COALESCE(JSON_EXTRACT_SCALAR({{x}}, {{y}}), {_NODE})")),
    "json_variant": _at_path(_unmarked(_NODE)),
    "json_elements": _at_path(
        "TRANSFORM(TRY_CAST(JSON_EXTRACT({x}, {y}) AS ARRAY(JSON)), _e -> JSON_FORMAT(_e))"
    ),
    "json_child": _at_path("JSON_FORMAT(JSON_EXTRACT({x}, {y}))"),
    "json_redacted": redacted(_DOCUMENT, _DOCUMENT_TEXT),
    "text_array": "CAST(ARRAY[{all}] AS ARRAY(VARCHAR))",
}
