"""The kinds of value that keys take. Each reads text its own way, and states its JSON Schema."""

import re
from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    PlainValidator,
    WithJsonSchema,
)

from bloomery_core.base.errors import TypeCheckError
from bloomery_core.base.types import SIMPLE_TYPES, LogicalType, parse_type
from bloomery_core.base.values import Scalar
from bloomery_core.spec.loader import describe
from bloomery_core.spec.model import Refusal, SpecModel
from bloomery_core.spec.written import Text

LITERAL_SCHEMA = {"type": ["string", "number", "boolean"]}
IDENTIFIER = "[A-Za-z_][A-Za-z0-9_]*"
# With the letters of the Latin, Greek, Cyrillic, Arabic, Indic and East Asian blocks.
_LETTERS = r"A-Za-z_\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u167f\u1e00-\u1fff\u3041-\ud7a3"
_COLUMN = f"[{_LETTERS}][{_LETTERS}0-9]*"
_UNITS = {"m": "minutes", "min": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def matching(pattern: str, what: str, hint: str, read: Callable[[str], Any] = str) -> Any:
    """The annotation of text that must match `pattern`, and is then given to `read`."""

    def check(text: str) -> Any:
        if not re.fullmatch(pattern, text):
            raise Refusal(f"{describe(text)} is not {what}" if text else f"give {what}", hint)
        return read(text)

    schema = WithJsonSchema({"type": "string", "pattern": f"^(?:{pattern})$"})
    return _Combined(PlainValidator(lambda value: check(_text(value, what, hint))), schema)


class _Combined(tuple[Any, ...]):
    """Several annotations as one; pydantic unpacks whatever sets this flag."""

    __is_annotated_types_grouped_metadata__ = True

    def __new__(cls, *annotations: Any) -> "_Combined":
        return super().__new__(cls, annotations)


def _text(value: object, what: str, hint: str) -> str:
    if not isinstance(value, str):
        raise Refusal(f"{describe(value)} is not {what}", hint)
    return str(value)


def _literal(value: object) -> Scalar:
    match value:
        case Text() if value.is_null:
            raise Refusal("a value is needed here, not null", f'for that text, write "{value}"')
        case Text():
            return Scalar(str(value), value.quoted)
        case Scalar():
            return value
        case str():
            return Scalar(value, quoted=True)
        case bool() | int() | float() | Decimal():
            return Scalar(str(value).lower())
    raise Refusal(f"one value is needed here, not {describe(value)}", "quote text with brackets")


def read_type(value: object) -> LogicalType:
    if isinstance(value, LogicalType):
        return value
    try:
        return parse_type(_text(value, "a type", "write one such as string or decimal(12,2)"))
    except TypeCheckError as error:
        raise Refusal(error.message, error.hint or "") from error


def _path(value: object) -> str:
    text = _text(value, "a path", 'write one such as "$.id"')
    if not text.startswith(("$.", "$[", "@")):
        bare = text.strip("\u2018\u2019\u201c\u201d")
        if bare != text:
            raise Refusal(f"{describe(text)} is not a path", "use straight quotes, not curly ones")
        column = text.lstrip("$.") or "column"
        meant = f"$.{column}" if re.fullmatch(r"[\w.]+", column) else f"$['{column}']"
        raise Refusal(f"{describe(text)} is not a path", f'did you mean "{meant}"?')
    return text


def _paths(value: object) -> str | tuple[str, ...]:
    if not isinstance(value, list | tuple):
        return _path(value)
    if not value:
        raise Refusal("the list has no path", 'write one such as ["$.after.id", "$.before.id"]')
    return _distinct(tuple(map(_path, value)))


def _duration(count: str, minutes: str) -> Any:
    def read(text: str) -> timedelta:
        unit = text.lstrip("0123456789")
        return timedelta(**{_UNITS[unit]: int(text.removesuffix(unit))})

    hint = f"write a count and {minutes.partition('|')[0]} (minutes), h, d or w, such as 12h or 90d"
    return matching(f"({count})({minutes}|[hdw])", "a duration", hint, read)


def _version(value: object) -> int:
    if str(value) != "1":
        raise Refusal(f"{describe(value)} is not a known version", "write 1")
    return 1


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    seen = set()
    for name in names:
        if name in seen:
            raise Refusal(f"'{name}' is listed twice", "remove one")
        seen.add(name)
    return names


def _shape(value: object) -> str:
    return "map" if isinstance(value, dict | SpecModel) else "text"


TEXT_OR_MAP = Discriminator(_shape)
"""For a union of `Tag("text")` and `Tag("map")`, so that only one side reports errors."""
NOT_EMPTY = Field(min_length=1)

_TYPE_SCHEMA = {
    "anyOf": [
        {"enum": list(SIMPLE_TYPES)},
        {"type": "string", "pattern": r"^decimal\( *[0-9]{1,2} *, *[0-9]{1,2} *\)$"},
    ]
}

Version = Annotated[int, PlainValidator(_version), WithJsonSchema({"enum": [1, "1"]})]
Constant = Annotated[Scalar, PlainValidator(_literal), WithJsonSchema(LITERAL_SCHEMA)]
Type = Annotated[LogicalType, PlainValidator(read_type), WithJsonSchema(_TYPE_SCHEMA)]
Filled = Annotated[str, NOT_EMPTY]
_DISTINCT = _Combined(AfterValidator(_distinct), Field(json_schema_extra={"uniqueItems": True}))
Names = Annotated[tuple[str, ...], _DISTINCT]
"""References to things that are declared elsewhere, none of them twice."""
NameOrNames = Annotated[
    Names,
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    WithJsonSchema({"type": ["string", "array"], "items": {"type": "string"}, "uniqueItems": True}),
]
SomeNames = Annotated[tuple[str, ...], NOT_EMPTY, _DISTINCT]
_PATH_SCHEMA = {"type": "string", "pattern": r"^(\$[.\[]|@)"}
_PATHS_SCHEMA = {"type": "array", "items": _PATH_SCHEMA, "minItems": 1, "uniqueItems": True}
Path = Annotated[str, PlainValidator(_path), WithJsonSchema(_PATH_SCHEMA)]
"""Only its start is checked here. The typechecker reads the rest."""
Paths = Annotated[
    str | tuple[str, ...],
    PlainValidator(_paths),
    WithJsonSchema({"anyOf": [_PATH_SCHEMA, _PATHS_SCHEMA]}),
]
"""A path, or several of which the first that is not NULL is read."""

Name = Annotated[
    str, matching(IDENTIFIER, "a name", "use letters, digits and _, and start with a letter")
]
ColumnName = Annotated[
    str, matching(_COLUMN, "a name", "use letters, digits and _, and start with a letter")
]
LowerName = Annotated[
    str,
    matching(
        "[a-z][a-z0-9_]*", "a valid name", "use lower-case letters, digits and _, a letter first"
    ),
]
CheckName = Annotated[
    str, matching("[a-z0-9_]+", "a name for a check", "use lower-case letters, digits and _")
]
RuleName = Annotated[
    str, matching("[A-Za-z0-9_]+", "a name for a rule", "use letters, digits and _")
]
DottedName = Annotated[
    str,
    matching(rf"{IDENTIFIER}(\.{IDENTIFIER})*", "a relation", "write it like silver.customer"),
]
StepUse = Annotated[
    str, matching("[a-z][a-z0-9_]*@[1-9][0-9]*", "a step", "write ref@version, as in clean@1")
]
Currency = Annotated[
    str, matching("[A-Z]{3}", "a currency code", "use three capital letters, such as EUR")
]
Duration = Annotated[timedelta, _duration("[1-9][0-9]{0,4}", "m|min")]
Retention = Annotated[timedelta, _duration("[1-9][0-9]{0,4}", "min")]
"""It takes no `m`: whoever writes `6m` here means months, and would lose rows in minutes."""
Lag = Annotated[timedelta, _duration("0|[1-9][0-9]{0,4}", "m|min")]
PartitionText = Annotated[
    str,
    matching(
        rf"(hours|days|months|years)\({_COLUMN}\)|{_COLUMN}",
        "a partition",
        "write a column, or hours(column), days(column), months(column) or years(column)",
    ),
]
