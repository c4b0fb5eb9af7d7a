"""Reads a `TableSchema` class."""

import ast
import decimal
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from bloomery_core.base import types
from bloomery_core.base.errors import Failures, StepError, suggest
from bloomery_core.base.location import Location
from bloomery_core.ir.node import CLASSES
from bloomery_core.ir.steps import Module, StepColumn
from bloomery_core.steps import annotations
from bloomery_core.steps.annotations import SchemaColumn, TableField, TableSchema
from bloomery_core.steps.definition import Claim, Table

_TYPES: dict[type, types.LogicalType] = {
    annotations.Any: types.UNKNOWN,
    annotations.Binary: types.BINARY,
    annotations.Bool: types.BOOL,
    annotations.Int32: types.INT,
    annotations.Int64: types.INT,
    annotations.Float64: types.FLOAT,
    annotations.String: types.STRING,
    annotations.Date32: types.DATE,
    annotations.Date64: types.DATE,
    annotations.TimestampMicro: types.TIMESTAMP,
    annotations.TimestampNano: types.TIMESTAMP,
    annotations.TimestampMicroUTC: types.TIMESTAMP,
    annotations.TimestampNanoUTC: types.TIMESTAMP,
}
_DECIMALS = (annotations.Decimal, decimal.Decimal)
_MEANT = {"str": "String", "int": "Int64", "float": "Float64", "bytes": "Binary", "date": "Date32"}


class Places:
    """Where the classes and functions of the imported modules are written."""

    def __init__(self, modules: Mapping[str, Module]) -> None:
        """`modules` are by the name under which they were imported."""
        self._found: dict[tuple[str, str, str], Location] = {}
        for imported_as, module in modules.items():
            for owner, member, line, column in _declarations(module.source):
                at = Location(module.path, line, column + 1, len(member or owner))
                self._found[imported_as, owner, member] = at

    def of(self, owner: type | Callable[..., object], member: str, otherwise: Location) -> Location:
        """The place of a column or a parameter, or with no `member`, of `owner` itself."""
        owners = owner.__mro__ if isinstance(owner, type) else (owner,)
        keys = ((each.__module__, each.__name__, member) for each in owners)
        return next((self._found[key] for key in keys if key in self._found), otherwise)


def is_schema(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, TableSchema) and value is not TableSchema


def type_hints(owner: type | Callable[..., object], at: Location) -> dict[str, Any]:
    try:
        return get_type_hints(owner, include_extras=True)
    except Exception as error:  # an annotation in quotes is any expression
        raise StepError(
            f"cannot read the annotations of '{owner.__name__}': {error}",
            at=at,
            hint="define or import, at the top of the module, each name that they use",
        ) from error


def read_schema(schema: type, places: Places, used_at: Location) -> Table:
    at = places.of(schema, "", used_at)
    hints = type_hints(schema, at)
    if not hints:
        raise StepError(
            f"the schema '{schema.__name__}' has no columns", at=at, hint="add one: `id: Int64`"
        )
    failures, columns, key, claims = Failures(), [], [], list[Claim]()
    for name, hint in hints.items():
        place = places.of(schema, name, at)
        with failures.gathering():
            column, field = _column(name, hint, place)
            if name in vars(schema):
                raise _refusal(
                    name, "is given a value", place, "write `Annotated[type, TableField()]`"
                )
            columns.append(column)
            key += [name] * bool(field.key)
            claims += _claims(name, field, place)
    failures.raise_any()
    return Table(
        columns=tuple(columns),
        at=at,
        key=tuple(key),
        grain=f"one row per {' and '.join(key)}" if key else "no declared key",
        description=docstring(schema),
        schema=schema,
        claims=tuple(claims),
    )


def docstring(owner: object) -> str | None:
    return inspect.cleandoc(owner.__doc__ or "") or None


def _column(name: str, hint: object, at: Location) -> tuple[StepColumn, TableField]:
    fields: list[TableField] = []
    named = list(_alternatives(hint, fields))
    declared = [each for each in named if each is not NoneType]
    if len(declared) != 1 or len(fields) > 1:
        raise _refusal(name, "needs one type", at, "write `Annotated[Int64 | None, TableField()]`")
    field = fields[0] if fields else TableField()
    logical = _logical_type(name, declared[0], field, at)
    if field.key and (NoneType in named or logical in (types.UNKNOWN, types.BINARY)):
        raise _refusal(name, "cannot be a key", at, "a key is never None, Any or Binary")
    if not isinstance(field.doc, str | None):
        raise _refusal(name, "has a `doc` that is not text", at, "give a string")
    if field.classification not in (None, *CLASSES):
        hint = suggest(str(field.classification), CLASSES)
        raise _refusal(name, f"has the unknown classification {field.classification!r}", at, hint)
    column = StepColumn(
        name=name,
        type=logical,
        required=NoneType not in named,
        arrow=declared[0].__name__,
        description=field.doc,
        classification=field.classification,
        classified_at=at,
        at=at,
    )
    return column, field


def _alternatives(hint: Any, fields: list[TableField]) -> Iterator[Any]:
    """The members of a union. `Annotated` may stand inside it or around it."""
    if get_origin(hint) is Annotated:
        fields += [each for each in hint.__metadata__ if isinstance(each, TableField)]
        yield from _alternatives(get_args(hint)[0], fields)
    elif get_origin(hint) in (Union, UnionType):
        for member in get_args(hint):
            yield from _alternatives(member, fields)
    else:
        yield hint


def _logical_type(name: str, declared: Any, field: TableField, at: Location) -> types.LogicalType:
    if declared in _DECIMALS:
        if not (isinstance(field.precision, int) and isinstance(field.scale, int)):
            fix = "write `Annotated[Decimal, TableField(precision=12, scale=2)]`"
            raise _refusal(name, "needs a precision and a scale", at, fix)
        return types.decimal_type(field.precision, field.scale, at)
    if (field.precision, field.scale) != (None, None):
        raise _refusal(name, "has a precision or a scale", at, "only a Decimal has them")
    if not isinstance(declared, type) or declared not in _TYPES:
        written = getattr(declared, "__name__", str(declared))
        known = [each.__name__ for each in (*_TYPES, annotations.Decimal)]
        meant = _MEANT.get(written) or (written.title() if written.title() in known else None)
        fix = f"use bloomery.{meant}" if meant else f"use one of bloomery's: {', '.join(known)}"
        raise _refusal(name, f"has the type {written}, which is no column type", at, fix)
    return _TYPES[declared]


def _claims(name: str, field: TableField, at: Location) -> Iterator[Claim]:
    given = field.lineage or ()
    for each in given if isinstance(given, Sequence) and not isinstance(given, str) else [given]:
        if isinstance(each, SchemaColumn):
            if each.name not in (known := type_hints(each.schema, at)):
                problem = f"claims lineage from {each}, and that schema has no such column"
                raise _refusal(name, problem, at, suggest(str(each.name), known))
            yield Claim(name, each.schema, each.name, at)
        elif isinstance(each, str) and "." in each:
            relation, _, column = each.rpartition(".")
            yield Claim(name, relation.removeprefix("silver."), column, at)
        else:
            fix = 'write `Schema["column"]`, or "entity.field"'
            raise _refusal(name, "has a `lineage` that names no column", at, fix)


def _declarations(source: str) -> Iterator[tuple[str, str, int, int]]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ClassDef):
            yield node.name, "", node.lineno, node.col_offset + len("class ")
            for each in node.body:
                if isinstance(each, ast.AnnAssign) and isinstance(each.target, ast.Name):
                    yield node.name, each.target.id, each.lineno, each.col_offset
        elif isinstance(node, ast.FunctionDef):
            yield node.name, "", node.lineno, node.col_offset + len("def ")
            for parameter in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs):
                yield node.name, parameter.arg, parameter.lineno, parameter.col_offset


def _refusal(column: str, problem: str, at: Location, hint: str) -> StepError:
    return StepError(f"the column '{column}' {problem}", at=at, hint=hint)
