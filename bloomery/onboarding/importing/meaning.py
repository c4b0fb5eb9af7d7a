"""Rewrites the SQL that means one thing to the engine and another in a model, such as `/`.

The engine is asked for each type and habit, so nothing here depends on which one it is.
"""

import re
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp

from bloomery.onboarding.importing import Untranslatable
from bloomery.onboarding.importing.manifest import Node
from bloomery.onboarding.importing.originals import Column, Originals
from bloomery.onboarding.importing.written_sql import Edits, WrittenSql
from bloomery_core.base import types
from bloomery_core.steps.bodies import is_volatile
from bloomery_core.typecheck.arithmetic import QUOTIENT_SCALE
from bloomery_core.typecheck.functions import DATE_UNITS
from bloomery_core.typecheck.syntax import TYPE_WORDS
from bloomery_core.warehouse import WarehouseError

_IS_UTC = " AND ".join(
    f"CAST(CAST('{day} 00:00:00+00:00' AS TIMESTAMP WITH TIME ZONE) AS TIMESTAMP) "
    f"= TIMESTAMP '{day} 00:00:00' AND EXTRACT(TIMEZONE_HOUR FROM CURRENT_TIMESTAMP) = 0"
    for day in ("2024-01-01", "2024-07-01")
)
_TRUNCATIONS = (exp.DateTrunc, exp.TimestampTrunc)
_COMPARISONS = (exp.LT, exp.LTE, exp.GT, exp.GTE)
_DAY_PARTS = (*DATE_UNITS, "dow", "isodow", "doy")
_WHOLE = (exp.Floor, exp.Ceil, exp.Round, exp.Extract)


def keep_meaning(edits: Edits, originals: Originals, reads: list[Node]) -> None:
    rewriter = _Rewriter(edits, edits.sql, originals, reads)
    for node in edits.sql.tree.walk():
        rewriter.visit(node)


def read_today_from(today: str, edits: Edits, originals: Originals, reads: list[Node]) -> None:
    """For SQL that is otherwise kept as written. `today` is SQL for the build's date."""
    rewriter = _Rewriter(edits, edits.sql, originals, reads)
    for node in filter(is_volatile, edits.sql.tree.walk()):
        rewriter.clock(node, today)


@dataclass(frozen=True)
class _Rewriter:
    edits: Edits
    sql: WrittenSql
    originals: Originals
    reads: list[Node]

    def visit(self, node: exp.Expr) -> None:
        match node:
            case exp.Div():
                self._divide(node)
            case exp.IntDiv():
                self._as_call("DIV", node)
            case exp.Avg() | exp.Median():
                self._average(node, node.this)
            case exp.WithinGroup(this=exp.PercentileCont()):
                self._average(node, node.expression.expressions[0].this)
            case exp.PercentileCont() if node.expression:
                self._average(node, node.this)
            case exp.Cast() if node.to.meta.get("span"):
                self._cast(node)
            case exp.DateTrunc() | exp.TimestampTrunc() | exp.DateAdd():
                self._moved(node, node.this)
            case exp.Add() | exp.Sub() if _is_interval(node.expression):
                self._moved(node, node.this)
            case exp.Ordered() if node.args.get("nulls_first"):
                if not re.search(r"(?i)nulls\s+first$", self.sql.of(node)):
                    self.edits.wrap(node, "", " NULLS FIRST")
            case exp.Func() if is_volatile(node):
                if self._hides_run_date(node):
                    raise Untranslatable("it has a column named run_date")
                self.clock(node, "run_date")
            case exp.Bracket(this=exp.Split() as parts, expressions=[_]):
                self._part(parts)
            case _:
                self._text(node)
                if self._differs(node):
                    raise self._unlike(node)

    def _type(self, node: exp.Expr) -> Column:
        for query in self.sql.selections_of(node):
            with suppress(WarehouseError):
                return self.originals.column_of(query, "probed", self.reads)
        raise Untranslatable(f"the engine does not tell the type of {self.sql.quoted(node)}")

    def _unlike(self, node: exp.Expr) -> Untranslatable:
        return Untranslatable(
            f"{self.sql.quoted(node)} would mean something else in a checked model"
        )

    def _as_call(self, function: str, node: exp.Expr) -> None:
        self.edits.wrap(node, f"{function}(", ")")
        self.edits.replace((self.sql.span(node.this)[1], self.sql.span(node.expression)[0]), ", ")

    def _divide(self, node: exp.Expr) -> None:
        """Ours gives a decimal of nine places, unless it is given a float."""
        result = self._type(node).type
        if result == types.INT:
            self._as_call("DIV", node)
        elif isinstance(result, types.DecimalType) and result.scale < QUOTIENT_SCALE:
            self.edits.wrap(node, "ROUND(", f", {result.scale})")
        elif result == types.FLOAT and not any(map(self._is_float, (node.this, node.expression))):
            self.edits.wrap(node.this, "CAST(", " AS DOUBLE)")

    def _is_float(self, node: exp.Expr) -> bool:
        """A part of a date is a float to some engines, and an int to us."""
        is_exact = isinstance(node, exp.Literal) or node.find(exp.Extract)
        return not is_exact and self._type(node).type == types.FLOAT

    def _average(self, node: exp.Expr, value: exp.Expr) -> None:
        while isinstance(node.parent, exp.Window | exp.Filter) and node.arg_key == "this":
            node = node.parent
        value = value.expressions[0] if isinstance(value, exp.Distinct) else value
        result = self._type(node)
        if result.type == types.FLOAT and not self._is_float(value):
            self.edits.wrap(value, "CAST(", " AS DOUBLE)")
        elif result.type != types.FLOAT and not result.is_unbounded:
            raise self._unlike(node)

    def _cast(self, node: exp.Cast) -> None:
        written = " ".join(self.sql.text[slice(*node.to.meta["span"])].upper().split())
        written = written.partition(" '")[0]  # the span of DATE '2024-01-31' holds both
        try:
            to = self.originals.column_of(f"SELECT CAST(NULL AS {written}) AS probed", "probed")
        except WarehouseError:
            raise self._unlike(node) from None
        is_cut = to.type == types.STRING and "(" in written
        if (
            to.type == types.UNKNOWN
            or (to.type == types.STRING and not re.match("(var)?char|text", to.reported))
            or (to.has_zone and not self.originals.holds(_IS_UTC))
            or (is_cut and not self.originals.holds("CAST('ab' AS VARCHAR(1)) = 'ab'"))
            or (isinstance(node, exp.TryCast) and self._type(node.this).type == types.STRING)
        ):
            raise self._unlike(node)
        is_decimal = isinstance(to.type, types.DecimalType)
        is_known = written in TYPE_WORDS[to.type.kind]
        if not ("(" in written or to.is_unbounded if is_decimal else is_known):
            name = str(to.type) if is_decimal else TYPE_WORDS[to.type.kind][0]
            start, _ = node.to.meta["span"]
            if self.sql.span(node)[0] == start:
                raise self._unlike(node)
            self.edits.replace(node.to, name.upper())
        if to.type == types.INT:
            self._round(node, node.this.unnest())

    def _round(self, cast: exp.Expr, value: exp.Expr) -> None:
        """The engines round a fraction, where our cast fails."""
        if isinstance(value, exp.Null) or value.is_int or value.is_string:
            return
        if isinstance(value, _WHOLE) and not value.args.get("decimals"):
            return
        if (of := self._type(cast.this).type) == types.FLOAT:
            raise self._unlike(cast)  # they round its halves to even
        if isinstance(of, types.DecimalType) and of.scale:
            self.edits.wrap(cast.this, "ROUND(", ")")

    def _moved(self, node: exp.Expr, moment: exp.Expr) -> None:
        """To us a date stays a date when it is truncated or moved."""
        if _is_cast_to_date(_around(node)) or self._type(moment).type != types.DATE:
            return
        if self._type(node).type == types.TIMESTAMP:
            self.edits.wrap(moment, "CAST(", " AS TIMESTAMP)")

    def _part(self, parts: exp.Expr) -> None:
        """`dbt.split_part` may index a list, which gives NULL past its end, as ours does."""
        text, (start, end) = self.sql.text, self.sql.span(parts)
        if index := re.match(r"\s*\[\s*([1-9]\d*)\s*\]", text[end:]):
            self.edits.replace((start, text.index("(", start)), "SPLIT_PART")
            self.edits.replace((end - 1, end + index.end()), f", {index[1]})")

    def _hides_run_date(self, clock: exp.Expr) -> bool:
        own = clock.find_ancestor(exp.Alias)
        names = [each.alias for each in self.sql.tree.find_all(exp.Alias) if each is not own]
        names += (each.name for read in self.reads for each in self.originals.columns(read))
        return "run_date" in map(str.lower, names)

    def clock(self, node: exp.Expr, today: str) -> None:
        """The build's date can stand for the clock where only the day counts."""
        if not self.originals.holds(_IS_UTC):
            return
        if isinstance(node, exp.CurrentDate):
            self.edits.replace(node, today)
        elif isinstance(node, exp.CurrentTimestamp) or node.name.lower() == "now":
            node = node.parent if node.parent and _is_in_utc(node.parent) else node
            value = node
            while value.parent and _keeps_the_day(value):
                value = value.parent
            reader = value.parent
            if _reads_the_day(reader):
                self.edits.replace(node, f"CAST({today} AS TIMESTAMP)")
            elif isinstance(reader, _COMPARISONS) and self._is_date(_other(reader, value)):
                # Any time of today but midnight falls between the same two dates.
                self.edits.replace(node, f"(CAST({today} AS TIMESTAMP) + INTERVAL '12' HOUR)")

    def _is_date(self, node: exp.Expr) -> bool:
        return not node.is_string and self._type(node).type == types.DATE

    def _text(self, node: exp.Expr) -> None:
        if isinstance(node, exp.Trim) and not node.expression:
            if re.search(r"(?i)\b(both|leading|trailing)\b", self.sql.of(node)):
                raise self._unlike(node)
            self.edits.wrap(node.this, "", ", ' '")  # ours takes tabs and line breaks too
        elif self._gives_empty_text(node):
            self.edits.wrap(node, "COALESCE(", f", LEFT({self.sql.of(node.this)}, 0))")

    def _gives_empty_text(self, node: exp.Expr) -> bool:
        """Where ours finds nothing, and gives NULL."""
        if isinstance(node, exp.SplitPart):
            return self.originals.holds("SPLIT_PART('a', ',', 2) = ''")
        is_match = isinstance(node, exp.RegexpExtract)
        return is_match and self.originals.holds("REGEXP_EXTRACT('a', 'b') = ''")

    def _differs(self, node: exp.Expr) -> bool:
        holds = self.originals.holds
        match node:
            case exp.RegexpReplace() if not node.args.get("modifiers"):
                return not holds("REGEXP_REPLACE('aa', 'a', 'b') = 'bb'")
            case exp.Greatest() | exp.Least():
                return not holds("GREATEST(1, NULL) = 1")
            case exp.Concat():
                return not holds("CONCAT('a', NULL) = 'a'")
            case exp.Like() | exp.ILike() if "\\" in node.expression.name:
                return not holds(r"'\a' LIKE '\_'")
            case exp.DateDiff():  # ours counts the boundaries that are crossed
                ends = "TIMESTAMP '2023-12-31 23:59:59.5', TIMESTAMP '2024-01-01 00:00:00'"
                return not (
                    _unit(node).isalpha() and holds(f"DATE_DIFF('{_unit(node)}', {ends}) = 1")
                )
            case exp.Extract() if node.name.lower() == "second":
                return not holds("EXTRACT(SECOND FROM TIMESTAMP '2024-01-01 00:00:00.5') = 0")
            case exp.Extract() | exp.TimeToUnix():  # ours drops fractions of a second
                return isinstance(node, exp.TimeToUnix) or node.name.lower() == "epoch"
            case exp.Left() | exp.Right():
                return not _is_positive(node.expression)
            case exp.Substring():
                bounds = filter(None, (node.args.get("start"), node.args.get("length")))
                return not all(map(_is_positive, bounds))
        return False


def _around(node: exp.Expr) -> exp.Expr | None:
    parent = node.parent
    return _around(parent) if isinstance(parent, exp.Paren) else parent


def _is_in_utc(node: exp.Expr) -> bool:
    return isinstance(node, exp.AtTimeZone) and node.text("zone").upper() == "UTC"


def _keeps_the_day(moment: exp.Expr) -> bool:
    """Whether the day of what is around `moment` depends on no more than the day of `moment`."""
    match around := moment.parent:
        case exp.Paren() | exp.Coalesce() | exp.Least() | exp.Greatest():
            return True
        case exp.Cast():
            return around.to.is_type("timestamp", "timestampntz", "timestamptz", "datetime")
        case exp.If() | exp.Case():
            return moment.arg_key != "this"
        case exp.Add() | exp.Sub() if moment.arg_key == "this":
            steps = [*around.expression.find_all(exp.Interval)]
            return _is_interval(around.expression) and all(map(_is_whole_days, steps))
        case exp.DateAdd():
            return moment.arg_key == "this" and _unit(around) in DATE_UNITS
    return False


def _is_whole_days(step: exp.Interval) -> bool:
    return _unit(step) in DATE_UNITS and "." not in step.this.name


def _reads_the_day(node: exp.Expr | None) -> bool:
    if isinstance(node, exp.Extract):
        return node.name.lower() in _DAY_PARTS
    if isinstance(node, exp.Anonymous) and node.name.lower() in ("date_part", "datepart"):
        return node.expressions[0].name.lower() in _DAY_PARTS
    if isinstance(node, (*_TRUNCATIONS, exp.DateDiff)):
        return _unit(node) in DATE_UNITS
    return isinstance(node, exp.Date | exp.Year | exp.Month | exp.Day) or _is_cast_to_date(node)


def _other(comparison: exp.Expr, side: exp.Expr) -> exp.Expr:
    return next(each for each in comparison.iter_expressions() if each is not side)


def _is_cast_to_date(node: exp.Expr | None) -> bool:
    return isinstance(node, exp.Cast) and node.to.is_type("date")


def _is_interval(node: exp.Expr) -> bool:
    node = node.unnest()
    factors = node.iter_expressions() if isinstance(node, exp.Mul) else [node]
    return any(isinstance(each.unnest(), exp.Interval) for each in factors)


def _unit(node: exp.Expr) -> str:
    return node.text("unit").lower().removesuffix("s")


def _is_positive(node: exp.Expr) -> bool:
    if isinstance(node, exp.Add) and isinstance(node.this, exp.StrPosition | exp.Length):
        return _is_positive(node.expression)
    return isinstance(node, exp.Literal) and node.is_int and int(node.name) > 0
