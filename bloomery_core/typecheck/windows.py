"""Reads aggregates and windows as SQL writes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from sqlglot import exp

from bloomery_core.base import types
from bloomery_core.base.errors import TypeCheckError
from bloomery_core.base.location import Location
from bloomery_core.ir.aggregates import Aggregate, Frame, SortKey, Window
from bloomery_core.ir.terms import Term, walk
from bloomery_core.typecheck import aggregates, syntax, window_functions
from bloomery_core.typecheck.expressions import Checker
from bloomery_core.typecheck.functions import literal_int
from bloomery_core.typecheck.operations import call
from bloomery_core.typecheck.window_functions import Over

_MODIFIERS = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
_FRAME_UNITS = {
    **{unit: (unit, 1) for unit in ("year", "month", "day", "hour", "minute", "second")},
    "quarter": ("month", 3),
    "week": ("day", 7),
}


def check_windowed(
    text: str, scope: Mapping[str, Term], at: Location, *, ties: Sequence[Term]
) -> Term:
    """An expression that may hold windows, over rows whose key is `ties`."""
    return WindowChecker(scope, at, ties).whole(syntax.parse(text, at, windows=True))


@dataclass
class Written:
    """A call, with the clauses in and around its brackets taken apart."""

    function: exp.Expr
    arguments: list[exp.Expr] = field(default_factory=list)
    where: exp.Expr | None = None
    order: list[exp.Expr] = field(default_factory=list)
    is_distinct: bool = False
    skips_nulls: bool = False

    @classmethod
    def of(cls, node: exp.Expr) -> "Written":
        found = cls(node)
        found.function = found._unwrapped(node)
        for argument in map(found._unwrapped, found.function.expressions):
            is_list = isinstance(argument, exp.Distinct)
            found.is_distinct |= is_list
            found.arguments += map(
                found._unwrapped, argument.expressions if is_list else [argument]
            )
        if found.name == "count":
            found.arguments = [each for each in found.arguments if type(each) is not exp.Star]
        return found

    @property
    def name(self) -> str:
        name = self.function.name.lower() if isinstance(self.function, exp.Anonymous) else ""
        return aggregates.SYNONYMS.get(name, name)

    def _unwrapped(self, node: exp.Expr) -> exp.Expr:
        while isinstance(node, (*_MODIFIERS, exp.Order)) and node.this:
            if isinstance(node, exp.Filter):
                self.where = node.expression.this
            self.order += (node.expression or node).expressions if _is_sorted(node) else ()
            self.skips_nulls |= isinstance(node, exp.IgnoreNulls)
            node = node.this
        return node


def _is_sorted(node: exp.Expr) -> bool:
    return isinstance(node, exp.WithinGroup | exp.Order)


def is_aggregate(node: exp.Expr) -> bool:
    is_call = isinstance(node, (exp.Anonymous, *_MODIFIERS))
    return is_call and Written.of(node).name in aggregates.ARGUMENTS


class WindowChecker(Checker):
    def __init__(self, scope: Mapping[str, Term], at: Location, ties: Sequence[Term]) -> None:
        super().__init__(scope, at)
        self.ties = ties
        self.named_windows: Mapping[str, exp.Expr] = {}

    def affirmed(self, node: exp.Expr) -> Term:
        if isinstance(node, exp.Window):
            return self._window(node)
        if is_aggregate(node):
            return self.group_total(Written.of(node))
        if isinstance(node, exp.Anonymous) and node.name.lower() in window_functions.ARGUMENTS:
            hint = "add OVER (PARTITION BY ... ORDER BY ...)"
            raise TypeCheckError(f"{node.name.upper()} needs OVER", at=self.place(node), hint=hint)
        return super().affirmed(node)

    def group_total(self, written: Written) -> Term:
        raise TypeCheckError(
            f"{written.name.upper()} is an aggregate, and an expression sees one row",
            at=self.place(written.function),
            hint="add OVER (PARTITION BY ...), or use `summarize`",
        )

    def aggregate(self, written: Written, ties: Sequence[Term]) -> Aggregate:
        name, at = written.name, self.place(written.function)
        values = [*map(self.term, written.arguments)]
        order = [*map(self.sort_key, written.order)]
        where = self.term(written.where) if written.where else None
        if name.startswith("percentile") and len(values) == len(order) == 1:
            key, share = order.pop(), aggregates.fraction(values[0])
            if key.is_descending and name == "percentile_disc":
                hint = "sort ascending, and ask for the percentile from the other end"
                raise TypeCheckError("PERCENTILE_DISC takes no DESC", at=at, hint=hint)
            assert isinstance(share.value, int | Decimal)
            values = [
                key.value,
                replace(share, value=1 - share.value) if key.is_descending else share,
            ]
        if written.skips_nulls and values:
            present = call("not", call("is_null", values[0], at=at), at=at)
            where = call("and", where, present, at=at) if where else present
        return aggregates.aggregate(
            name, values, at, where=where, order=order, ties=ties, is_distinct=written.is_distinct
        )

    def sort_key(self, node: exp.Expr, value: Term | None = None) -> SortKey:
        return aggregates.sort_key(
            value or self.term(node.this),
            self.place(node.this),
            descending=bool(node.args.get("desc")),
            nulls_first=bool(node.args.get("nulls_first")),
        )

    def _window(self, node: exp.Window) -> Term:
        written, over = Written.of(node.this), self._over(node)
        name, at = written.name, self.place(written.function)
        if name in aggregates.ARGUMENTS:
            found: Term = window_functions.running(self.aggregate(written, self.ties), over, at)
        elif name in window_functions.ARGUMENTS and not (
            written.where or written.order or written.is_distinct
        ):
            values = [*map(self.term, written.arguments)]
            found = window_functions.window(name, values, over, at, skips_nulls=written.skips_nulls)
        else:
            known = ", ".join(map(str.upper, window_functions.ARGUMENTS))
            hint = f"use an aggregate, or one of {known}"
            raise TypeCheckError("this is not a portable window function", at=at, hint=hint)
        operands = (arg for each in walk(found) if isinstance(each, Window) for arg in each.args)
        if any(isinstance(part, Window) for arg in operands for part in walk(arg)):
            hint = "give the inner one a name, in a CTE or a column of its own"
            raise TypeCheckError("a window cannot hold another", at=at, hint=hint)
        return found

    def _over(self, node: exp.Expr) -> Over:
        clauses, named = dict(node.args), dict(self.named_windows)
        while name := node.alias.lower():
            if name not in named:
                hint = f"add WINDOW {name} AS (...), or write its clauses after OVER"
                raise TypeCheckError(f"no window is named '{name}'", at=self.place(node), hint=hint)
            node = named.pop(name)
            clauses |= {key: part for key, part in node.args.items() if not clauses.get(key)}
        partition = tuple(map(self.term, clauses.get("partition_by") or ()))
        for each in partition:
            aggregates.require_comparable(each, "partitioned by", each.at)
        order = tuple(map(self.sort_key, getattr(clauses.get("order"), "expressions", ())))
        frame = self._frame(spec, order) if (spec := clauses.get("spec")) else None
        return Over(partition, order, frame, self.ties)

    def _frame(self, spec: exp.Expr, order: Sequence[SortKey]) -> Frame:
        kind = spec.text("kind").lower()
        (start, first_unit), (end, last_unit) = self._bound(spec, "start"), self._bound(spec, "end")
        units = {unit for count, unit in ((start, first_unit), (end, last_unit)) if count}
        if kind == "rows" and units <= {None}:
            frame = Frame("rows", start, end)
        elif kind == "range" and len(units) <= 1 and all(_steps(order, each) for each in units):
            frame = Frame("range", start, end, next(iter(units), None))
        else:
            raise self._unreadable_frame()
        if spec.args.get("exclude") or (start is not None and end is not None and start > end):
            raise self._unreadable_frame()
        return frame

    def _bound(self, spec: exp.Expr, which: str) -> tuple[int | None, str | None]:
        value, side = spec.args.get(which) or "CURRENT ROW", spec.text(f"{which}_side").upper()
        if isinstance(value, str):
            if value.upper() != "UNBOUNDED":
                return 0, None
            if side != {"start": "PRECEDING", "end": "FOLLOWING"}[which]:
                raise self._unreadable_frame()
            return None, None
        unit, size = None, 1
        if isinstance(value, exp.Interval):
            written = value.text("unit").lower().removesuffix("s")
            if written not in _FRAME_UNITS or not value.name.isdecimal():
                raise self._unreadable_frame()
            (unit, size), value = _FRAME_UNITS[written], exp.Literal.number(value.name)
        count = literal_int(self.term(value), "a frame's bound", least=0) * size
        return -count if side == "PRECEDING" else count, unit

    def _unreadable_frame(self) -> TypeCheckError:
        return TypeCheckError(
            "not every engine has this window's frame",
            at=self.at,
            hint="write ROWS BETWEEN 6 PRECEDING AND CURRENT ROW. A RANGE is ordered by one "
            "number, or by one date and bounded as in INTERVAL '6' DAY PRECEDING",
        )


def _steps(order: Sequence[SortKey], unit: str | None) -> bool:
    """Whether a distance in `unit` can be added to what the rows are ordered by."""
    if len(order) != 1:
        return False
    if unit in ("hour", "minute", "second"):
        return order[0].type == types.TIMESTAMP
    return isinstance(order[0].type, types.TEMPORAL if unit else types.NUMERIC)
