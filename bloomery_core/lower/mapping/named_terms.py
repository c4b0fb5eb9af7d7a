"""A term as named steps, so that its SQL is linear and its failed conversions can be seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from bloomery_core.base.location import NOWHERE
from bloomery_core.base.types import STRING, TIMESTAMP
from bloomery_core.base.values import HAS_OFFSET
from bloomery_core.ir.macros import MacroCall
from bloomery_core.ir.terms import Call, Const, Read, Ref, SourcePath, Term, walk
from bloomery_core.lower import calls, sql
from bloomery_core.lower.comparisons import compared
from bloomery_core.lower.mapping.rates import Rates
from bloomery_core.lower.mapping.source_row import Judged, SourceRow
from bloomery_core.lower.scalars import zone_name
from bloomery_core.typecheck.time_formats import read_format

_TALLEST = 5
"""How many calls may nest before the value gets a name."""
_LAZY = ("case", "switch", "coalesce", "and", "or")


@dataclass(frozen=True)
class _Step(Judged):
    height: int = 0
    is_instant: exp.Expr | SourcePath | None = None
    """Of a timestamp: true where it needs no zone, or the path whose text says so. None if it never
    does."""


@dataclass(frozen=True)
class NamedTerms:
    """Lowers terms for one field or rule, whose name is the `stem` of each step's name."""

    row: SourceRow
    rates: Rates
    stem: str
    skipped: str | None = None
    """A column that is true on rows for which nothing may raise."""
    bound: Mapping[str, exp.Expr] = field(default_factory=dict)
    """The values of the names that are not columns."""

    def lower(self, term: Term, called: str | None = None) -> Judged:
        """`called` is a name for the result, should it need one."""
        raising = (isinstance(part, Call) and part.op in calls.RAISING for part in walk(term))
        if self.skipped and not any(raising):
            return replace(self, skipped=None)._step(term, called)
        return self._step(term, called)

    def named(self, value: exp.Expr, what: str, called: str | None = None) -> exp.Expr:
        if isinstance(value, exp.Column | exp.Literal):
            return value
        layers = self.row.layers
        return layers.add(called or layers.private(f"{self.stem}_{what}"), value)

    def _step(self, term: Term, called: str | None = None) -> _Step:
        match term:
            case Const(value, of):
                return _Step(sql.literal(value, of))
            case Ref(name):
                known = self.bound.get(name)
                return _Step(self._unless_skipped(known.copy() if known else sql.column(name)))
            case Read():
                return self._read(term, called)
            case Call("parse" | "parse_iso", (Read() as text,), fallible=True):
                return self._read(replace(text, type=term.type), called)
            case Call("json_path", (Call("parse", (Read(SourcePath(str(name), ())),)), _, *_)):
                # As a path, since the column may be a struct.
                keys = (key.value for key in term.args if isinstance(key, Const))
                steps = tuple(key for key in keys if isinstance(key, str | int))
                return self._read(Read(SourcePath(name, steps), term.type), called)
            case MacroCall():
                return self._macro(term, called)
        return self._call(term, called)

    def _read(self, read: Read, called: str | None) -> _Step:
        found = self.row.read(read, None if self.skipped else called)
        is_instant = read.path if read.type == TIMESTAMP else None
        return _Step(self._unless_skipped(found.value), found.failures, is_instant=is_instant)

    def _unless_skipped(self, value: exp.Expr) -> exp.Expr:
        return sql.when(sql.negate(sql.column(self.skipped)), value) if self.skipped else value

    def _macro(self, call: MacroCall, called: str | None) -> _Step:
        args = [self._named_step(arg) for arg in call.args]
        bound = {name: arg.value for name, arg in zip(call.names, args, strict=True)}
        body = replace(self, bound=bound, skipped=None)._step(call.body, called)
        is_instant = body.is_instant or exp.false()  # a macro's timestamp is a wall clock
        return _Step(body.value, (*_failures(args), *body.failures), body.height, is_instant)

    def _named_step(self, term: Term) -> _Step:
        return self._with_name(self._step(term), term)

    def _with_name(self, step: _Step, term: Term) -> _Step:
        if isinstance(term, Const):
            return step
        what = term.op if isinstance(term, Call) else "kept"
        return replace(step, value=self.named(step.value, what), height=0)

    def _call(self, call: Call, called: str | None) -> _Step:
        args = [self._step(arg) for arg in call.args]
        is_lazy = call.op in _LAZY and any(arg.failures for arg in args[1:])
        names_all = is_lazy or call.fallible or call.op in calls.REPEATING
        args = [
            self._with_name(arg, term) if names_all or arg.height >= _TALLEST else arg
            for arg, term in zip(args, call.args, strict=True)
        ]
        failures = self._reached_failures(call, args) if is_lazy else _failures(args)
        step = self._result(call, args, failures)
        if not call.fallible:
            return step
        value = self.named(step.value, call.type.kind, called)
        given = args[0].value.copy()
        if call.args[0].type == STRING:
            failed = sql.reading(call.type, None, given, value.copy(), fails=True)
        else:
            failed = sql.all_of([sql.is_null(value.copy()), sql.not_null(given)])
        return replace(step, value=value, failures=(*step.failures, failed), height=0)

    def _result(self, call: Call, args: Sequence[_Step], failures: tuple[exp.Expr, ...]) -> _Step:
        trees = [arg.value for arg in args]
        height = 1 + max((arg.height for arg in args), default=0)
        is_instant = args[0].is_instant if call.op in ("fill", "nullif") else None
        if call.op in ("extension", "parse_serial"):
            is_instant = exp.false()
        match call.op:
            case "fill" if failures:
                failed = self.named(sql.coalesce(sql.any_of(failures), exp.false()), "failed")
                value = sql.coalesce(trees[0], sql.when(sql.negate(failed), trees[1]))
                failures = (failed.copy(),)
            case "to_utc":
                value = self._to_utc(args[0], calls.text_of(call.args[1]))
            case "parse_format":
                written = read_format(calls.text_of(call.args[1]), NOWHERE)
                value = calls.build(call, trees)
                is_instant = None if written.is_instant else exp.false()
            case "parse" | "parse_iso" if _is_parsed_name(call, trees[0]):
                value = sql.reading(call.type, None, trees[0])
            case "fx_rate":
                value = self.rates.looked_up(self.row.layers, call, trees)
            case _:
                value = calls.build(call, trees)
        if call.op in ("parse", "parse_iso"):
            is_instant = _has_offset(trees[0].copy())
        return _Step(value, failures, height, is_instant)

    def _to_utc(self, clock: _Step, zone: str) -> exp.Expr:
        is_instant = clock.is_instant
        if zone == "UTC" or is_instant is None:
            return clock.value
        moved = sql.op("to_utc", clock.value.copy(), zone_name(zone))
        if isinstance(is_instant, SourcePath):
            is_instant = _has_offset(self.row.text(is_instant))
        if isinstance(is_instant, exp.Boolean):
            return moved
        return sql.case((is_instant, clock.value), otherwise=moved)

    def _reached_failures(self, call: Call, args: Sequence[_Step]) -> tuple[exp.Expr, ...]:
        """A conversion in a branch that is not taken has not failed."""
        has_results = call.op in ("case", "switch")
        first = int(call.op == "switch")
        tests = range(first, len(args) - 1, 2 if has_results else 1)
        decided = [(_settles(call, args, n), n) for n in tests]
        stop = self.named(sql.case(*decided, otherwise=len(args) - 1), "branch")
        failures = []
        for n, arg in enumerate(args):
            is_result = has_results and first < n < len(args) - 1 and n not in tests
            reached = sql.eq(stop, n - 1) if is_result else sql.binary(exp.GTE, stop, n)
            if arg.failures:
                failures.append(sql.when(reached.copy(), sql.any_of(arg.failures)))
        return tuple(failures)


def _settles(call: Call, args: Sequence[_Step], place: int) -> exp.Expr:
    """Whether one argument of a lazy operation decides its result."""
    value = args[place].value.copy()
    match call.op:
        case "switch":
            return compared("eq", (call.args[0], args[0].value.copy()), (call.args[place], value))
        case "coalesce":
            return sql.not_null(value)
        case "and":
            return sql.negate(value)
    return value


def _failures(steps: Sequence[_Step]) -> tuple[exp.Expr, ...]:
    return tuple(failure for step in steps for failure in step.failures)


def _has_offset(text: exp.Expr) -> exp.Expr:
    return sql.op("matches", text, HAS_OFFSET)


def _is_parsed_name(call: Call, text: exp.Expr) -> bool:
    return isinstance(text, exp.Column) and call.type != STRING
