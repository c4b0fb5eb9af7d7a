"""How the facts pass through an expression, and what a condition says of the rows that meet it."""

from collections.abc import Callable, Collection, Container, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from bloomery_core.base import types
from bloomery_core.facts.columns import (
    Addend,
    Currency,
    Facts,
    Privacy,
    Symbol,
    Symbols,
    in_words,
    without_running,
)
from bloomery_core.facts.findings import Addition, Findings
from bloomery_core.facts.tables import Table
from bloomery_core.facts.versions import is_current, ranges
from bloomery_core.ir.macros import MacroCall
from bloomery_core.ir.terms import Call, Const, Read, Ref, Term, conjuncts, walk

CONVERSIONS = frozenset(("cast", "fit", "rescale", "parse", "to_text", "to_float", "bool_as_int"))
RESPELLINGS = CONVERSIONS | {"upper", "lower", "trim", "ltrim", "rtrim", "nullif"}
RESPELLINGS |= {"fill", "coalesce", "enum_map"}

_SAME_AMOUNT = CONVERSIONS | {"negate", "abs", "round", "floor", "ceil", "nullif"}
_SAME_CURRENCY = ("greatest", "least", "modulo")
_MOST_ADDENDS = 64


class _Amount(NamedTuple):
    addends: tuple[Addend, ...] = ()
    currency: Currency = frozenset()
    tests: Symbols = frozenset()
    """What the conditions in it read."""
    is_scaled: bool = False

    @property
    def varies_by(self) -> Symbols:
        return frozenset(symbol for each in self.addends for symbol in each.varies_by)

    @property
    def running(self) -> tuple[Addend, ...]:
        return tuple(each for each in self.addends if each.role == "running")

    def plain(self) -> "_Amount":
        return self._replace(addends=without_running(self.addends))


def originals(term: Term, through: Container[str]) -> list[Ref | Read]:
    """What `term` copies with only the operations `through`: a name, or the paths of a `from`."""
    while isinstance(term, Call):
        choices = [arg for arg in term.args if not (isinstance(arg, Call) and arg.op == "has_text")]
        paths: list[Ref | Read] = [each for each in choices if isinstance(each, Read)]
        if term.op in ("coalesce", "case") and len(paths) == len(choices):
            return paths
        if term.op not in through or any(map(_reads, term.args[1:])):
            return []
        term = term.args[0]
    return [] if isinstance(term, Const) else [term]


def _reads(term: Term) -> list[Ref | Read]:
    return [part for part in walk(term) if isinstance(part, Ref | Read)]


@dataclass(frozen=True)
class Scope:
    """The rows that expressions are computed on."""

    rows: Table
    read: Callable[[Ref | Read], Facts]
    findings: Findings

    @classmethod
    def of(cls, table: Table, findings: Findings) -> "Scope":
        """Over the columns of `table`, which it leaves as it is."""

        def read(leaf: Ref | Read) -> Facts:
            return table.column(leaf.name if isinstance(leaf, Ref) else str(leaf.path))

        return cls(table.copy(), read, findings)

    def facts(self, term: Term) -> Facts:
        amount = _Arithmetic(self).of(term)
        copied = originals(term, CONVERSIONS)
        if len(copied) == 1 and not term.type == types.DATE != copied[0].type:
            return self.read(copied[0])._replace(addends=amount.addends)
        read = [self.read(leaf) for leaf in _reads(term)]
        symbol = self.rows.value("a value", (each.symbol for each in read))
        if not read:
            literals = [part.value for part in walk(term) if isinstance(part, Const)]
            self.rows.constants[symbol] = literals[0] if len(literals) == 1 else None
        elif len(originals(term, RESPELLINGS)) == 1 and not copied:
            self.rows.synonyms.append((symbol, read[0].symbol))
        privacy = Privacy.highest(each.privacy for each in read)
        privacy = privacy if copied else privacy.computed()
        return Facts(symbol, amount.addends, amount.currency, privacy)

    def where(self, condition: Term | None) -> "Scope":
        narrowed = replace(self, rows=self.rows.copy())
        if condition:
            narrowed.require(condition)
        return narrowed

    def require(self, condition: Term, spared: Container[Symbol] = ()) -> None:
        """Leaves the rows that meet `condition`. An outer join does not filter the `spared`."""
        parts = [*conjuncts(condition)]
        for part in parts:
            match part:
                case Call("eq" | "in", (left, right)) | Call(
                    "not", (Call("is_distinct", (left, right)),)
                ):
                    pair = [self.facts(side).symbol for side in (left, right)]
                    is_filter = any(symbol in self.rows.constants for symbol in pair)
                    if not (is_filter and any(symbol in spared for symbol in pair)):
                        self.rows.equate(*pair)
                case Call("is_null", (Ref() as end,)) if is_current(part, self.read):
                    self.rows.constants[self.read(end).symbol] = None
                case _:
                    self.facts(part)
        found = [*ranges(parts, self.read)]
        for since, until, moment in found:
            if moment:  # a key has one version at any moment
                self.rows.depend(self.symbols_in(moment), since, until)
        if not found:
            self.rows.choose_versions(self.symbols_in(condition))

    def null_in(self, condition: Term) -> set[Symbol]:
        tests = (each for each in conjuncts(condition) if isinstance(each, Call))
        tested = (each.args[0] for each in tests if each.op == "is_null")
        return {self.read(each).symbol for each in tested if isinstance(each, Ref)}

    def symbols_in(self, term: Term) -> Symbols:
        return frozenset(self.read(leaf).symbol for leaf in _reads(term))


class _Arithmetic:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.rows = scope, scope.rows
        self._known: dict[int, _Amount] = {}
        self._tested: Symbols = frozenset()
        """What the choices around the current term read in their conditions."""

    def of(self, term: Term) -> _Amount:
        if isinstance(term, Const):
            return _Amount()
        if not isinstance(term, Call):
            facts = self.scope.read(term)
            name = term.name if isinstance(term, Ref) else str(term.path)
            addends = tuple(Addend(*each[:5], name, term.at) for each in facts.addends)
            return _Amount(addends, facts.currency)
        if id(term) not in self._known:
            self._known[id(term)] = self._call(term)
        return self._known[id(term)]

    def _call(self, call: Call) -> _Amount:
        if isinstance(call, MacroCall):
            given = dict(zip(call.names, map(self.scope.facts, call.args), strict=True))

            def read(leaf: Ref | Read) -> Facts:
                return given[leaf.name] if isinstance(leaf, Ref) else self.scope.read(leaf)

            return _Arithmetic(replace(self.scope, read=read)).of(call.body)
        around = self._tested
        if call.op in ("case", "switch"):
            conditions = call.args[:-1:2] if call.op == "case" else call.args[:1]
            self._tested = around.union(*map(self.scope.symbols_in, conditions))
        args = list(map(self.of, call.args))
        self._tested = around
        if call.op in ("case", "switch"):
            return self._choice(call)
        if call.type == types.BOOL:
            return _Amount()
        if call.op in _SAME_AMOUNT:
            return args[0]
        if call.op in ("add", "subtract"):
            return self._sum(call, args[0], args[1])
        if call.op in ("coalesce", "fill"):
            return _either(args)
        if call.op in ("multiply", "divide"):
            amount = self._product(call.op, args[0].plain(), args[1].plain())
            running = args[0].running + (args[1].running if call.op == "multiply" else ())
            return amount._replace(addends=amount.addends + running)
        whole = [_merged(own) for arg in args if (own := arg.plain().addends)]
        # Bounded by another value, a running total allots that value, as in first in, first out.
        is_clamped = call.op in ("greatest", "least") and len(whole) == 1
        running = _either(args).running if is_clamped else ()
        currency = _either(args).currency if call.op in _SAME_CURRENCY else frozenset()
        return _Amount((_merged(whole), *running) if whole else (), currency)

    def _sum(self, call: Call, left: _Amount, right: _Amount) -> _Amount:
        total = _either([left, right])
        partitions = [self._partition(side) for side in (left, right)]
        if call.op == "subtract" and partitions[0] == partitions[1]:
            total = total.plain()  # what was added between two of its rows
        match [*self.rows.settled(left.currency)], [*self.rows.settled(right.currency)]:
            case [ours], [theirs] if self._may_differ(ours, theirs):
                names = [side.addends[0].name if side.addends else "" for side in (left, right)]
                self.scope.findings.additions.append(
                    Addition(names[0], in_words(ours), names[1], in_words(theirs), call.at)
                )
                return total._replace(currency=frozenset())  # so that it is reported only once
        return total

    def _may_differ(self, *pair: str | Symbol) -> bool:
        """Two columns may well agree, and a choice may fix one. A total of the sum checks those."""
        match [each for each in pair if isinstance(each, Symbol)]:
            case []:
                return pair[0] != pair[1]
            case [column]:
                return self._tested.isdisjoint(self.rows.synonyms_of(column))
        return False

    def _partition(self, amount: _Amount) -> list[set[Symbol]]:
        return [self.rows.determined(each.varies_by) for each in amount.running]

    def _product(self, op: str, left: _Amount, right: _Amount) -> _Amount:
        if op == "divide" and left.addends and (shares := self._shares(left, right)):
            return self._product(op, left, right._replace(addends=()))._replace(addends=shares)
        if op == "divide" and not left.addends:  # only one over a count is a share of anything
            right = right._replace(addends=tuple(a for a in right.addends if a.role != "summed"))
        factors = (_merged(right.addends),) if op == "divide" and right.addends else right.addends
        addends = left.addends or factors
        if left.addends and factors:
            is_small = len(left.addends) * len(factors) <= _MOST_ADDENDS
            pairs = product(left.addends, factors if is_small else [_merged(factors)])
            addends = tuple(dict.fromkeys(map(_merged, pairs)))
            if op == "divide":
                quotient = "a quotient of two aggregates"
                addends = tuple(
                    each._replace(non_additive=quotient) if each.is_aggregate else each
                    for each in addends
                )
        money, factor = (left, right) if left.currency else (right, left)
        is_pure = op == "divide" and right.currency
        currency = frozenset() if is_pure or self._converts(money, factor) else money.currency
        return _Amount(addends, currency, left.tests | right.tests, is_scaled=True)

    def _shares(self, left: _Amount, right: _Amount) -> tuple[Addend, ...]:
        """Divided by a partition's total, a row's value is its share, and adds up. So does the
        partition's own value, divided by the number of its rows."""
        row = next((each for each in right.addends if each.role in ("counted", "summed")), None)
        totals = [each for each in right.addends if each is not row]
        if not (row and totals):
            return ()
        total = _merged(totals)
        partition = self.rows.determined(total.varies_by)

        def is_shared_out(value: Addend) -> bool:
            known = self.rows.determined(value.varies_by)
            is_the_partitions = total.varies_by <= known and bool(value.varies_by & partition)
            return row.varies_by <= known or (row.role == "counted" and is_the_partitions)

        return tuple(
            _merged([each, total, row])._replace(non_additive=each.non_additive)
            if is_shared_out(each)
            else _merged([each, total])
            for each in left.addends
        )

    def _converts(self, money: _Amount, factor: _Amount) -> bool:
        """A factor that is chosen or looked up by an amount's currency is an exchange rate."""
        for currency in () if factor.currency else money.currency:
            if isinstance(currency, Symbol):
                names = self.rows.synonyms_of(currency)
                if not factor.tests.isdisjoint(names):
                    return True
                if factor.addends and factor.varies_by != money.varies_by:
                    known = self.rows.determined(factor.varies_by)
                    is_finer = money.varies_by <= known and not self._are_paired(money, factor)
                    if not is_finer and not known.isdisjoint(names[1:]):
                        return True
        return False

    def _are_paired(self, money: _Amount, factor: _Amount) -> bool:
        return factor.varies_by <= self.rows.determined(money.varies_by)

    def _choice(self, call: Call) -> _Amount:
        *cases, otherwise = call.args
        if call.op == "switch":
            subject = cases.pop(0)
            cases[::2] = [Call("eq", (subject, each), types.BOOL) for each in cases[::2]]
        conditions, results = cases[::2], [*cases[1::2], otherwise]
        tests = frozenset(symbol for each in conditions for symbol in self.scope.symbols_in(each))
        varied = len({id(r) if isinstance(r, Call) else r for r in results if _reads(r)}) > 1
        amounts = []
        for condition, result in zip([*conditions, None], results, strict=True):
            amount = self.of(result)
            held = (c for c in amount.currency if isinstance(c, Symbol))
            is_by_currency = any(tests.intersection(self.rows.synonyms_of(c)) for c in held)
            if varied and is_by_currency and amount.is_scaled:
                amount = amount._replace(currency=frozenset())  # a conversion, written by hand
            amounts.append(self._given(condition, amount) if condition else amount)
        either = _either(amounts)
        currency = self.rows.settled(either.currency)
        if len(currency) > 1 and all(len(each.currency) < 2 for each in amounts):
            held = (c for c in currency if isinstance(c, Symbol))
            currency = frozenset((self.rows.value("currency", [*tests, *held]),))
        return either._replace(currency=currency, tests=either.tests | tests)

    def _given(self, condition: Term, amount: _Amount) -> _Amount:
        """A branch speaks only of the rows that take it."""
        repeated = [each for each in amount.addends if self.rows.repeats(each)]
        if not (repeated or amount.currency):
            return amount
        rows = self.scope.where(condition).rows
        addends = tuple(
            each._replace(varies_by=frozenset((rows.row,)))
            if each in repeated and not rows.repeats(each)
            else each
            for each in amount.addends
        )
        return amount._replace(addends=addends, currency=rows.settled(amount.currency))


def _either(amounts: Collection[_Amount]) -> _Amount:
    return _Amount(
        tuple(dict.fromkeys(addend for each in amounts for addend in each.addends)),
        frozenset(currency for each in amounts for currency in each.currency),
        frozenset(symbol for each in amounts for symbol in each.tests),
        any(each.is_scaled for each in amounts),
    )


def _merged(factors: Sequence[Addend]) -> Addend:
    """A value computed from all of `factors`. An average times a count is a total again."""
    first = factors[0]
    return first._replace(
        varies_by=frozenset(symbol for each in factors for symbol in each.varies_by),
        role="shared" if any(each.role == "shared" for each in factors) else None,
        is_aggregate=all(each.is_aggregate for each in factors),
        non_additive=first.non_additive if all(each.non_additive for each in factors) else None,
    )
