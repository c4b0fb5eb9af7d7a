"""Hides places in JSON text, with SQL of one size however many they are and however deep.

The text is cut into pieces. Each has its path, and the backslashes that a quote takes where it
stands. A piece on the way to a hidden place is cut again: an object into its members, an array into
its elements, which keep its path, and a string into the JSON that it holds. Then all are joined.

The operation takes the text; the paths to cut, to drop, and to mark as withheld; the most rounds of
cutting; and the last position that a path names.
"""

from bloomery_core.engines.base.translation import Invocation, Rewrite, Translation
from bloomery_core.lower.redaction import NOT_JSON, WITHHELD

HOLDS_JSON = r"'^\s*[\[\x7b\x22]'"
NOT_JSON_MARK = f"'\"{NOT_JSON}\"'"
WITHHELD_MARK = f"'\"{WITHHELD}\"'"


def redaction(template: str) -> Translation:
    def translation(call: Invocation) -> Rewrite:
        rounds, last = (arg.name for arg in call.args[4:])
        return template.replace("{rounds}", rounds).replace("{last}", last), call.args[:4]

    return translation


def escaped(text: str, backslashes: str) -> str:
    doubled = f"REPLACE({text},\n    CHR(92), {backslashes} || CHR(92))"
    return f"""REPLACE({doubled}, '"', {backslashes} || '"')"""
