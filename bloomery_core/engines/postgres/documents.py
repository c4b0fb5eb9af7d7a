"""Reads and builds JSON."""

from bloomery_core.engines.base import json_numbers
from bloomery_core.engines.base.translation import Invocation, Rewrite, Translation, Translations
from bloomery_core.engines.postgres.fragments import ICU_LOWER
from bloomery_core.engines.postgres.redaction import redacted
from bloomery_core.lower import sql

_MOST_ARGUMENTS = 100


def _at_path(template: str) -> Translation:
    def translation(call: Invocation) -> Rewrite:
        steps = sql.op("text_array", *map(str, call.steps))
        return template, [call.args[0], steps]

    return translation


def _json_object(call: Invocation) -> str | Rewrite:
    if len(call.args) <= _MOST_ARGUMENTS:
        return "JSONB_BUILD_OBJECT({pairs})"
    parts = (call.args[:_MOST_ARGUMENTS], call.args[_MOST_ARGUMENTS:])
    return "({joined})", [sql.op("json_object", *part) for part in parts]


_MINIFIED = rf"REGEXP_REPLACE(CAST({{}} AS TEXT), '({json_numbers.STRING})|\s+', '\1', 'g')"
_NODE = "({x} #> {y})"


DOCUMENTS: Translations = {
    # JSON. A document is of the type that keeps its text, and so its numbers, as written.
    "text_array": "CAST(ARRAY[{all}] AS TEXT[])",
    "json_object": _json_object,
    "json_document": "CAST({x} AS JSON)",
    "checked_document": "CASE WHEN PG_INPUT_IS_VALID({x}, 'JSONB') THEN CAST({x} AS JSON) END",
    "document_text": "CAST({x} AS TEXT)",
    "json_text": _at_path(
        f"CASE\n  WHEN JSON_TYPEOF({_NODE}) IN ('object', 'array')\n"
        f"  THEN {_MINIFIED.format(_NODE)}\n  ELSE {{x}} #>> {{y}}\nEND"
    ),
    "json_variant": _at_path(f"NULLIF(CAST({_NODE} AS JSONB), 'null')"),
    "json_elements": _at_path(
        f"CASE WHEN JSON_TYPEOF({_NODE}) = 'array'"
        f" THEN ARRAY(SELECT JSON_ARRAY_ELEMENTS({_NODE})) END"
    ),
    "json_child": _at_path(_NODE),
    "json_redacted": redacted(ICU_LOWER),
}
