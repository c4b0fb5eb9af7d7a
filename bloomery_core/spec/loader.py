"""Written values to spec models, with pydantic's complaints put in the author's terms."""

import re
from typing import TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bloomery_core.base.errors import Failures, SpecParseError, suggest
from bloomery_core.base.location import Location
from bloomery_core.spec import advice
from bloomery_core.spec.model import Refusal, SpecModel
from bloomery_core.spec.reader import read_documents
from bloomery_core.spec.written import Items, Keys, Text, Written, key_place_of, place_of

Model = TypeVar("Model", bound=SpecModel)

_MAP = ("a map", "write `key: value` lines under it, or {key: value}")
_LIST = ("a list", "write it in brackets, as [a, b]")
_EXPECTED = {
    "model": _MAP,
    "dict": _MAP,
    "tuple": _LIST,
    "list": _LIST,
    "string": ("text", "write one value, in quotes if it starts with a bracket"),
    "bool": ("true or false", "write true or false"),
    "int": ("a whole number", "write digits only"),
    "decimal": ("a number", "write it like 0.01"),
    "finite": ("a number", "write it like 0.01"),
}
"""By the first word of pydantic's name for the error."""


def load_model(model: type[Model], text: str, file: str) -> Model:
    """The one document of a file. An empty file is an empty map."""
    failures = Failures()
    documents = read_documents(text, file, failures) or [_empty(file)]
    for extra in documents[1:]:
        message = "this file may hold only one document"
        failures.add(SpecParseError(message, at=place_of(extra), hint="remove this one"))
    failures.raise_any()
    loaded = validate(model, documents[0], failures)
    failures.raise_any()
    assert loaded is not None
    return loaded


def validate(model: type[Model], document: Written, failures: Failures) -> Model | None:
    """The model, or None if its failures leave nothing to build."""
    try:
        return model.model_validate(document, context=failures)
    except ValidationError as invalid:
        errors = invalid.errors(include_url=False)
    missing: dict[Location, list[str]] = {}
    for error in errors:
        part = getattr(error.get("ctx", {}).get("error"), "part", None)
        value = next(v for v in (part, error["input"], document) if isinstance(v, Written))
        if error["type"] == "missing":
            missing.setdefault(key_place_of(value), []).append(str(error["loc"][-1]))
        elif error["type"] != "too_short" or not value:  # else its items were refused
            message, hint = _explain(error, value)
            at = key_place_of(value) if value == "" else place_of(value)
            failures.add(SpecParseError(message, at=at, hint=hint))
    for at, keys in missing.items():
        message = f"{_subject(at)} needs {_listed(keys)}"
        lines = [f"{key}: {1 if key.endswith('_version') else '...'}" for key in keys]
        hint = f"add {_listed(lines, '`')}"
        failures.add(SpecParseError(message, at=at, hint=hint))
    return None


def _explain(error: ErrorDetails, value: Written) -> tuple[str, str]:
    kind, context = error["type"], error.get("ctx", {})
    subject = _subject(place_of(value))
    if isinstance(refusal := context.get("error"), Refusal):
        return refusal.message, refusal.hint
    if kind == "literal_error":
        choices = re.findall("'([^']*)'", context["expected"])
        word = value if isinstance(value, Text) else ""
        needs, hint = advice.FOR_VALUES.get(word.lower().replace("-", "_"), ("", ""))
        hint = hint if needs in choices else suggest(word, choices)
        return f"{subject} cannot be {describe(value)}", hint
    if kind in ("too_short", "string_too_short"):
        return f"{subject} is empty", "fill it in"
    if kind == "too_long":
        return f"{subject} has more than {context['max_length']} items", "split it in two"
    if kind in ("greater_than_equal", "less_than_equal"):
        bound = f"at least {context['ge']}" if "ge" in context else f"at most {context['le']}"
        return f"{subject} cannot be {value}", f"it must be {bound}"
    if expected := _EXPECTED.get(kind.partition("_")[0]):
        shown = expected is _LIST and isinstance(value, Text) and value
        hint = f"write [{value}]" if shown else expected[1]
        return f"{subject} must be {expected[0]}, not {describe(value)}", hint
    return f"{subject} cannot be {describe(value)}", error["msg"].removeprefix("Value error, ")


def describe(value: object) -> str:
    if isinstance(value, str):
        return f"'{value[:60]}{'...' if len(value) > 60 else ''}'" if value else "empty"
    return "a list" if isinstance(value, Items) else "a map"


def _subject(at: Location) -> str:
    last = at.path.rpartition(".")[2]
    if not last:
        return "the document"
    return f"this item of '{last.partition('[')[0]}'" if last.endswith("]") else f"'{last}'"


def _listed(words: list[str], quote: str = "'") -> str:
    *rest, last = (f"{quote}{word}{quote}" for word in words)
    return f"{', '.join(rest)} and {last}" if rest else last


def _empty(file: str) -> Keys:
    keys = Keys()
    keys.span, keys.key = (file, 1, 1, 1, "", None), None
    return keys
