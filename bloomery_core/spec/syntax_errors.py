"""The YAML parser's complaints, each with the usual cause as its fix."""

import re

import yaml

from bloomery_core.base.errors import SpecParseError
from bloomery_core.base.location import Location

_UNPRINTABLE = yaml.reader.Reader.NON_PRINTABLE
_QUOTE = "put the whole value in quotes"
_FIXES = {
    "mapping values are not allowed": "quote a value that holds `: `, or correct the indentation",
    "unknown escape": "use single quotes, in which a backslash is itself",
    "hexdecimal number": "use single quotes, in which a backslash is itself",
    "nesting depth": "look for a bracket that is not closed",
    "quoted scalar": "close the quote",
    "expected ',' or": "close the bracket, add a comma, or quote a value that holds [ ] { }",
    "expected ':'": "write `key: value`, with a space after the colon",
    "expected key": "line it up with the keys beside it, or put the whole value in quotes",
    "expected '-'": "line it up with the items beside it, and start it with `- `",
}


def explain_syntax(error: yaml.YAMLError | UnicodeError, text: str, file: str) -> SpecParseError:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        problem = " ".join(filter(None, (error.problem, error.context)))
        mark = error.problem_mark
        # What was left open is noticed lines later. Its start is the place to look.
        left_open = (
            re.search("quoted scalar|simple key|a flow", problem) and "escape" not in problem
        )
        if left_open and error.context_mark and error.context_mark.line != mark.line:
            mark = error.context_mark
        at = Location(file, mark.line + 1, mark.column + 1)
        lines = text.split("\n")[max(mark.line - 1, 0) : mark.line + 1]
        hint = _fix(problem, text[mark.index : mark.index + 1], "\n".join(lines))
        return SpecParseError(f"this is not valid YAML: {problem}", at=at, hint=hint)
    found = _UNPRINTABLE.search(text)
    before = text[: found.start() if found else 0].split("\n")
    letter = f"U+{ord(found[0]):04X}" if found else "a character here"
    at = Location(file, len(before), len(before[-1]) + 1)
    return SpecParseError(f"YAML does not allow {letter}", at=at, hint="remove it")


def _fix(problem: str, letter: str, nearby: str) -> str:
    if "\N{NO-BREAK SPACE}" in nearby:
        return "this line or the one above has a no-break space (U+00A0); use a plain space"
    if "```" in nearby:
        return "remove the ``` lines around the pasted text"
    if letter == "\t" or "tab character" in problem:
        return "indent with spaces, not tabs"
    if letter in ("@", "`", "%"):
        return f"a value cannot start with {letter}: {_QUOTE}"
    known = (fix for words, fix in _FIXES.items() if words in problem)
    return next(known, f"check the indentation, or {_QUOTE}")
