"""The built-in transforms: what each takes, and the term that it gives."""

import difflib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from importlib.resources import files

from bloomery_core.base import types
from bloomery_core.base.errors import MissingReference, ResolutionError, TypeCheckError, suggest
from bloomery_core.base.location import NOWHERE, Location
from bloomery_core.base.types import DATE, INT, STRING, TIMESTAMP, VARIANT, DecimalType, LogicalType
from bloomery_core.base.values import Scalar, parse_value
from bloomery_core.ir.project import FxRates
from bloomery_core.ir.terms import Call, Const, Ref, Term
from bloomery_core.spec.fields import NUMBER_FORMAT
from bloomery_core.typecheck import number_formats, time_formats
from bloomery_core.typecheck.conversions import as_decimal, constant, convert
from bloomery_core.typecheck.operations import call, comparable
from bloomery_core.typecheck.paths import parse_json_path

ROOMY_NUMBER = DecimalType(29, 9)
"""For a number that is computed with before it is stored."""


class ArgKind(StrEnum):
    STR = "str"
    INT = "int"
    NUMBER = "number"
    LITERAL = "literal"


@dataclass(frozen=True)
class Link:
    name: str
    args: tuple[Scalar, ...] = ()
    at: Location = NOWHERE


@dataclass(frozen=True, kw_only=True)
class ChainContext:
    siblings: Mapping[str, LogicalType] = field(default_factory=dict)
    """The types of the entity's fields."""
    fx_rates: FxRates | None = None
    currency_in: str | None = None
    """A code, or the name of the sibling field that holds one."""
    zone_in: str | None = None
    macro: Callable[[Link, Term], Term] | None = None
    """Applies a `step` link to the running value."""
    number_type: LogicalType = ROOMY_NUMBER
    """What the rest of the chain wants `parse_number` to give."""


@dataclass(frozen=True)
class Application:
    """One link, its checked arguments, and the value that reaches it."""

    name: str
    value: Term
    args: tuple[Const, ...]
    at: Location
    context: ChainContext

    def text(self, position: int) -> str:
        return str(self.args[position].value)

    def call(self, op: str, result: LogicalType, *, fallible: bool = False) -> Term:
        return Call(op, (self.value, *self.args), result, fallible, at=self.at)


@dataclass(frozen=True)
class Transform:
    accepts: tuple[type[LogicalType], ...]
    parameters: Mapping[str, ArgKind]
    apply: Callable[[Application], Term]
    is_variadic: bool = False
    defaults: Mapping[str, str] = field(default_factory=dict)
    """For the last parameters, where they may be left out."""


def check_zone(zone: str, at: Location) -> str:
    if zone not in _zones():
        near = {known.lower(): known for known in sorted(_zones())}
        meant = difflib.get_close_matches(zone.lower(), near, n=1, cutoff=0.8)
        hint = f"did you mean '{near[meant[0]]}'?" if meant else "use a name such as Europe/Paris"
        raise TypeCheckError(f"unknown time zone '{zone}'", at=at, hint=hint)
    return zone


@cache
def _zones() -> frozenset[str]:
    # The package's list is the same on every machine, and much quicker than a walk of the system's.
    return frozenset(files("tzdata").joinpath("zones").read_text().split()) - {"Factory"}


def _function(name: str) -> Callable[[Application], Term]:
    return lambda use: call(name, use.value, *use.args, at=use.at)


def _to(target: LogicalType) -> Callable[[Application], Term]:
    return lambda use: convert(use.value, target, use.at)


def _to_decimal(use: Application) -> Term:
    target = types.decimal_type(int(use.text(0)), int(use.text(1)), use.at)
    return convert(use.value, target, use.at)


def _enum_map(use: Application) -> Term:
    seen: dict[Const, Const] = {}
    for written, meant in zip(use.args[::2], use.args[1::2], strict=True):
        if seen.setdefault(written, meant) != meant:
            raise TypeCheckError(
                f"enum_map maps '{written.value}' twice", at=use.at, hint="remove one of the pairs"
            )
    return use.call("enum_map", STRING)


def _parse_time(use: Application) -> Term:
    result = DATE if use.name == "parse_date" else TIMESTAMP
    if int(use.text(1)) == time_formats.FIRST_YEAR:
        use = replace(use, args=use.args[:1])
    elif not (re.search("%-?[yD]", use.text(0)) and 1000 <= int(use.text(1)) <= 9900):
        raise TypeCheckError(
            f"{use.name} cannot start the years of '{use.text(0)}' at {use.text(1)}",
            at=use.at,
            hint='a first year has four digits, and goes with %y: ["%d/%m/%y", 1930]',
        )
    if use.text(0) == time_formats.SERIAL:
        return Call("parse_serial", (use.value,), result, fallible=True, at=use.at)
    if use.text(0) == time_formats.ISO:
        return Call("parse_iso", (use.value,), result, fallible=True, at=use.at)
    if use.text(0) in time_formats.EPOCH_SCALES:
        return use.call("parse_epoch", result, fallible=True)
    time_formats.read_format(use.text(0), use.at)
    return use.call("parse_format", result, fallible=True)


def _parse_number(use: Application) -> Term:
    decimal, group, unit = map(use.text, range(3))
    number_formats.check_marks(decimal, group, unit, use.at)
    currency = use.context.currency_in
    units: tuple[str, ...] = (unit,) if unit else ()
    if not unit and currency and currency not in use.context.siblings:
        units = number_formats.signs_of(currency)
    is_strict = constant(Scalar(use.text(3)), types.BOOL, use.at).value
    marked, written, result = use.value, use.args[:2], use.context.number_type
    if units or not is_strict:
        marked = Call("mark_unit", (marked, *(Const(u, STRING) for u in units)), STRING, at=use.at)
    if is_strict and isinstance(result, DecimalType):
        written += (Const(str(result.scale), STRING),)
    digits = Call("parse_number", (marked, *written), STRING, fallible=True, at=use.at)
    return convert(digits, result, use.at)


def _to_utc(use: Application) -> Term:
    check_zone(use.text(0), use.at)
    return use.call("to_utc", TIMESTAMP)


def _divide(use: Application) -> Term:
    if use.args[0].value == 0:
        raise TypeCheckError("dividing by 0 gives only NULLs", at=use.at, hint="change the divisor")
    return call("divide", use.value, *use.args, at=use.at)


def _literal(use: Application) -> Scalar:
    """For a variant, text that is not JSON is a JSON string."""
    is_text = use.value.type == VARIANT and parse_value(use.text(0), VARIANT) is None
    return Scalar(json.dumps(use.text(0), ensure_ascii=False) if is_text else use.text(0))


def _coalesce(use: Application) -> Term:
    default = constant(_literal(use), use.value.type, use.at)
    return Call("fill", (use.value, default), use.value.type, at=use.at)


def _nullif(use: Application) -> Term:
    marker = comparable(_literal(use), use.value.type, use.at)
    if use.value.type == VARIANT:
        return Call("nullif", (use.value, marker), VARIANT, at=use.at)
    return call("nullif", use.value, marker, at=use.at)


def _json_path(use: Application) -> Term:
    steps = parse_json_path(use.text(0), use.at)
    keys = (Const(step, INT if isinstance(step, int) else STRING) for step in steps)
    return Call("json_path", (convert(use.value, VARIANT, use.at), *keys), VARIANT, at=use.at)


def _convert(use: Application) -> Term:
    if use.context.fx_rates is None:
        raise ResolutionError(
            "convert needs exchange rates, and the catalog declares none",
            at=use.at,
            hint="add `fx_rates:` to the catalog",
        )
    source, target, day = map(use.text, range(3))
    if source != use.context.currency_in:
        held = use.context.currency_in
        declaration = source if _is_code(source) else f"{{column: {source}}}"
        raise ResolutionError(
            f"convert starts from {source}, and "
            + (f"the value is in {held}" if held else "nothing says that the value is in it"),
            at=use.at,
            hint=f"declare `currency_in: {declaration}`, or convert from the value's currency",
        )
    if not _is_code(target):
        raise ResolutionError(
            f"'{target}' is not a currency code", at=use.at, hint="use three capitals, such as USD"
        )
    is_field = source in use.context.siblings or not _is_code(source)
    currency = _sibling(use, source, (types.StringType,)) if is_field else use.args[0]
    lookup = (currency, use.args[1], _sibling(use, day, types.TEMPORAL))
    # The rate keeps as many places as leave the product 16 whole digits.
    scale = 0 if use.value.type == types.FLOAT else as_decimal(use.value).scale
    rate_type = DecimalType(types.MAX_PRECISION, max(min(18, 22 - scale), 9))
    product = call("multiply", use.value, Call("fx_rate", lookup, rate_type, at=use.at), at=use.at)
    assert isinstance(product, Call)
    return replace(product, fallible=True)


def _is_code(text: str) -> bool:
    return bool(re.fullmatch("[A-Z]{3}", text))


def _sibling(use: Application, name: str, wanted: tuple[type[LogicalType], ...]) -> Term:
    siblings = use.context.siblings
    if name not in siblings:
        raise MissingReference(
            f"convert reads '{name}', which is no field", at=use.at, hint=suggest(name, siblings)
        )
    if not isinstance(siblings[name], wanted):
        raise ResolutionError(
            f"convert reads '{name}', which is {siblings[name]}",
            at=use.at,
            hint=f"name a field of type {' or '.join(kind.kind for kind in wanted)}",
        )
    return Ref(name, siblings[name], at=use.at)


_TEXT = (types.StringType,)
_ANY = (LogicalType,)
_NUMBERS = (*_TEXT, *types.NUMERIC, types.VariantType)
_STR, _INT = ArgKind.STR, ArgKind.INT

BUILT_IN: dict[str, Transform] = {
    **{name: Transform(_TEXT, {}, _function(name)) for name in ("trim", "upper", "lower")},
    "concat": Transform(_TEXT, {"text": _STR}, _function("||")),
    **{
        name: Transform(_TEXT, {"text": _STR}, lambda use: use.call(use.name, STRING))
        for name in ("strip_prefix", "strip_suffix")
    },
    "replace": Transform(_TEXT, {"old": _STR, "new": _STR}, _function("replace")),
    "split_part": Transform(_TEXT, {"delimiter": _STR, "n": _INT}, _function("split_part")),
    "regex_extract": Transform(
        _TEXT, {"pattern": _STR, "group": _INT}, _function("regexp_extract")
    ),
    "enum_map": Transform(_TEXT, {"from": _STR, "to": _STR}, _enum_map, is_variadic=True),
    "to_string": Transform(_ANY, {}, _to(STRING)),
    "to_int": Transform((*_NUMBERS, types.BoolType), {}, _to(INT)),
    "to_decimal": Transform(_NUMBERS, {"precision": _INT, "scale": _INT}, _to_decimal),
    "to_float": Transform(_NUMBERS, {}, _to(types.FLOAT)),
    "to_bool": Transform(
        (*_TEXT, types.IntType, types.BoolType, types.VariantType), {}, _to(types.BOOL)
    ),
    "parse_number": Transform(
        _TEXT, dict.fromkeys(NUMBER_FORMAT, _STR), _parse_number, defaults=NUMBER_FORMAT
    ),
    **dict.fromkeys(
        ("parse_ts", "parse_date"),
        Transform(
            _TEXT,
            {"format": _STR, "first_year": _INT},
            _parse_time,
            defaults={"first_year": str(time_formats.FIRST_YEAR)},
        ),
    ),
    "to_utc": Transform((types.TimestampType,), {"zone": _STR}, _to_utc),
    "coalesce": Transform(_ANY, {"literal": _STR}, _coalesce),
    "nullif": Transform(_ANY, {"literal": _STR}, _nullif),
    "json_path": Transform((*_TEXT, types.VariantType), {"path": _STR}, _json_path),
    "multiply": Transform(types.NUMERIC, {"n": ArgKind.NUMBER}, _function("multiply")),
    "divide": Transform(types.NUMERIC, {"n": ArgKind.NUMBER}, _divide),
    "round": Transform(types.NUMERIC, {"digits": _INT}, _function("round")),
    "abs": Transform(types.NUMERIC, {}, _function("abs")),
    "convert": Transform(types.NUMERIC, {"from": _STR, "to": _STR, "date_field": _STR}, _convert),
}
