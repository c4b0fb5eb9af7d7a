"""Reads and builds JSON."""

from sqlglot import exp

from bloomery_core.engines.base import json_numbers
from bloomery_core.engines.base.translation import (
    Invocation,
    Rewrite,
    Translation,
    Translations,
)
from bloomery_core.engines.duckdb.fragments import (
    IS_JSON,
    OUTSIDE_STRINGS,
)
from bloomery_core.engines.duckdb.redaction import redacted

# Marking is slow, so it is kept for documents with a number that a float would change.
_FRAGILE_NUMBER = r"[0-9.]{17}|[.]0{6}|[0-9]([.][0-9]+0|[eE][-+0-9]+)\s*([],}]|$)"
_DOCUMENT = rf"""CAST(IF(
    REGEXP_MATCHES({{x}}, '{_FRAGILE_NUMBER}'),
    REPLACE(REGEXP_REPLACE(
      {{x}}, '({OUTSIDE_STRINGS}?)({json_numbers.FRACTION}|$)', '\1"{json_numbers.MARK}\2"', 'g'
    ), '"{json_numbers.MARK}"', ''),
    {{x}}
  ) AS JSON)"""


def _unmarked(text: str, pattern: str = json_numbers.MARKED) -> str:
    return rf"REGEXP_REPLACE({text}, '{pattern}', '\1', 'g')"


def _at_path(template: str) -> Translation:
    def translation(call: Invocation) -> Rewrite:
        return template, [call.args[0], _path(call.steps)]

    return translation


def _path(steps: list[str | int]) -> exp.Expr:
    """A JSON Pointer has no wildcards, and no trouble with quotes."""
    escaped = (str(step).replace("~", "~0").replace("/", "~1") for step in steps)
    return exp.Literal.string("".join(f"/{step}" for step in escaped) or "$")


_DOCUMENT_TEXT = _unmarked("{x}", json_numbers.MARKED_INSIDE)


DOCUMENTS: Translations = {
    "json_object": "JSON_OBJECT({pairs})",
    "json_document": _DOCUMENT,
    "checked_document": f"CASE\n  WHEN {IS_JSON}\n  THEN {_DOCUMENT}\nEND",
    "document_text": _DOCUMENT_TEXT,
    "json_text": _at_path(_unmarked("JSON_EXTRACT_STRING({x}, {y})")),
    "json_variant": _at_path(
        "CAST(NULLIF(" + _unmarked("JSON_EXTRACT({x}, {y})") + ", 'null') AS JSON)"
    ),
    "json_elements": _at_path(
        "CASE WHEN JSON_TYPE({x}, {y}) = 'ARRAY'"
        " THEN JSON_EXTRACT(JSON_EXTRACT({x}, {y}), '$[*]') END"
    ),
    "json_child": _at_path("JSON_EXTRACT({x}, {y})"),
    "json_redacted": redacted(IS_JSON, _DOCUMENT, _DOCUMENT_TEXT),
    "text_array": "CAST([{all}] AS TEXT[])",
}
