"""Definitions as one line of text. Versions are compared by it, and people read it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal

from bloomery_core.base import types
from bloomery_core.base.types import DecimalType, LogicalType
from bloomery_core.base.values import in_largest_unit
from bloomery_core.ir.aggregates import Frame, SortKey, Window
from bloomery_core.ir.entities import Rule
from bloomery_core.ir.macros import MacroCall
from bloomery_core.ir.marts import Flattened, Mart
from bloomery_core.ir.node import Partition
from bloomery_core.ir.terms import Call, Const, Read, Ref, Term

_ASSIGNMENTS = ("cast", "fit", "rescale", "to_float")
_CONVERSIONS = (*_ASSIGNMENTS, "parse", "to_text")
_LOOSEST_FIRST = (
    {"or": "or"},
    {"and": "and"},
    {"eq": "=", "ne": "!=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="},
    {"add": "+", "subtract": "-"},
    {"multiply": "*", "divide": "/", "modulo": "%"},
)
_INFIX = {
    op: (symbol, binding)
    for binding, symbols in enumerate(_LOOSEST_FIRST)
    for op, symbol in symbols.items()
}
_COMPARISON, _TIGHTEST = _INFIX["eq"][1], len(_LOOSEST_FIRST)
_INT_DIGITS = 19


def holds_all(wide: LogicalType, narrow: LogicalType) -> bool:
    """Whether every value of type `narrow` is also a value of type `wide`."""
    if isinstance(wide, DecimalType) and isinstance(narrow, DecimalType):
        return wide.scale >= narrow.scale and wide.whole_digits >= narrow.whole_digits
    if isinstance(wide, DecimalType) and narrow == types.INT:
        return wide.whole_digits >= _INT_DIGITS
    if wide == types.INT and isinstance(narrow, DecimalType):
        return narrow.scale == 0 and narrow.precision < _INT_DIGITS
    return wide == narrow


def unwidened(term: Term) -> Term:
    """`term`, less the last conversions if they lose nothing."""
    match term:
        case Call(op, (inner,)) if op in _ASSIGNMENTS and holds_all(term.type, inner.type):
            return unwidened(inner)
    return term


@dataclass(frozen=True)
class Speller:
    """Spells an old version with the new version's names, so that a rename is only a rename."""

    renamed: Mapping[tuple[str, ...], str] = field(default_factory=dict)
    """New names, by `("field", entity, name)` or by `(kind, name)`."""
    retyped: Mapping[tuple[str, str], tuple[LogicalType, ...]] = field(default_factory=dict)
    """Both types of each field whose type changes."""
    is_exact: bool = False
    """Also spell the conversions that lose nothing, which follow from the fields' types."""

    def name(self, *subject: str) -> str:
        return self.renamed.get(subject, subject[-1])

    def fields(self, entity: str) -> Callable[[str], str]:
        return lambda name: self.name("field", entity, name)

    def columns(self, mart: Mart) -> Callable[[str], str]:
        def spelled(name: str) -> str:
            origin = mart.column_named[name].origin if name in mart.column_named else None
            if not isinstance(origin, Flattened):
                return name
            return name.removesuffix(origin.field) + self.fields(origin.entity)(origin.field)

        return spelled

    def rule(self, entity: str, rule: Rule) -> str:
        """A field's rules are named after it."""
        if rule.field is None or not rule.name.startswith(f"{rule.field}_"):
            return rule.name
        return self.fields(entity)(rule.field) + rule.name.removeprefix(rule.field)

    def value(self, term: Term, entity: str, name: str) -> str:
        """A field's value, less the conversion to the field's own type."""
        own = self.retyped.get((entity, self.fields(entity)(name)), (term.type,))
        implied = _ASSIGNMENTS if self.is_exact else _CONVERSIONS
        while isinstance(term, Call) and term.op in implied and term.type in own:
            term = term.args[0]
        if isinstance(term, Read) and term.type in own:
            return str(term.path)
        return self.term(term, self.fields(entity))

    def term(self, term: Term, names: Callable[[str], str] = str, within: int = 0) -> str:
        """`within` is how tightly the operator around `term` binds."""
        match term:
            case Ref():
                return names(term.name)
            case Read():
                return str(term.path) + ("" if term.type == types.STRING else f"::{term.type}")
            case Const():
                return self._literal(term)
        text, binding = self._call(term, names, within)
        return f"({text})" if binding < within else text

    def _call(self, term: Call, names: Callable[[str], str], within: int) -> tuple[str, int]:
        def spelled(*args: Term, binding: int = 0, between: str = ", ") -> str:
            return between.join(self.term(arg, names, binding) for arg in args)

        match term:
            case MacroCall():
                return f"{term.use}({spelled(*term.args)})", _TIGHTEST
            case Window():
                clauses = {
                    "partition by": spelled(*term.partition),
                    "order by": spelled(*(key for key in term.order if not key.breaks_ties)),
                }
                over = [f"{words} {text}" for words, text in clauses.items() if text]
                over += [_frame(term.frame)] if term.frame else []
                return f"{term.op}({spelled(*term.values)}) over ({' '.join(over)})", _TIGHTEST
            case SortKey():
                ending = " desc" * term.is_descending + " nulls first" * term.nulls_first
                return spelled(term.value) + ending, _TIGHTEST
            case Call(op, (inner,)) if op in _CONVERSIONS:
                if not self.is_exact and holds_all(term.type, inner.type):
                    return spelled(inner, binding=within), _TIGHTEST
                return f"{spelled(inner, binding=_TIGHTEST)}::{term.type}", _TIGHTEST
            case Call(op, (first, *rest)) if op in _INFIX:
                symbol, binding = _INFIX[op]
                others = spelled(*rest, binding=binding + 1, between=f" {symbol} ")
                return f"{spelled(first, binding=binding)} {symbol} {others}", binding
            case Call("in", (first, *rest)) | Call("not", (Call("in", (first, *rest)),)):
                word = "in" if term.op == "in" else "not in"
                return f"{spelled(first, binding=_TIGHTEST)} {word} ({spelled(*rest)})", _COMPARISON
            case Call("is_null", (first,)) | Call("not", (Call("is_null", (first,)),)):
                word = "is null" if term.op == "is_null" else "is not null"
                return f"{spelled(first, binding=_TIGHTEST)} {word}", _COMPARISON
        name = f"parse_{term.type}" if term.op in ("parse_iso", "parse_format") else term.op
        return f"{name}({spelled(*term.args)})", _TIGHTEST

    def _literal(self, constant: Const) -> str:
        match value := constant.value:
            case None:
                return "null"
            case bool():
                return str(value).lower()
            case Decimal():
                text = format(value, "f")
                return text.rstrip("0").rstrip(".") if "." in text and not self.is_exact else text
            case str():
                return "'" + value.replace("'", "''") + "'"
            case date():
                return f"{constant.type} '{value}'"
        return str(value)


def _frame(frame: Frame) -> str:
    def bound(count: int | None, unbounded: str) -> str:
        if count is None:
            return f"unbounded {unbounded}"
        words = (str(abs(count)), frame.unit, "preceding" if count < 0 else "following")
        return " ".join(filter(None, words)) if count else "current row"

    start, end = bound(frame.start, "preceding"), bound(frame.end, "following")
    return f"{frame.kind} between {start} and {end}"


def duration(length: timedelta) -> str:
    count, unit = in_largest_unit(length)
    return f"{count}{'min' if unit == 'minute' else unit[0]}"


def partition(part: Partition, names: Callable[[str], str]) -> str:
    return f"{part.transform}({names(part.column)})" if part.transform else names(part.column)
